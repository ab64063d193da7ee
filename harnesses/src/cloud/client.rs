//! Lists and fetches one account's conversations.

use serde_json::value::RawValue;

use super::http::{Error, Http};
use super::{Need, Pager, Service, Snapshot};
use crate::{Key, Parser, StateError};

/// As a [`Login::user`], takes the conversations of the whole organization.
pub const EVERYONE: &str = "everyone";

/// It has no `Debug`, so that the key cannot be printed by mistake.
#[derive(Clone, Copy)]
pub struct Login<'a> {
    pub key: &'a str,
    /// In place of the service's own address.
    pub url: Option<&'a str>,
    pub organization: Option<&'a str>,
    pub user: Option<&'a str>,
}

/// What differs between services.
pub(super) trait Api: Sync {
    /// Their names are in lower case.
    fn headers(&self, login: Login) -> Vec<(&'static str, String)>;

    fn list(&self, client: &Client, pager: &mut Pager) -> Result<Vec<Box<RawValue>>, Error>;

    /// `None` for an entry that is not to be archived.
    fn describe(&self, client: &Client, entry: &RawValue) -> Result<Option<Listed>, serde_json::Error>;

    /// One conversation's entry, for a service whose snapshots can be unfinished.
    fn look_up(&self, _client: &Client, _id: &str) -> Result<Box<RawValue>, Error> {
        Err(Error::NotFound)
    }

    fn fetch(&self, client: &Client, listed: &Listed) -> Result<Option<Snapshot>, Error>;

    fn parser(&self, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError>;
}

/// A conversation as a service's list has it.
#[derive(Clone)]
pub struct Listed {
    pub id: String,
    /// Milliseconds since 1970.
    pub updated: Option<i64>,
    /// Changes when the conversation has.
    pub stamp: Key,
    pub(super) entry: Box<RawValue>,
}

impl Listed {
    pub(super) fn new(entry: &RawValue, id: &str, updated: Option<i64>, status: &[&str]) -> Listed {
        // Without a time, any change in the entry has to count.
        let version = updated.map_or_else(|| Key::of(entry.get()), |time| Key::default().nth(time.cast_unsigned()));
        let stamp = status.iter().fold(version, |stamp, part| stamp.with(part));
        Listed { id: id.to_owned(), updated, stamp, entry: entry.to_owned() }
    }
}

/// One page of a service's list.
#[derive(Default)]
pub struct Listing {
    pub conversations: Vec<Listed>,
    /// How many entries name no conversation.
    pub unreadable: usize,
}

pub struct Client {
    api: &'static dyn Api,
    pub(super) http: Http,
    pub(super) organization: String,
    pub(super) user: String,
}

impl Client {
    pub fn new(service: &Service, login: Login) -> Result<Client, Error> {
        let part = |need, given: Option<&str>, missing| match given {
            None if need == Need::Required => Err(Error::Login(missing)),
            given => Ok(given.unwrap_or_default().to_owned()),
        };
        Ok(Client {
            api: service.api,
            organization: part(service.organization, login.organization, "no organization was given")?,
            user: part(service.user, login.user, "no user was given")?,
            http: Http::new(login.url.unwrap_or(service.url), login.key, service.api.headers(login))?,
        })
    }

    /// The next page.
    pub fn list(&self, pager: &mut Pager) -> Result<Listing, Error> {
        Ok(self.listing(&self.api.list(self, pager)?))
    }

    /// A list of just this conversation, or of none if it is gone.
    pub fn look_up(&self, id: &str) -> Result<Listing, Error> {
        match self.api.look_up(self, id) {
            Err(Error::NotFound) => Ok(Listing::default()),
            entry => Ok(self.listing(&[entry?])),
        }
    }

    /// `None` when the service has no messages to give: not yet, or no longer. After a rate limit, the next call
    /// goes on where this one stopped.
    pub fn fetch(&self, listed: &Listed) -> Result<Option<Snapshot>, Error> {
        match self.http.resuming(|| self.api.fetch(self, listed)) {
            Err(Error::NotFound) => Ok(None),
            fetched => fetched,
        }
    }

    /// How many answers a fetch had got when a rate limit stopped it.
    pub fn progress(&self) -> usize {
        self.http.answers_kept()
    }

    fn listing(&self, entries: &[Box<RawValue>]) -> Listing {
        let mut listing = Listing::default();
        for described in entries.iter().filter_map(|entry| self.api.describe(self, entry).transpose()) {
            match described {
                Ok(listed) if !listed.id.is_empty() => listing.conversations.push(listed),
                _ => listing.unreadable += 1,
            }
        }
        listing
    }
}

pub(super) fn bearer(login: Login) -> (&'static str, String) {
    ("authorization", format!("Bearer {}", login.key))
}
