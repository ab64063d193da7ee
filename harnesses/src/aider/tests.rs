use std::fs;

use tempfile::TempDir;

use super::{Aider, HISTORY};
use crate::testing::{Read, read_stored};
use crate::{Fact, Figure, Harness, Kind, Listed, OpenStore};

const START: &str = "\n# aider chat started at 2026-01-01 10:00:00\n\n";

fn open(project: &TempDir, text: &str) -> (OpenStore, Vec<Listed>) {
    let path = project.path().join(HISTORY);
    fs::write(&path, text).unwrap();
    let mut store = OpenStore::new(Aider.store(HISTORY).unwrap(), path);
    let listed = store.list().unwrap();
    (store, listed)
}

fn read(project: &TempDir, run: &str) -> Read {
    read_stored(&Aider, project.path(), HISTORY, &open(project, &format!("{START}{run}")).1[0].id)
}

#[test]
fn a_reply_keeps_its_own_headings_and_quotations() {
    let run = "> Aider v1  \n\n#### fix  \n#### this  \n\n<thinking-content-0f>\nhm\n</thinking-content-0f>\n\n\
        > quoted\n\n#### Heading\n\n> Tokens: 2.1k sent  \n> Applied edit to a  \n> one\n\ntwo  \n\n\
        #### /run ls  \n\n#### <blank>  \n\n#### again  \n\n{}\n\n#### again  \n";
    let said = [
        (Kind::Prompt, "fix\nthis"),
        (Kind::Thinking, "hm"),
        (Kind::Reply, "> quoted\n\n#### Heading"),
        (Kind::ToolCall, "a"),
        (Kind::Notice, "one\n\ntwo"),
        (Kind::UserCommand, "/run ls"),
        (Kind::Prompt, "again"),
        (Kind::Reply, "{}"),
        (Kind::Prompt, "again"),
    ];
    let project = TempDir::new().unwrap();
    assert_eq!(read(&project, run).said(), said);
    assert_eq!(read(&project, &run.replace('\n', "\r\n")).said(), said);
    let folder = Fact::started_in(project.path().canonicalize().unwrap().to_str().unwrap());
    assert_eq!(read(&project, run).facts, [folder, Fact::Unrecorded(Figure::Lines)]);
}

#[test]
fn a_file_without_the_trailing_spaces_is_read_by_its_marks() {
    let read = read(&TempDir::new().unwrap(), "#### fix\n\n```\n#### code\n```\n\n> Applied edit to a\n");
    let said = [(Kind::Prompt, "fix"), (Kind::Reply, "```\n#### code\n```"), (Kind::ToolCall, "a")];
    assert_eq!(read.said(), said);
}

#[test]
fn each_run_has_an_id_that_lasts_and_a_stamp_of_its_own() {
    let (project, other) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let run = format!("{START}#### go  \n\n# aider chat started at noon\n");
    let (_, before) = open(&project, &format!("\u{feff}{run}{run}"));
    let (_, after) = open(&project, &format!("{run}{run}#### more  \n"));
    assert_eq!((before.len(), &before[0], &before[1].id), (2, &after[0], &after[1].id));
    assert_ne!(before[1].stamp, after[1].stamp);
    assert_ne!(before[0].id, before[1].id);
    assert_eq!((open(&other, &START[..7]).1.len(), open(&other, "#### go  \n").1.len()), (0, 1));
    assert_ne!(open(&other, &run).1[0].id, before[0].id);
}

#[test]
fn keys_on_the_command_line_and_in_the_settings_are_not_exported() {
    let project = TempDir::new().unwrap();
    let run = "> aider --api-key a=hushhush  \n\n#### /settings  \n> Options:\n  - set_env: ['K=hushhush']\n  - vim: False  \n\n\
        #### lint  \n> api_key is unused  \n";
    let (mut store, listed) = open(&project, &format!("{START}{run}"));
    let rows = String::from_utf8(store.export(&listed[0].id).unwrap()).unwrap();
    assert!(!rows.contains("hushhush") && rows.contains("vim: False") && rows.contains("api_key is unused"));
}
