//! The `search` tool.

use anyhow::{anyhow, ensure};
use hansard_archive::{Archive, Filter, Hit, MemoryHit, Role, Search, Warm};
use hansard_config::Paths;

use super::answer::{Answer, describe};
use super::{Caller, tools};
use crate::commands::is_import_held_up;
use crate::options;
use crate::output::shortened;

const USUAL_HITS: usize = 8;
const MOST_HITS: usize = 20;
/// In characters.
const LONGEST_EXCERPT: usize = 400;

pub(super) fn search(
    asked: &tools::Search,
    caller: &Caller,
    archive: &Archive,
    warm: &mut Warm,
    paths: &Paths,
) -> anyhow::Result<String> {
    ensure!(asked.query.contains(char::is_alphanumeric), "the query has no word to search for");
    let claim = caller.claim.as_ref().filter(|_| asked.include_own != Some(true));
    let own = claim.map(|claim| archive.claimed(claim)).transpose()?.flatten();
    let memories_only = asked.memories_only == Some(true);
    let search = Search {
        query: asked.query.clone(),
        filter: filter(asked, caller, archive)?,
        roles: if memories_only { vec![Role::Memory] } else { Vec::new() },
        without: own.map(|own| archive.with_subagents(own)).transpose()?.unwrap_or_default(),
        offset: asked.offset.unwrap_or(0),
        limit: asked.limit.unwrap_or(USUAL_HITS).clamp(1, MOST_HITS),
        ..Search::default()
    };
    let mut found = archive.search_warm(&search, warm)?;
    // These come last, and only point to what is found before them or was forgotten.
    found.more &= found.hits.extract_if(.., |hit| hit.is_echo).count() == 0;
    let is_empty = found.hits.is_empty() && found.memories.is_empty();
    let is_complete = found.complete && !(is_empty && is_import_held_up(archive, paths)?);

    // The query is not repeated, so that this answer is found by no words but those of its excerpts.
    let mut answer =
        Answer::new(if is_empty { "No matches." } else { "Best first. Pass an id and its `at` to `read`." });
    let (sessions, memories) =
        (answer.add_all(found.hits.iter().map(session)), answer.add_all(found.memories.iter().map(memory)));
    let (shown, all) = if memories_only { (memories, found.memories.len()) } else { (sessions, found.hits.len()) };
    Ok(answer.end([
        (found.more || shown < all).then(|| format!("There are more: offset={}", search.offset + shown)),
        (!is_complete).then(|| "Not everything could be searched yet, so there may be other matches.".to_owned()),
    ]))
}

fn filter(asked: &tools::Search, caller: &Caller, archive: &Archive) -> anyhow::Result<Filter> {
    // Some models send every argument, and leave empty those that they do not need.
    let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let time = |name: &str, text, parse: fn(&str) -> Result<options::Bound, String>| {
        given(text).map_or(Ok(None), |text| {
            parse(&text).map(|bound| bound.0).map_err(|help| anyhow!("`{name}` is no time: {help}"))
        })
    };
    Ok(Filter {
        sources: options::source_names(given(&asked.agent).map(|name| options::source(&name)).transpose()?.as_slice()),
        project: given(&asked.project)
            .map(|name| caller.project(archive, Some(&name)))
            .transpose()?
            .map(|subject| subject.id),
        since: time("since", &asked.since, options::since)?,
        until: time("until", &asked.until, options::until)?,
    })
}

fn session(hit: &Hit) -> String {
    let role = format!("{:?}", hit.role).to_lowercase();
    format!("{}\nat={:x} {role}{}", describe(&hit.session), hit.key.0, excerpt(&hit.snippet, hit.is_partial))
}

fn memory(hit: &MemoryHit) -> String {
    let state = if hit.memory.newest.deleted { ", since deleted" } else { "" };
    format!(
        "id={} · memory{state} · {}\ntext{}",
        hit.memory.id,
        hit.memory.path.display(),
        excerpt(&hit.snippet, hit.is_partial)
    )
}

fn excerpt(snippet: &hansard_archive::Snippet, is_partial: bool) -> String {
    format!(
        "{}: {}",
        if is_partial { " (some of the words)" } else { "" },
        shortened(&snippet.marked("«", "»"), LONGEST_EXCERPT)
    )
}
