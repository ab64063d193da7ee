//! Damage in the agents' files and in the archive itself.

use super::*;
use crate::{Error, LONGEST_RECORD};

fn one_session(scratch: &mut Scratch) -> Transcript {
    let mut transcript = scratch.transcript(Format::Claude, 1);
    turn(&mut transcript, "one");
    transcript.save();
    scratch.import();
    scratch.writer = None;
    transcript
}

fn flip_byte(path: &Path, at: impl FnOnce(usize) -> usize) {
    let mut bytes = fs::read(path).unwrap();
    let at = at(bytes.len());
    bytes[at] ^= 0xff;
    write(path, bytes);
}

#[test]
fn each_bad_line_is_reported_by_number_and_costs_only_itself() {
    let mut scratch = Scratch::new();
    let mut transcript = scratch.transcript(Format::Claude, 1);
    transcript
        .prompt("first")
        .raw("not json\n")
        .raw(b"{\"type\":\"user\",\"message\":{\"content\":\"caf\xe9 second\"}}\n");
    transcript.raw("{\"type\":\"user\",\"message\":{\"content\":\"half \\ud83d third\"}}\n{\"type\":\"novel\"}\n{\"type\":\"novel\"}\n");
    transcript
        .raw("{\"type\":\"user\",\"message\":{\"content\":\"torn")
        .prompt("fourth")
        .raw("{\"type\":\"assi")
        .save();
    scratch.import();

    assert_eq!(scratch.find("first second third fourth"), [transcript.id()]);
    let problems = scratch.archive().problems().unwrap();
    let lines: Vec<_> = problems.iter().map(|problem| (problem.line, problem.count, problem.is_damage)).collect();
    assert_eq!(lines, [(2, 1, true), (3, 1, true), (5, 2, false), (7, 1, true), (8, 1, true)]);
    assert!(problems.iter().all(|problem| problem.path == transcript.path()));
    assert_eq!(scratch.restored(transcript.id(), None), fs::read(transcript.path()).unwrap());
}

#[test]
fn a_line_past_the_limit_is_archived_and_reported_and_the_next_is_read() {
    let mut scratch = Scratch::new();
    let mut transcript = scratch.transcript(Format::Claude, 1);
    transcript.prompt("before").raw(vec![b'.'; LONGEST_RECORD + 3_000_000]).raw("\n").prompt("after").save();
    scratch.import();
    assert_eq!(scratch.find("before after"), [transcript.id()]);
    let problems = scratch.archive().problems().unwrap();
    assert_eq!((problems.len(), problems[0].line, problems[0].detail.contains("128 MiB")), (1, 2, true));
    assert_eq!(scratch.archive().restore_all(None).unwrap()[0].outcome, RestoredAs::AlreadyThere);
    assert_eq!(scratch.archive().verify(&Unattended).unwrap().bytes, transcript.size());
}

#[test]
fn an_unreadable_file_is_named_and_backs_off_while_others_go_on() {
    let mut scratch = Scratch::new();
    let bad = scratch.transcript(Format::Codex, 2).path().with_added_extension("zst");
    write(&bad, "not zstd");
    let good = one_session(&mut scratch);
    assert_eq!(scratch.find("saidone"), [good.id()]);
    assert_eq!(scratch.archive().failures().unwrap()[0].path, bad);
    let planned = |honour_backoff| {
        scratch.archive().plan(&scratch.homes(), &Selection::Window { days: 1, honour_backoff }).unwrap().files.len()
    };
    assert_eq!((planned(true), planned(false)), (0, 1));
    fs::remove_file(bad).unwrap();
    scratch.import();
    assert!(scratch.archive().failures().unwrap().is_empty());
}

#[test]
fn a_lost_or_damaged_catalogue_or_index_is_remade_from_the_originals() {
    let harms: [fn(&Path); 4] = [
        |derived| fs::remove_dir_all(derived).unwrap(),
        |derived| write(&derived.join("catalogue.db"), noise(1, 8192)),
        |derived| fs::remove_dir_all(derived.join("index")).unwrap(),
        |derived| write(&derived.join("index/meta.json"), "{"),
    ];
    for harm in harms {
        let mut scratch = Scratch::new();
        let transcript = one_session(&mut scratch);
        let before = scratch.contents();
        fs::remove_dir_all(scratch.home()).unwrap();
        harm(&scratch.dir().join("derived"));
        scratch.catch_up();
        assert_eq!((scratch.contents(), scratch.find("ranone")), (before, vec![transcript.id().to_owned()]));
    }
}

#[test]
fn a_pack_that_was_written_just_before_a_crash_is_taken_in() {
    let mut scratch = Scratch::new();
    let mut transcript = one_session(&mut scratch);
    let catalogue = scratch.dir().join("derived/catalogue.db");
    let before_the_commit = fs::read(&catalogue).unwrap();
    transcript.prompt("lastwords").save();
    scratch.import_with(Options { search_paused: true, reserve: 0 }, &Unattended);
    scratch.writer = None;
    write(&catalogue, before_the_commit);
    fs::remove_dir_all(scratch.home()).unwrap();
    scratch.catch_up();
    assert_eq!(scratch.find("lastwords"), [transcript.id()]);
}

#[test]
fn verify_names_the_file_that_a_damaged_chunk_belongs_to() {
    let mut scratch = Scratch::new();
    let transcript = one_session(&mut scratch);
    assert!(scratch.archive().verify(&Unattended).unwrap().is_sound());
    flip_byte(&scratch.packs()[0], |_| 100);
    let found = scratch.archive().verify(&Unattended).unwrap();
    assert_eq!(found.damaged_files.iter().map(|file| &file.path).collect::<Vec<_>>(), [transcript.path()]);
}

#[test]
fn a_rebuild_keeps_the_files_of_a_pack_whose_manifest_is_damaged() {
    let mut scratch = Scratch::new();
    let transcript = one_session(&mut scratch);
    let (before, bytes) = (scratch.contents(), fs::read(transcript.path()).unwrap());
    flip_byte(&scratch.packs()[0], |length| length - 60);
    scratch.rebuild();
    assert_eq!((scratch.contents(), scratch.restored(transcript.id(), None)), (before, bytes));
    assert_eq!(scratch.archive().verify(&Unattended).unwrap().damaged_packs.len(), 1);
}

#[test]
fn an_archive_from_a_newer_release_is_refused() {
    let mut scratch = Scratch::new();
    one_session(&mut scratch);
    write(&scratch.dir().join("format"), "2\n");
    assert!(matches!(Writer::open_afresh(&scratch.dir()), Err(Error::NewerFormat { .. })));
    assert!(matches!(Archive::open(&scratch.dir()), Err(Error::NewerFormat { .. })));
}

#[test]
fn imports_pause_at_the_free_space_reserve() {
    let mut scratch = Scratch::new();
    scratch.transcript(Format::Claude, 1).prompt("hello").save();
    let homes = scratch.homes();
    let plan = scratch.writer().plan(&homes, &Selection::All).unwrap();
    let refused = scratch.writer().import(plan, Options { search_paused: false, reserve: u64::MAX }, &Unattended);
    assert!(matches!(refused, Err(Error::LowSpace { .. })) && scratch.packs().is_empty());
    scratch.import();
    assert_eq!(scratch.find("hello").len(), 1);
}
