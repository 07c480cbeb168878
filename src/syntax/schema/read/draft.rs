//! The drafts, and the keywords that each one has.

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
    /// No known `$schema`: 2020-12, and the older spellings too.
    Unstated,
}

impl Draft {
    pub fn of_uri(uri: &str) -> Option<Self> {
        Some(match standard_path(uri)? {
            "draft-04/schema" | "draft-04/hyper-schema" => Draft::V4,
            "draft-06/schema" | "draft-06/hyper-schema" => Draft::V6,
            "draft-07/schema" | "draft-07/hyper-schema" => Draft::V7,
            "draft/2019-09/schema" | "draft/2019-09/hyper-schema" => Draft::V2019,
            "draft/2020-12/schema" | "draft/2020-12/hyper-schema" => Draft::V2020,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Draft::V4 => "draft 4",
            Draft::V6 => "draft 6",
            Draft::V7 => "draft 7",
            Draft::V2019 => "draft 2019-09",
            Draft::V2020 | Draft::Unstated => "draft 2020-12",
        }
    }

    pub fn ignores_siblings_of_ref(self) -> bool {
        self <= Draft::V7
    }

    pub fn has(self, keyword: Keyword) -> bool {
        use Keyword::*;
        match keyword {
            Const | Contains | PropertyNames => self >= Draft::V6,
            If => self >= Draft::V7,
            DependentRequired | DependentSchemas | ContainsCount => self >= Draft::V2019,
            UnevaluatedItems | UnevaluatedProperties => self >= Draft::V2019,
            RecursiveRef => matches!(self, Draft::V2019 | Draft::Unstated),
            PrefixItems | DynamicRef => self >= Draft::V2020,
            _ => true,
        }
    }
}

/// What follows the host in a URI of json-schema.org.
pub(super) fn standard_path(uri: &str) -> Option<&str> {
    let rest = uri.strip_prefix("http://").or_else(|| uri.strip_prefix("https://"))?;
    rest.strip_suffix('#').unwrap_or(rest).strip_prefix("json-schema.org/")
}

pub(super) fn is_before_draft_4(uri: &str) -> bool {
    let draft = standard_path(uri).and_then(|path| path.get(.."draft-00/".len()));
    matches!(draft, Some("draft-00/" | "draft-01/" | "draft-02/" | "draft-03/"))
}

/// The keywords that constrain a value.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Keyword {
    Type,
    Enum,
    Const,
    Ref,
    DynamicRef,
    RecursiveRef,
    AllOf,
    AnyOf,
    OneOf,
    Not,
    /// With `then` and `else`.
    If,
    Minimum,
    Maximum,
    ExclusiveMinimum,
    ExclusiveMaximum,
    MultipleOf,
    MinLength,
    MaxLength,
    Pattern,
    Format,
    Properties,
    PatternProperties,
    AdditionalProperties,
    UnevaluatedProperties,
    PropertyNames,
    Required,
    MinProperties,
    MaxProperties,
    Dependencies,
    DependentRequired,
    DependentSchemas,
    PrefixItems,
    Items,
    AdditionalItems,
    UnevaluatedItems,
    Contains,
    /// `minContains` or `maxContains`.
    ContainsCount,
    MinItems,
    MaxItems,
    UniqueItems,
    /// One that only draft 3 and earlier have.
    Retired,
}

impl Keyword {
    #[inline]
    pub fn named(key: &str) -> Option<Self> {
        use Keyword::*;
        Some(match key {
            "type" => Type,
            "enum" => Enum,
            "const" => Const,
            "$ref" => Ref,
            "$dynamicRef" => DynamicRef,
            "$recursiveRef" => RecursiveRef,
            "allOf" => AllOf,
            "anyOf" => AnyOf,
            "oneOf" => OneOf,
            "not" => Not,
            "if" => If,
            "minimum" => Minimum,
            "maximum" => Maximum,
            "exclusiveMinimum" => ExclusiveMinimum,
            "exclusiveMaximum" => ExclusiveMaximum,
            "multipleOf" => MultipleOf,
            "minLength" => MinLength,
            "maxLength" => MaxLength,
            "pattern" => Pattern,
            "format" => Format,
            "properties" => Properties,
            "patternProperties" => PatternProperties,
            "additionalProperties" => AdditionalProperties,
            "unevaluatedProperties" => UnevaluatedProperties,
            "propertyNames" => PropertyNames,
            "required" => Required,
            "minProperties" => MinProperties,
            "maxProperties" => MaxProperties,
            "dependencies" => Dependencies,
            "dependentRequired" => DependentRequired,
            "dependentSchemas" => DependentSchemas,
            "prefixItems" => PrefixItems,
            "items" => Items,
            "additionalItems" => AdditionalItems,
            "unevaluatedItems" => UnevaluatedItems,
            "contains" => Contains,
            "minContains" | "maxContains" => ContainsCount,
            "minItems" => MinItems,
            "maxItems" => MaxItems,
            "uniqueItems" => UniqueItems,
            "extends" | "disallow" | "divisibleBy" => Retired,
            _ => return None,
        })
    }
}

/// How a keyword holds subschemas.
pub(super) enum Holds {
    /// One, or an array of them.
    Schemas,
    /// An object of them.
    NamedSchemas,
    Nothing,
}

pub(super) fn holds(key: &str) -> Holds {
    match key {
        "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => Holds::Schemas,
        "prefixItems" | "items" | "additionalItems" | "unevaluatedItems" => Holds::Schemas,
        "additionalProperties" | "unevaluatedProperties" | "propertyNames" => Holds::Schemas,
        "contains" | "contentSchema" => Holds::Schemas,
        "$defs" | "definitions" | "properties" | "patternProperties" => Holds::NamedSchemas,
        "dependencies" | "dependentSchemas" => Holds::NamedSchemas,
        _ => Holds::Nothing,
    }
}
