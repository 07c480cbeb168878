//! `--explain`: what the masks did to each token.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use maskwright::{Step, TokenId, Vocabulary};

const FORCED: Style = AnsiColor::Blue.on_default();
const FREE: Style = AnsiColor::Green.on_default();
const OVERRULED: Style = AnsiColor::Red.on_default().bold().underline();

pub struct Report {
    vocabulary: Vocabulary,
    text: String,
    rows: String,
}

impl Report {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        Report { vocabulary: vocabulary.clone(), text: String::new(), rows: String::new() }
    }

    pub fn add(&mut self, step: &Step) {
        let (style, verdict, detail) = match step.explanation {
            None => (FORCED, "forced", String::new()),
            Some(seen) => {
                let (style, verdict) =
                    if seen.is_overruled { (OVERRULED, "overruled") } else { (FREE, "free") };
                let (removed, share) = (100.0 * seen.removed, 100.0 * seen.wanted_probability);
                (style, verdict, format!("{removed:6.1}%  {} {share:.1}%", self.name(seen.wanted)))
            }
        };
        let is_shown = |c: char| !c.is_control() || c == '\n' || c == '\t';
        self.text +=
            &format!("{style}{}{style:#}", step.text.replace(|c| !is_shown(c), "\u{FFFD}"));
        let row = format!("{style}{verdict:<10}{style:#}{:<20} {detail}", self.name(step.token));
        self.rows += &format!("{}\n", row.trim_end());
    }

    fn name(&self, token: TokenId) -> String {
        let control = || self.vocabulary.controls().find(|&(id, _)| id == token);
        match self.vocabulary.text(token).map(|bytes| (bytes, str::from_utf8(bytes))) {
            Some((_, Ok(text))) => format!("{text:?}"),
            Some((bytes, Err(_))) => format!("\"{}\"", bytes.escape_ascii()),
            None => control().map_or(format!("#{token}"), |(_, name)| name.into()),
        }
    }

    /// The colours are left out where stderr is no terminal, or `NO_COLOR` is set.
    pub fn print(&self) -> io::Result<()> {
        let heading = format!("{:<10}{:<20} removed  the model wanted", "", "token");
        writeln!(anstream::stderr(), "\n{heading}\n{}\n{}\n", self.rows, self.text)
    }
}
