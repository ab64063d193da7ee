//! The measurements of one tool in one scratch home. Every time is that of a whole process, with a warm cache.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hansard_tests::corpus::{Author, COMMON_WORDS, Corpus, Written};
use hansard_tests::model::ScriptedModel;
use hansard_tests::{Background, Sandbox, Stats, Transcript};
use walkdir::WalkDir;

use crate::figures::{Figures, Measure};
use crate::processes;
use crate::tools::{Arguments, HANSARD, Tool};

pub const POLL: Duration = Duration::from_millis(10);
/// When to give up on something that a watcher should do by itself.
pub const DEADLINE: Duration = Duration::from_secs(300);
const HEAP_SAMPLE: Duration = Duration::from_millis(20);
/// How many runs a median is taken of.
pub const RUNS: usize = 9;
/// Not a round number, so that writes do not keep meeting a tool's own timer at the same point.
const WRITE_GAP: Duration = Duration::from_millis(1370);

pub struct Subject<'a> {
    sandbox: &'a Sandbox,
    tool: &'static Tool,
    program: PathBuf,
    /// Refuses whatever a tool fetches in spite of its offline settings.
    proxy: ScriptedModel,
}

/// What a folder takes.
#[derive(Clone, Copy, Default)]
pub struct Disk {
    /// In whole blocks, so that many small files cost what they really do.
    pub bytes: u64,
    pub files: u64,
}

impl<'a> Subject<'a> {
    pub fn new(sandbox: &'a Sandbox, tool: &'static Tool, program: &Path) -> Self {
        Self { sandbox, tool, program: program.to_owned(), proxy: ScriptedModel::start() }
    }

    pub fn hansard(sandbox: &'a Sandbox) -> Self {
        Self::new(sandbox, &HANSARD, sandbox.binary())
    }

    pub fn version(&self) -> Result<String> {
        Ok(self.run(&["--version"])?.lines().next().unwrap_or_default().to_owned())
    }

    /// Runs the tool, with no limit on its time, and gives its output.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.finish(self.command(arguments).spawn()?)
    }

    /// Imports whatever is new.
    pub fn import(&self) -> Result<()> {
        self.finish(self.import_command()?.spawn()?).map(drop)
    }

    /// Imports `input` bytes into an empty archive.
    pub fn first_import(&self, input: u64) -> Result<Figures> {
        let mut command = self.import_command()?;
        let start = Instant::now();
        let child = command.spawn()?;
        let (seconds, heap) = thread::scope(|scope| {
            let import = scope.spawn(|| self.finish(child).map(|_| start.elapsed().as_secs_f64()));
            let mut peak = 0;
            while !import.is_finished() {
                peak = peak.max(processes::heap_bytes());
                thread::sleep(HEAP_SAMPLE);
            }
            (import.join().expect("waiting for a process does not panic"), peak)
        });
        Ok(Figures::from([
            (Measure::Import, seconds?),
            (Measure::ImportHeap, heap as f64),
            (Measure::Disk, self.disk()?.bytes as f64 / input as f64),
            (Measure::Rescan, median_time(0..RUNS, |_| self.import())?),
        ]))
    }

    pub fn data_folder(&self) -> PathBuf {
        self.tool.data.map_or(self.sandbox.hansard_home().to_owned(), |at| self.sandbox.home().join(at))
    }

    pub fn disk(&self) -> Result<Disk> {
        let mut disk = Disk::default();
        for entry in WalkDir::new(self.data_folder()) {
            let metadata = entry?.path().symlink_metadata()?;
            disk.bytes += metadata.blocks() * 512;
            disk.files += u64::from(metadata.is_file());
        }
        Ok(disk)
    }

    /// Starts the tool's watcher, and returns when its start-up work has ended.
    pub fn watch(&self) -> Result<Background> {
        let watcher = Background::start(&mut self.command(self.tool.watch.context("the tool has no watcher")?));
        let start = Instant::now();
        while cpu_share(Duration::from_secs(2)) > 0.05 {
            ensure!(start.elapsed() < DEADLINE, "the watcher of {} never goes idle", self.tool.name);
        }
        Ok(watcher)
    }

    pub fn searches(&self, corpus: &Corpus) -> Result<Figures> {
        // From all over the history. The formats repeat every 5 sessions, so this step gives each its turn.
        let step = corpus.sessions.len() / 50 * 5 + 1;
        let sample: Vec<&Written> = corpus.sessions.iter().step_by(step).take(10).collect();
        let mut found = 0_u32;
        for session in &sample {
            for word in session.planted.all() {
                found += u32::from(self.search(self.tool.full_search, word)?.contains(session.transcript.id()));
            }
        }

        // A search that finds nothing is fast for the wrong reason.
        let rare = median_time(&sample, |session| {
            let word = &session.planted.prompt;
            ensure!(self.finds(word, session.transcript.id())?, "{} misses the prompt with {word}", self.tool.name);
            Ok(())
        })?;
        let answer = self.search(self.tool.search, COMMON_WORDS[0])?;
        let finds_any = corpus.sessions.iter().any(|session| answer.contains(session.transcript.id()));
        ensure!(finds_any, "{} finds nothing for a common word", self.tool.name);
        let common = median_time(COMMON_WORDS.repeat(2), |word| self.search(self.tool.search, word))?;

        let share = f64::from(found) / (4 * sample.len()) as f64;
        Ok(Figures::from([
            (Measure::RareSearch, rare),
            (Measure::CommonSearch, common),
            (Measure::PlantedFound, share),
        ]))
    }

    pub fn token_report(&self, corpus: &Corpus) -> Result<Figures> {
        let arguments = self.tool.token_report.context("the tool has no token report")?;
        let truth = corpus.stats().tokens.output.to_string();
        ensure!(self.run(arguments)?.contains(&truth), "{} does not report the {truth} output tokens", self.tool.name);
        Ok(Figures::from([(Measure::TokenReport, self.median_run(arguments)?)]))
    }

    pub fn median_run(&self, arguments: &[&str]) -> Result<f64> {
        median_time(0..RUNS, |_| self.run(arguments))
    }

    /// What a running watcher costs when nothing happens. It is first left alone for as long as it is then measured.
    pub fn idle(&self, period: Duration) -> Figures {
        if period.is_zero() {
            return Figures::new();
        }
        thread::sleep(period);
        let cpu = cpu_share(period);
        Figures::from([(Measure::IdleCpu, cpu), (Measure::IdleMemory, processes::resident_bytes() as f64)])
    }

    /// Appends prompts under a running watcher, and times each until search finds it.
    pub fn live_writes(&self, transcript: &mut Transcript, count: usize) -> Result<Figures> {
        let mut delays = Vec::new();
        for _ in 0..count {
            thread::sleep(WRITE_GAP);
            delays.push(self.write_to_found(transcript)?);
        }
        let Some(worst) = delays.iter().copied().reduce(f64::max) else { return Ok(Figures::new()) };
        Ok(Figures::from([(Measure::WriteToFound, median(delays)), (Measure::WorstWriteToFound, worst)]))
    }

    pub fn write_to_found(&self, transcript: &mut Transcript) -> Result<f64> {
        // The size makes a seed that no earlier write had.
        let word = Author::new(transcript.size()).rare_word();
        transcript.resume().prompt(&format!("Now look into {word}")).save();
        let start = Instant::now();
        while !self.finds(&word, transcript.id())? {
            ensure!(start.elapsed() < DEADLINE, "{} missed a write for {DEADLINE:?}", self.tool.name);
            thread::sleep(POLL);
        }
        Ok(start.elapsed().as_secs_f64())
    }

    pub fn finds(&self, word: &str, session_id: &str) -> Result<bool> {
        Ok(self.search(self.tool.search, word)?.contains(session_id))
    }

    fn search(&self, arguments: Option<Arguments>, word: &str) -> Result<String> {
        self.run(&[arguments.context("the tool has no search")?, &[word]].concat())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(&self.program);
        command.args(arguments).envs(self.tool.environment.iter().copied()).envs(self.proxy.proxy_variables());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn import_command(&self) -> Result<Command> {
        let mut command = self.command(self.tool.import.context("the tool has no import")?);
        command.envs(self.tool.import_environment.iter().copied());
        Ok(command)
    }

    fn finish(&self, child: Child) -> Result<String> {
        let output = child.wait_with_output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} ended with {}: {complaint}", self.tool.name, output.status);
        Ok(String::from_utf8(output.stdout)?)
    }
}

impl Drop for Subject<'_> {
    /// So that nothing of this tool is counted towards the next.
    fn drop(&mut self) {
        processes::end_strays();
    }
}

/// Fails unless Hansard's totals are the true ones.
pub fn check_totals(sandbox: &Sandbox, truth: Stats) -> Result<()> {
    let reported = sandbox.stats();
    ensure!(reported == truth, "Hansard reports {reported:?}, but the truth is {truth:?}");
    Ok(())
}

/// The share of one core that the tool uses over the coming period.
fn cpu_share(period: Duration) -> f64 {
    let before = processes::cpu_seconds();
    thread::sleep(period);
    (processes::cpu_seconds() - before).max(0.0) / period.as_secs_f64()
}

pub fn median_time<T, R>(cases: impl IntoIterator<Item = T>, mut work: impl FnMut(T) -> Result<R>) -> Result<f64> {
    let times = cases.into_iter().map(|case| {
        let start = Instant::now();
        work(case).map(|_| start.elapsed().as_secs_f64())
    });
    Ok(median(times.collect::<Result<_>>()?))
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
