use hansard_tests::retrieval::{self, Rates, Sort};

use super::*;
use crate::{Hit, Role};

const QUESTION: &str = "why were the nightly medlar uploads stalling";

fn hits(scratch: &Scratch, search: Search) -> Vec<Hit> {
    scratch.archive().search(&search).unwrap().hits
}

/// Each hit's session, and whether it is partial.
fn marks(scratch: &Scratch, search: Search) -> Vec<(String, bool)> {
    hits(scratch, search).into_iter().map(|hit| (hit.session.native_id, hit.is_partial)).collect()
}

fn source(scratch: &Scratch) -> String {
    let mut source = scratch.transcript(Format::Codex, 1);
    source.prompt("It hangs at 99%").reply(&format!("{} A medlar upload stalled on a full pipe.", prose(1, 60)));
    source.save().id().to_owned()
}

/// A long session that has `asides` far apart.
fn giant(scratch: &Scratch, seed: u64, asides: &[&str]) -> String {
    let mut giant = scratch.transcript(Format::Claude, seed);
    for number in 0..350 {
        let aside = asides.get(number / 50).filter(|_| number % 50 == 0).unwrap_or(&"done");
        giant.wait(60).prompt(&prose(number as u64, 10)).reply(aside);
    }
    giant.save().id().to_owned()
}

#[test]
fn most_words_together_beat_all_words_far_apart_but_not_all_together() {
    let mut scratch = Scratch::new();
    let source = source(&scratch);
    let apart = giant(&scratch, 2, &QUESTION.split(' ').collect::<Vec<_>>());
    scratch.import();
    assert_eq!(marks(&scratch, everywhere(QUESTION)), [(source.clone(), true), (apart.clone(), false)]);
    assert_eq!(marks(&scratch, Search { exact: true, ..everywhere(QUESTION) }), [(apart, false)]);
    let snippet = hits(&scratch, everywhere(QUESTION))[0].snippet.marked("[", "]");
    assert!(
        snippet.starts_with('…') && snippet.ends_with("A [medlar] [upload] [stalled] on a full pipe."),
        "{snippet}"
    );

    let together = giant(&scratch, 3, &["the stalling medlar uploads were nightly, is why"]);
    scratch.import();
    assert_eq!(marks(&scratch, everywhere(QUESTION))[..2], [(together, false), (source, true)]);
}

#[test]
fn short_quoted_senseless_and_filtered_queries_give_no_partial_hits() {
    let mut scratch = Scratch::new();
    let source = source(&scratch);
    scratch.import();
    assert_eq!(scratch.find(QUESTION), [source]);
    for query in
        ["medlar uploads stalling", "\"why were the medlar uploads stalling\"", "zib zab zob zub", "why is it on a zib"]
    {
        assert_eq!(scratch.find(query), [""; 0], "{query}");
    }
    let tomorrow = Filter { since: Some(jiff::Timestamp::now()), ..Filter::default() };
    for search in [
        Search { roles: vec![Role::User], ..everywhere(QUESTION) },
        Search { filter: tomorrow, ..everywhere(QUESTION) },
        Search { without: vec![hits(&scratch, everywhere(QUESTION)).remove(0).session], ..everywhere(QUESTION) },
    ] {
        assert_eq!(marks(&scratch, search), []);
    }
}

#[test]
fn what_is_in_quotes_must_match_while_the_rest_may_match_in_part() {
    let mut scratch = Scratch::new();
    let failed = |seed, name: &str| {
        let error = format!("insert on table \"{name}\" violates foreign key constraint at line 12");
        scratch.transcript(Format::Claude, seed).prompt("Migrate").command("make", &error).save().id().to_owned()
    };
    let [plain, _, dotted, _] =
        [(1, "medlar"), (2, "medlars"), (3, "fruit.pear"), (4, "fruit/pear")].map(|(seed, name)| failed(seed, name));
    scratch.import();
    for (name, expected) in [("medlar", vec![(plain, true)]), ("fruit.pear", vec![(dotted, true)]), ("sloe", vec![])] {
        let query = format!("insert on table \"{name}\" violates foreign key constraint at line 97");
        assert_eq!(marks(&scratch, everywhere(&query)), expected, "{name}");
    }
}

#[test]
fn earlier_recall_never_outranks_the_source() {
    let mut scratch = Scratch::new();
    let (source, mut askers) = (source(&scratch), Vec::new());
    let answer = "A «medlar» upload stalled on a full pipe.";
    for seed in 10..40 {
        let mut asker = scratch.transcript(Format::ALL[seed as usize % 3], seed);
        asker
            .prompt(QUESTION)
            .command("hansard search medlar uploads", answer)
            .reply("The medlar upload had a full pipe.");
        askers.push(asker.save().id().to_owned());
    }
    // The oldest, so that only being a mere echo can put it last.
    let mut bystander = scratch.transcript(Format::Claude, 5);
    bystander.prompt("anything on that?").command("hansard search hang", answer).reply("Yes.").save();
    scratch.import();
    for query in ["medlar", "medlar upload", "\"full pipe.\"", QUESTION] {
        let found = hits(&scratch, Search { limit: 50, ..everywhere(query) });
        let ids: Vec<_> = found.iter().map(|hit| hit.session.native_id.clone()).collect();
        assert_eq!((&ids[0], &ids[1..31]), (&source, &askers[..]), "{query}");
        assert!(found[..31].iter().all(|hit| !hit.is_echo), "{query}");
        let rest: Vec<_> = found[31..].iter().map(|hit| (hit.session.native_id.as_str(), hit.is_echo)).collect();
        assert_eq!(rest, [(bystander.id(), true)][..usize::from(query != QUESTION)], "{query}");
        assert_eq!(marks(&scratch, Search { offset: 7, limit: 1, ..everywhere(query) })[0].0, ids[7], "{query}");
    }
}

#[test]
fn the_retrieval_check_keeps_its_rates() {
    let mut scratch = Scratch::new();
    let questions = retrieval::write(&scratch.home(), 2, 1);
    scratch.import();
    let mut rates = [Rates::default(); Sort::ALL.len()];
    for question in questions.iter().filter(|question| !question.is_held_out) {
        rates[question.sort as usize].count(question, &scratch.find(&question.text));
    }
    for (sort, first, in_five) in
        [(Sort::Identifier, 26, 31), (Sort::Error, 30, 31), (Sort::ErrorCore, 29, 32), (Sort::Question, 22, 26)]
    {
        let rates = rates[sort as usize];
        assert!(rates.asked == 32 && rates.first >= first && rates.in_five >= in_five, "{sort:?}: {rates:?}");
    }
}
