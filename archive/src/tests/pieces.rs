//! A file gives the same archive however its bytes arrive.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;

/// Lines that real files have been seen to hold.
const ODD_LINES: [&[u8]; 6] = [
    b"",
    b"\n\r\n",
    b"{\"type\":\"user\",\"mess\n",
    b"{\"type\":\"user\",\"message\":{\"content\":\"cut of",
    b"{\"type\":\"from-the-future\",\"message\":7,\"payload\":{}}\n",
    b"\xff\xfe not text\n",
];

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn importing_in_pieces_equals_importing_whole(
        format in select(&Format::ALL[..]),
        odd in prop::collection::vec(select(&ODD_LINES[..]), 1..4),
        cuts in prop::collection::vec((any::<Index>(), any::<bool>()), 1..7),
    ) {
        let (mut whole, mut pieces) = (Scratch::new(), Scratch::new());
        let mut transcript = whole.transcript(format, 1);
        for (number, line) in odd.iter().enumerate() {
            turn(transcript.raw(line), &number.to_string());
        }
        transcript.save();
        whole.import();
        let (bytes, session) = (fs::read(transcript.path()).unwrap(), whole.session(transcript.id()));
        prop_assert_eq!(session.user_messages, odd.len() as u64);
        prop_assert_eq!(session.tokens.unwrap().output as u64, transcript.totals().tokens.output);

        // Half of the cuts fall just before a line end, where a record is whole but its line is not.
        let end_of = |(cut, snaps): &(Index, bool)| {
            let at = cut.index(bytes.len());
            if *snaps { at + memchr::memchr(b'\n', &bytes[at..]).unwrap() } else { at }
        };
        let mut ends: Vec<_> = cuts.iter().map(end_of).chain([bytes.len()]).collect();
        ends.sort();
        let mut growing = pieces.transcript(format, 1);
        growing.take_unsaved();
        for (start, end) in [0].iter().chain(&ends).zip(&ends) {
            growing.raw(&bytes[*start..*end]).save();
            pieces.import();
            pieces.writer = None;
        }

        prop_assert_eq!(pieces.contents(), whole.contents());
        let problems = |scratch: &Scratch| scratch.archive().problems().unwrap().into_iter().map(|found| (found.line, found.detail, found.count)).collect::<Vec<_>>();
        prop_assert_eq!(problems(&pieces), problems(&whole));
        prop_assert_eq!(pieces.restored(&session.id, None), bytes);
        for word in (0..odd.len()).flat_map(|number| ["asked", "ran", "said"].map(|kind| format!("{kind}{number}"))) {
            prop_assert_eq!(pieces.find(&word), [transcript.id()]);
        }
        pieces.rebuild();
        prop_assert_eq!(pieces.contents(), whole.contents());
    }
}

#[test]
fn an_import_that_keeps_yielding_ends_as_one_that_never_did() {
    let [mut steady, mut interrupted] = [(); 2].map(|()| {
        let scratch = Scratch::new();
        for (format, seed) in Format::ALL.into_iter().zip(1..) {
            let mut transcript = scratch.transcript(format, seed);
            (0..4).for_each(|number| {
                turn(transcript.prompt_with_image("look", &noise(number, 500_000)), &format!("{seed}x{number}"))
            });
            transcript.save();
        }
        scratch
    });
    steady.import();
    let mut slices = 1;
    while !interrupted.import_with(Options::default(), &Impatient(1, AtomicUsize::new(0))).finished {
        assert!(!interrupted.archive().search(&everywhere("look")).unwrap().complete);
        slices += 1;
    }
    assert!(slices > 3, "it stopped inside files too");
    assert_eq!(interrupted.contents(), steady.contents());
    assert_eq!(interrupted.find("said3x3").len(), 1);
}

#[test]
fn other_line_ends_a_byte_order_mark_and_blank_lines_change_nothing() {
    for format in Format::ALL {
        let (mut clean, mut saved) = (Scratch::new(), Scratch::new());
        let mut transcript = clean.transcript(format, 1);
        turn(&mut transcript, "");
        let text = fs::read_to_string(transcript.save().path()).unwrap();
        write(saved.transcript(format, 1).path(), format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n\r\n")));
        clean.import();
        saved.import();
        assert_eq!(saved.contents(), clean.contents());
        assert_eq!(saved.archive().problems().unwrap(), []);
    }
}
