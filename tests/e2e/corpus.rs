//! A whole made-up history, in every format that the transcript writers know.

use hansard_tests::Sandbox;
use hansard_tests::corpus::{Corpus, Plan};

fn imported() -> (Sandbox, Corpus) {
    let sandbox = Sandbox::new();
    let corpus = Corpus::write(sandbox.home(), &Plan::history(2_000_000, 200_000, 7));
    sandbox.import();
    (sandbox, corpus)
}

#[test]
fn every_session_has_its_true_figures() {
    let (sandbox, corpus) = imported();
    for session in &corpus.sessions {
        let listed = sandbox.session(session.transcript.id()).map(|listed| listed.totals);
        assert_eq!(listed, Some(session.transcript.totals()), "{:?}", session.format);
    }
    assert_eq!(sandbox.stats(), corpus.stats());

    let jobs = sandbox.all_jobs();
    assert!(jobs.iter().any(|job| job.kind == "import") && jobs.iter().all(|job| job.error.is_none()), "{jobs:?}");
}

#[test]
fn a_planted_word_finds_its_session_and_no_other() {
    let (sandbox, corpus) = imported();
    for session in &corpus.sessions {
        for word in session.planted.all() {
            let search = sandbox.search(word);
            assert_eq!(search.native_ids(), [session.transcript.id()], "{word} of {:?}", session.planted);
            assert!(search.hits[0].snippet.contains(word), "{search:?}");
        }
    }
}
