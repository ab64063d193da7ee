//! Tokens. Their record names the model by the user's alias for it. The real name is in the request before the record,
//! or in newer releases at the end of the step.

use serde::{Deserialize, Serialize};

use crate::tokens::SavedTokens;
use crate::{Key, Tokens, Usage};

#[derive(Default, Serialize, Deserialize)]
pub struct Meter {
    requested: Option<String>,
    is_in_step: bool,
    /// A request that waits for the end of its step, with the alias.
    waiting: Option<(Key, String, SavedTokens)>,
}

impl Meter {
    pub fn request(&mut self, model: Option<String>) {
        self.requested = model;
    }

    /// Returns the requests whose model is now settled.
    pub fn record(&mut self, key: Key, alias: &str, tokens: Tokens) -> Vec<Usage<'static>> {
        let earlier = self.settle(None);
        self.waiting = Some((key, alias.to_owned(), SavedTokens(tokens)));
        let requested = self.requested.take();
        let is_settled = requested.is_some() || !self.is_in_step;
        earlier.into_iter().chain(is_settled.then(|| self.settle(requested)).flatten()).collect()
    }

    /// At the start or end of a step, and at the end of a turn.
    pub fn boundary(&mut self, begins_step: bool, model: Option<String>) -> Option<Usage<'static>> {
        self.is_in_step = begins_step;
        self.settle(model)
    }

    fn settle(&mut self, model: Option<String>) -> Option<Usage<'static>> {
        let (key, alias, SavedTokens(tokens)) = self.waiting.take()?;
        Some(Usage { key, model: model.unwrap_or(alias).into(), tokens })
    }
}
