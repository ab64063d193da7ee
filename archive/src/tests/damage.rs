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
        scratch
            .archive()
            .plan(&scratch.homes(), &Selection::Window { days: 1, honour_backoff }, &Default::default())
            .unwrap()
            .files
            .len()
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
fn a_damaged_original_is_named_and_is_mended_while_its_source_exists() {
    let harms: [fn(&Path); 4] = [
        |pack| flip_byte(pack, |_| 100),
        |pack| write(pack, &fs::read(pack).unwrap()[..200]),
        |pack| fs::remove_file(pack).unwrap(),
        |pack| flip_byte(pack, |length| length / 2),
    ];
    for harm in harms {
        let mut scratch = Scratch::new();
        let mut transcript = scratch.transcript(Format::Claude, 1);
        turn(transcript.prompt_with_image("look", &noise(1, 20_000)), "one");
        transcript.save();
        scratch.import();
        let before = scratch.contents();
        harm(&scratch.packs()[0]);
        let found = scratch.archive().verify(&Unattended).unwrap();
        assert_eq!(found.damaged_files.iter().map(|file| &file.path).collect::<Vec<_>>(), [transcript.path()]);

        let hidden = scratch.root.path().join("hidden");
        fs::rename(scratch.home(), &hidden).unwrap();
        fs::create_dir(scratch.home()).unwrap();
        scratch.rebuild();
        assert!(
            scratch.writer().mend(&Unattended).unwrap() && !scratch.archive().verify(&Unattended).unwrap().is_sound()
        );
        fs::rename(hidden, scratch.home()).unwrap();
        while !scratch.writer().mend(&Impatient(1, AtomicUsize::new(0))).unwrap() {}
        scratch.catch_up();
        assert!(scratch.archive().verify(&Unattended).unwrap().is_sound());
        assert_eq!(
            (scratch.contents(), scratch.restored(transcript.id(), None)),
            (before, fs::read(transcript.path()).unwrap())
        );
    }
}

#[test]
fn a_damaged_chunk_costs_only_its_own_messages() {
    let mut scratch = Scratch::new();
    let mut transcript = one_session(&mut scratch);
    transcript.prompt("later").save();
    scratch.import();
    flip_byte(&scratch.packs()[0], |_| 100);
    let texts = |scratch: &Scratch| {
        scratch.contents().sessions.remove(0).1.into_iter().map(|message| message.text).collect::<Vec<_>>()
    };
    assert!(texts(&scratch)[0].contains("damaged") && texts(&scratch).last().unwrap() == "later");
    scratch.rebuild();
    assert_eq!(texts(&scratch), ["later"]);
}

#[test]
fn a_pack_needs_only_one_copy_of_its_manifest_and_one_with_none_is_named() {
    let mut scratch = Scratch::new();
    one_session(&mut scratch);
    let (before, pack) = (scratch.contents(), scratch.packs().remove(0));
    let bytes = fs::read(&pack).unwrap();
    let mut cut_to = |length: usize| {
        scratch.writer = None;
        write(&pack, &bytes[..length]);
        fs::remove_dir_all(scratch.dir().join("derived")).unwrap();
        scratch.catch_up();
        (
            scratch.contents(),
            scratch.archive().status().unwrap().unreadable_packs,
            scratch.archive().verify(&Unattended).unwrap().other_damage.len(),
        )
    };
    assert_eq!(cut_to(bytes.len() - 1), (before, vec![], 1));
    assert_eq!(cut_to(100).1, std::slice::from_ref(&pack));
}

#[test]
fn a_damaged_truth_database_is_named_and_made_again_with_the_same_device() {
    let mut scratch = Scratch::new();
    one_session(&mut scratch);
    let device = scratch.writer().truth.device.clone();
    scratch.writer = None;
    write(&scratch.dir().join("truth.db"), noise(1, 8192));
    assert!(scratch.archive().verify(&Unattended).unwrap().other_damage[0].contains("truth.db"));
    assert_eq!(scratch.writer().truth.device, device);
}

#[test]
fn a_changed_parser_refreshes_in_the_background_and_only_the_watchers_release_may_start_that() {
    let mut scratch = Scratch::new();
    let mut transcript = one_session(&mut scratch);
    let (dir, before) = (scratch.dir(), scratch.contents());
    let set =
        |sql: &str| rusqlite::Connection::open(dir.join("derived/catalogue.db")).unwrap().execute_batch(sql).unwrap();
    let parser_was = |version: u32| {
        set(&format!(
            "UPDATE marks SET value = {version} WHERE name = 'parser claude'; UPDATE versions SET state = x'ff'"
        ))
    };
    parser_was(99);
    assert!(matches!(Writer::open(&dir, Start::default()), Err(Error::NewerCatalogue)));
    parser_was(0);
    assert!(matches!(Writer::open(&dir, Start { must_not_migrate: true, afresh: false }), Err(Error::OlderCatalogue)));

    scratch.writer();
    assert_eq!(
        (scratch.archive().status().unwrap().files_to_refresh, scratch.contents(), scratch.find("ranone").len()),
        (1, before, 1)
    );
    turn(&mut transcript, "two");
    transcript.save();
    scratch.import();
    assert_eq!(
        (scratch.archive().status().unwrap().files_to_refresh, scratch.session(transcript.id()).tool_calls),
        (0, Some(4))
    );
    assert_eq!(scratch.find("ranone rantwo").len(), 1);
}

#[test]
fn a_compressed_file_that_is_cut_short_is_kept_as_it_is() {
    let mut scratch = Scratch::new();
    let mut transcript = scratch.transcript(Format::Codex, 1);
    let packed = zstd::encode_all(&transcript.prompt("hello").take_unsaved()[..], 3).unwrap();
    let (path, cut) = (transcript.path().with_added_extension("zst"), &packed[..packed.len() - 20]);
    write(&path, cut);
    assert_eq!(scratch.import().failures[0].path, path);
    assert_eq!(scratch.archive().failures().unwrap().len(), 1);
    fs::remove_file(&path).unwrap();
    assert_eq!(scratch.archive().restore_all(None).unwrap().len(), 1);
    assert_eq!(fs::read(path).unwrap(), cut);
}

#[test]
fn mending_a_broken_line_clears_its_report_and_puts_it_in_its_place() {
    let mut scratch = Scratch::new();
    let mut transcript = scratch.transcript(Format::Claude, 1);
    let text = String::from_utf8(transcript.prompt("one").prompt("two").prompt("three").take_unsaved()).unwrap();
    for (text, problems) in [(text.replace("\"two\"", "two"), 1), (text, 0)] {
        write(transcript.path(), text);
        scratch.import();
        assert_eq!(scratch.archive().problems().unwrap().len(), problems);
    }
    assert_eq!(
        scratch.contents().sessions[0].1.iter().map(|message| &message.text).collect::<Vec<_>>(),
        ["one", "two", "three"]
    );
}

#[test]
fn an_archive_from_a_newer_release_is_refused() {
    let mut scratch = Scratch::new();
    one_session(&mut scratch);
    write(&scratch.dir().join("format"), "99\n");
    assert!(matches!(Writer::open(&scratch.dir(), AFRESH), Err(Error::NewerFormat { .. })));
    assert!(matches!(Archive::open(&scratch.dir()), Err(Error::NewerFormat { .. })));
}

#[test]
fn imports_pause_at_the_free_space_reserve() {
    let mut scratch = Scratch::new();
    scratch.transcript(Format::Claude, 1).prompt("hello").save();
    let homes = scratch.homes();
    let plan = scratch.writer().plan(&homes, &Selection::All, &Default::default(), &Unattended).unwrap();
    let refused = scratch.writer().import(plan, Options { search_paused: false, reserve: u64::MAX }, &Unattended);
    assert!(matches!(refused, Err(Error::LowSpace { .. })) && scratch.packs().is_empty());
    scratch.import();
    assert_eq!(scratch.find("hello").len(), 1);
}
