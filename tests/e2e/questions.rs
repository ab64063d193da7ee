//! Searches that match in part.

use hansard_tests::{Format, Sandbox};

#[test]
fn a_partial_hit_is_marked_and_exact_leaves_it_out() {
    let sandbox = Sandbox::new();
    sandbox.transcript(Format::Claude).prompt("The medlar upload stalled.").save();
    sandbox.import();
    let search = |option: &str| sandbox.run(&["search", option, "why were medlar uploads stalling"]).stdout;
    assert!(search("--limit=1").contains("(partial) The «medlar» «upload» «stalled»."));
    let answer: serde_json::Value = serde_json::from_str(&search("--json")).unwrap();
    assert_eq!((&answer["hits"][0]["partial"], &answer["hits"][0]["echo"]), (&true.into(), &false.into()));
    assert_eq!(search("--exact"), "");
}
