//! The agents that can be coordinators and helpers.

use std::path::PathBuf;

use hansard_config::{Change, Key, Paths, Selection, Settings};
use hansard_harnesses::headless::{Choice, Driver, Offer, Process, is_installed};
use hansard_harnesses::{Harness, named};

use super::{Error, Result};

/// One that is installed and turned on.
#[derive(Clone, Copy)]
pub struct Agent {
    pub harness: &'static dyn Harness,
    pub driver: &'static dyn Driver,
}

impl Agent {
    pub fn named(name: &str, settings: &Settings) -> Result<Agent> {
        let harness = named(name)?;
        let driver = harness.driver().ok_or(Error::NoDriver(harness.label()))?;
        let is_meant = |name: &String| named(name).is_ok_and(|on| on.name() == harness.name());
        match &settings.handoff_agents {
            Selection::Custom(on) if !on.iter().any(is_meant) => Err(Error::TurnedOff(harness.label())),
            _ if !is_installed(driver) => Err(Error::NotInstalled(harness.label(), driver.program())),
            _ => Ok(Agent { harness, driver }),
        }
    }

    /// With none chosen, the one that it has used so far, or else the first that is available.
    pub fn for_coordinator(settings: &Settings, so_far: Option<&str>) -> Result<Agent> {
        match settings.coordinator.harness.as_deref().or(so_far) {
            Some(name) => Agent::named(name, settings),
            None => Agent::all().find_map(|harness| Agent::named(harness.name(), settings).ok()).ok_or(Error::NoAgent),
        }
    }

    /// Whether or not they are available.
    pub fn all() -> impl Iterator<Item = &'static dyn Harness> {
        hansard_harnesses::all().iter().copied().filter(|harness| harness.driver().is_some())
    }

    pub(super) fn names() -> String {
        Vec::from_iter(Agent::all().map(Harness::name)).join(", ")
    }

    /// A project can have settings of its own for the agent, so the folder matters.
    pub fn offer(&self, folder: PathBuf) -> Result<Offer> {
        Ok(self.driver.offer(&Process { folder, umask: crate::umask::users(), token: None })?)
    }
}

pub(super) fn coordinator_choice(settings: &Settings) -> Choice {
    let chosen = settings.coordinator.clone();
    Choice { model: chosen.model, effort: chosen.effort, speed: chosen.speed }
}

/// Refuses a coordinator's setting that its agent cannot follow. Returns the settings that the change makes void, as
/// another agent has other names for its models.
pub fn check_change(change: &Change, paths: &Paths) -> Result<Vec<&'static str>> {
    const OF_AGENT: [&str; 3] = ["coordinator.model", "coordinator.effort", "coordinator.speed"];
    let before = Settings::load(paths).unwrap_or_default();
    let mut after = before.clone();
    change.apply(&mut after);
    let agent = || Agent::for_coordinator(&after, None);
    if change.key().name == "coordinator.harness" {
        let old = before.coordinator.harness.as_deref().and_then(|name| named(name).ok());
        let old = old.or_else(|| Some(Agent::for_coordinator(&before, None).ok()?.harness));
        let is_other = old.map(Harness::name) != Some(agent()?.harness.name());
        return Ok(OF_AGENT
            .into_iter()
            .filter(|key| is_other && Key::named(key).is_ok_and(|key| key.get(&before).is_some()))
            .collect());
    }
    if OF_AGENT.contains(&change.key().name)
        && after.coordinator.effort.as_ref().or(after.coordinator.speed.as_ref()).is_some()
    {
        check_choice(&agent()?.offer(std::env::current_dir()?)?, &after)?;
    }
    Ok(Vec::new())
}

/// A model that is not listed may have any effort or speed.
fn check_choice(offer: &Offer, settings: &Settings) -> Result<()> {
    let choice = coordinator_choice(settings);
    let wanted = choice.model.as_ref().or(offer.defaults.model.as_ref());
    let Some(model) = offer
        .models
        .iter()
        .find(|model| Some(&model.id) == wanted || wanted.is_some() && model.resolves_to.as_ref() == wanted)
    else {
        return Ok(());
    };
    for (what, chosen, offered) in [
        ("effort", choice.effort, &model.efforts),
        ("speed", choice.speed.filter(|speed| speed != "standard"), &model.speeds),
    ] {
        if let Some(found) = chosen.filter(|chosen| !offered.contains(chosen)) {
            return Err(Error::NotOffered {
                model: wanted.cloned().unwrap_or_default(),
                what,
                found,
                offered: offered.clone(),
            });
        }
    }
    Ok(())
}
