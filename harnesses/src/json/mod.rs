//! Forgiving JSON fields. Agents reuse a field name with another shape, and that must not cost the record.

mod arguments;

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

pub use arguments::Arguments;

/// A count above this is damage, and would overflow the sums.
const LARGEST_COUNT: f64 = 1e12;

/// Any JSON value. Lists hold `L` and objects become `O`; by default both are skipped unread.
#[derive(Default)]
pub enum Field<'a, L = IgnoredAny, O = IgnoredAny> {
    #[default]
    Absent,
    Flag(bool),
    Number(f64),
    Text(Cow<'a, str>),
    List(Vec<L>),
    Object(O),
}

pub type Object<'a, O> = Field<'a, IgnoredAny, O>;
/// A string, or a list of objects.
pub type Blocks<'a, O> = Field<'a, Object<'a, O>>;

impl<'a, L, O> Field<'a, L, O> {
    /// Empty unless the value is a string.
    pub fn str(&self) -> &str {
        match self {
            Field::Text(text) => text,
            _ => "",
        }
    }

    /// A string that is not empty.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self {
            Field::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn string(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Field::Flag(true))
    }

    pub fn is_present(&self) -> bool {
        !matches!(self, Field::Absent)
    }

    pub fn number(&self) -> Option<i64> {
        match self {
            Field::Number(number) => Some(*number as i64),
            _ => None,
        }
    }

    /// Zero unless the value is a plausible count.
    pub fn count(&self) -> i64 {
        let number = if let Field::Number(number) = self { Some(*number) } else { self.str().parse().ok() };
        number.filter(|number| (0.0..=LARGEST_COUNT).contains(number)).unwrap_or(0.0) as i64
    }

    /// An RFC 3339 time, in milliseconds since 1970.
    pub fn time(&self) -> Option<i64> {
        let Field::Text(text) = self else { return None };
        Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond())
    }

    pub fn list(self) -> Vec<L> {
        match self {
            Field::List(items) => items,
            _ => Vec::new(),
        }
    }

    pub fn object(self) -> Option<O> {
        match self {
            Field::Object(object) => Some(object),
            _ => None,
        }
    }
}

impl<'a, O> Blocks<'a, O> {
    pub fn objects(self) -> impl Iterator<Item = O> {
        self.list().into_iter().filter_map(Field::object)
    }
}

impl<'de: 'a, 'a, L: Deserialize<'de>, O: Deserialize<'de>> Deserialize<'de> for Field<'a, L, O> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FieldVisitor(PhantomData))
    }
}

struct FieldVisitor<'a, L, O>(PhantomData<Field<'a, L, O>>);

impl<'de: 'a, 'a, L: Deserialize<'de>, O: Deserialize<'de>> Visitor<'de> for FieldVisitor<'a, L, O> {
    type Value = Field<'a, L, O>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Field::Absent)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Field::Flag(value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        Ok(Field::Number(value as f64))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Field::Number(value as f64))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Field::Number(value))
    }

    fn visit_borrowed_str<E: Error>(self, value: &'de str) -> Result<Self::Value, E> {
        Ok(Field::Text(Cow::Borrowed(value)))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Self::Value, E> {
        Ok(Field::Text(Cow::Owned(value.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        // Most lists hold one block, and blocks are large.
        let mut items = Vec::with_capacity(1);
        while let Some(item) = access.next_element()? {
            items.push(item);
        }
        Ok(Field::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<Self::Value, A::Error> {
        O::deserialize(MapAccessDeserializer::new(access)).map(Field::Object)
    }
}

/// An object's members in the order written.
pub struct Members<'a, V>(pub Vec<(Field<'a>, V)>);

impl<'de: 'a, 'a, V: Deserialize<'de>> Deserialize<'de> for Members<'a, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct MembersVisitor<'a, V>(PhantomData<Members<'a, V>>);

        impl<'de: 'a, 'a, V: Deserialize<'de>> Visitor<'de> for MembersVisitor<'a, V> {
            type Value = Members<'a, V>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| access.next_entry().transpose()).collect::<Result<_, _>>().map(Members)
            }
        }

        deserializer.deserialize_map(MembersVisitor(PhantomData))
    }
}

/// The items of a document's `messages`, unparsed.
pub fn messages_of(document: &str) -> Result<impl Iterator<Item = &str>, serde_json::Error> {
    #[derive(serde::Deserialize)]
    struct Document<'a> {
        #[serde(default, borrow)]
        messages: Field<'a, &'a RawValue>,
    }
    Ok(serde_json::from_str::<Document>(document)?.messages.list().into_iter().map(RawValue::get))
}

/// Joins texts with line breaks, without copying when there is only one.
pub fn join<'a>(texts: impl IntoIterator<Item = Cow<'a, str>>) -> Cow<'a, str> {
    let mut texts = texts.into_iter().filter(|text| !text.is_empty());
    let first = texts.next().unwrap_or_default();
    texts.fold(first, |mut all, text| {
        if !all.ends_with('\n') {
            all.to_mut().push('\n');
        }
        all.to_mut().push_str(&text);
        all
    })
}

/// The text inside the first `<tag>…</tag>`.
pub fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0)
}
