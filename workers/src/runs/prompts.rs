//! All that Hansard itself says to a run.

use hansard_archive::runs::{DELIVERY_MARK, HANDOFF_MARK, Message, Runs, Sender, Started};

const COORDINATOR: &str = "You are this project's coordinator, in one conversation that lasts across turns and restarts. \
    Keep track of the objective, the decisions that the user has accepted, and unfinished work. Use the hansard tools to \
    search memories and earlier conversations, and check the current files before you act on what you find.";
const HELPER: &str = "You are a helper, started by another agent for one task. Your last reply is your result, and is \
    all that it receives, so make that complete. Use the hansard tools to search memories and earlier conversations.";
const DELEGATING: &str = "You can hand a substantial task to a helper with the hansard tool start_helper. A helper sees \
    nothing of this conversation. Its result comes to you as a message after your turn has ended, so end your turn \
    instead of waiting or polling. Processes that you leave running are ended with your turn.";

/// In characters: of all that a new agent is told of the conversation before it, and of each message in that.
const DIGEST: usize = 20_000;
const OF_A_MESSAGE: usize = 2000;

pub fn instructions(Started { run, crew, .. }: &Started) -> String {
    let brief = Some(brief(&crew.brief)).filter(|_| !crew.brief.is_empty());
    let role = if run.is_coordinator() { COORDINATOR } else { HELPER };
    [Some(role), Some(DELEGATING), brief.as_deref()].into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn brief(text: &str) -> String {
    format!("The project brief, from the user:\n\n{text}")
}

pub fn changed_brief(text: &str) -> String {
    if text.is_empty() {
        "The user has removed the project brief.".to_owned()
    } else {
        format!("This replaces any earlier brief. {}", brief(text))
    }
}

pub fn missed_task(task: &str) -> String {
    format!("You were stopped before you got this task. A later message follows it.\n\n{task}")
}

/// The user's own words go as they are, and anything else ends with its id.
pub fn message(runs: &Runs, message: &Message) -> String {
    match message.from {
        Sender::User => message.text.clone(),
        _ => format!("{}\n\n{}", message.text, delivery(runs, message)),
    }
}

pub fn delivery(runs: &Runs, message: &Message) -> String {
    format!("{DELIVERY_MARK}{}]", runs.unique(message.id))
}

/// Opens a conversation that continues another. `said` has each speaker and their words, in order.
pub fn handoff(title: &str, id: &str, agent: &str, said: &[(&str, String)]) -> String {
    let clipped = |(speaker, text): &(&str, String)| {
        let (start, is_cut) =
            (text.chars().take(OF_A_MESSAGE).collect::<String>(), text.chars().nth(OF_A_MESSAGE).is_some());
        // Quoted, so that nothing in it is taken for a line of this prompt.
        format!("{speaker}:\n> {}{}", start.trim().replace('\n', "\n> "), if is_cut { " …" } else { "" })
    };
    let (mut room, rest) = (DIGEST - OF_A_MESSAGE, said.get(1..).unwrap_or_default());
    let fits = |text: &String| room.checked_sub(text.chars().count()).map(|left| room = left).is_some();
    let mut latest: Vec<_> = rest.iter().rev().map(clipped).take_while(fits).collect();
    latest.extend((latest.len() < rest.len()).then(|| "(Earlier messages are left out here.)".to_owned()));
    latest.extend(said.first().map(clipped));
    latest.reverse();
    format!(
        "Continued: {title}\n{HANDOFF_MARK}{id}]\nYou are taking over a conversation that the user had with {agent}. Its \
         first and latest messages follow. The hansard tool `read`, with id={id}, has all of it, tool calls included.\n\n{}",
        latest.join("\n\n")
    )
}
