//! Prices an order, and writes its invoice.

mod order;

use order::{Condition, Customer, Delivery, Handling, Item, Order, Tier};

type Result<T> = std::result::Result<T, String>;

/// What the items add up to.
#[derive(Default)]
struct Basket {
    goods: u64,
    vouchers: u64,
    kilos: f64,
    handling: Vec<Handling>,
    notes: Vec<String>,
}

/// The invoice for an order in JSON, or why it is turned down.
pub fn invoice(json: &[u8]) -> Result<String> {
    let order: Order = serde_json::from_slice(json).map_err(|error| error.to_string())?;
    let month = month_of(&order.placed_on).ok_or("the date is malformed")?;
    let mut basket = Basket::default();
    for item in &order.items {
        basket.add(item, 0)?;
    }
    if order.customer.tier == Tier::Guest && basket.vouchers > 20_000 {
        return Err("a guest may not buy so much in vouchers".into());
    }
    let earned = order.discounts.iter().filter(|one| holds(&one.when, &order, &basket, month));
    let percent = match (earned.map(|one| u64::from(one.percent)).sum(), order.customer.tier) {
        (100.., Tier::Staff) => 100,
        (percent, Tier::Staff) => percent,
        (percent, Tier::Gold) => (percent + 5).min(60),
        (percent, _) => percent.min(40),
    };
    let goods = basket.goods * (100 - percent) / 100;
    let tax = match (order.id.split_once('-'), &order.delivery) {
        (Some(("B2B", _)), Delivery::Post { country, .. }) if country != "PT" => 0,
        (Some(("POS", _)), Delivery::Post { .. }) => return Err("a till cannot post".into()),
        (Some(("WEB" | "POS" | "B2B", _)), _) => goods * 23 / 100,
        _ => return Err("the id names no sales channel".into()),
    };
    let total = goods + tax + basket.vouchers + postage(&order.delivery, &basket, month)?;
    let (heading, notes) = (heading(&order.customer), basket.notes.join("\n"));
    Ok(format!("{heading}\n{notes}\nTo pay: {}.{:02}", total / 100, total % 100))
}

impl Basket {
    fn add(&mut self, item: &Item, depth: usize) -> Result<()> {
        match item {
            Item::Goods { cents: 0, count: 6.., .. } => return Err("too many samples".into()),
            Item::Goods { cents, count, kilos, handling } => {
                let paid_for = if *count >= 12 { count - count / 12 } else { *count };
                self.goods += u64::from(*cents) * u64::from(paid_for);
                self.kilos += kilos * f64::from(*count);
                self.handling.extend(handling);
            }
            Item::Voucher { .. } if depth > 1 => return Err("a voucher is buried".into()),
            Item::Voucher { cents, message } => {
                self.vouchers += u64::from(*cents);
                self.notes.extend(message.as_deref().map(card));
            }
            Item::Bundle { .. } if depth == 3 => return Err("bundles nest too deeply".into()),
            Item::Bundle { parts } => {
                let before = self.goods;
                parts.iter().try_for_each(|part| self.add(part, depth + 1))?;
                if parts.len() == 4 && self.goods > before {
                    self.goods -= (self.goods - before) / 10;
                }
            }
        }
        Ok(())
    }
}

fn month_of(date: &str) -> Option<u8> {
    date.get(5..7)?.parse().ok().filter(|month| (1..=12).contains(month))
}

fn holds(condition: &Condition, order: &Order, basket: &Basket, month: u8) -> bool {
    match condition {
        Condition::Tier(tier) => order.customer.tier == *tier,
        Condition::Over(cents) => basket.goods > *cents,
        Condition::Month(wanted) => month == *wanted,
        Condition::Not(inner) => !holds(inner, order, basket, month),
        Condition::All(all) => all.iter().all(|inner| holds(inner, order, basket, month)),
    }
}

fn postage(delivery: &Delivery, basket: &Basket, month: u8) -> Result<u64> {
    let needs = |handling| basket.handling.contains(&handling);
    let (country, postcode, express) = match delivery {
        Delivery::Pickup { store: 31.. } if needs(Handling::Chilled) => {
            return Err("this store has no fridge".into());
        }
        Delivery::Pickup { .. } => return Ok(0),
        Delivery::Post { .. } if basket.kilos == 0.0 => return Ok(0),
        Delivery::Post { country, postcode, express } => (country.as_str(), postcode, *express),
    };
    let zone = match country {
        "PT" if postcode.starts_with('9') => 3,
        "PT" => 1,
        "GB" if postcode.starts_with("BT") => 2,
        "DE" => 2,
        "GB" => 3,
        "US" | "JP" if needs(Handling::Battery) => return Err("batteries cannot fly".into()),
        "US" | "JP" => 5,
        _ => return Err("we do not post there".into()),
    };
    if needs(Handling::Chilled) && (!express || (zone > 1 && (6..=8).contains(&month))) {
        return Err("chilled goods would spoil".into());
    }
    let parcel = match basket.kilos {
        ..0.5 => 200,
        ..5.0 => 500,
        ..30.0 => 1_200,
        ..1_000.0 if !express => 9_000,
        _ => return Err("this is freight".into()),
    };
    let padding = if needs(Handling::Fragile) { 300 } else { 0 };
    let rush = match (express, month) {
        (false, _) => 1,
        (true, 12) => 3,
        (true, _) => 2,
    };
    Ok(parcel * zone * rush + padding)
}

fn heading(customer: &Customer) -> String {
    let name = match customer.name.trim().rsplit_once(' ') {
        Some((given, family)) => format!("{}, {given}", family.to_uppercase()),
        None if customer.name.trim().is_empty() => "Customer".into(),
        None => customer.name.clone(),
    };
    match customer.email.as_deref().and_then(|email| email.rsplit_once('@')) {
        Some((_, host)) if host.starts_with('[') => format!("{name} (no mail to a bare address)"),
        Some((user, host)) if user.contains('+') => format!("{name} (an alias at {host})"),
        Some((user, host)) => format!("{name} <{user}@{}>", host.to_lowercase()),
        None => name,
    }
}

/// A voucher's message, as HTML.
fn card(message: &str) -> String {
    let mut html = String::new();
    for c in message.chars() {
        match c {
            '<' => html += "&lt;",
            '&' => html += "&amp;",
            '"' => html += "&quot;",
            '\n' => html += "<br>",
            _ if c.is_control() => {}
            _ if c.is_ascii() => html.push(c),
            _ => html += &format!("&#{};", u32::from(c)),
        }
    }
    match message.chars().count() {
        0 => "<p>Enjoy!</p>".into(),
        1..80 => format!("<p>{html}</p>"),
        _ => format!("<small>{html}</small>"),
    }
}
