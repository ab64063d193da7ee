//! Lists that come in pages.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::http::{Error, Http, MOST_BYTES};
use crate::Key;

const MOST_PAGES: usize = 10_000;

/// How a service pages.
pub struct Paging {
    /// The member of an answer that holds the list.
    pub items: &'static str,
    /// The parameter for a page's length, and the length to ask for.
    pub size: (&'static str, usize),
    /// The parameter that picks a page.
    pub parameter: &'static str,
    /// The member that has its next value. Without one, pages count from 1 and a short one is the last.
    pub next: Option<&'static str>,
}

/// A place in a list.
#[derive(Clone, Default)]
pub struct Pager {
    cursor: Option<String>,
    seen: HashSet<Key>,
    has_ended: bool,
}

/// An answer's members, unparsed.
#[derive(Default, Deserialize)]
pub struct Answer(HashMap<String, Box<RawValue>>);

impl Answer {
    pub fn parse(body: &str) -> Result<Answer, Error> {
        let body = if body.trim().is_empty() { "null" } else { body };
        let answer = serde_json::from_str::<Option<Answer>>(body).map_err(|_| Error::Malformed)?.unwrap_or_default();
        if answer.member("error").is_some() { Err(Error::Malformed) } else { Ok(answer) }
    }

    pub fn member(&self, name: &str) -> Option<&RawValue> {
        self.0.get(name).map(Box::as_ref).filter(|value| value.get() != "null")
    }

    /// An empty list may be left out.
    pub fn list(&self, name: &str) -> Result<Vec<Box<RawValue>>, Error> {
        serde_json::from_str(self.member(name).map_or("[]", RawValue::get)).map_err(|_| Error::Malformed)
    }

    fn cursor(&self, name: &str) -> Option<String> {
        // Devin gives a cursor on its last page too.
        let has_more = self.member("has_next_page").is_none_or(|flag| flag.get() != "false");
        serde_json::from_str(self.member(name)?.get()).ok().filter(|cursor: &String| has_more && !cursor.is_empty())
    }
}

impl Pager {
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(super) fn next_page(
        &mut self,
        http: &Http,
        path: &[&str],
        paging: &Paging,
        extra: &[(&str, &str)],
    ) -> Result<Vec<Box<RawValue>>, Error> {
        let (size, number) = (paging.size.1.to_string(), (self.seen.len() + 1).to_string());
        let place = if paging.next.is_some() { self.cursor.as_ref() } else { Some(&number) };
        let mut query = [&[(paging.size.0, size.as_str())], extra].concat();
        query.extend(place.map(|place| (paging.parameter, place.as_str())));
        let answer = Answer::parse(&http.get(path, &query)?)?;
        let items = answer.list(paging.items)?;

        self.cursor = paging.next.and_then(|name| answer.cursor(name));
        self.has_ended = if paging.next.is_some() { self.cursor.is_none() } else { items.len() < paging.size.1 };
        // A page with items is known by those, since a new cursor may lead to an old page.
        let page = items.iter().map(|item| Key::of(item.get())).reduce(|all, item| all.nth(item.0.cast_unsigned()));
        let is_new = self.seen.insert(page.unwrap_or_else(|| Key::of(self.cursor.as_deref().unwrap_or_default())));
        if !self.has_ended && (!is_new || self.seen.len() == MOST_PAGES) { Err(Error::EndlessPages) } else { Ok(items) }
    }
}

pub fn every_page(http: &Http, path: &[&str], paging: &Paging) -> Result<Vec<Box<RawValue>>, Error> {
    let (mut pager, mut all, mut bytes) = (Pager::default(), Vec::new(), 0);
    while !pager.has_ended() {
        let items = pager.next_page(http, path, paging, &[])?;
        bytes += items.iter().map(|item| item.get().len()).sum::<usize>();
        if bytes > MOST_BYTES {
            return Err(Error::TooLarge);
        }
        all.extend(items);
    }
    Ok(all)
}
