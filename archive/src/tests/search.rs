use proptest::prelude::*;

use super::*;
use crate::{Hits, Role, Warm};

/// A session for each prompt. Returns a search that gives the prompts' numbers, best first.
fn with_prompts(prompts: &[&str]) -> impl Fn(&str) -> Vec<usize> + use<> {
    let mut scratch = Scratch::new();
    let save =
        |(seed, prompt): (u64, &&str)| scratch.transcript(Format::Claude, seed).prompt(prompt).save().id().to_owned();
    let ids: Vec<_> = (0..).zip(prompts).map(save).collect();
    scratch.import();
    move |query| scratch.find(query).iter().map(|found| ids.iter().position(|id| id == found).unwrap()).collect()
}

fn snippet(scratch: &Scratch, query: &str) -> String {
    scratch.archive().search(&everywhere(query)).unwrap().hits[0].snippet.marked("[", "]")
}

#[test]
fn an_exact_identifier_comes_first_and_quotes_mean_literally() {
    let find = with_prompts(&[
        "order timeout",
        "we should raise ORDER_TIMEOUT in the settings before the next release goes out",
        "timeout on the order",
        "see src/my-crate/lib.rs:42",
        "order_big_timeout",
    ]);
    assert_eq!(find("ORDER_TIMEOUT"), [1, 0]);
    assert_eq!(find("\"order timeout\""), [0]);
    assert_eq!(find("“ORDER_TIMEOUT”"), [1]);
    assert_eq!((find("order timeout")[0], find("order timeout").len()), (0, 4));
    for query in ["my-crate", "my_crate", "src/my-crate/lib.rs", "lib.rs:42"] {
        assert_eq!(find(query), [3], "{query}");
    }
}

#[test]
fn punctuation_ranks_a_match_and_in_quotes_decides_it() {
    let find = with_prompts(&[
        "x == y",
        "assert that x != y in every case",
        "use the force",
        "then run git push --force on it",
        "C",
        "some C++ code",
    ]);
    assert_eq!((find("\"x != y\""), find("x != y")), (vec![1], vec![1, 0]));
    assert_eq!((find("\"--force\""), find("--force"), find("the \"--force\"")), (vec![3], vec![3, 2], vec![]));
    assert_eq!((find("\"C++\""), find("c++")), (vec![5], vec![5, 4]));
}

#[test]
fn colour_codes_and_escaped_line_ends_hide_no_word() {
    let find =
        with_prompts(&["\u{1b}[31merror\u{1b}[0m: \u{1b}[1mECONNREFUSED", r#"{"out":"first\nquokka jumps"} C:\temp"#]);
    assert_eq!(
        (find("error: ECONNREFUSED"), find("\"quokka jumps\""), find("temp"), find(r"first\nquokka")),
        (vec![0], vec![1], vec![1], vec![1])
    );
}

#[test]
fn a_title_is_searchable_whenever_it_arrives_and_makes_no_session_by_itself() {
    let mut scratch = Scratch::new();
    let mut transcript = scratch.transcript(Format::Codex, 1);
    write(
        &scratch.home().join(".codex/session_index.jsonl"),
        format!(r#"{{"id":"{}","thread_name":"Bletted medlars"}}"#, transcript.id()),
    );
    scratch.import();
    assert!(scratch.find("bletted").is_empty() && scratch.contents().sessions.is_empty());
    transcript.prompt("hello").save();
    scratch.import();
    assert_eq!(
        (scratch.find("bletted"), scratch.session(transcript.id()).messages),
        (vec![transcript.id().to_owned()], 1)
    );
    assert_eq!(scratch.restored(transcript.id(), None), fs::read(transcript.path()).unwrap());
}

#[test]
fn accents_and_unspaced_scripts_match() {
    let find = with_prompts(&[
        "Le café est naïf",
        "東京都の天気を教えて",
        "京東で買う",
        "请修复docker部署错误",
        "데이터베이스를 고쳐",
    ]);
    for (query, prompt) in [
        ("CAFE naif", 0),
        ("cafe\u{301}", 0),
        ("東京", 1),
        ("天", 1),
        ("京東", 2),
        ("部署", 3),
        ("docker", 3),
        ("베이스", 4),
    ] {
        assert_eq!(find(query), [prompt], "{query}");
    }
    assert_eq!(find("東都"), [0; 0]);
}

#[test]
fn no_query_is_a_syntax_error() {
    let find = with_prompts(&["TypeError: cannot read 'x' of undefined (at <anonymous>) AND print(\"hi\")"]);
    assert_eq!(find("TypeError: cannot read 'x' of undefined (at <anonymous>)"), [0]);
    assert_eq!((find("print(\"hi\")"), find("\"undefined"), find("AND")), (vec![0], vec![0], vec![0]));
    proptest!(seeded(200), |(query in "(\\PC|[\"()*:^~\\\\ -]|undefined|\\x00){0,12}")| prop_assert!(find(&query).len() <= 1));
}

#[test]
fn filters_pick_by_source_project_role_and_time() {
    let mut scratch = Scratch::new();
    let mut claude =
        Transcript::new(&scratch.home(), Opening { cwd: "/work/pear/src".to_owned(), ..Opening::new(Format::Claude) });
    claude.prompt("quince").save();
    let mut codex = scratch.transcript(Format::Codex, 1);
    codex.prompt("list").command("ls", "quince").save();
    scratch.import();
    let only = |change: &dyn Fn(&mut Search)| {
        let mut search = everywhere("quince");
        change(&mut search);
        let hits = scratch.archive().search(&search).unwrap().hits;
        hits.into_iter().map(|hit| hit.session.native_id).collect::<Vec<_>>().join(" ")
    };
    let between = codex.time() + jiff::SignedDuration::from_mins(1);
    assert_eq!(only(&|search| search.filter.sources = vec!["claude".to_owned()]), claude.id());
    assert_eq!(only(&|search| search.roles = vec![Role::Output]), codex.id());
    assert_eq!(only(&|search| search.filter.since = Some(between)), claude.id());
    assert_eq!(only(&|search| search.filter.until = Some(between)), codex.id());
    for (project, id) in [
        ("Orchard", codex.id()),
        ("git@example.com:ada/orchard.git", codex.id()),
        ("/work/pear/", claude.id()),
        ("chard", ""),
        ("%", ""),
    ] {
        assert_eq!(only(&|search| search.filter.project = Some(project.to_owned())), id, "{project}");
    }
}

#[test]
fn a_focused_session_beats_a_giant_one_and_words_may_be_in_different_messages() {
    let mut scratch = Scratch::new();
    let (mut focused, mut giant) = (scratch.transcript(Format::Claude, 1), scratch.transcript(Format::Claude, 2));
    focused.prompt("why does the medlar cache miss so often").reply("The key has a stale salt.").save();
    for number in 0..300 {
        giant.prompt(&prose(number, 10)).reply(if number % 50 == 0 { "and also medlar too" } else { "done" });
    }
    giant.save();
    scratch.import();
    assert_eq!(scratch.find("medlar"), [focused.id(), giant.id()]);
    assert_eq!(scratch.find("medlar salt"), [focused.id()]);
}

#[test]
fn the_snippet_marks_the_match_wherever_it_is_in_a_long_message() {
    let mut scratch = Scratch::new();
    let filler = prose(1, 200_000);
    let output = format!("disk {filler}\n\u{1b}[31m fatal:  Disk\tfull {filler} 東京都 {}", "z".repeat(90));
    scratch.transcript(Format::Claude, 1).prompt("go").command("make", &output).save();
    scratch.import();
    let found = snippet(&scratch, "disk full");
    assert!(found.starts_with('…') && found.contains(" fatal: [Disk full] w") && found.len() < 260, "{found}");
    assert!(snippet(&scratch, "京都").contains("東[京都]"));
    assert!(snippet(&scratch, &"z".repeat(90)).ends_with("z]"));
}

#[test]
fn secrets_are_neither_found_nor_shown_unless_revealed() {
    let (mut scratch, random) = (Scratch::new(), "Zx81Qw72Er63Ty54Ui45Op36As27Df18");
    let id = scratch
        .transcript(Format::Codex, 1)
        .prompt(&format!("my key is sk-proj-{random} thanks"))
        .save()
        .id()
        .to_owned();
    scratch.import();
    assert_eq!(scratch.find(random), [""; 0]);
    assert_eq!(snippet(&scratch, "thanks"), "my key is [masked] [thanks]");
    assert!(!format!("{:?}", scratch.contents()).contains(random));
    assert!(
        scratch.archive().messages(&scratch.session(&id), true).unwrap().next().unwrap().unwrap().text.contains(random)
    );
}

#[test]
fn a_paused_index_says_that_it_is_incomplete_and_catches_up() {
    let mut scratch = Scratch::new();
    let mut transcript = scratch.transcript(Format::Codex, 1);
    (0..3).for_each(|number| turn(&mut transcript, &number.to_string()));
    transcript.save();
    scratch.import_with(Options { search_paused: true, reserve: 0 }, &Unattended);
    let found = scratch.archive().search(&everywhere("said2")).unwrap();
    assert!(found.hits.is_empty() && !found.complete);
    while !scratch.writer().catch_up(Options::default(), &Impatient(1, AtomicUsize::new(0))).unwrap().finished {}
    assert_eq!(scratch.find("asked0 ran1 said2"), [transcript.id()]);
}

#[test]
fn pruning_and_merging_keep_the_best_sessions() {
    let mut scratch = Scratch::new();
    let mut ids = Vec::new();
    for seed in 0..90 {
        // The shorter the prompt, the better its match.
        let words = [(seed * 37) % 90; 3].map(|length| prose(seed, 4 * length as usize));
        let mut transcript = scratch.transcript(Format::Claude, seed);
        words.iter().for_each(|words| _ = transcript.prompt(&format!("sloe {words}")));
        ids.push(((seed * 37) % 90, transcript.save().id().to_owned()));
        if seed % 9 == 8 {
            scratch.import();
        }
    }
    ids.sort();
    let best: Vec<_> = ids.into_iter().take(8).map(|(_, id)| id).collect();
    assert_eq!(scratch.find("sloe")[..8], best);
    assert!(scratch.writer().compact(Options::default(), &Unattended).unwrap());
    assert_eq!(scratch.find("sloe")[..8], best);
}

fn ids(found: Hits) -> Vec<String> {
    found.hits.into_iter().map(|hit| hit.session.native_id).collect()
}

#[test]
fn pages_fit_together_and_a_session_can_be_left_out() {
    let mut scratch = Scratch::new();
    for seed in 0..70 {
        let mut transcript = scratch.transcript(Format::Claude, seed);
        transcript.prompt(&format!("sloe-gin fizz {}", prose(seed, seed as usize % 5)));
        (0..seed * 7 % 11).for_each(|_| _ = transcript.reply("more"));
        transcript.save();
    }
    scratch.import();
    let archive = scratch.archive();
    for query in ["sloe", "sloe-gin", "\"sloe-gin\"", "fizz sloe", "more sloe"] {
        let all = ids(archive.search(&Search { limit: usize::MAX, ..everywhere(query) }).unwrap());
        assert!(all.len() > 60, "{query}");
        for offset in (0..all.len()).step_by(7) {
            let page = archive.search(&Search { offset, limit: 7, ..everywhere(query) }).unwrap();
            assert_eq!(page.more, offset + 7 < all.len(), "{query} from {offset}");
            assert_eq!(ids(page), all[offset..all.len().min(offset + 7)], "{query} from {offset}");
        }
        let others = Search { without: vec![scratch.session(&all[0])], limit: 100, ..everywhere(query) };
        let others = ids(archive.search(&others).unwrap());
        assert!(others.len() == all.len() - 1 && !others.contains(&all[0]), "{query}");
    }
}

#[test]
fn a_warm_search_sees_every_commit_merge_and_rebuild() {
    let (mut scratch, mut warm) = (Scratch::new(), Warm::default());
    let mut check = |scratch: &Scratch, count: usize| {
        let found = ids(scratch.archive().search_warm(&everywhere("sloe"), &mut warm).unwrap());
        assert_eq!((found.len(), found), (count, scratch.find("sloe")));
    };
    check(&scratch, 0);
    for seed in 1..=3 {
        scratch.transcript(Format::Claude, seed).prompt("sloe").save();
        scratch.import();
        check(&scratch, seed as usize);
    }
    assert!(scratch.writer().compact(Options::default(), &Unattended).unwrap());
    check(&scratch, 3);
    scratch.rebuild();
    check(&scratch, 3);
}
