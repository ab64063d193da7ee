use super::*;

const MILLION: i64 = 1_000_000;

fn load(text: &str) -> Result<Prices, Error> {
    let dir = tempfile::TempDir::new().unwrap();
    let paths = Paths::at(dir.path());
    std::fs::write(paths.prices_file(), text).unwrap();
    Prices::load(&paths)
}

fn name_of(model: &str) -> Option<String> {
    Prices::default().of(model).map(|found| found.model)
}

#[test]
fn every_listed_name_finds_its_own_prices_and_none_is_free() {
    let all = Prices::default().all();
    for (place, ModelPrice { model, prices, .. }) in all.iter().enumerate() {
        assert_eq!(name_of(model).as_ref(), Some(model));
        assert!(!all[..place].iter().any(|other| is_same(&other.model, model)), "{model} is listed twice");
        assert!(own::check(prices).is_ok(), "{model}");
        for Price { cache_read, input, cache_write, cache_write_1h, output, .. } in prices {
            assert!(*cache_read > 0.0 && input < output, "{model}");
            assert!(cache_read <= input && [cache_read, cache_write, cache_write_1h].is_sorted(), "{model}");
        }
    }
}

#[test]
fn spellings_of_a_model_are_priced_and_its_relatives_are_not() {
    for spelling in [
        "claude-sonnet-4-5-20250929",
        "Claude Sonnet 4.5",
        "claude-sonnet-4-5-20250929[1m]",
        "openrouter/anthropic/claude-sonnet-4.5",
        "anthropic:claude-sonnet-4-5",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-5-v1",
        "claude-sonnet-4-5@20250929",
        "claude-4.5-sonnet-thinking",
    ] {
        assert_eq!(name_of(spelling).as_deref(), Some("claude-sonnet-4-5"), "{spelling}");
    }
    for (spelling, model) in [
        ("openai/GPT-5.2-2025-12-11", "gpt-5.2"),
        ("gpt-5.1-codex-max-xhigh", "gpt-5.1-codex-max"),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-05-13"),
        ("models/gemini-2.5-pro", "gemini-2.5-pro"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
    ] {
        assert_eq!(name_of(spelling).as_deref(), Some(model));
    }
    let relatives = ["claude-sonnet-4-9", "claude-opus-5-6-fast", "gpt-5-turbo", "gpt-5.9", "glm-5:free", "o3-2"];
    for other in relatives.into_iter().chain(["kimi-k3-thinking", "ft:gpt-4o:acme", "sonnet", "<synthetic>", "", "/"]) {
        assert_eq!(name_of(other), None, "{other}");
    }
}

#[test]
fn no_spelling_panics_or_finds_a_model_whose_words_it_lacks() {
    let pieces = ["gpt-5", "claude-", "opus", "-4", ".1", "/", "[", "]", "-v1", ":0", "é", "@20250929", "-high", " "];
    let (mut seed, mut found) = (7_u64, 0);
    let mut next = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize
    };
    for _ in 0..2000 {
        let spelling: String = (0..next() % 6).map(|_| pieces[next() % pieces.len()]).collect();
        if let Some(model) = name_of(&spelling) {
            assert!(model.split(['-', '.']).all(|word| spelling.contains(word)), "{spelling} is not {model}");
            found += 1;
        }
    }
    assert!(found > 10);
}

#[test]
fn a_request_costs_what_held_on_its_day_for_its_size() {
    let opus = Prices::default().of("claude-opus-4-6").unwrap();
    let (input, cache_read, cache_write, cache_write_1h, output) = (MILLION, MILLION, 3 * MILLION, MILLION, MILLION);
    let cost = |day, size| opus.cost(&Spent { day, size, input, cache_read, cache_write, cache_write_1h, output });
    let (usual, long) = (5.0 + 0.5 + 2.0 * 6.25 + 10.0 + 25.0, 10.0 + 1.0 + 2.0 * 12.5 + 20.0 + 37.5);
    let (march_13_2026, largest) = (20_525, LONG_PROMPTS.len() as u8);
    assert_eq!([cost(0, 0), cost(march_13_2026 - 1, largest), cost(march_13_2026, largest)], [usual, long, usual]);

    let gpt = Prices::default().of("gpt-5.5").unwrap();
    let cost = |prompt| {
        let size = LONG_PROMPTS.iter().filter(|&&size| prompt > size).count() as u8;
        gpt.cost(&Spent { size, output, ..Spent::default() })
    };
    assert_eq!([cost(272_000), cost(272_001)], [30.0, 45.0]);
}

#[test]
fn the_users_prices_replace_all_of_a_models_and_leave_no_tokens_free_by_omission() {
    let text = "\u{feff}[\"GPT-5.5\"]\r\ninput = 2\r\noutput = 3.5\r\n[\"ollama/glm-5\"]\ninput = 0\noutput = 0\n\
                [[mine]]\nsince = 1972-02-29\ninput = 9\noutput = 9\n[[mine]]\ninput = 1\noutput = 1\n";
    let prices = load(text).unwrap();
    let spent = Spent { size: 2, cache_read: MILLION, cache_write: MILLION, output: MILLION, ..Spent::default() };
    let cost = |model, day| prices.of(model).unwrap().cost(&Spent { day, ..spent });
    assert_eq!(cost("openai/gpt-5.5-2026-04-23", 0), 7.5);
    assert_eq!([cost("ollama/glm-5", 0), cost("glm-5", 0)], [0.0, 4.4]);
    assert_eq!([cost("mine", 788), cost("mine", 789)], [3.0, 27.0]);
    assert_eq!(prices.all().len(), Prices::default().all().len() + 2);
}

#[test]
fn a_mistake_is_named_with_its_file_and_model() {
    for (text, wanted) in [
        ("[m]\ninput = 1", "output is missing"),
        ("[m]\ninput = -1\noutput = 1", "input cannot be -1"),
        ("[m]\ninput = 1\noutput = nan", "output cannot be nan"),
        ("[m]\ninput = 1\noutput = \"$2\"", "output cannot be \"$2\""),
        ("[m]\ninput = 1\noutput = 1\ncache_read = 1", "cache_read is not a field"),
        ("[m.5]\ninput = 1\noutput = 1", "needs quotes"),
        ("m = 3", "must be a section"),
        ("[m]\ninput = 1\noutput = 1\nsince = \"May\"", "since cannot be"),
        ("[m]\ninput = 1\noutput = 1\nabove = 5", "above cannot be 5"),
        ("[m]\ninput = 1\noutput = 1\nsince = 2026-01-01", "needs a price with no since"),
        ("[m]\ninput = 1\noutput = 1\nabove = 200000", "needs a price with no since"),
        ("[[m]]\ninput = 1\noutput = 1\n[[m]]\ninput = 2\noutput = 2", "the same since and above"),
        ("[M]\ninput = 1\noutput = 1\n[m]\ninput = 2\noutput = 2", "another spelling of M"),
    ] {
        let error = load(text).unwrap_err().to_string();
        assert!(error.contains("prices.toml: model \"m\": ") && error.contains(wanted), "{error}");
    }
}
