//! The terminals that `%import` knows.

/// The regex for a terminal of Lark's `common` or `unicode` module.
pub(super) fn pattern(module: &str, name: &str) -> Option<&'static str> {
    Some(match (module, name) {
        ("common", "DIGIT") => r"\d",
        ("common", "HEXDIGIT") => r"[[:xdigit:]]",
        ("common", "INT") => r"\d+",
        ("common", "SIGNED_INT") => r"[-+]?\d+",
        ("common", "DECIMAL") => r"\d+\.\d*|\.\d+",
        ("common", "_EXP") => r"[Ee][-+]?\d+",
        ("common", "FLOAT") => r"\d+[Ee][-+]?\d+|(\d+\.\d*|\.\d+)([Ee][-+]?\d+)?",
        ("common", "SIGNED_FLOAT") => r"[-+]?(\d+[Ee][-+]?\d+|(\d+\.\d*|\.\d+)([Ee][-+]?\d+)?)",
        ("common", "NUMBER") => r"(\d+(\.\d*)?|\.\d+)([Ee][-+]?\d+)?",
        ("common", "SIGNED_NUMBER") => r"[-+]?(\d+(\.\d*)?|\.\d+)([Ee][-+]?\d+)?",
        ("common", "ESCAPED_STRING") => r#""([^\n"\\]|\\.)*""#,
        ("common", "LCASE_LETTER") => r"[[:lower:]]",
        ("common", "UCASE_LETTER") => r"[[:upper:]]",
        ("common", "LETTER") => r"[[:alpha:]]",
        ("common", "WORD") => r"[[:alpha:]]+",
        ("common", "CNAME") => r"[[:alpha:]_][[:word:]]*",
        ("common", "WS_INLINE") => r"[\t ]+",
        ("common", "WS") => r"[\t\n\f\r ]+",
        ("common", "CR") => r"\r",
        ("common", "LF") => r"\n",
        ("common", "NEWLINE") => r"(\n|\r\n)+",
        ("common", "SH_COMMENT") => r"#.*",
        ("common", "CPP_COMMENT") => r"//.*",
        ("common", "C_COMMENT") => r"/\*([^*]|\*+[^*/])*\*+/",
        ("common", "SQL_COMMENT") => r"--.*",
        ("unicode", "WS_INLINE") => r"[\t \xA0]+",
        ("unicode", "WS") => r"[\t\n\f\r \xA0]+",
        _ => return None,
    })
}
