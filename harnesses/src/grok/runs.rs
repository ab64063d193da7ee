//! Cuts `updates.jsonl` into records: one for each line, but one for all the chunks of a message.

use std::ops::Range;

use super::records::{Event, Line, USER_CHUNK};
use crate::{Key, is_complete};

/// Any other update that comes between two chunks leaves their message whole.
const ENDS_A_MESSAGE: [&str; 6] =
    ["tool_call", "tool_call_update", "turn_completed", "rewind_marker", "subagent_spawned", "subagent_finished"];

/// The record of a subagent's task also takes in the first line of the answer, which is what tells it from a prompt.
pub fn split(file: &str) -> Vec<&str> {
    let mut records = Vec::<Range<usize>>::new();
    let (mut open_message, mut unanswered, mut end) = (None, None::<usize>, 0);
    let chunk = memchr::memmem::Finder::new("_chunk\"");
    for line in file.split_inclusive('\n') {
        end += line.len();
        if line.trim().is_empty() || !line.ends_with('\n') && !is_complete(line.as_bytes()) {
            continue;
        }
        let matters = open_message.is_some() || unanswered.is_some() || chunk.find(line.as_bytes()).is_some();
        let event = matters.then(|| serde_json::from_str::<Line>(line).ok()).flatten().map(Event::from);
        let message = event.as_ref().and_then(message_of);
        if let Some(event) = &event {
            let is_answer = event.kind() != USER_CHUNK && !event.prompt_id().is_empty();
            if let Some(task) = unanswered.take_if(|_| is_answer).filter(|_| event.is_of_subagent()) {
                records[task].end = end;
            }
            if message.is_none() && !ENDS_A_MESSAGE.contains(&event.kind()) && open_message.is_some() {
                continue;
            }
        }
        match records.last_mut() {
            Some(last) if message.is_some() && message == open_message => last.end = end,
            _ => records.push(end - line.len()..end),
        }
        match event.as_ref().map(Event::kind) {
            Some(USER_CHUNK) => unanswered = Some(records.len() - 1),
            Some("turn_completed") => unanswered = None,
            _ => {}
        }
        open_message = message;
    }
    records.into_iter().map(|range| file[range].trim_end()).collect()
}

/// What the chunks of one message have in common. `None` for any other update.
fn message_of(event: &Event) -> Option<Key> {
    let marks = &event.update.marks;
    let index = marks.get("promptIndex").and_then(|index| index.0.number()).unwrap_or(-1);
    let is_message = matches!(event.kind(), USER_CHUNK | "agent_message_chunk" | "agent_thought_chunk");
    is_message.then(|| {
        let request = Key::of(event.prompt_id()).nth(event.meta.stream_start_ms.number().unwrap_or(0) as u64);
        request.with(event.kind()).nth(index as u64).nth(marks.is_true("hostTurn").into())
    })
}
