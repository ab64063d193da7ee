//! Scheduling with a clock that the tests move by hand.

use std::fs;
use std::io::Write;

use hansard_queue::State;
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::*;
use crate::TASKS;
use crate::ticks::Ticks;

struct Rig {
    agenda: Agenda,
    queue: Queue,
    home: Home,
    now: Now,
    _root: TempDir,
}

impl Rig {
    /// A followed home, whose first pass has been pushed and taken.
    fn new(source: &str, coverage: Coverage, files: &[&str]) -> Rig {
        let root = TempDir::new().unwrap();
        let home = Home { harness: hansard_harnesses::named(source).unwrap(), dir: root.path().join("home") };
        let (queue, now) =
            (Queue::open(&root.path().join("queue")).unwrap(), Now { wall: Timestamp::now(), awake: Duration::ZERO });
        let mut rig = Rig { agenda: Agenda::new(Settings::default()), queue, home, now, _root: root };
        files.iter().for_each(|file| drop(rig.append(file)));
        rig.agenda.follow(Settings::default(), vec![rig.home.clone()]);
        rig.agenda.cover(&rig.home, coverage, true, now);
        assert_eq!(rig.run_for(0), [(0, Scope::LastDays(30))]);
        rig
    }

    fn append(&self, relative: &str) -> PathBuf {
        let path = self.home.dir.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        writeln!(fs::File::options().append(true).create(true).open(&path).unwrap(), "{{}}").unwrap();
        path
    }

    fn signal(&mut self, relative: &str) -> Scope {
        let path = self.append(relative);
        self.agenda.written(&path, self.now);
        Scope::Files(vec![path])
    }

    /// Wakes at each deadline, as the watcher does. Returns what was pushed, with the milliseconds since the call.
    fn run_for(&mut self, milliseconds: u64) -> Vec<(u64, Scope)> {
        let (start, mut pushed) = (self.now.awake, Vec::new());
        let end = start + Duration::from_millis(milliseconds);
        loop {
            self.agenda.push_due(&self.queue, self.now).unwrap();
            for record in self.queue.unfinished().unwrap() {
                let Some(Job::Import(import)) = record.job else { panic!("not an import") };
                assert_eq!(record.priority == Priority::Live, matches!(import.scope, Scope::Files(_)));
                pushed.push(((self.now.awake - start).as_millis() as u64, import.scope));
                self.queue.cancel(record.id).unwrap();
            }
            if self.now.awake == end {
                return pushed;
            }
            let next = self.agenda.next_deadline().unwrap_or(end).min(end);
            self.now = Now { wall: self.now.wall + (next - self.now.awake), awake: next };
        }
    }
}

const SESSION: &str = "projects/app/s1.jsonl";
const ROLLOUT: &str = "sessions/2026/01/02/rollout-a.jsonl";
const MINUTE: u64 = 60_000;

#[test]
fn a_log_is_imported_after_100_quiet_milliseconds_and_a_rewritten_file_after_2_seconds() {
    let mut rig = Rig::new("claude", Coverage::Events, &[]);
    let (log, title) = (rig.signal(SESSION), rig.signal("projects/app/s1/custom-title.json"));
    rig.signal("settings.json");
    assert_eq!(rig.run_for(MINUTE), [(100, log), (2000, title)]);
}

#[test]
fn continuous_writes_wait_no_longer_than_the_window_allows() {
    for (file, longest) in [(SESSION, 1000), ("projects/app/s1/custom-title.json", 10_000)] {
        let mut rig = Rig::new("claude", Coverage::Events, &[]);
        let first_push = (1..).find(|_| {
            rig.signal(file);
            !rig.run_for(50).is_empty()
        });
        assert_eq!(first_push, Some(longest / 50));
    }
}

#[test]
fn nothing_is_pushed_while_nothing_changes() {
    for (source, file) in [("claude", SESSION), ("codex", ROLLOUT)] {
        assert_eq!(Rig::new(source, Coverage::Events, &[file]).run_for(10 * MINUTE), []);
    }
    assert_eq!(Rig::new("claude", Coverage::Events, &[SESSION]).agenda.next_deadline(), None);
}

#[test]
fn an_open_codex_file_is_checked_each_second_and_a_new_one_is_found_within_a_minute() {
    let mut rig = Rig::new("codex", Coverage::Events, &[ROLLOUT]);
    let (open, new) = (rig.append(ROLLOUT), rig.append("sessions/2026/01/03/rollout-b.jsonl"));
    assert_eq!(rig.run_for(2 * MINUTE), [(1100, Scope::Files(vec![open])), (MINUTE + 100, Scope::Files(vec![new]))]);
}

#[test]
fn only_256_codex_files_of_the_last_day_are_checked_each_second() {
    let files: Vec<_> = (0..300).map(|number| format!("sessions/rollout-{number}.jsonl")).collect();
    let mut rig = Rig::new("codex", Coverage::Events, &files.iter().map(String::as_str).collect::<Vec<_>>());
    files.iter().for_each(|file| drop(rig.append(file)));
    rig.now.awake += Duration::from_secs(1);
    assert_eq!(rig.agenda.sources[0].check(rig.now).len(), 256);

    // After two days asleep none is recent, until an event signals it.
    rig.now.wall += SignedDuration::from_hours(48);
    rig.run_for(MINUTE + 1000);
    rig.now.wall += SignedDuration::from_hours(48);
    rig.run_for(MINUTE);
    rig.append(&files[0]);
    let signalled = rig.signal(&files[1]);
    assert_eq!(rig.run_for(5000), [(100, signalled.clone())]);
    rig.append(&files[1]);
    assert_eq!(rig.run_for(5000).into_iter().map(|(_, scope)| scope).collect::<Vec<_>>(), [signalled]);
}

#[test]
fn polling_slows_after_four_empty_checks_and_speeds_up_when_it_finds_something() {
    let mut rig = Rig::new("claude", Coverage::Polled("there are no events".to_owned()), &[SESSION]);
    assert_eq!(rig.run_for(2 * MINUTE), []);
    let changed = Scope::Files(vec![rig.append(SESSION)]);
    assert_eq!(rig.run_for(5 * MINUTE + 100), [(5 * MINUTE + 100, changed.clone())]);
    rig.append(SESSION);
    assert_eq!(rig.run_for(MINUTE), [(30_000, changed)]);
}

#[test]
fn a_folder_that_arrives_full_is_imported_and_a_large_one_is_not_live_work() {
    let mut rig = Rig::new("claude", Coverage::Events, &[]);
    let file = rig.append(SESSION);
    rig.agenda.appeared(file.parent().unwrap(), rig.now);
    assert_eq!(rig.run_for(1000), [(100, Scope::Files(vec![file]))]);
    (0..100).for_each(|number| drop(rig.append(&format!("projects/copied/s{number}.jsonl"))));
    rig.agenda.appeared(&rig.home.dir.join("projects/copied"), rig.now);
    assert_eq!(rig.run_for(1000), [(100, Scope::LastDays(30))]);
}

#[test]
fn a_source_is_checked_when_it_is_installed_or_the_window_widens_and_ignored_once_dropped() {
    let mut rig = Rig::new("claude", Coverage::Events, &[]);
    let (home, wider) = (rig.home.clone(), Settings { look_back_days: 90, ..Settings::default() });
    rig.agenda.cover(&home, Coverage::Missing, false, rig.now);
    assert_eq!(rig.run_for(MINUTE), []);
    rig.agenda.cover(&home, Coverage::Events, true, rig.now);
    assert_eq!(rig.run_for(0), [(0, Scope::LastDays(30))]);
    rig.agenda.follow(wider.clone(), vec![home]);
    assert_eq!(rig.run_for(0), [(0, Scope::LastDays(90))]);
    rig.agenda.follow(wider, Vec::new());
    rig.signal(SESSION);
    assert_eq!(rig.run_for(MINUTE), []);
}

#[test]
fn a_task_that_was_missed_in_sleep_runs_once_and_a_clock_put_back_does_not_hold_it_up() {
    let (rig, full_check) = (Rig::new("claude", Coverage::Events, &[]), &TASKS[0]);
    let is_due = |time: &str| full_check.take_if_due(&rig.queue, time.parse().unwrap()).unwrap();
    let steps = [
        ("2026-05-01T10:01:00Z", false),
        ("2026-05-01T10:14:59Z", false),
        ("2026-05-01T10:15:00Z", true),
        ("2026-05-02T07:02:00Z", true),
        ("2026-05-02T07:02:30Z", false),
        ("2020-01-01T00:01:00Z", false),
        ("2020-01-01T00:15:10Z", true),
    ];
    assert_eq!(steps.map(|(time, _)| (time, is_due(time))), steps);
}

#[test]
fn a_pass_that_outlasts_its_tick_is_logged_with_the_three_slowest_steps() {
    let (rig, mut ticks) = (Rig::new("claude", Coverage::Events, &[]), Ticks::default());
    assert_eq!(ticks.next(&rig.queue).unwrap(), None);
    let pass = rig.queue.push(&import(&rig.home, Scope::All), Priority::Routine).unwrap();
    ticks.add_passes(vec![("claude".to_owned(), pass)]);
    [("a", 1), ("b", 4), ("c", 2), ("a", 2)]
        .into_iter()
        .for_each(|(step, seconds)| ticks.step(step, Duration::from_secs(seconds)));
    for _ in 0..2 {
        assert_eq!(ticks.next(&rig.queue).unwrap().unwrap(), "tick skipped: previous tick still running");
    }
    assert_eq!(rig.queue.cancel(pass).unwrap(), State::Cancelled);
    assert_eq!(
        ticks.next(&rig.queue).unwrap().unwrap(),
        "tick finished after 2 skipped intervals; slowest steps: b 4.0 s, a 3.0 s, c 2.0 s"
    );
    assert_eq!(ticks.next(&rig.queue).unwrap(), None);
}
