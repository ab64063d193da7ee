//! Hides secrets. Everything that is indexed or shown passes through [`mask`], as a whole message.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

const MASKED: &str = "[masked]";
const LONG_RUN: usize = 512;

#[derive(Clone, Copy)]
enum Rule {
    /// A vendor's prefix that begins a word, and at least this many more characters of the key.
    Prefixed(usize),
    WebToken,
    PrivateKey,
    /// The word before the credential in an `Authorization` header.
    Scheme,
    UrlPassword,
    /// The end of a name, such as `DB_PASSWORD`, whose value is a secret if it has at least this many characters.
    Named(usize),
}

/// Names lack their first letter where that makes one pattern serve two cases.
const RULES: &[(&str, Rule)] = &[
    ("sk-", Rule::Prefixed(20)),
    ("sk_", Rule::Prefixed(20)),
    ("rk_live_", Rule::Prefixed(16)),
    ("whsec_", Rule::Prefixed(20)),
    ("ghp_", Rule::Prefixed(20)),
    ("gho_", Rule::Prefixed(20)),
    ("ghu_", Rule::Prefixed(20)),
    ("ghs_", Rule::Prefixed(20)),
    ("ghr_", Rule::Prefixed(20)),
    ("github_pat_", Rule::Prefixed(20)),
    ("glpat-", Rule::Prefixed(20)),
    ("xox", Rule::Prefixed(20)),
    ("xapp-", Rule::Prefixed(20)),
    ("xai-", Rule::Prefixed(30)),
    ("gsk_", Rule::Prefixed(30)),
    ("AKIA", Rule::Prefixed(16)),
    ("ASIA", Rule::Prefixed(16)),
    ("AIza", Rule::Prefixed(30)),
    ("ya29.", Rule::Prefixed(30)),
    ("GOCSPX-", Rule::Prefixed(20)),
    ("hf_", Rule::Prefixed(30)),
    ("npm_", Rule::Prefixed(30)),
    ("pypi-", Rule::Prefixed(40)),
    ("dop_v1_", Rule::Prefixed(30)),
    ("AGE-SECRET-KEY-", Rule::Prefixed(30)),
    ("eyJ", Rule::WebToken),
    ("PRIVATE KEY", Rule::PrivateKey),
    ("earer ", Rule::Scheme),
    (": Basic ", Rule::Scheme),
    ("://", Rule::UrlPassword),
    ("assword", Rule::Named(6)),
    ("ASSWORD", Rule::Named(6)),
    ("passwd", Rule::Named(6)),
    ("PASSWD", Rule::Named(6)),
    ("_PASS", Rule::Named(6)),
    ("ecret", Rule::Named(10)),
    ("ECRET", Rule::Named(10)),
    ("oken", Rule::Named(16)),
    ("OKEN", Rule::Named(16)),
    ("_KEY", Rule::Named(16)),
    ("api_key", Rule::Named(16)),
    ("api-key", Rule::Named(16)),
    ("apikey", Rule::Named(16)),
    ("APIKEY", Rule::Named(16)),
    ("piKey", Rule::Named(16)),
    ("-Key", Rule::Named(16)),
    ("ccess_key", Rule::Named(16)),
    ("ccessKey", Rule::Named(16)),
    ("ecret_key", Rule::Named(16)),
    ("ecretKey", Rule::Named(16)),
    ("ccountKey", Rule::Named(16)),
    ("ivate_key", Rule::Named(16)),
];

static TRIGGERS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    // The other kinds of automaton take longer to build than a search takes to run.
    AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .match_kind(MatchKind::LeftmostLongest)
        .build(RULES.iter().map(|(trigger, _)| trigger))
        .expect("the triggers are few and short")
});

/// What a rule finds at a trigger: a secret, or how far it looked in vain.
type Finding = Result<Range<usize>, usize>;

pub fn mask(text: &str) -> Cow<'_, str> {
    let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
    let mut looked = [0; RULES.len()];
    while let Some(found) = TRIGGERS.find(aho_corasick::Input::new(text).range(at..)) {
        let rule = found.pattern().as_usize();
        // Triggers can overlap, as in `DB_PASSWORD`.
        at = found.start() + 1;
        if found.start() < looked[rule] {
            continue;
        }
        match secret(text, found.range(), RULES[rule].1) {
            Ok(secret) => {
                masked.extend([&text[copied..secret.start], MASKED]);
                (copied, at) = (secret.end, secret.end);
            }
            // Looking again at each trigger inside a long run would take quadratic time.
            Err(end) if end - found.start() > LONG_RUN => looked[rule] = end - LONG_RUN,
            Err(_) => {}
        }
    }
    if masked.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[copied..]) }
}

fn secret(text: &str, trigger: Range<usize>, rule: Rule) -> Finding {
    let run = |from: usize, allowed: fn(u8) -> bool| {
        from..from + text[from..].bytes().take_while(|byte| allowed(*byte)).count()
    };
    match rule {
        Rule::Prefixed(_) | Rule::WebToken if !begins_word(text, trigger.start) => Err(trigger.end),
        Rule::Prefixed(least) => {
            let rest = run(trigger.end, is_key_byte);
            only_if(rest.len() >= least && !is_words(&text[rest.clone()]), trigger.start..rest.end)
        }
        Rule::WebToken => {
            let token = text[run(trigger.start, |byte| is_key_byte(byte) || byte == b'.')].trim_end_matches('.');
            only_if(token.len() >= 30 && token.matches('.').count() >= 2, trigger.start..trigger.start + token.len())
        }
        Rule::PrivateKey => private_key(text, trigger.clone()).ok_or(trigger.end),
        Rule::Scheme => {
            let value = run(trigger.end, |byte| is_key_byte(byte) || b".+/=~".contains(&byte));
            only_if(value.len() >= 16 && !is_words(&text[value.clone()]), value)
        }
        Rule::UrlPassword => {
            let authority = &text[run(trigger.end, |byte| byte > b' ' && !b"/?#\"'<>".contains(&byte))];
            let (user, password) =
                authority.rsplit_once('@').and_then(|(login, _)| login.split_once(':')).ok_or(trigger.end)?;
            let start = trigger.end + user.len() + 1;
            only_if(!password.is_empty() && !is_placeholder(password), start..start + password.len())
        }
        Rule::Named(least) => assigned_value(text, trigger.end, least),
    }
}

fn only_if(is_secret: bool, range: Range<usize>) -> Finding {
    if is_secret { Ok(range) } else { Err(range.end) }
}

/// The body of a PEM block, to the end of the text if the block was cut short.
fn private_key(text: &str, trigger: Range<usize>) -> Option<Range<usize>> {
    let before = &text[text.floor_char_boundary(trigger.start.saturating_sub(32))..trigger.start];
    before.rsplit_once("-----BEGIN ").filter(|(_, kind)| !kind.contains('-'))?;
    let body = text[trigger.end..].trim_start_matches(" BLOCK").strip_prefix("-----")?;
    // Prose and code that only mention the header have no run of base64 soon after it.
    let opening = body[..body.floor_char_boundary(400)].split("-----END ").next()?;
    opening.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)).find(|run| run.len() >= 20)?;
    let start = text.len() - body.len();
    Some(start..start + body.find("-----END ").unwrap_or(body.len()))
}

/// The value in `NAME=value`, `name: value` or `"name": "value"`, where `name_end` is the end of the name.
fn assigned_value(text: &str, name_end: usize, least: usize) -> Finding {
    const QUOTES: [char; 4] = ['"', '\'', '`', '\\'];
    let after_name = text[name_end..].trim_start_matches(QUOTES).trim_start_matches([' ', '\t']);
    let after_sign = after_name.strip_prefix(['=', ':']).ok_or(name_end)?;
    let after_sign = after_sign.strip_prefix(['=', '>']).filter(|rest| rest.starts_with(' ')).unwrap_or(after_sign);
    let opened = after_sign.trim_start_matches([' ', '\t']);
    let rest = opened.trim_start_matches(QUOTES);
    let is_quoted = rest.len() < opened.len();
    let ends = |c: char| c.is_whitespace() || QUOTES.contains(&c) || (!is_quoted && ",;&)}".contains(c));
    let value = rest.split(ends).next().unwrap_or_default();
    // Unquoted, a value can be code or a sentence, unless it is written as a shell variable is.
    let is_variable = text.len() - rest.len() == name_end + 1 && text.as_bytes()[name_end - 1].is_ascii_uppercase();
    let is_literal = (is_quoted && rest[value.len()..].starts_with(QUOTES)) || is_variable;
    let is_code = !is_literal && (is_words(value) || value.contains(['(', '[']));
    let start = text.len() - rest.len();
    only_if(value.len() >= least && !is_code && !is_placeholder(value), start..start + value.len())
}

/// An escaped line break, as in JSON within JSON, ends a word too.
fn begins_word(text: &str, start: usize) -> bool {
    match text.as_bytes()[..start] {
        [.., b'\\', b'n' | b't' | b'r'] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Whether this is an identifier or prose rather than random characters: short words with few digits or capitals.
fn is_words(value: &str) -> bool {
    value.split(|c: char| !c.is_alphanumeric()).all(|word| {
        let humps = word
            .as_bytes()
            .windows(2)
            .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
            .count();
        let has_digits = word.len() > 4 && word.contains(|c: char| c.is_ascii_digit());
        !has_digits && word.len() < 16 * (humps + 1) && humps * 4 <= word.len()
    })
}

fn is_placeholder(value: &str) -> bool {
    value.starts_with(['$', '<', '{', '%', '*']) && value.ends_with(|c: char| !c.is_ascii_digit()) || value == MASKED
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::mask;

    const RANDOM: &str = "q7Lm2Xv9Rt4Kp8Wz3Nc6Yb1Hd5Fg0JsAe";

    #[test]
    fn secrets_are_hidden_and_their_surroundings_kept() {
        for (before, secret, after) in [
            ("use ", format!("sk-ant-api03-{RANDOM}"), " now"),
            ("\\n", format!("ghp_{RANDOM}"), "."),
            ("(", format!("xoxb-1234-{RANDOM}"), ")"),
            ("id ", format!("AKIA{}", "QWERTYUIOPASDFGH"), ""),
            ("", format!("eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"), "."),
            ("Authorization: Bearer ", RANDOM.to_owned(), "\n"),
            ("postgres://app:", "hunter".to_owned(), "@db/app"),
            ("DB_PASSWORD=", "letmein".to_owned(), " psql"),
            ("password: ", "hunter22".to_owned(), "\n"),
            ("{\"api_key\": \"", RANDOM.to_owned(), "\"}"),
            ("aws_secret_access_key = ", format!("{RANDOM}/K7+b"), "\n"),
            ("-----BEGIN RSA PRIVATE KEY-----", format!("\n{RANDOM}\n{RANDOM}\n"), "-----END RSA PRIVATE KEY-----\nok"),
            ("-----BEGIN OPENSSH PRIVATE KEY-----", format!("\n{RANDOM}"), ""),
        ] {
            assert_eq!(mask(&format!("{before}{secret}{after}")), format!("{before}[masked]{after}"));
        }
    }

    #[test]
    fn code_and_prose_are_left_alone() {
        for text in [
            "task-runner-with-a-very-long-name and sk-learn-is-not-a-key-at-all",
            "password = self.password_from_keyring",
            "token = tokenizer.next_token(position12)",
            "next_token: Optional[TokenInformation]",
            "if token == expected_closing_token:",
            "API_KEY=$OPENAI_API_KEY_FOR_TESTS",
            "https://example.com:8080/a@b",
            "npm_config_registry_mirror_of_the_company",
            "it starts with -----BEGIN PRIVATE KEY----- and goes on",
            "commit 5f2c9e81b7a04d36c1e8f97a2b3d4c5e6f708192",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(512))]

        #[test]
        fn a_key_is_hidden_whatever_surrounds_it(
            before in "(sk-|://|é|@|:|=|\"| |OKEN|eyJ|\\.|-----BEGIN |PRIVATE KEY|-----|a1){0,12}",
            after in "\\PC{0,20}",
        ) {
            let text = format!("{before} ghp_{RANDOM} {after}");
            prop_assert!(!mask(&text).contains(RANDOM));
        }
    }
}
