//! `hansard coordinator settings`

use std::io::{Write, stdout};

use hansard_config::{Paths, Settings};
use hansard_harnesses::headless::{Choice, Offer};
use hansard_workers::runs::Agent;
use serde::Serialize;

use crate::output::{plain, print_json, table};

#[derive(Serialize)]
struct Shown {
    harness: &'static str,
    /// With why each cannot be chosen.
    harnesses: Vec<Harness>,
    chosen: Choice,
    #[serde(flatten)]
    offer: Offer,
    helper_budget: u32,
}

#[derive(Serialize)]
struct Harness {
    source: &'static str,
    unavailable: Option<String>,
}

pub fn show(paths: &Paths, json: bool) -> anyhow::Result<()> {
    let settings = Settings::load(paths)?;
    let agent = Agent::for_coordinator(&settings, None)?;
    let harness =
        |source| Harness { source, unavailable: Agent::named(source, &settings).err().map(|error| error.to_string()) };
    let own = settings.coordinator.clone();
    let shown = Shown {
        harness: agent.harness.name(),
        harnesses: Agent::all().map(|known| harness(known.name())).collect(),
        chosen: Choice { model: own.model, effort: own.effort, speed: own.speed },
        offer: agent.offer(std::env::current_dir()?)?,
        helper_budget: own.helper_budget,
    };
    if json {
        return print_json(&shown);
    }
    let value = |chosen: &Option<String>, default: &Option<String>| match (chosen, default) {
        (Some(chosen), _) => chosen.clone(),
        (None, Some(default)) => format!("chosen by the harness ({default})"),
        (None, None) => "chosen by the harness".to_owned(),
    };
    let (chosen, defaults) = (&shown.chosen, &shown.offer.defaults);
    for (key, value) in [
        ("harness", shown.harness.to_owned()),
        ("model", value(&chosen.model, &defaults.model)),
        ("effort", value(&chosen.effort, &defaults.effort)),
        ("speed", value(&chosen.speed, &defaults.speed)),
        ("helperBudget", shown.helper_budget.to_string()),
    ] {
        writeln!(stdout(), "coordinator.{key:<13} {}", plain(&value))?;
    }
    shown
        .harnesses
        .iter()
        .filter_map(|harness| harness.unavailable.as_ref())
        .try_for_each(|why| writeln!(stdout(), "{why}."))?;
    writeln!(stdout())?;
    let rows = shown
        .offer
        .models
        .iter()
        .map(|model| vec![model.id.clone(), model.name.clone(), model.efforts.join(", "), model.speeds.join(", ")]);
    table(&["MODEL", "NAME", "EFFORTS", "SPEEDS"], rows.collect())?;
    Ok(writeln!(stdout(), "\nChange one with `hansard config set KEY VALUE`. Any other model's id is taken too.")?)
}
