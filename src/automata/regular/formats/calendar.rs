//! Dates, times and durations, from RFC 3339.

use super::Recipe;

const HOUR_AND_MINUTE: &str = r"(?:[01]\d|2[0-3]):[0-5]\d";
const FRACTION: &str = r"(?:\.\d+)?";
const MINUTES_IN_DAY: u32 = 24 * 60;

pub(super) fn time() -> Recipe {
    Recipe::between(time_with_true_leaps(), time_with_seconds(r"(?:[0-5]\d|60)"))
}

pub(super) fn date_time() -> Recipe {
    let (date, time) = (full_date(), time_with_true_leaps());
    let loose_time = time_with_seconds(r"(?:[0-5]\d|60)");
    Recipe::between(format!("{date}[Tt]{time}"), format!("{date}[Tt]{loose_time}"))
}

pub(super) fn duration() -> Recipe {
    let time = r"T(?:\d+H(?:\d+M(?:\d+S)?)?|\d+M(?:\d+S)?|\d+S)";
    let date = r"(?:\d+Y(?:\d+M(?:\d+D)?)?|\d+M(?:\d+D)?|\d+D)";
    let duration = format!(r"P(?:{date}(?:{time})?|{time}|\d+W)");
    // ABNF letters have either case, but validators take capitals only.
    Recipe::between(&duration, format!("(?i){duration}"))
}

pub(super) fn full_date() -> String {
    let up_to_28 = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])";
    let month_end = r"(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31";
    let fourth = "(?:0[48]|[2468][048]|[13579][26])";
    format!(r"(?:\d{{4}}-(?:{up_to_28}|{month_end})|(?:\d\d{fourth}|{fourth}00|0000)-02-29)")
}

fn time_with_seconds(seconds: &str) -> String {
    format!("{HOUR_AND_MINUTE}:{seconds}{FRACTION}(?:[Zz]|[+-]{HOUR_AND_MINUTE})")
}

/// A leap second is at 23:59:60 UTC, so each offset needs states of its own. Only whole and half
/// hours get them: all 1,440 minutes would take over ten thousand.
fn time_with_true_leaps() -> String {
    let clock = |minutes: u32| format!("{:02}:{:02}", minutes / 60, minutes % 60);
    let leaps = (30..MINUTES_IN_DAY).step_by(30).map(|ahead| {
        let (local, behind) = (clock(ahead - 1), clock(MINUTES_IN_DAY - ahead));
        format!(r"|{local}:60{FRACTION}(?:\+{}|-{behind})", clock(ahead))
    });
    let (ordinary, leaps) = (time_with_seconds(r"[0-5]\d"), leaps.collect::<String>());
    format!("(?:{ordinary}|23:59:60{FRACTION}(?:[Zz]|[+-]00:00){leaps})")
}
