//! The types of setting: how each is typed, checked and stored in [`Settings`].

use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use crate::paths::expand_tilde;
use crate::settings::MEGABYTE;
use crate::{ExtraHome, Selection, Settings, Value};

const AUTOMATIC: &str = "automatic";
const DAYS: RangeInclusive<i64> = 1..=36_500;
const MILLISECONDS: RangeInclusive<i64> = 0..=3_600_000;
const MEGABYTES: RangeInclusive<i64> = 0..=1_000_000_000;

type Place<T> = fn(&mut Settings) -> &mut T;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Field {
    Sources(Place<Selection>),
    Homes(Place<Vec<ExtraHome>>),
    Folders(Place<Vec<PathBuf>>),
    Projects(Place<Vec<String>>),
    Days(Place<u32>),
    Milliseconds(Place<Duration>),
    Megabytes(Place<u64>),
    /// From 1 up to this.
    Count(i64, Place<u32>),
    /// One word, which only an agent can check.
    Name(Place<Option<String>>),
    OneOf(&'static [&'static str], Place<Option<String>>),
    Switch(Place<bool>),
    /// A switch that stays unset until the user chooses.
    Choice(Place<Option<bool>>),
}

impl Field {
    pub fn allowed(self) -> String {
        let number =
            |unit, range: RangeInclusive<i64>| format!("a number of {unit} from {} to {}", range.start(), range.end());
        match self {
            Self::Sources(_) => format!("\"{AUTOMATIC}\" or a list of source names"),
            Self::Homes(_) => "a list of SOURCE=FOLDER, each folder starting with / or ~/".into(),
            Self::Folders(_) => "a list of folders, each starting with / or ~/".into(),
            Self::Projects(_) => "a list of project names, and of folders that start with / or ~/".into(),
            Self::Days(_) => number("days", DAYS),
            Self::Milliseconds(_) => number("milliseconds", MILLISECONDS),
            Self::Megabytes(_) => number("megabytes", MEGABYTES),
            Self::Count(most, _) => format!("a number from 1 to {most}"),
            Self::Name(_) => "a name without spaces".into(),
            Self::OneOf(words, _) => format!("one of {}", words.join(", ")),
            Self::Switch(_) | Self::Choice(_) => "true or false".into(),
        }
    }

    /// Gives command-line text the right type. [`Field::write`] checks the rest.
    pub fn parse(self, text: &str) -> Option<Value> {
        let word = text.to_ascii_lowercase();
        match self {
            Self::Sources(_) if word == AUTOMATIC || word == "auto" => Some(Value::Word(AUTOMATIC.into())),
            Self::Sources(_) | Self::Homes(_) | Self::Folders(_) | Self::Projects(_) => Value::parse_list(text),
            Self::Name(_) => Some(Value::Word(text.into())),
            Self::OneOf(..) => Some(Value::Word(word)),
            Self::Days(_) | Self::Milliseconds(_) | Self::Megabytes(_) | Self::Count(..) => {
                text.parse().ok().map(Value::Number)
            }
            Self::Switch(_) | Self::Choice(_) => match word.as_str() {
                "true" | "on" | "yes" => Some(Value::Switch(true)),
                "false" | "off" | "no" => Some(Value::Switch(false)),
                _ => None,
            },
        }
    }

    pub fn read(self, settings: &Settings) -> Option<Value> {
        // One accessor serves reading and writing, at the price of a small copy here.
        let settings = &mut settings.clone();
        Some(match self {
            Self::Sources(place) => match place(settings) {
                Selection::Automatic => Value::Word(AUTOMATIC.into()),
                Selection::Custom(names) => Value::List(names.clone()),
            },
            Self::Homes(place) => Value::List(place(settings).iter().map(ExtraHome::to_string).collect()),
            Self::Folders(place) => {
                Value::List(place(settings).iter().map(|folder| folder.display().to_string()).collect())
            }
            Self::Projects(place) => Value::List(place(settings).clone()),
            Self::Name(place) | Self::OneOf(_, place) => Value::Word(place(settings).clone()?),
            Self::Days(place) | Self::Count(_, place) => Value::Number((*place(settings)).into()),
            Self::Milliseconds(place) => Value::Number(place(settings).as_millis().try_into().ok()?),
            Self::Megabytes(place) => Value::Number((*place(settings) / MEGABYTE).try_into().ok()?),
            Self::Switch(place) => Value::Switch(*place(settings)),
            Self::Choice(place) => Value::Switch((*place(settings))?),
        })
    }

    /// `None` when the value is not allowed.
    pub fn write(self, value: &Value, settings: &mut Settings) -> Option<()> {
        match (self, value) {
            (Self::Sources(place), Value::Word(word)) if word == AUTOMATIC => *place(settings) = Selection::Automatic,
            (Self::Sources(place), Value::List(names)) if names.iter().all(|name| !name.is_empty()) => {
                *place(settings) = Selection::Custom(names.clone());
            }
            (Self::Homes(place), Value::List(homes)) => {
                *place(settings) = homes.iter().map(|home| ExtraHome::parse(home)).collect::<Option<_>>()?;
            }
            (Self::Folders(place), Value::List(folders)) => {
                let absolute = |folder: &String| expand_tilde(Path::new(folder)).filter(|folder| folder.is_absolute());
                *place(settings) = folders.iter().map(absolute).collect::<Option<_>>()?;
            }
            (Self::Projects(place), Value::List(rules)) => {
                let rule = |rule: &String| {
                    let path = expand_tilde(Path::new(rule.trim()))?;
                    // Each process would resolve a relative folder differently.
                    let is_clear = !matches!(path.components().next()?, Component::CurDir | Component::ParentDir);
                    is_clear.then(|| path.to_string_lossy().into_owned())
                };
                *place(settings) = rules.iter().map(rule).collect::<Option<_>>()?;
            }
            (Self::Days(place), Value::Number(days)) if DAYS.contains(days) => {
                *place(settings) = (*days).try_into().ok()?;
            }
            (Self::Milliseconds(place), Value::Number(ms)) if MILLISECONDS.contains(ms) => {
                *place(settings) = Duration::from_millis(ms.unsigned_abs());
            }
            (Self::Megabytes(place), Value::Number(mb)) if MEGABYTES.contains(mb) => {
                *place(settings) = mb.unsigned_abs() * MEGABYTE;
            }
            (Self::Count(most, place), Value::Number(count)) if (1..=most).contains(count) => {
                *place(settings) = (*count).try_into().ok()?
            }
            (Self::Name(place), Value::Word(name))
                if !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control()) =>
            {
                *place(settings) = Some(name.clone());
            }
            (Self::OneOf(words, place), Value::Word(word)) if words.contains(&&*word.to_lowercase()) => {
                *place(settings) = Some(word.to_lowercase())
            }
            (Self::Switch(place), Value::Switch(on)) => *place(settings) = *on,
            (Self::Choice(place), Value::Switch(on)) => *place(settings) = Some(*on),
            _ => return None,
        }
        Some(())
    }
}
