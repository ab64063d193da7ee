//! Approvals and questions. Only the user decides them.

use hansard_harnesses::headless::{Ask, Decision, Question};

use super::{Machine, Refusal, next};
use crate::mask;
use crate::runs::{EntryKind, Id, Pending, Sender};

impl Machine {
    pub fn asked(&mut self, run: Id, request: Option<String>, ask: Ask) {
        if self.check_live(run).is_err() {
            return;
        }
        let masked = |text: &String| mask(text).into_owned();
        let (ask, unmasked) = match ask {
            Ask::Approval { tool, detail } => {
                let shown = masked(&detail);
                let unmasked = (shown != detail).then_some(detail);
                (Ask::Approval { tool, detail: shown }, unmasked)
            }
            Ask::Questions(all) => {
                let question = |Question { text, options }: &Question| Question {
                    text: masked(text),
                    options: options.iter().map(masked).collect(),
                };
                (Ask::Questions(all.iter().map(question).collect()), None)
            }
        };
        let pending = Pending { id: next(&mut self.counters.decision), request, ask, unmasked, decision: None };
        self.log(run, EntryKind::Asked, Some(pending.id), &pending.text());
        self.notify(run, format!("decision {}", pending.id), "is waiting on you", &pending.text());
        self.run_mut(run).decisions.push(pending);
    }

    pub fn withdrawn(&mut self, run: Id, request: &str) {
        self.run_mut(run).decisions.retain(|pending| pending.request.as_deref() != Some(request));
    }

    /// Returns what was decided about.
    pub fn decide(&mut self, crew: Id, id: Id, decision: Decision) -> Result<Pending, Refusal> {
        let mut open = self
            .runs
            .values()
            .filter(|run| run.crew == crew)
            .flat_map(|run| run.open_decisions().map(|pending| (run.id, pending)));
        let (run, pending) = open.find(|(_, pending)| pending.id == id).ok_or(Refusal::NoSuchDecision(id))?;
        let said = match (&pending.ask, &decision) {
            (_, Decision::Deny(reason)) => format!("Denied. {reason}").trim_end().to_owned(),
            (Ask::Approval { .. }, Decision::Approve) => "Approved.".to_owned(),
            (Ask::Approval { .. }, Decision::Answers(_)) => return Err(Refusal::IsApproval(id)),
            (Ask::Questions(all), Decision::Answers(answers)) if all.len() == answers.len() => {
                Vec::from_iter(all.iter().zip(answers).map(|(question, answer)| format!("{} {answer}", question.text)))
                    .join("\n")
            }
            (Ask::Questions(all), _) => return Err(Refusal::IsQuestion { id, count: all.len() }),
        };
        let pending = pending.clone();
        drop(open);
        let decisions = &mut self.run_mut(run).decisions;
        if pending.request.is_some() {
            decisions.iter_mut().filter(|own| own.id == id).for_each(|own| own.decision = Some(decision.clone()));
            self.log(run, EntryKind::Decided, Some(id), &said);
        } else {
            decisions.retain(|own| own.id != id);
            let said = if matches!(decision, Decision::Deny(_)) {
                format!("I will not answer your question. {said}")
            } else {
                said
            };
            self.post(run, Sender::User, said, true);
        }
        Ok(pending)
    }

    /// What the user has decided, with the agent's ids for its requests.
    pub fn take_decisions(&mut self, run: Id) -> Vec<(String, Decision)> {
        let made = self.run_mut(run).decisions.extract_if(.., |pending| pending.decision.is_some());
        made.filter_map(|pending| pending.request.zip(pending.decision)).collect()
    }
}

impl Pending {
    /// With nothing of an approval masked.
    pub fn revealed(&self) -> Pending {
        let mut pending = self.clone();
        if let (Ask::Approval { detail, .. }, Some(unmasked)) = (&mut pending.ask, pending.unmasked.take()) {
            *detail = unmasked;
        }
        pending
    }

    pub fn text(&self) -> String {
        match &self.ask {
            Ask::Approval { tool, detail } => format!("{tool}: {detail}"),
            Ask::Questions(all) => {
                let line = |question: &Question| match question.options.is_empty() {
                    true => question.text.clone(),
                    false => format!("{} [{}]", question.text, question.options.join(" | ")),
                };
                Vec::from_iter(all.iter().map(line)).join("\n")
            }
        }
    }
}
