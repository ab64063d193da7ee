//! The secret by which a turn's processes prove which run they are. Only its hash is stored.

use super::{Id, Run};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// Tells this archive's tokens from those of another `HANSARD_HOME`.
    pub(super) issuer: String,
    pub run: Id,
    pub(super) secret: String,
}

impl Token {
    pub fn parse(text: &str) -> Option<Token> {
        let mut parts = text.splitn(3, '.');
        Some(Token {
            issuer: parts.next()?.to_owned(),
            run: parts.next()?.parse().ok()?,
            secret: parts.next()?.to_owned(),
        })
    }

    pub fn text(&self) -> String {
        format!("{}.{}.{}", self.issuer, self.run, self.secret)
    }

    pub fn hash(&self) -> String {
        blake3::hash(self.text().as_bytes()).to_hex().to_string()
    }

    /// Whether it was made for the turn that the run has now.
    pub fn opens(&self, run: &Run) -> bool {
        run.turn.as_ref().is_some_and(|turn| turn.token_hash == self.hash())
    }
}
