//! Work follows the size of the change. These count it; none measures time.

use super::*;
use crate::Work;

fn large_session(scratch: &Scratch) -> Transcript {
    let mut transcript = scratch.transcript(Format::Claude, 1);
    (0..150).for_each(|seed| _ = transcript.prompt("next").command("cat", &prose(seed, 2000)));
    transcript.save();
    transcript
}

#[test]
fn a_first_import_reads_each_byte_once_and_a_second_reads_nothing() {
    let mut scratch = Scratch::new();
    let transcript = large_session(&scratch);
    let work = scratch.import().work;
    assert_eq!((work.bytes_read, work.records_parsed, work.messages_indexed), (transcript.size(), 450, 450));
    assert_eq!(scratch.import().work, Work::default());
}

#[test]
fn an_append_reads_and_stores_about_what_was_appended() {
    let mut scratch = Scratch::new();
    let mut transcript = large_session(&scratch);
    scratch.import();
    let before = transcript.size();
    let appended = transcript.prompt(&prose(1, 500)).save().size() - before;
    let work = scratch.import().work;
    assert_eq!((work.bytes_read, work.records_parsed, work.messages_indexed), (appended + 2 * (32 << 10), 1, 1));
    assert!(work.bytes_stored < appended);
}

#[test]
fn a_rewrite_stores_only_the_chunks_that_changed() {
    let mut scratch = Scratch::new();
    let transcript = large_session(&scratch);
    let first = scratch.import().work.bytes_stored;
    let rewritten = format!("{{\"type\":\"mode\"}}\n{}", fs::read_to_string(transcript.path()).unwrap());
    write(transcript.path(), &rewritten);
    let work = scratch.import().work;
    assert!(work.bytes_stored < first / 5 && work.messages_indexed == 0, "{work:?} after {first}");
    assert_eq!(scratch.restored(transcript.id(), None), rewritten.as_bytes());
}

#[test]
fn repeated_images_are_stored_once() {
    let mut scratch = Scratch::new();
    let mut transcript = scratch.transcript(Format::Codex, 1);
    for number in 0..22 * 10 {
        transcript.prompt_with_image(&format!("image {number}"), &noise(number % 22, 30_000));
        if number % 100 == 99 {
            transcript.save();
            scratch.import();
        }
    }
    transcript.save();
    scratch.import();
    assert!(scratch.stored_bytes() < 22 * 30_000 * 11 / 10, "{}", scratch.stored_bytes());
    assert_eq!(scratch.restored(transcript.id(), None), fs::read(transcript.path()).unwrap());
}

#[test]
fn small_appends_leave_no_pile_of_files_and_pack_as_one_import_does() {
    let (mut scratch, mut at_once) = (Scratch::new(), Scratch::new());
    let mut transcripts = [1, 2].map(|seed| scratch.transcript(Format::Claude, seed));
    for number in 0..4 * 23 + 1 {
        let transcript = &mut transcripts[number % 2];
        transcript
            .prompt_with_image(
                &format!("append{number} {}", prose(number as u64, 100)),
                &noise(number as u64 % 3, 9000),
            )
            .save();
        scratch.import();
    }
    for (transcript, seed) in transcripts.iter().zip(1..) {
        write(at_once.transcript(Format::Claude, seed).path(), fs::read(transcript.path()).unwrap());
    }
    at_once.import();
    assert_eq!(scratch.packs().len(), 1);
    assert!(scratch.stored_bytes() < at_once.stored_bytes() * 105 / 100);
    assert!(fs::read_dir(scratch.dir().join("derived/index")).unwrap().count() < 8 * 6 + 5);
    assert_eq!(scratch.find("append0 append92"), [transcripts[0].id()]);
    assert_eq!(scratch.contents(), at_once.contents());
    scratch.rebuild();
    assert_eq!(scratch.contents(), at_once.contents());
    assert!(scratch.archive().verify(&Unattended).unwrap().is_sound());
}

#[test]
fn a_first_import_goes_newest_first() {
    let mut scratch = Scratch::new();
    let ids = [2, 3, 1].map(|seed| scratch.transcript(Format::Claude, seed).prompt("damson").save().id().to_owned());
    scratch.import_with(Options::default(), &Impatient(1, AtomicUsize::new(0)));
    let found = scratch.archive().search(&everywhere("damson")).unwrap();
    assert_eq!((found.hits.len(), &found.hits[0].session.native_id, found.complete), (1, &ids[1], false));
}
