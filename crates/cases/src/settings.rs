//! The options of a grammar, as a case's `options` and as command-line flags.

use maskwright::{GrammarOptions, KeyOrder, RegexDialect, Whitespace};
use serde::Deserialize;

/// Options for grammars, each of which may be left unset.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
#[command(next_help_heading = "JSON options")]
pub struct Settings {
    /// The order of an object's keys [default: declared, and any for the arguments of tools]
    #[arg(long, value_name = "ORDER")]
    key_order: Option<Order>,
    /// `compact`, `spaced` (a space after `,` and `:`), or the most bytes in a run [default: 64]
    #[arg(long, value_name = "STYLE", value_parser = Spacing::parse)]
    whitespace: Option<Spacing>,
    /// Allow only declared keys in objects that say nothing of others [default: on with a model]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    closed_objects: Option<bool>,
    /// Also allow `\uXXXX` for the non-ASCII characters of constants and declared keys
    #[arg(long, num_args = 0, default_missing_value = "true")]
    escaped_constants: Option<bool>,
    /// Refuse `\uXXXX` for printable ASCII under a `format` or `pattern` [default: on with a model]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    plain_ascii: Option<bool>,
    /// Let each terminal of a Lark grammar take its longest match [default: on]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    longest_match: Option<bool>,
    /// Read OpenAPI 3.0's `nullable: true`
    #[arg(long, num_args = 0, default_missing_value = "true")]
    nullable: Option<bool>,
    /// Repair malformed schemas whose meaning is plain [default: on with a model, and for tools]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    lenient: Option<bool>,
    /// Whose reading a regex gets where engines differ [default: rust, and python in Lark]
    #[arg(long, value_name = "DIALECT", help_heading = "Regex and Lark options")]
    regex_dialect: Option<Dialect>,
}

#[derive(Clone, Copy, Debug, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
enum Dialect {
    Rust,
    Python,
    Xgrammar,
}

#[derive(Clone, Copy, Debug, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
enum Order {
    Declared,
    Any,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Spacing(Whitespace);

impl Spacing {
    fn parse(style: &str) -> Result<Self, &'static str> {
        let expected = |_| "expected `compact`, `spaced` or a number up to 65535";
        Ok(Spacing(match style {
            "compact" => Whitespace::Compact,
            "spaced" => Whitespace::Separators { comma: ", ".into(), colon: ": ".into() },
            _ => Whitespace::UpTo(style.parse().map_err(expected)?),
        }))
    }
}

impl TryFrom<serde_json::Value> for Spacing {
    type Error = &'static str;

    fn try_from(style: serde_json::Value) -> Result<Self, Self::Error> {
        style.as_str().map_or_else(|| Self::parse(&style.to_string()), Self::parse)
    }
}

impl Settings {
    /// The order of keys, if it is set.
    pub fn key_order(&self) -> Option<KeyOrder> {
        self.key_order.map(|order| match order {
            Order::Declared => KeyOrder::Declared,
            Order::Any => KeyOrder::Any,
        })
    }

    /// These settings, with another order of keys.
    pub fn with_key_order(self, order: KeyOrder) -> Self {
        let order = if order == KeyOrder::Any { Order::Any } else { Order::Declared };
        Settings { key_order: Some(order), ..self }
    }

    /// `options`, with the settings that are set here replaced.
    pub fn apply(&self, mut options: GrammarOptions) -> GrammarOptions {
        if let Some(order) = self.key_order() {
            options = options.key_order(order);
        }
        if let Some(Spacing(whitespace)) = &self.whitespace {
            options = options.whitespace(whitespace.clone());
        }
        if let Some(closed) = self.closed_objects {
            options = options.closed_objects(closed);
        }
        if let Some(escaped) = self.escaped_constants {
            options = options.escaped_constants(escaped);
        }
        if let Some(plain) = self.plain_ascii {
            options = options.plain_ascii(plain);
        }
        if let Some(longest) = self.longest_match {
            options = options.longest_match(longest);
        }
        if let Some(nullable) = self.nullable {
            options = options.nullable(nullable);
        }
        if let Some(lenient) = self.lenient {
            options = options.lenient(lenient);
        }
        if let Some(dialect) = self.regex_dialect {
            options = options.regex_dialect(match dialect {
                Dialect::Rust => RegexDialect::Rust,
                Dialect::Python => RegexDialect::Python,
                Dialect::Xgrammar => RegexDialect::XGrammar,
            });
        }
        options
    }
}
