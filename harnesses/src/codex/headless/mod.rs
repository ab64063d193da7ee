//! Drives `codex app-server`, with one thread to a process.

mod asks;
mod protocol;
mod records;
#[cfg(test)]
mod tests;

use std::process::Command;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::protocol::Turns;
use self::records::{ListedModel, ModelPage, Opened, Settings};
use super::server::{PROGRAM, Server};
use crate::headless::{
    Choice, Conversation, Driver, Error, FAST, Model, Offer, Opening, Process, STANDARD, Talk, decode,
};
use crate::mcp::NAME;

/// Our names for the service tiers that Codex names otherwise.
const TIERS: [(&str, &str); 2] = [(STANDARD, "default"), (FAST, "priority")];
const NO_SUCH_SESSION: [&str; 2] = ["no rollout found", "invalid session id"];

pub struct Headless;

impl Driver for Headless {
    fn program(&self) -> &'static str {
        PROGRAM
    }

    fn offer(&self, process: &Process) -> Result<Offer, Error> {
        // With plugins on, each start would fetch their catalogue.
        let codex = &mut start(process, &["-c", "features.plugins=false"])?;
        let listed = models(codex)?;
        let Settings { config } = call(codex, "config/read", json!({"cwd": process.folder.to_str()}))?;
        let is_used = |model: &&ListedModel| config.model.as_ref().map_or(model.is_default, |name| *name == model.id);
        let used = listed.iter().find(is_used);
        let tier = config.service_tier.or_else(|| used?.default_service_tier.clone());
        let defaults = Choice {
            effort: config.model_reasoning_effort.or_else(|| used?.default_reasoning_effort.clone()),
            speed: Some(tier.as_deref().map_or(STANDARD, speed_of).to_owned()),
            model: config.model.or_else(|| Some(used?.id.clone())),
        };
        let models = listed.into_iter().filter(|model| !model.hidden).map(|model| Model {
            speeds: speeds(&model).map(str::to_owned).collect(),
            efforts: model.supported_reasoning_efforts.into_iter().map(|effort| effort.reasoning_effort).collect(),
            default_effort: model.default_reasoning_effort,
            id: model.id,
            name: model.display_name,
            resolves_to: None,
        });
        Ok(Offer { models: models.collect(), defaults })
    }

    fn open(&self, process: &Process, opening: &Opening) -> Result<Box<dyn Talk>, Error> {
        let mut codex = start(process, &[])?;
        let Choice { model, effort, speed } = &opening.choice;
        let tier = speed.as_deref().map(tier_of);
        let opened =
            open_thread(&mut codex, process, opening, given([("model", model.as_deref()), ("serviceTier", tier)]))?;
        if let Some(speed) = speed.as_deref().filter(|speed| *speed != STANDARD) {
            let is_listed =
                |model: &ListedModel| model.id == opened.model && speeds(model).any(|listed| listed == speed);
            if opened.service_tier.as_deref() != tier || !models(&mut codex)?.iter().any(is_listed) {
                return Err(Error::no_speed(&opened.model, speed));
            }
        }
        let settings = given([("model", model.as_deref()), ("effort", effort.as_deref()), ("serviceTier", tier)]);
        let turns = Turns::new(opened.thread.id.clone(), settings);
        Ok(Box::new(Conversation::new(codex.child, opened.thread.id, turns, codex.early)))
    }
}

fn start(process: &Process, options: &[&str]) -> Result<Server, Error> {
    let (child, deadline) = process.start(Command::new(PROGRAM).args(options).arg("app-server"))?;
    Server::greet(child, deadline)?.map_err(Error::Refused)
}

fn open_thread(codex: &mut Server, process: &Process, opening: &Opening, mut params: Value) -> Result<Opened, Error> {
    // This is merged into any entry of the user's. A required server is waited for.
    let mut server = opening.recall.entry(process.token.clone());
    // As it exits, Codex waits two seconds for each server's process group unless that is empty.
    server["args"] = json!(["mcp", "--in-parents-group"]);
    server["default_tools_approval_mode"] = "approve".into();
    (server["enabled"], server["required"]) = (true.into(), true.into());
    params["config"] = json!({format!("mcp_servers.{NAME}"): server});
    params["cwd"] = process.folder.to_str().into();
    params["developerInstructions"] = instructions(codex, process, opening)?.into();
    let Some(thread) = &opening.resume else { return call(codex, "thread/start", params) };
    (params["threadId"], params["excludeTurns"]) = (json!(thread), true.into());
    call(codex, "thread/resume", params).map_err(|error| match error {
        Error::Refused(words) if NO_SUCH_SESSION.iter().any(|sign| words.contains(sign)) => {
            Error::NoSuchSession(thread.clone())
        }
        other => other,
    })
}

/// Ours would take the place of those in the user's settings.
fn instructions(codex: &mut Server, process: &Process, opening: &Opening) -> Result<String, Error> {
    let Settings { config } = call(codex, "config/read", json!({"cwd": process.folder.to_str()}))?;
    let own = config.developer_instructions.unwrap_or_default();
    Ok(format!("{own}\n\n{}", opening.instructions).trim().to_owned())
}

/// Leaves out what is not chosen, since a null would clear the user's own setting.
fn given<const N: usize>(members: [(&str, Option<&str>); N]) -> Value {
    members.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn models(codex: &mut Server) -> Result<Vec<ListedModel>, Error> {
    let (mut models, mut cursor) = (Vec::new(), None);
    loop {
        let page: ModelPage = call(codex, "model/list", json!({"includeHidden": true, "cursor": cursor}))?;
        models.extend(page.data);
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(models);
        }
    }
}

fn speeds(model: &ListedModel) -> impl Iterator<Item = &str> {
    let listed = model.service_tiers.iter().map(|tier| speed_of(&tier.id));
    [STANDARD].into_iter().chain(listed.filter(|speed| *speed != STANDARD))
}

fn tier_of(speed: &str) -> &str {
    TIERS.iter().find(|(ours, _)| *ours == speed).map_or(speed, |(_, tier)| tier)
}

fn speed_of(tier: &str) -> &str {
    TIERS.iter().find(|(_, theirs)| *theirs == tier).map_or(tier, |(speed, _)| speed)
}

fn call<T: DeserializeOwned>(codex: &mut Server, method: &str, params: Value) -> Result<T, Error> {
    decode(PROGRAM, codex.call(method, params)?.map_err(Error::Refused)?)
}
