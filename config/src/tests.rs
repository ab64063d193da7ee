use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use super::*;

fn home_with(text: &str) -> (TempDir, Paths) {
    let dir = TempDir::new().unwrap();
    let paths = Paths::at(dir.path());
    fs::write(paths.settings_file(), text).unwrap();
    (dir, paths)
}

fn change(key: &str, text: &str) -> Change {
    Key::named(key).unwrap().parse(text).unwrap()
}

fn text(paths: &Paths) -> String {
    fs::read_to_string(paths.settings_file()).unwrap()
}

#[test]
fn no_file_gives_the_defaults_and_creates_nothing() {
    let dir = TempDir::new().unwrap();
    assert_eq!(Settings::load(&Paths::at(dir.path().join("new"))).unwrap(), Settings::default());
    assert!(!dir.path().join("new").exists());
}

#[test]
fn folders_are_for_their_owner_alone() {
    let (_dir, paths) = home_with("");
    fs::create_dir(paths.archive_dir()).unwrap();
    paths.create().unwrap();
    for dir in [paths.archive_dir(), paths.queue_dir(), paths.logs_dir(), paths.run_dir()] {
        assert_eq!(fs::metadata(dir).unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
fn a_file_from_windows_loads() {
    let (_dir, paths) = home_with("\u{feff}usage.track = false\r\n[imports]\r\nextraHomes = ['a=~/work']\r\n");
    let settings = Settings::load(&paths).unwrap();
    assert_eq!(settings.track_usage, Some(false));
    assert_eq!(settings.extra_homes[0].dir, etcetera::home_dir().unwrap().join("work"));
}

#[test]
fn what_get_prints_can_be_set_again() {
    let (_dir, paths) = home_with("");
    let mut settings = Settings {
        sources: Selection::Custom(vec!["a".into(), "b".into()]),
        extra_homes: vec![ExtraHome { source: "a".into(), dir: "/with,comma=and".into() }],
        track_usage: Some(true),
        free_space_reserve: 0,
        ..Settings::default()
    };
    let chosen = &mut settings.coordinator;
    [chosen.harness, chosen.model, chosen.effort, chosen.speed] =
        ["claude", "opus", "high", "fast"].map(|name| Some(name.to_owned()));
    let changes: Vec<_> = KEYS.iter().map(|key| key.parse(&key.get(&settings).unwrap().to_string()).unwrap()).collect();
    set(&paths, &changes).unwrap();
    assert_eq!(Settings::load(&paths).unwrap(), settings);
}

#[test]
fn bad_values_are_refused_with_what_is_allowed() {
    for (key, text) in [
        ("imports.defaultSinceDays", "0"),
        ("imports.defaultSinceDays", "soon"),
        ("imports.freeSpaceReserveMb", "-1"),
        ("imports.sources", ""),
        ("imports.extraHomes", "a=relative"),
        ("imports.extraHomes", "/no/source"),
        ("search.paused", "maybe"),
    ] {
        let key = Key::named(key).unwrap();
        let message = key.parse(text).unwrap_err().to_string();
        assert!(message.contains(key.name) && message.contains(&key.allowed()), "{message}");
    }
}

#[test]
fn a_typo_gets_the_nearest_key() {
    for typo in ["imports.defaultSinceDay", "defaultsincedays", "watcher.defaultSinceDays"] {
        assert!(Key::named(typo).unwrap_err().to_string().contains("did you mean imports.defaultSinceDays?"));
    }
    assert!(Key::named("colour").unwrap_err().to_string().contains("the settings are"));
}

#[test]
fn a_broken_file_is_named_and_can_be_mended_key_by_key() {
    let (_dir, paths) = home_with("search = 3\n[imports]\ndefaultSinceDays = 'ten'\nsorces = []\n");
    let complaint = || Settings::load(&paths).unwrap_err().to_string();
    assert!(complaint().contains("settings.toml: search is not a setting"));
    set(&paths, &[change("search.paused", "on")]).unwrap();
    assert!(complaint().contains("imports.defaultSinceDays cannot be 'ten'; it takes a number of days"));
    set(&paths, &[change("imports.defaultSinceDays", "10")]).unwrap();
    assert!(complaint().contains("did you mean imports.sources?"));
    unset(&paths, "imports.sorces").unwrap();
    assert_eq!(Settings::load(&paths).unwrap().look_back_days, 10);
    assert!(unset(&paths, "imports.sorces").is_err());
}

#[test]
fn a_file_that_is_not_toml_is_left_alone() {
    let (_dir, paths) = home_with("[imports\n");
    assert!(matches!(set(&paths, &[change("search.paused", "true")]), Err(Error::Syntax { .. })));
    assert_eq!(text(&paths), "[imports\n");
}

#[test]
fn edits_keep_comments() {
    let (_dir, paths) = home_with("# top\n[imports]\n# one\nsources = []\n# two\ndefaultSinceDays = 7 # beside\n");
    set(&paths, &[change("imports.defaultSinceDays", "90")]).unwrap();
    unset(&paths, "imports.sources").unwrap();
    assert_eq!(text(&paths), "# top\n[imports]\n# one\n# two\ndefaultSinceDays = 90 # beside\n");
    unset(&paths, "imports.defaultSinceDays").unwrap();
    assert_eq!(text(&paths), "# top\n[imports]\n# one\n# two\n");
}

#[test]
fn a_linked_file_stays_a_link() {
    let (dir, paths) = home_with("");
    let target = dir.path().join("dotfile");
    fs::rename(paths.settings_file(), &target).unwrap();
    std::os::unix::fs::symlink(&target, paths.settings_file()).unwrap();
    set(&paths, &[change("search.paused", "true")]).unwrap();
    assert_eq!(fs::read_to_string(target).unwrap(), "[search]\npaused = true\n");
}

#[test]
fn edits_at_the_same_time_all_land() {
    let (_dir, paths) = home_with("");
    let keys = || KEYS.iter().filter(|key| key.name.starts_with("watcher."));
    std::thread::scope(|scope| {
        for key in keys() {
            scope.spawn(|| set(&paths, &[key.parse("7").unwrap()]).unwrap());
        }
    });
    let settings = Settings::load(&paths).unwrap();
    assert!(keys().all(|key| key.get(&settings) == Some(Value::Number(7))));
}

#[test]
fn source_names_are_made_canonical() {
    let renamed = |key, text| {
        let change = change(key, text).with_canonical_sources(|name| if name == "x" { Err(()) } else { Ok("a") });
        change.map(|change| change.value().to_string())
    };
    assert_eq!(renamed("imports.sources", "a, alias"), Ok("a".into()));
    assert_eq!(renamed("imports.extraHomes", "alias=~/b"), Ok("a=~/b".into()));
    assert_eq!(renamed("imports.sources", "a,x"), Err(()));
}

#[test]
fn the_manual_lists_every_key() {
    let manual = concat!(include_str!("../../docs/settings.md"), include_str!("../../docs/coordinators.md"));
    for key in KEYS {
        assert!(manual.contains(&format!("`{}`", key.name)), "{}", key.name);
    }
}
