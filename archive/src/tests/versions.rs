//! Files that are cut short, rewritten, moved, compressed or deleted.

use super::*;

fn two_turns(scratch: &mut Scratch, format: Format) -> (Transcript, Vec<u8>) {
    let mut transcript = scratch.transcript(format, 1);
    turn(&mut transcript, "one");
    turn(&mut transcript, "two");
    let bytes = fs::read(transcript.save().path()).unwrap();
    scratch.import();
    (transcript, bytes)
}

#[test]
fn a_file_cut_short_loses_nothing_and_restores_whole() {
    for format in Format::ALL {
        let mut scratch = Scratch::new();
        let (transcript, bytes) = two_turns(&mut scratch, format);
        let before = scratch.contents();
        for length in [bytes.len() / 2, 0] {
            write(transcript.path(), &bytes[..length]);
            scratch.import();
        }
        for _ in 0..2 {
            assert_eq!(scratch.contents(), before);
            assert_eq!(scratch.find("saidtwo"), [transcript.id()]);
            assert_eq!(scratch.restored(transcript.id(), None), bytes);
            assert_eq!(scratch.restored(transcript.id(), Some(2)), bytes[..bytes.len() / 2]);
            fs::create_dir_all(scratch.home()).unwrap();
            scratch.rebuild();
        }
    }
}

#[test]
fn a_rewrite_of_the_same_size_and_time_is_noticed_and_both_versions_are_kept() {
    let mut scratch = Scratch::new();
    let (transcript, bytes) = two_turns(&mut scratch, Format::Claude);
    let (time, edited) = (
        transcript.path().metadata().unwrap().modified().unwrap(),
        String::from_utf8_lossy(&bytes).replace("askedone", "askedONO"),
    );
    write(transcript.path(), &edited);
    fs::File::open(transcript.path()).unwrap().set_modified(time).unwrap();
    scratch.import();
    assert_eq!(scratch.session(transcript.id()).user_messages, 2);
    assert_eq!(scratch.find("askedono"), [transcript.id()]);
    assert_eq!(scratch.restored(transcript.id(), None), edited.as_bytes());
    assert_eq!(scratch.restored(transcript.id(), Some(1)), bytes);
}

#[test]
fn a_file_that_is_moved_or_compressed_is_the_same_session() {
    let mut scratch = Scratch::new();
    let (transcript, bytes) = two_turns(&mut scratch, Format::Codex);
    let (before, stored) = (scratch.contents(), scratch.stored_bytes());
    let archived = scratch.home().join(".codex/archived_sessions").join(transcript.path().file_name().unwrap());
    write(&archived, &bytes);
    fs::remove_file(transcript.path()).unwrap();
    scratch.import();
    write(&archived.with_added_extension("zst"), zstd::encode_all(&bytes[..], 3).unwrap());
    fs::remove_file(&archived).unwrap();
    scratch.import();

    assert_eq!(scratch.contents(), before);
    assert!(scratch.stored_bytes() - stored < 1000, "only a manifest was added");
    let restored = scratch.archive().restore_all(None).unwrap();
    assert_eq!((restored.len(), &restored[0].path, &restored[0].outcome), (1, &archived, &RestoredAs::AlreadyThere));
    assert_eq!(scratch.restored(transcript.id(), None), bytes);
}

#[test]
fn a_stale_copy_counts_once_and_is_not_what_a_restore_gives() {
    let mut scratch = Scratch::new();
    let (mut transcript, bytes) = two_turns(&mut scratch, Format::Claude);
    write(&scratch.home().join(".claude/projects/copy").join(transcript.path().file_name().unwrap()), bytes);
    turn(&mut transcript, "three");
    transcript.save();
    scratch.import();
    assert_eq!(scratch.contents().stats.totals.user_messages, Some(3));
    assert_eq!(scratch.restored(transcript.id(), None), fs::read(transcript.path()).unwrap());
}

#[test]
fn a_restore_passes_over_a_stub_and_points_to_a_version_that_holds_more() {
    let mut scratch = Scratch::new();
    let (mut transcript, bytes) = two_turns(&mut scratch, Format::Claude);
    write(transcript.path(), "{\"type\":\"last-prompt\"}\n");
    scratch.import();
    assert_eq!(scratch.restored(transcript.id(), None), bytes);
    fs::remove_file(transcript.path()).unwrap();
    transcript.prompt("written after the deletion").save();
    scratch.import();
    let restored = scratch.archive().restore_all(None).unwrap();
    assert_eq!((restored[0].version, restored[0].fuller_version), (3, Some(1)));
}

#[test]
fn a_restore_overwrites_nothing() {
    let mut scratch = Scratch::new();
    let (transcript, _) = two_turns(&mut scratch, Format::Claude);
    write(transcript.path(), "mine");
    assert_eq!(scratch.archive().restore_all(None).unwrap()[0].outcome, RestoredAs::KeptExisting);
    assert_eq!(fs::read(transcript.path()).unwrap(), b"mine");
}

#[test]
fn saved_tool_output_is_searchable_as_it_grows_and_is_restored_with_its_session() {
    let mut scratch = Scratch::new();
    let (transcript, _) = two_turns(&mut scratch, Format::Claude);
    let output = transcript.path().with_extension("").join("tool-results/b1.txt");
    for text in ["early hal", "early halves\nlate"] {
        write(&output, text);
        scratch.import();
    }
    assert_eq!(scratch.find("halves late"), [transcript.id()]);
    assert_eq!(scratch.find("hal"), [""; 0]);
    scratch.rebuild();
    scratch.archive().restore(&scratch.session(transcript.id()), None, None).unwrap();
    assert_eq!(fs::read_to_string(output).unwrap(), "early halves\nlate");
}

#[test]
fn the_first_pass_takes_old_sessions_and_since_does_not() {
    let mut scratch = Scratch::new();
    scratch.transcript(Format::Claude, 1).prompt("long ago").save();
    let (homes, day_ago) = (scratch.homes(), jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24));
    let files = |selection| scratch.archive().plan(&homes, &selection, &Default::default()).unwrap().files.len();
    assert_eq!(files(Selection::Since(day_ago)), 0);
    assert_eq!(files(Selection::Window { days: 1, honour_backoff: true }), 1);
    scratch.import();
    assert!(scratch.archive().plan(&homes, &Selection::All, &Default::default()).unwrap().is_empty());
}

#[test]
fn a_copy_in_another_file_does_not_move_a_message_to_a_later_time() {
    let mut scratch = Scratch::new();
    let id = "00000000-0000-4000-8000-000000000001";
    for day in ["2026-01-01", "2026-06-01"] {
        let said = serde_json::json!({"type": "user_message", "message": "Hello"});
        let line = serde_json::json!({"timestamp": format!("{day}T10:00:00Z"), "type": "event_msg", "payload": said});
        write(&scratch.home().join(format!(".codex/sessions/rollout-{day}-{id}.jsonl")), format!("{line}\n"));
        scratch.import();
    }
    let session = scratch.session(id);
    assert_eq!((session.user_messages, session.updated_at.unwrap().to_string().as_str()), (1, "2026-01-01T10:00:00Z"));
}
