//! Tool calls, their results and the edits that they make.

use super::records::{Change, Data, Outcome};
use crate::json::{self, Arguments, Field};
use crate::{Key, Kind, LineCount, Message};

/// What the upgrade to 2.x writes for a result that the model was no longer shown. It must not replace the real one.
const CLEARED: &str = "[Old tool result content cleared]";

/// The call, and its result once there is one.
pub fn messages<'a>(key: Key, kind: Kind, part: Data<'a>) -> impl Iterator<Item = Message<'a>> {
    let tool = part.tool.text().or(part.name.text());
    let call_id = part.call_id.text().or(part.id.text());
    let state = part.state.object().unwrap_or_default();
    let call =
        Message { tool: tool.clone(), call_id: call_id.clone(), ..Message::new(key, kind, state.input.readable()) }
            .with_files(&state.input);

    let outcome = state.metadata.object().unwrap_or_default();
    let (completed, broke) = (state.status.str() == "completed", state.status.str() == "error");
    let failed = broke || is_failure(&outcome.exit);
    let lines = if completed { edited(tool.as_deref(), &state.input, outcome) } else { LineCount::default() };
    let blocks: Vec<_> = state.content.objects().chain(state.attachments.objects()).collect();
    let images = blocks.iter().filter(|block| block.is_image()).count() as u32;
    let error = match state.error {
        Field::Object(failure) => Some(failure.text().into()),
        other => other.text(),
    };
    let texts = blocks.into_iter().filter_map(|block| block.text.text());
    let text = json::join(state.output.text().into_iter().chain(texts).chain(error));
    let has_result = (completed || broke) && (text != CLEARED || lines != LineCount::default());
    let result = Message::new(key.with("result"), Kind::ToolResult, text);
    std::iter::once(call).chain(has_result.then_some(Message { tool, call_id, failed, images, lines, ..result }))
}

/// A `!` command in 2.x.
pub fn shell(key: Key, data: Data<'_>) -> Vec<Message<'_>> {
    let typed = Message::new(key, Kind::UserCommand, format!("! {}", data.command.str()));
    let result = data.output.object().map(|output| Message {
        failed: is_failure(&data.exit),
        ..Message::new(key.with("result"), Kind::ToolResult, output.output.text().unwrap_or_default())
    });
    std::iter::once(typed).chain(result).collect()
}

fn is_failure(exit: &Field) -> bool {
    exit.number().is_some_and(|code| code != 0)
}

fn edited(tool: Option<&str>, input: &Arguments, outcome: Outcome) -> LineCount {
    match tool.unwrap_or_default() {
        "write" => recorded(outcome).unwrap_or_else(|| LineCount::of_new_file(input.str("content"))),
        "edit" | "multiedit" => recorded(outcome)
            .unwrap_or_else(|| LineCount::of_replacement(input.str("oldString"), input.str("newString"))),
        "patch" | "apply_patch" => {
            recorded(outcome).unwrap_or_else(|| LineCount::of_hunks(input.str("patchText").lines()))
        }
        _ => LineCount::default(),
    }
}

fn recorded(outcome: Outcome) -> Option<LineCount> {
    let counted = |change: Change| {
        let [added, removed] = [change.additions, change.deletions].map(|count| u32::try_from(count.number()?).ok());
        Some(LineCount { added: added?, removed: removed? })
    };
    let files = outcome.files.objects().filter_map(counted);
    let sum = files.chain(outcome.results.objects().filter_map(recorded)).reduce(|mut sum, lines| {
        sum += lines;
        sum
    });
    sum.or_else(|| counted(outcome.filediff.object()?)).or_else(|| Some(LineCount::of_diff(&outcome.diff.text()?)))
}
