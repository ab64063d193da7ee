//! One walk through a service's list. Each request runs on a thread of its own, so that the job can give way meanwhile.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hansard_config::Account;
use hansard_harnesses::cloud::{self, Client, Listed, Listing, Login, Pager, Service, Snapshot};
use hansard_queue::Now;

use super::spool::Known;
use super::{Error, Spool, after};

const LOOK_EVERY: Duration = Duration::from_millis(25);
/// A glance leaves anything that has been still for longer to the sweep.
const RECENT_MS: i64 = 24 * 60 * 60 * 1000;
/// With this many outages, the trouble is the service's and not one conversation's.
const MOST_FAILURES_IN_A_ROW: u32 = 10;
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// For a service that names no wait, or whose short ones do not help.
const USUAL_WAIT: Duration = Duration::from_mins(1);
const LONGEST_WAIT: Duration = Duration::from_hours(24);
const MOST_SHORT_WAITS: u32 = 3;

#[derive(Clone)]
enum Step {
    List(Pager),
    /// An unfinished conversation that the list has not shown.
    LookUp(String),
    Fetch(Listed),
}

enum Answer {
    Listing(Listing, Option<Pager>),
    Snapshot(Listed, Option<Snapshot>),
}

pub struct Pass {
    pub account: Account,
    service: &'static Service,
    client: Arc<Client>,
    every_page: bool,
    /// In awake time.
    ends: Duration,
    /// The first is the one in flight, if any is.
    steps: VecDeque<Step>,
    in_flight: Option<Receiver<Result<Answer, cloud::Error>>>,
    seen: HashSet<String>,
    waits_in_a_row: u32,
    /// How far the first step had come at its last wait.
    progress: usize,
    failures_in_a_row: u32,
    failures: Vec<String>,
}

impl Pass {
    pub fn new(service: &'static Service, account: Account, every_page: bool) -> Result<Pass, Error> {
        let Account { key, url, organization, user } = &account;
        let login = Login {
            key: key.reveal(),
            url: url.as_deref(),
            organization: organization.as_deref(),
            user: user.as_deref(),
        };
        Ok(Pass {
            client: Arc::new(Client::new(service, login)?),
            account,
            service,
            every_page,
            ends: Now::system().awake + cloud::TIME_LIMIT,
            steps: [Step::List(Pager::default())].into(),
            in_flight: None,
            seen: HashSet::new(),
            waits_in_a_row: 0,
            progress: 0,
            failures_in_a_row: 0,
            failures: Vec::new(),
        })
    }

    /// Works or waits for a moment, and returns whether the pass is over. It can go on after [`Error::Held`].
    pub fn advance(&mut self, spool: &Spool, known: &mut Known, may_ask: bool) -> Result<bool, Error> {
        let Some(step) = self.steps.front() else { return Ok(true) };
        if Now::system().awake >= self.ends {
            return Err(Error::OutOfTime);
        }
        if self.in_flight.is_none() && !may_ask {
            thread::sleep(LOOK_EVERY);
            return Ok(false);
        }
        let answer = match self.in_flight.get_or_insert_with(|| ask(&self.client, step)).recv_timeout(LOOK_EVERY) {
            Ok(answer) => answer,
            Err(RecvTimeoutError::Timeout) => return Ok(false),
            Err(RecvTimeoutError::Disconnected) => panic!("a request to {} panicked", self.service.source),
        };
        self.in_flight = None;
        match answer {
            Ok(answer) => {
                self.steps.pop_front();
                (self.waits_in_a_row, self.failures_in_a_row) = (0, 0);
                match answer {
                    Answer::Listing(listing, pager) => self.plan(listing, pager, known)?,
                    Answer::Snapshot(listed, Some(snapshot)) => spool.add(&listed, &snapshot, known)?,
                    Answer::Snapshot(_, None) => {}
                }
            }
            Err(error) => self.survive(error)?,
        }
        Ok(self.steps.is_empty())
    }

    /// A glance leaves it to the sweep to report single conversations, or one of them would make it back off.
    pub fn outcome(&self) -> Result<(), Error> {
        match self.failures.first().filter(|_| self.every_page) {
            Some(first) => Err(Error::Incomplete { count: self.failures.len(), first: first.clone() }),
            None => Ok(()),
        }
    }

    /// `pager` is the place after a page of the list.
    fn plan(&mut self, listing: Listing, pager: Option<Pager>, known: &Known) -> Result<(), Error> {
        let since = if self.every_page { i64::MIN } else { Now::system().wall.as_millisecond() - RECENT_MS };
        self.failures.extend(std::iter::repeat_n("an entry of the list that has no id".to_owned(), listing.unreadable));
        let unfinished = known.unfinished_since(since);
        for listed in listing.conversations {
            let is_recent = listed.updated.is_none_or(|time| time >= since) || unfinished.contains(&&listed.id);
            if self.seen.insert(listed.id.clone()) && is_recent && known.wants(&listed)? {
                self.steps.push_back(Step::Fetch(listed));
            }
        }
        match pager {
            Some(pager) if self.every_page => self.steps.extend((!pager.has_ended()).then_some(Step::List(pager))),
            Some(_) => {
                let unseen = unfinished.into_iter().filter(|id| !self.seen.contains(*id));
                self.steps.extend(unseen.cloned().map(Step::LookUp));
            }
            None => {}
        }
        Ok(())
    }

    /// One conversation that cannot be had does not cost the others.
    fn survive(&mut self, cause: cloud::Error) -> Result<(), Error> {
        let id = match self.steps.front() {
            Some(Step::Fetch(Listed { id, .. }) | Step::LookUp(id)) => Some(id),
            _ => None,
        };
        match (cause, id) {
            (cloud::Error::RateLimited(wait), _) => {
                let before = std::mem::replace(&mut self.progress, self.client.progress());
                self.waits_in_a_row = if self.progress > before { 1 } else { self.waits_in_a_row + 1 };
                let least = if self.waits_in_a_row > MOST_SHORT_WAITS { USUAL_WAIT } else { SHORTEST_WAIT };
                Err(Error::Held(after(wait.unwrap_or(USUAL_WAIT).clamp(least, LONGEST_WAIT))))
            }
            (cause @ cloud::Error::Unauthorized(_), _) | (cause @ cloud::Error::Forbidden(_), None) => {
                Err(Error::Refused { cause, short_name: self.service.short_name })
            }
            (cause @ cloud::Error::Silent, _) | (cause, None) => Err(cause.into()),
            (cause, Some(id)) => {
                // Conversations that always fail come to stand in a row, as the archived ones are skipped.
                let is_outage = matches!(cause, cloud::Error::Outage(_) | cloud::Error::Unreachable(_));
                self.failures_in_a_row = if is_outage { self.failures_in_a_row + 1 } else { 0 };
                if self.failures_in_a_row > MOST_FAILURES_IN_A_ROW {
                    return Err(cause.into());
                }
                self.failures.push(format!("{id}: {cause}"));
                self.steps.pop_front();
                Ok(())
            }
        }
    }
}

fn ask(client: &Arc<Client>, step: &Step) -> Receiver<Result<Answer, cloud::Error>> {
    let (client, step, (sender, receiver)) = (Arc::clone(client), step.clone(), mpsc::channel());
    thread::spawn(move || {
        let _ = sender.send(match step {
            Step::List(mut pager) => client.list(&mut pager).map(|listing| Answer::Listing(listing, Some(pager))),
            Step::LookUp(id) => client.look_up(&id).map(|listing| Answer::Listing(listing, None)),
            Step::Fetch(listed) => client.fetch(&listed).map(|snapshot| Answer::Snapshot(listed, snapshot)),
        });
    });
    receiver
}

#[cfg(test)]
mod tests {
    use hansard_config::{Paths, Secret};

    use super::*;

    #[test]
    fn a_pass_stops_after_thirty_awake_minutes() {
        let (service, url) = (cloud::SERVICES[0], Some("http://localhost".to_owned()));
        let account = Account { key: Secret::new("made-up-key").unwrap(), url, organization: None, user: None };
        let mut pass = Pass::new(service, account, true).unwrap();
        // It is never allowed a request, so it sends and writes nothing.
        let spool = Spool::new(&Paths::at("/nonexistent"), service);
        let mut after_minutes = |minutes| {
            pass.ends -= Duration::from_mins(minutes);
            pass.advance(&spool, &mut spool.known(&Default::default()).unwrap(), false)
        };
        assert!(matches!(after_minutes(29), Ok(false)));
        assert!(matches!(after_minutes(1), Err(Error::OutOfTime)));
    }
}
