//! `hansard coordinator approve`, `deny` and `answer`

use std::io::{Write, stdout};

use anyhow::bail;
use hansard_archive::runs::Id;
use hansard_harnesses::headless::Decision;

use super::Desk;
use crate::output::{plain, shortened};

#[derive(clap::Args)]
pub struct Which {
    /// The decision's number, if several wait
    id: Option<Id>,
}

pub fn approve(desk: &Desk, which: &Which) -> anyhow::Result<()> {
    decide(desk, which.id, "Approved", Decision::Approve)
}

pub fn deny(desk: &Desk, which: &Which, reason: Option<String>) -> anyhow::Result<()> {
    decide(desk, which.id, "Denied", Decision::Deny(reason.unwrap_or_default()))
}

pub fn answer(desk: &Desk, id: Option<Id>, answers: Vec<String>) -> anyhow::Result<()> {
    decide(desk, id, "Answered", Decision::Answers(answers))
}

fn decide(desk: &Desk, id: Option<Id>, done: &str, decision: Decision) -> anyhow::Result<()> {
    let open =
        desk.look()?.map(|(crew, machine)| Vec::from_iter(machine.open_decisions(crew).map(|(_, pending)| pending.id)));
    let id = match (id, open.unwrap_or_default().as_slice()) {
        (Some(id), _) | (None, &[id]) => id,
        (None, []) => bail!("nothing is waiting on you in {}", desk.project.name),
        (None, several) => {
            bail!("{} decisions wait; give the number of one, from `hansard coordinator status`", several.len())
        }
    };
    let decided = desk.change(|machine, crew| machine.decide(crew, id, decision))?;
    Ok(writeln!(stdout(), "{done} {id}: {}", plain(&shortened(&decided.text(), 200)))?)
}
