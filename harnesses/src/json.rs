//! Forgiving JSON fields. Agents reuse a field name with another shape, and that must not cost the record.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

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

/// A tool's arguments, whose shape only the tool knows.
#[derive(Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Arguments<'a>(#[serde(borrow)] pub Field<'a, Arguments<'a>, Members<'a, Arguments<'a>>>);

/// Arguments that speak for themselves. Printing their names would put the same few words in every session.
const UNLABELLED: [&str; 7] = ["command", "cmd", "file_path", "path", "content", "prompt", "input"];

impl<'a> Arguments<'a> {
    pub fn get(&self, name: &str) -> Option<&Arguments<'a>> {
        let Field::Object(members) = &self.0 else { return None };
        members.0.iter().find(|(key, _)| key.str() == name).map(|(_, value)| value)
    }

    pub fn str(&self, name: &str) -> &str {
        self.get(name).map_or("", |value| value.0.str())
    }

    pub fn items(&self) -> &[Arguments<'a>] {
        match &self.0 {
            Field::List(items) => items,
            _ => &[],
        }
    }

    /// The arguments as a person would read them: one a line, with no quoting or escapes.
    pub fn readable(&self) -> String {
        let mut text = String::new();
        self.write(&mut text).expect("a string accepts every write");
        text
    }

    fn write(&self, out: &mut String) -> fmt::Result {
        match &self.0 {
            Field::Absent => Ok(()),
            Field::Flag(flag) => write!(out, "{flag}"),
            Field::Number(number) => write!(out, "{number}"),
            Field::Text(text) => out.write_str(text),
            Field::List(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                if index > 0 {
                    out.push(if matches!(item.0, Field::Object(_)) { '\n' } else { ' ' });
                }
                item.write(out)
            }),
            Field::Object(members) => members.0.iter().enumerate().try_for_each(|(index, (name, value))| {
                if index > 0 {
                    out.push('\n');
                }
                if !UNLABELLED.contains(&name.str()) {
                    write!(out, "{}: ", name.str())?;
                }
                value.write(out)
            }),
        }
    }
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
