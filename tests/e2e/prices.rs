//! The price table, and the user's changes to it.

use std::fs;

use hansard_tests::Sandbox;
use serde_json::{Value, json};

fn write_prices(sandbox: &Sandbox, text: &str) {
    fs::create_dir_all(sandbox.hansard_home()).unwrap();
    fs::write(sandbox.hansard_home().join("prices.toml"), text).unwrap();
}

#[test]
fn a_model_is_shown_with_the_price_in_force_and_where_that_comes_from() {
    let sandbox = Sandbox::new();
    let shown = || sandbox.run(&["prices", "anthropic/claude-haiku-4.5", "--json"]).json::<Value>()["models"].clone();
    assert_eq!((&shown()[0]["own"], &shown()[0]["prices"][0]["output"]), (&json!(false), &json!(5.0)));

    write_prices(&sandbox, "[claude-haiku-4-5]\ninput = 0.5\ncacheRead = 0\noutput = 2\n");
    let price = json!({"since": null, "above": 0, "input": 0.5, "cache_read": 0.0, "cache_write": 0.5,
        "cache_write_1h": 0.5, "output": 2.0});
    assert_eq!(shown(), json!([{"model": "claude-haiku-4-5", "own": true, "prices": [price]}]));
    let listing = sandbox.run(&["prices"]).success();
    let rows: Vec<_> = listing.lines().filter(|row| row.starts_with("claude-haiku-4-5 ")).collect();
    assert!(matches!(rows[..], [row] if row.ends_with("yours")) && listing.contains("prices.toml"), "{listing}");
}

#[test]
fn an_unpriced_model_and_a_mistake_in_the_file_are_errors() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["prices", "claude-haiku-9"]).failure().contains("\"claude-haiku-9\" has no price"));
    write_prices(&sandbox, "[local]\ninput = 0\n");
    assert!(sandbox.run(&["prices"]).failure().contains("prices.toml: model \"local\": output is missing"));
}
