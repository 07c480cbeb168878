//! The values of `order.schema.json`.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Order {
    pub id: String,
    pub placed_on: String,
    pub customer: Customer,
    pub items: Vec<Item>,
    pub delivery: Delivery,
    #[serde(default)]
    pub discounts: Vec<Discount>,
}

#[derive(Deserialize)]
pub struct Customer {
    pub name: String,
    pub tier: Tier,
    pub email: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Guest,
    Member,
    Gold,
    Staff,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Item {
    Goods {
        cents: u32,
        count: u8,
        kilos: f64,
        #[serde(default)]
        handling: Vec<Handling>,
    },
    Voucher {
        cents: u32,
        message: Option<String>,
    },
    Bundle {
        parts: Vec<Item>,
    },
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Handling {
    Fragile,
    Chilled,
    Battery,
}

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum Delivery {
    Pickup {
        store: u8,
    },
    Post {
        country: String,
        postcode: String,
        #[serde(default)]
        express: bool,
    },
}

#[derive(Deserialize)]
pub struct Discount {
    pub when: Condition,
    pub percent: u8,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    Tier(Tier),
    Over(u64),
    Month(u8),
    Not(Box<Condition>),
    All(Vec<Condition>),
}
