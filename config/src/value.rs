use std::fmt;

/// A setting's value as the user writes it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub enum Value {
    Switch(bool),
    Number(i64),
    Word(String),
    List(Vec<String>),
}

impl Value {
    pub(crate) fn from_toml(value: &toml_edit::Value) -> Option<Self> {
        use toml_edit::Value as Toml;
        match value {
            Toml::Boolean(switch) => Some(Self::Switch(*switch.value())),
            Toml::Integer(number) => Some(Self::Number(*number.value())),
            Toml::String(word) => Some(Self::Word(word.value().clone())),
            Toml::Array(items) => {
                items.iter().map(|item| item.as_str().map(String::from)).collect::<Option<_>>().map(Self::List)
            }
            _ => None,
        }
    }

    pub(crate) fn to_toml(&self) -> toml_edit::Value {
        match self {
            Self::Switch(switch) => (*switch).into(),
            Self::Number(number) => (*number).into(),
            Self::Word(word) => word.into(),
            Self::List(items) => items.iter().collect(),
        }
    }

    /// Reads `a,b`, `none`, or a TOML array for items that hold a comma.
    pub(crate) fn parse_list(text: &str) -> Option<Self> {
        match text {
            "none" => Some(Self::List(Vec::new())),
            _ if text.starts_with('[') => Self::from_toml(&text.parse().ok()?),
            _ => Some(Self::List(text.split(',').map(|item| item.trim().into()).collect())),
        }
    }
}

/// The form that `hansard config set` takes back.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch(switch) => switch.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Word(word) => word.fmt(f),
            Self::List(items) if items.is_empty() => f.write_str("none"),
            Self::List(items) if items.iter().any(|item| item.contains(',')) => self.to_toml().fmt(f),
            Self::List(items) => items.join(",").fmt(f),
        }
    }
}
