//! Tells which files a tool call is to change, whichever agent made it.

use crate::json::Arguments;
use crate::{EditedFile, LineCount, Message};

/// One of these is in the name of every agent's tools for changing a file.
const VERBS: [&str; 9] = ["edit", "write", "patch", "replace", "create", "delete", "insert", "diff", "append"];
const PATH_NAMES: [&str; 9] = [
    "file_path",
    "filePath",
    "path",
    "TargetFile",
    "target_file",
    "relativeWorkspacePath",
    "notebook_path",
    "target_notebook",
    "file",
];
/// Lists of edits that can each name a file.
const LISTS: [&str; 3] = ["edits", "replacements", "files"];
const PATCH_HEADERS: [&str; 4] = ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

impl<'a> Message<'a> {
    /// Notes the files that this call edits, from its tool, its text and its arguments.
    pub(crate) fn with_files(mut self, input: &Arguments) -> Message<'a> {
        if let Some(start) = memchr::memmem::find(self.text.as_bytes(), b"*** Begin Patch")
            && named(input).is_none()
        {
            self.files = of_patch(&self.text[start..]);
        } else if self.tool.as_deref().is_some_and(changes_files) && input.str("command") != "view" {
            let items = LISTS.iter().filter_map(|list| input.get(list)).flat_map(Arguments::items);
            let mut paths: Vec<_> = std::iter::once(input).chain(items).filter_map(named).collect();
            paths.sort_unstable();
            paths.dedup();
            self.files.extend(paths.into_iter().map(EditedFile::new));
        }
        self
    }
}

impl EditedFile {
    pub(crate) fn new(path: &str) -> EditedFile {
        EditedFile { path: path.to_owned(), lines: None }
    }
}

fn changes_files(tool: &str) -> bool {
    VERBS.iter().any(|verb| tool.as_bytes().windows(verb.len()).any(|part| part.eq_ignore_ascii_case(verb.as_bytes())))
}

fn named<'i>(input: &'i Arguments) -> Option<&'i str> {
    PATH_NAMES.iter().map(|name| input.str(name)).find(|path| !path.is_empty())
}

/// A patch does not say how long a file is that it deletes.
fn of_patch(patch: &str) -> Vec<EditedFile> {
    let mut files: Vec<EditedFile> = Vec::new();
    for line in patch.lines().take_while(|line| !line.starts_with("*** End Patch")) {
        if let Some(path) = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)) {
            let lines = (!line.starts_with("*** Delete")).then(LineCount::default);
            files.push(EditedFile { lines, ..EditedFile::new(path.trim()) });
        } else if let Some(lines) = files.last_mut().and_then(|file| file.lines.as_mut()) {
            *lines += LineCount::of_hunks([line]);
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Key, Kind};

    fn files(tool: &str, arguments: &str) -> Vec<(String, Option<(u32, u32)>)> {
        let input = Arguments::written(arguments);
        let call = Message { tool: Some(tool.into()), ..Message::new(Key(0), Kind::ToolCall, input.readable()) };
        let files = call.with_files(&input).files.into_iter();
        files.map(|file| (file.path, file.lines.map(|lines| (lines.added, lines.removed)))).collect()
    }

    #[test]
    fn a_patch_gives_each_file_its_own_lines() {
        let patch = "*** Begin Patch\n*** Update File: a b.rs\n@@\n-x\n+y\n+z\n*** Delete File: old\n*** Add File: new\n+1\n*** End Patch\n+no";
        let expected = [("a b.rs", Some((2, 1))), ("old", None), ("new", Some((1, 0)))];
        assert_eq!(files("shell", patch), expected.map(|(path, lines)| (path.to_owned(), lines)));
    }

    #[test]
    fn reading_a_file_or_writing_about_a_patch_edits_no_other() {
        assert_eq!(files("Read", r#"{"file_path": "/a"}"#), []);
        assert_eq!(files("str_replace_editor", r#"{"command": "view", "path": "/a"}"#), []);
        let about = r#"{"file_path": "/notes", "content": "*** Begin Patch\n*** Add File: b\n+1"}"#;
        assert_eq!(files("Write", about), [("/notes".to_owned(), None)]);
    }
}
