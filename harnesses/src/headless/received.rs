//! Looks in a transcript for a prompt that may have been lost in a crash.

use std::io::{self, BufRead, BufReader};

use crate::{Entry, Harness, Home, Kind, Layout, Record, SessionName, SourceFile, read_record};

/// Whether the session's transcript, in the agent's default home, has a prompt that contains `text` and is not older
/// than `since_ms`. `None` when there is no transcript.
pub fn received(
    harness: &'static dyn Harness,
    session: &str,
    since_ms: Option<i64>,
    text: &str,
) -> io::Result<Option<bool>> {
    let session = SessionName::new(session);
    let is_proof = |record: &Record| {
        let is_recent = since_ms.zip(record.time).is_none_or(|(since, time)| time >= since);
        let is_own = record.session.as_ref().is_none_or(|named| *named == session);
        let mut prompts = record
            .messages
            .iter()
            .filter(|message| matches!(message.kind, Kind::Prompt | Kind::Task | Kind::UserCommand));
        is_recent && is_own && prompts.any(|prompt| prompt.text.contains(text.trim()))
    };
    let (mut answer, mut unreadable) = (None, None);
    for dir in harness.default_homes() {
        let (home, mut files) = (Home { harness, dir }, Vec::new());
        home.walk(&mut |entry| match entry {
            Entry::File(file) if file.info.layout == Layout::Lines && file.info.session.as_ref() == Some(&session) => {
                files.push(file);
            }
            Entry::Unreadable(_, error) => unreadable = Some(error),
            _ => {}
        });
        for file in files {
            if has_record(&home, &file, is_proof)? {
                return Ok(Some(true));
            }
            answer = Some(false);
        }
    }
    // The transcript may be in the folder that could not be read.
    unreadable.filter(|_| answer.is_none()).map_or(Ok(answer), Err)
}

fn has_record(home: &Home, file: &SourceFile, is_wanted: impl Fn(&Record) -> bool) -> io::Result<bool> {
    let mut parser = home.harness.parser(&file.relative, None).map_err(io::Error::other)?;
    for line in BufReader::new(home.open(file)?).split(b'\n') {
        let mut is_found = false;
        let damage = read_record(parser.as_mut(), &line?, &mut |record| is_found |= is_wanted(&record));
        // What we can salvage from a torn line, the agent passes over.
        if is_found && damage.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}
