//! Sets and unsets keys, keeping the user's comments.
//!
//! An edit checks only the keys it touches, so that it can mend a file which no longer loads.

use toml_edit::{Decor, DocumentMut, Item, TableLike};

use crate::field::Field;
use crate::{Error, Key, Paths, Value, file};

/// A key with a value that it allows, from [`Key::parse`].
#[derive(Clone, Debug)]
pub struct Change {
    pub(crate) key: &'static Key,
    pub(crate) value: Value,
}

impl Change {
    pub fn key(&self) -> &'static Key {
        self.key
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn apply(&self, settings: &mut crate::Settings) {
        self.key.field.write(&self.value, settings);
    }

    /// Passes each source name in the value through `canonical`, and drops repeats.
    pub fn with_canonical_sources<E>(mut self, canonical: impl Fn(&str) -> Result<&str, E>) -> Result<Self, E> {
        let Value::List(items) = &mut self.value else { return Ok(self) };
        for item in std::mem::take(items) {
            let item = match (self.key.field, item.split_once('=')) {
                (Field::Sources(_), _) => canonical(&item)?.into(),
                (Field::Homes(_), Some((source, dir))) => format!("{}={}", canonical(source.trim())?, dir.trim()),
                _ => item,
            };
            if !items.contains(&item) {
                items.push(item);
            }
        }
        Ok(self)
    }
}

/// Saves all of the changes or none.
pub fn set(paths: &Paths, changes: &[Change]) -> Result<(), Error> {
    file::update(paths, |document| {
        changes.iter().for_each(|change| put(document, change));
        Ok(())
    })
}

/// Returns a setting to its default. Also removes a key that is in the file but is no setting.
pub fn unset(paths: &Paths, name: &str) -> Result<(), Error> {
    file::update(paths, |document| {
        if !remove(document, name) {
            Key::named(name)?;
        }
        Ok(())
    })
}

fn put(document: &mut DocumentMut, change: &Change) {
    let (section, name) = change.key.name.split_once('.').expect("every key has a section");
    // A quoted "section.name" at the top would go on counting as this key.
    document.remove(change.key.name);
    if !document.get(section).is_some_and(Item::is_table_like) {
        document.insert(section, toml_edit::table());
    }
    let slot = &mut document[section][name];
    let mut value = change.value.to_toml();
    if let Some(old) = slot.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *slot = Item::Value(value);
}

fn remove(document: &mut DocumentMut, name: &str) -> bool {
    let (table, name): (&mut dyn TableLike, _) = match name.split_once('.') {
        Some((section, inner)) if !document.contains_key(name) => {
            let Some(section) = document.get_mut(section).and_then(Item::as_table_like_mut) else { return false };
            (section, inner)
        }
        _ => (document.as_table_mut(), name),
    };
    let Some(key) = table.key(name) else { return false };

    // The comments above a key belong to it in `toml_edit`. Hand them to whatever comes next.
    let comments = prefix(key.leaf_decor());
    let next = table.iter().skip_while(|(key, _)| *key != name).nth(1);
    let next = next.filter(|(_, item)| item.is_value()).map(|(key, _)| key.to_owned());
    table.remove(name);
    if comments.contains('#') {
        if let Some(mut next) = next.and_then(|next| table.key_mut(&next)) {
            let joined = comments + &prefix(next.leaf_decor());
            next.leaf_decor_mut().set_prefix(joined);
        } else {
            let joined = comments + document.trailing().as_str().unwrap_or_default();
            document.set_trailing(joined);
        }
    }
    true
}

fn prefix(decor: &Decor) -> String {
    decor.prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().into()
}
