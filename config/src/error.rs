use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find your home folder; set HOME or HANSARD_HOME")]
    NoHome,
    #[error("cannot resolve HANSARD_HOME")]
    Home(#[source] io::Error),
    #[error("cannot read {}", file.display())]
    Read { file: PathBuf, source: io::Error },
    #[error("cannot write {}", file.display())]
    Write { file: PathBuf, source: io::Error },
    #[error("{} is not valid TOML", file.display())]
    Syntax { file: PathBuf, source: Box<toml_edit::TomlError> },
    #[error("{}: {problem}\nTo remove it, run: hansard config unset {}", file.display(), problem.key())]
    InFile { file: PathBuf, problem: Problem },
    #[error("{} is damaged; to replace it, run: hansard cloud enable {name}", file.display())]
    Account { file: PathBuf, name: String },
    #[error("{} is damaged; to replace it, run: hansard notify webhook set", .0.display())]
    Webhook(PathBuf),
    #[error("{}: model {model:?}: {mistake}", file.display())]
    Price { file: PathBuf, model: String, mistake: crate::prices::Mistake },
    #[error(transparent)]
    Rejected(#[from] Problem),
}

/// What is wrong with one key, whether it was typed or read from the file.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{key} is not a setting; {}", suggestion(*nearest))]
    UnknownKey { key: String, nearest: Option<&'static str> },
    #[error("{key} cannot be {found}; it takes {allowed}")]
    BadValue { key: &'static str, found: String, allowed: String },
}

impl Problem {
    fn key(&self) -> &str {
        match self {
            Self::UnknownKey { key, .. } => key,
            Self::BadValue { key, .. } => key,
        }
    }
}

fn suggestion(nearest: Option<&str>) -> String {
    match nearest {
        Some(key) => format!("did you mean {key}?"),
        None => format!("the settings are {}", crate::KEYS.iter().map(|key| key.name).collect::<Vec<_>>().join(", ")),
    }
}
