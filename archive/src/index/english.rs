//! The little English that a question needs. The index holds words as they are written, so other forms are guessed.

/// Words that say nothing about a topic, with the pieces of contractions.
const FUNCTION_WORDS: &str = "a about after again all also am an and any are aren as at be because been before being \
    but by can could d did didn do does doesn doing don during each for from get got had has have he her here his how \
    i if in into is isn it its just ll m me more my no not of on once only or our out re s she should so some t than \
    that the their them then there these they this those to too up us ve very was wasn we were what when where which \
    while who why will with without won would you your";

const ENDINGS: [&str; 7] = ["", "e", "s", "es", "ed", "ing", "ly"];
/// A shorter stem would join unrelated words, such as `ring` and `red`.
const SHORTEST_STEM: usize = 3;

pub fn is_function_word(word: &str) -> bool {
    FUNCTION_WORDS.split(' ').any(|known| known == word)
}

/// The word and what may be other forms of it. Most of those are no words, and so are not in the index.
pub fn forms(word: &str) -> Vec<String> {
    let mut forms = vec![word.to_owned()];
    if word.len() >= SHORTEST_STEM && word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        let stem = stem(word);
        let (start, last) = stem.split_at(stem.len() - 1);
        for base in [stem.clone(), if last == "i" { format!("{start}y") } else { format!("{stem}{last}") }] {
            let guesses = ENDINGS.iter().map(|ending| format!("{base}{ending}"));
            forms
                .extend(guesses.filter(|guess| guess != word && !is_function_word(guess) && self::stem(guess) == stem));
        }
    }
    forms
}

/// What the forms of a word share: `retri` for `retry` and `retried`, `stop` for `stopping`, `cach` for `caches`.
fn stem(word: &str) -> String {
    let without = |word: &str, ending: &str| {
        let is_stem = |stem: &&str| stem.len() >= SHORTEST_STEM && stem.contains(['a', 'e', 'i', 'o', 'u', 'y']);
        word.strip_suffix(ending).filter(is_stem).map(str::to_owned)
    };
    let singular = without(word, "s").filter(|stem| !stem.ends_with('s')).unwrap_or_else(|| word.to_owned());
    // `apply` and `reply` are no adverbs.
    let adjective = without(&singular, "ly").filter(|stem| stem.len() > SHORTEST_STEM);
    let mut stem = adjective
        .or_else(|| ["ing", "ed", "e"].iter().find_map(|ending| without(&singular, ending)))
        .unwrap_or(singular);
    match stem.as_bytes() {
        [.., b'y'] => stem.replace_range(stem.len() - 1.., "i"),
        [_, _, .., one, other] if one == other => _ = stem.pop(),
        _ => {}
    }
    stem
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_form_of_a_word_leads_to_the_others() {
        for family in [
            "retry retries retried retrying",
            "stop stops stopped stopping",
            "cache caches cached caching",
            "pass passes passed passing",
            "add adds added adding",
            "slow slowly",
            "key keys",
        ] {
            for word in family.split(' ') {
                assert!(family.split(' ').all(|other| forms(word).contains(&other.to_owned())), "{word}");
            }
        }
        for (word, unrelated) in [("string", "str"), ("note", "not"), ("apply", "app"), ("ring", "red")] {
            assert!(!forms(word).contains(&unrelated.to_owned()), "{word}");
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(512))]

        #[test]
        fn any_word_is_its_own_first_form(word in "[a-z]{0,4}(s|ed|ing|ly|y|é|7){0,2}") {
            prop_assert_eq!(&forms(&word)[0], &word);
        }
    }
}
