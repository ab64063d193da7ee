//! The benchmark: Hansard beside its peers on one corpus and on large databases, then Hansard alone as a history grows.

mod comparison;
mod databases;
mod figures;
mod growth;
mod handover;
mod processes;
mod queries;
mod retrieval;
mod subject;
mod table;
mod tools;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use hansard_tests::corpus::{Corpus, Plan};
use hansard_tests::{Sandbox, binary};

use crate::tools::Peer;

/// Measures Hansard in scratch homes, and prints the figures as Markdown.
///
/// It measures $HANSARD_BIN, or else a release build that it makes. It runs on Linux only, because memory and CPU
/// time come from /proc. Each part deletes its scratch data, which lies in $TMPDIR and takes up to 13 GB at full scale.
#[derive(Parser)]
struct Options {
    /// What to measure
    #[arg(value_enum, default_value = "comparison")]
    parts: Vec<Part>,
    /// The size of the corpus for comparison, retrieval and queries, in MB
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u64).range(1..))]
    megabytes: u64,
    /// The size of each large database, in MB
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    database_megabytes: u64,
    /// The mean size of a session, in KB
    #[arg(long, default_value_t = 670, value_parser = clap::value_parser!(u64).range(1..))]
    mean_session_kb: u64,
    /// Decides the sessions and their text
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many giant sessions mention everything that retrieval asks about
    #[arg(long, default_value_t = 8)]
    giants: usize,
    /// Multiplies the sizes and counts of the growth scenarios
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    scale: f64,
    /// Leave out these peers; one that is not on PATH is left out anyway
    #[arg(long, value_enum, value_delimiter = ',')]
    without: Vec<Peer>,
    /// How long a watcher is left to go idle, and then how long it is measured; 0 leaves idle cost out
    #[arg(long, default_value_t = 60)]
    idle_seconds: u64,
    /// How many writes to time until search finds them; 0 leaves that out
    #[arg(long, default_value_t = 9)]
    live_writes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Hansard and its peers on one corpus
    Comparison,
    /// Hansard and agentsview on OpenCode's and Cursor's databases, and the cost of one change in them
    Databases,
    /// How often Hansard and its peers find the right session for model-labelled queries
    Retrieval,
    /// The commands for projects and stats, and each recall tool
    Queries,
    /// From a helper's end to its parent's next turn, with the real claude and codex
    Handover,
    /// Every scenario below
    Growth,
    /// A history of 5 GB against one of 500 MB
    LargeHome,
    /// 50,000 small sessions against 500
    ManySessions,
    /// One file of 5 GB against one of 500 MB
    HugeFile,
    /// One line of 64 MB
    LongLine,
    /// 22 images, each sent 100 times
    RepeatedImages,
    /// One turn appended to a session of 500 MB
    Append,
    /// 10,000 appends against one import of the result
    ManyAppends,
    /// 1,000 rewrites of a file or a row against one import of the result
    Rewrites,
    /// What can be found while 500 MB are still being imported
    FirstImport,
}

type Measurement = fn(&Bench) -> Result<()>;

const MEASUREMENTS: [(Part, Measurement); 14] = [
    (Part::Comparison, comparison::run),
    (Part::Databases, databases::run),
    (Part::Retrieval, retrieval::run),
    (Part::Queries, queries::run),
    (Part::Handover, handover::run_all),
    (Part::LargeHome, growth::large_home),
    (Part::ManySessions, growth::many_sessions),
    (Part::HugeFile, growth::huge_file),
    (Part::LongLine, growth::long_line),
    (Part::RepeatedImages, growth::repeated_images),
    (Part::Append, growth::append),
    (Part::ManyAppends, growth::many_appends),
    (Part::Rewrites, growth::rewrites),
    (Part::FirstImport, growth::first_import),
];

const MB: u64 = 1_000_000;

/// What every part works from.
struct Bench {
    options: Options,
    binary: PathBuf,
}

impl Bench {
    fn sandbox(&self) -> Sandbox {
        Sandbox::with_binary(&self.binary)
    }

    /// A scratch home that holds the plan's sessions.
    fn home(&self, plan: &Plan) -> (Sandbox, Corpus) {
        eprintln!("Writing a corpus of {} session(s)", plan.sizes.len());
        let sandbox = self.sandbox();
        let corpus = Corpus::write(sandbox.home(), plan);
        // Or the first tool to sync its own files would wait for these too.
        nix::unistd::sync();
        (sandbox, corpus)
    }

    fn history(&self, bytes: u64) -> Plan {
        Plan::history(bytes, self.options.mean_session_kb * 1000, self.options.seed)
    }

    fn scaled(&self, full: u64) -> u64 {
        (full as f64 * self.options.scale).ceil() as u64
    }

    fn idle_time(&self) -> Duration {
        Duration::from_secs(self.options.idle_seconds)
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale: &f64| scale.is_finite() && *scale > 0.0).ok_or("expected a number above 0")
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    processes::adopt_orphans()?;
    eprintln!("Preparing hansard");
    let bench = Bench { options, binary: binary::release() };

    let parts = &bench.options.parts;
    let is_growth =
        |part| !matches!(part, Part::Comparison | Part::Databases | Part::Retrieval | Part::Queries | Part::Handover);
    let wanted = |part| parts.contains(&part) || (is_growth(part) && parts.contains(&Part::Growth));
    let mut code = ExitCode::SUCCESS;
    for (_, measure) in MEASUREMENTS.into_iter().filter(|(part, _)| wanted(*part)) {
        // A failure costs the run its exit code, but not the parts that are still to come.
        if let Err(error) = measure(&bench) {
            eprintln!("Error: {error:#}");
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
