use crate::field::Field;
use crate::{Change, Problem, Settings, Value};

#[derive(Debug)]
pub struct Key {
    /// `section.name`
    pub name: &'static str,
    pub about: &'static str,
    pub(crate) field: Field,
}

pub static KEYS: &[Key] = &[
    Key { name: "imports.sources", about: "Sources to follow", field: Field::Sources(|s| &mut s.sources) },
    Key {
        name: "imports.extraHomes",
        about: "More agent folders to follow",
        field: Field::Homes(|s| &mut s.extra_homes),
    },
    Key {
        name: "imports.exclude",
        about: "Folders and projects not to archive",
        field: Field::Projects(|s| &mut s.exclude),
    },
    Key {
        name: "imports.defaultSinceDays",
        about: "Days that routine passes look back",
        field: Field::Days(|s| &mut s.look_back_days),
    },
    Key {
        name: "imports.freeSpaceReserveMb",
        about: "Free disk space at which imports pause",
        field: Field::Megabytes(|s| &mut s.free_space_reserve),
    },
    Key {
        name: "watcher.appendQuietMs",
        about: "Quiet time before importing a growing log",
        field: Field::Milliseconds(|s| &mut s.append.quiet),
    },
    Key {
        name: "watcher.appendLongestMs",
        about: "Longest wait for a growing log",
        field: Field::Milliseconds(|s| &mut s.append.longest),
    },
    Key {
        name: "watcher.rewriteQuietMs",
        about: "Quiet time before importing a rewritten file",
        field: Field::Milliseconds(|s| &mut s.rewrite.quiet),
    },
    Key {
        name: "watcher.rewriteLongestMs",
        about: "Longest wait for a rewritten file",
        field: Field::Milliseconds(|s| &mut s.rewrite.longest),
    },
    Key {
        name: "watcher.databaseQuietMs",
        about: "Quiet time before importing a database",
        field: Field::Milliseconds(|s| &mut s.database.quiet),
    },
    Key {
        name: "watcher.databaseLongestMs",
        about: "Longest wait for a database",
        field: Field::Milliseconds(|s| &mut s.database.longest),
    },
    Key {
        name: "search.paused",
        about: "Import without updating search",
        field: Field::Switch(|s| &mut s.search_paused),
    },
    Key {
        name: "access.skipProtected",
        about: "Stay out of the folders that macOS protects",
        field: Field::Switch(|s| &mut s.skip_protected),
    },
    Key {
        name: "access.allowedFolders",
        about: "Protected folders that may be read",
        field: Field::Folders(|s| &mut s.allowed_folders),
    },
    Key { name: "usage.track", about: "Consent to sampling plan usage", field: Field::Choice(|s| &mut s.track_usage) },
    Key {
        name: "notify.desktop",
        about: "Show notifications on the desktop",
        field: Field::Switch(|s| &mut s.notify.desktop),
    },
    Key {
        name: "notify.runs",
        about: "Notify when a run waits or fails",
        field: Field::Switch(|s| &mut s.notify.runs),
    },
    Key {
        name: "notify.sessions",
        about: "Notify when a session is blocked or needs review",
        field: Field::Switch(|s| &mut s.notify.sessions),
    },
    Key {
        name: "notify.limits",
        about: "Notify when a plan limit is nearly spent",
        field: Field::Switch(|s| &mut s.notify.limits),
    },
    Key {
        name: "notify.failures",
        about: "Notify when background work keeps failing",
        field: Field::Switch(|s| &mut s.notify.failures),
    },
    Key {
        name: "coordinator.harness",
        about: "The agent that coordinators run in",
        field: Field::Name(|s| &mut s.coordinator.harness),
    },
    Key {
        name: "coordinator.model",
        about: "Their model, in the agent's own name",
        field: Field::Name(|s| &mut s.coordinator.model),
    },
    Key {
        name: "coordinator.effort",
        about: "Their reasoning effort",
        field: Field::Name(|s| &mut s.coordinator.effort),
    },
    Key {
        name: "coordinator.speed",
        about: "Their speed",
        field: Field::OneOf(&["standard", "fast", "ultrafast"], |s| &mut s.coordinator.speed),
    },
    Key {
        name: "coordinator.helperBudget",
        about: "Helpers that a project may start in all",
        field: Field::Count(100, |s| &mut s.coordinator.helper_budget),
    },
    Key { name: "helpers.enabled", about: "Let runs start helpers", field: Field::Switch(|s| &mut s.helpers.enabled) },
    Key {
        name: "helpers.maxDepth",
        about: "How deep helpers may nest",
        field: Field::Count(10, |s| &mut s.helpers.max_depth),
    },
    Key {
        name: "helpers.concurrency",
        about: "Turns that may run at once",
        field: Field::Count(32, |s| &mut s.helpers.concurrency),
    },
    Key {
        name: "handoff.agents",
        about: "The agents that work may continue in",
        field: Field::Sources(|s| &mut s.handoff_agents),
    },
];

impl Key {
    pub fn named(name: &str) -> Result<&'static Self, Problem> {
        let known = KEYS.iter().find(|key| key.name == name);
        known.ok_or_else(|| Problem::UnknownKey { key: name.into(), nearest: nearest(name) })
    }

    /// `None` for a setting that has no default and was never set.
    pub fn get(&self, settings: &Settings) -> Option<Value> {
        self.field.read(settings)
    }

    /// The values it takes, in words.
    pub fn allowed(&self) -> String {
        self.field.allowed()
    }

    /// Checks a value from the command line.
    pub fn parse(&'static self, text: &str) -> Result<Change, Problem> {
        let change = self.field.parse(text.trim()).and_then(|value| self.with(value).ok());
        change.ok_or_else(|| self.refuse(format!("{text:?}")))
    }

    pub fn with(&'static self, value: Value) -> Result<Change, Problem> {
        match self.field.write(&value, &mut Settings::default()) {
            Some(()) => Ok(Change { key: self, value }),
            None => Err(self.refuse(format!("{:?}", value.to_string()))),
        }
    }

    pub(crate) fn load(&self, item: &toml_edit::Item, settings: &mut Settings) -> Result<(), Problem> {
        let Some(value) = item.as_value() else { return Err(self.refuse("a table".into())) };
        Value::from_toml(value)
            .and_then(|value| self.field.write(&value, settings))
            .ok_or_else(|| self.refuse(value.clone().decorated("", "").to_string()))
    }

    fn refuse(&self, found: String) -> Problem {
        Problem::BadValue { key: self.name, found, allowed: self.allowed() }
    }
}

/// Also compares the last parts alone, to find a key that was put in the wrong section or in none.
fn nearest(typed: &str) -> Option<&'static str> {
    let likeness = |a: &str, b: &str| strsim::normalized_damerau_levenshtein(&a.to_lowercase(), &b.to_lowercase());
    let score = |name: &str| likeness(typed, name).max(likeness(last_part(typed), last_part(name)));
    let (best, name) = KEYS.iter().map(|key| (score(key.name), key.name)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (best >= 0.6).then_some(name)
}

fn last_part(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, last)| last)
}
