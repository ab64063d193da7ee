//! The ways in which agents and providers spell one model's name.

const EFFORTS: [&str; 5] = ["-minimal", "-low", "-medium", "-high", "-xhigh"];
const CLAUDE_LINES: [&str; 3] = ["haiku", "sonnet", "opus"];

/// Ignores letter case, and which sign joins the words.
pub(super) fn is_same(one: &str, other: &str) -> bool {
    one.chars().map(fold).eq(other.chars().map(fold))
}

fn fold(letter: char) -> char {
    if matches!(letter, '.' | '_' | ' ' | '@') { '-' } else { letter.to_ascii_lowercase() }
}

/// The names to look for, from the one recorded to the barest. Each step removes only what names no other model.
pub(super) fn spellings(model: &str) -> Vec<String> {
    let recorded = model.trim();
    let without_window = recorded.strip_suffix(']').and_then(|name| name.rsplit_once('[')).map_or(recorded, |it| it.0);
    let mut name: String = without_provider(without_window).chars().map(fold).collect();
    let mut found = vec![recorded.to_owned(), without_window.to_owned(), name.clone()];
    while let Some(barer) = without_ending(&name) {
        name.truncate(barer.len());
        found.push(name.clone());
    }
    found.extend(line_first(&name));
    found
}

/// `openrouter/anthropic/`, `openai:` and Bedrock's `us.anthropic.`. A dot inside a name comes after a digit.
fn without_provider(model: &str) -> &str {
    let name = model.rsplit_once('/').map_or(model, |(_, name)| name);
    let first_digit = name.find(|letter: char| letter.is_ascii_digit()).unwrap_or(name.len());
    name[..first_digit].rfind(['.', ':']).map_or(name, |end| &name[end + 1..])
}

fn without_ending(name: &str) -> Option<&str> {
    let mut endings = vec!["-20######", "-20##-##-##", "-latest", "-v#:#"];
    // Elsewhere these words can be part of a name, as in kimi-k2-thinking, deepseek-v3 and mistral-medium.
    if name.starts_with("claude-") {
        endings.extend(["-v#", "-thinking"]);
    }
    if ["claude-", "gpt-", "gemini-"].iter().any(|vendor| name.starts_with(vendor)) {
        endings.extend(EFFORTS);
    }
    endings.into_iter().find_map(|ending| {
        let (rest, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        let fits = |(byte, wanted): (u8, u8)| if wanted == b'#' { byte.is_ascii_digit() } else { byte == wanted };
        end.bytes().zip(ending.bytes()).all(fits).then_some(rest)
    })
}

/// `claude-4-5-sonnet` as `claude-sonnet-4-5`.
fn line_first(name: &str) -> Option<String> {
    let (version, line) = name.strip_prefix("claude-")?.rsplit_once('-')?;
    CLAUDE_LINES.contains(&line).then(|| format!("claude-{line}-{version}"))
}
