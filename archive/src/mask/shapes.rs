//! The shapes by which a secret is known.

use std::ops::Range;

use super::{Finding, is_key_byte, is_placeholder, is_words, named, only_if, run};

#[derive(Clone, Copy)]
pub enum Rule {
    /// A vendor's prefix that begins a word, and at least this many more characters of the key.
    Prefixed(usize),
    WebToken,
    PrivateKey,
    /// What comes before a credential in a header, or in the address of a webhook.
    BeforeCredential,
    UrlPassword,
    CurlUser,
    /// Part of a name, such as `DB_PASSWORD`, whose value may be a secret.
    Named,
}

/// Some lack their first letter, so that one pattern serves two cases. More than 64 would make the search much slower.
pub const RULES: &[(&str, Rule)] = &[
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
    ("earer ", Rule::BeforeCredential),
    ("uthorization", Rule::BeforeCredential),
    ("hooks.slack.com/services/", Rule::BeforeCredential),
    ("/api/webhooks/", Rule::BeforeCredential),
    ("://", Rule::UrlPassword),
    (" -u ", Rule::CurlUser),
    (" --user ", Rule::CurlUser),
    ("assw", Rule::Named),
    ("assphrase", Rule::Named),
    ("PASS", Rule::Named),
    ("ecret", Rule::Named),
    ("ECRET", Rule::Named),
    ("oken", Rule::Named),
    ("OKEN", Rule::Named),
    ("key", Rule::Named),
    ("Key", Rule::Named),
    ("KEY", Rule::Named),
];

pub fn secret(text: &str, trigger: Range<usize>, rule: Rule) -> Finding {
    match rule {
        Rule::Prefixed(_) | Rule::WebToken if !begins_word(text, trigger.start) => Err(trigger.end),
        Rule::Prefixed(least) => {
            let rest = run(text, trigger.end, is_key_byte);
            only_if(rest.len() >= least && !is_words(&text[rest.clone()]), trigger.start..rest.end)
        }
        Rule::WebToken => {
            let token = text[run(text, trigger.start, |byte| is_key_byte(byte) || byte == b'.')].trim_end_matches('.');
            only_if(token.len() >= 30 && token.matches('.').count() >= 2, trigger.start..trigger.start + token.len())
        }
        Rule::PrivateKey => private_key(text, trigger.clone()).ok_or(trigger.end),
        Rule::BeforeCredential => credential(text, trigger.end),
        Rule::UrlPassword => {
            // Other schemes have no paths with `@` in them, and people leave a `/` in their passwords unescaped.
            let ends: &[u8] =
                if text[..trigger.start].trim_end_matches('s').ends_with("http") { b"\"'<>/?#" } else { b"\"'<>" };
            let rest = run(text, trigger.end, |byte| byte > b' ' && !ends.contains(&byte));
            text[rest.clone()].rfind('@').and_then(|at| password_in(text, rest.start..rest.start + at)).ok_or(rest.end)
        }
        Rule::CurlUser => {
            let is_curl =
                text[text.floor_char_boundary(trigger.start.saturating_sub(300))..trigger.start].contains("curl");
            let start = run(text, trigger.end, |byte| b"\"'".contains(&byte)).end;
            let login = run(text, start, |byte| byte > b' ' && !b"\"'".contains(&byte));
            password_in(text, login).filter(|_| is_curl).ok_or(trigger.end)
        }
        Rule::Named => named::value(text, trigger),
    }
}

/// What follows the colon in `user:password`.
fn password_in(text: &str, login: Range<usize>) -> Option<Range<usize>> {
    let (user, password) = text[login.clone()].split_once(':')?;
    let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    (!user.contains('/') && !password.is_empty() && !is_port && !is_placeholder(password))
        .then_some(login.end - password.len()..login.end)
}

/// The credential after an optional scheme, such as `Basic` or `token`.
fn credential(text: &str, from: usize) -> Finding {
    let word = |from| {
        run(text, run(text, from, |byte| b" :=\"'".contains(&byte)).end, |byte| {
            is_key_byte(byte) || b".+/=~".contains(&byte)
        })
    };
    let first = word(from);
    let is_scheme =
        ["basic", "bearer", "token", "apikey"].iter().any(|scheme| text[first.clone()].eq_ignore_ascii_case(scheme));
    let value = if is_scheme { word(first.end) } else { first };
    only_if(value.len() >= 16 && !is_words(&text[value.clone()]), value)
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

/// An escape, as in JSON within JSON or in a URL, ends a word too.
fn begins_word(text: &str, start: usize) -> bool {
    match text.as_bytes()[..start] {
        [.., b'\\', b'n' | b't' | b'r'] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}
