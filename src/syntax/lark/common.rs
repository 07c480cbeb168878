//! The terminals of the modules that come with Lark.

pub(super) const MODULES: [&str; 3] = ["common", "python", "unicode"];

const DECIMAL: &str = r"(?:[0-9]+\.[0-9]*|\.[0-9]+)";
const EXPONENT: &str = r"(?:[Ee][-+]?[0-9]+)";
/// Python's digits, which an underscore may separate.
const DIGITS: &str = r"[0-9](?:_?[0-9])*";
const STRING_PREFIX: &str = r"(?:[BFUbfu][Rr]?|[Rr][BFUbfu]?)?";

/// The regex for a terminal, in Python's dialect.
pub(super) fn pattern(module: &str, name: &str) -> Option<String> {
    let of = |name| pattern(module, name).map(|regex| format!("(?:{regex})"));
    let quoted =
        |body: fn(char) -> String| format!("{STRING_PREFIX}(?:{}|{})", body('"'), body('\''));
    Some(match (module, name) {
        ("common", "FLOAT") => format!("[0-9]+{EXPONENT}|{DECIMAL}{EXPONENT}?"),
        ("common", "NUMBER") => format!(r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+){EXPONENT}?"),
        ("common", "SIGNED_INT" | "SIGNED_FLOAT" | "SIGNED_NUMBER") => {
            format!("[-+]?{}", of(name.strip_prefix("SIGNED_")?)?)
        }
        ("python", "_EXP") => format!("[Ee][-+]?{DIGITS}"),
        ("python", "DECIMAL") => format!(r"{DIGITS}\.(?:{DIGITS})?|\.{DIGITS}"),
        ("python", "FLOAT_NUMBER") => format!("{DIGITS}{0}|{1}{0}?", of("_EXP")?, of("DECIMAL")?),
        ("python", "IMAG_NUMBER") => format!("(?:{}|{DIGITS})[Jj]", of("FLOAT_NUMBER")?),
        // Three quotes begin a long string, and not an empty one.
        ("python", "STRING") => quoted(|q| format!(r"{q}(?!{q}{q})(?:[^\n\\]|\\.)*?{q}")),
        ("python", "LONG_STRING") => quoted(|q| format!(r"{q}{{3}}(?s:[^\\]|\\.)*?{q}{{3}}")),
        _ => fixed_pattern(module, name)?.into(),
    })
}

fn fixed_pattern(module: &str, name: &str) -> Option<&'static str> {
    Some(match (module, name) {
        ("common", "DIGIT") => "[0-9]",
        ("common", "HEXDIGIT") => "[0-9A-Fa-f]",
        ("common", "INT") => "[0-9]+",
        ("common", "DECIMAL") => DECIMAL,
        ("common", "_EXP") => EXPONENT,
        // These two are parts of terminals, and stop at the first text that can follow them there.
        ("common", "_STRING_INNER") => r"[^\n]*?",
        ("common", "_STRING_ESC_INNER") => r"(?:[^\n\\]|\\.)*?",
        ("common", "ESCAPED_STRING") => r#""(?:[^\n"\\]|\\.)*""#,
        ("common", "LCASE_LETTER") => "[a-z]",
        ("common", "UCASE_LETTER") => "[A-Z]",
        ("common", "LETTER") => "[A-Za-z]",
        ("common", "WORD") => "[A-Za-z]+",
        ("common", "CNAME") => "[A-Z_a-z][0-9A-Z_a-z]*",
        ("common", "WS_INLINE") => r"[\t ]+",
        ("common", "WS") => r"[\t\n\f\r ]+",
        ("common", "CR") => r"\r",
        ("common", "LF") => r"\n",
        ("common", "NEWLINE") => r"(?:\n|\r\n)+",
        ("common", "SH_COMMENT") | ("python", "COMMENT") => "#.*",
        ("common", "CPP_COMMENT") => "//.*",
        ("common", "C_COMMENT") => r"/\*[^*]*\*+(?:[^*/][^*]*\*+)*/",
        ("common", "SQL_COMMENT") => "--.*",
        ("unicode", "WS_INLINE") => r"[\t \xA0]+",
        ("unicode", "WS") => r"[\t\n\f\r \xA0]+",
        ("python", "NAME") => r"[^\d\W]\w*",
        ("python", "_SPECIAL_DEC") => DIGITS,
        ("python", "DEC_NUMBER") => "[1-9](?:_?[0-9])*|0(?:_?0)*(?![1-9])",
        ("python", "HEX_NUMBER") => "0[Xx](?:_?[0-9A-Fa-f])+",
        ("python", "OCT_NUMBER") => "0[Oo](?:_?[0-7])+",
        ("python", "BIN_NUMBER") => "0[Bb](?:_?[01])+",
        ("python", "_NEWLINE") => r"(?:#.*|\r?\n[\t ]*)+",
        ("python", "SLASH") => "/",
        ("python", "ASYNC") => "async",
        ("python", "AWAIT") => "await",
        _ => return None,
    })
}
