//! Which agent homes the settings ask for.

use std::fs;
use std::path::Path;

use hansard_config::{Access, Paths, Selection, Settings};
use hansard_harnesses::{Harness, Home, UnknownSource, named};
use hansard_queue::SourceRoot;

use crate::service::write_if_changed;

/// The homes of the selected sources, whether or not they exist yet.
pub fn followed_homes(settings: &Settings) -> Result<Vec<Home>, UnknownSource> {
    homes_of(&followed_sources(settings)?, settings)
}

pub fn followed_sources(settings: &Settings) -> Result<Vec<&'static dyn Harness>, UnknownSource> {
    match &settings.sources {
        Selection::Automatic => Ok(hansard_harnesses::all().to_vec()),
        Selection::Custom(names) => names.iter().map(|name| named(name)).collect(),
    }
}

/// The homes of these sources, selected or not.
pub fn homes_of(harnesses: &[&'static dyn Harness], settings: &Settings) -> Result<Vec<Home>, UnknownSource> {
    let usual = harnesses
        .iter()
        .flat_map(|&harness| harness.default_homes().into_iter().map(move |dir| Ok(Home { harness, dir })));
    let extra =
        settings.extra_homes.iter().map(|extra| Ok(Home { harness: named(&extra.source)?, dir: extra.dir.clone() }));
    let mut homes = Vec::new();
    for home in usual.chain(extra) {
        let home = home?;
        if harnesses.iter().any(|harness| harness.name() == home.harness.name()) && !homes.contains(&home) {
            homes.push(home);
        }
    }
    homes.sort_by_key(|home| harnesses.iter().position(|harness| harness.name() == home.harness.name()));
    Ok(homes)
}

pub fn root_of(home: &Home) -> SourceRoot {
    SourceRoot { source: home.harness.name().to_owned(), dir: home.dir.clone() }
}

/// The protected place that must be allowed before a home can be read.
pub fn obstacle<'a>(home: &Home, access: &'a Access) -> Option<&'a Path> {
    home.folders().find_map(|folder| access.obstacle(&folder))
}

/// The settings for the watcher, and the homes that they ask for. While the file has a slip in it, the last good ones.
pub(crate) fn in_force(paths: &Paths) -> crate::Result<(Settings, Vec<Home>)> {
    let with_homes = |settings| Ok(followed_homes(&settings).map(|homes| (settings, homes))?);
    let text = fs::read_to_string(paths.settings_file()).unwrap_or_default();
    match Settings::load(paths).map_err(crate::Error::from).and_then(with_homes) {
        Ok(loaded) => {
            // Losing the copy costs nothing until the next slip.
            let _ = write_if_changed(&paths.last_good_settings(), &text);
            Ok(loaded)
        }
        Err(error) => {
            let Some(Ok(loaded)) = Settings::last_good(paths).map(with_homes) else { return Err(error) };
            tracing::warn!("keeping the settings as they were: {error}");
            Ok(loaded)
        }
    }
}
