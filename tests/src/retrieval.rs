//! The sessions and model-labelled questions of the retrieval check, whose format `retrieval/README.md` gives.

use std::path::Path;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use crate::corpus::Author;
use crate::{Format, Opening, Transcript};

const PROJECTS: [(&str, &str); 8] = [
    ("almanac", include_str!("../retrieval/almanac.txt")),
    ("gateway", include_str!("../retrieval/gateway.txt")),
    ("kiln", include_str!("../retrieval/kiln.txt")),
    ("ledger", include_str!("../retrieval/ledger.txt")),
    ("platform", include_str!("../retrieval/platform.txt")),
    ("relay", include_str!("../retrieval/relay.txt")),
    ("storefront", include_str!("../retrieval/storefront.txt")),
    ("tram-map", include_str!("../retrieval/tram-map.txt")),
];

/// How many turns of other work stand on each side of a buried story.
const BURYING_TURNS: usize = 25;
const STEP_SECONDS: i64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Identifier,
    /// As pasted from another occurrence, so its numbers, paths or names differ.
    Error,
    /// The longest run of an error's words that is in the session too, as someone would pick it for an exact search.
    ErrorCore,
    Question,
}

impl Sort {
    pub const ALL: [Sort; 4] = [Sort::Identifier, Sort::Error, Sort::ErrorCore, Sort::Question];
}

pub struct Question {
    pub sort: Sort,
    pub text: String,
    /// The agent's id of the one session that answers it.
    pub answer: String,
    /// Ranking must not be tuned on these.
    pub is_held_out: bool,
}

/// A line's mark, and the rest of it.
type Line = (&'static str, &'static str);

/// Writes every story as a session under `home`, and `giants` sessions that mention them all.
pub fn write(home: &Path, giants: usize, seed: u64) -> Vec<Question> {
    let mut rng = Rng::with_seed(seed ^ 0x5eed);
    let (mut questions, mut stories) = (Vec::new(), Vec::new());
    for (project, text) in PROJECTS {
        let lines = text.lines().filter_map(|line| line.split_once(' ')).collect::<Vec<Line>>();
        stories.extend(lines.split(|(mark, _)| *mark == "#").skip(1).map(|lines| (project, lines.to_vec())));
    }
    for (number, (project, lines)) in stories.iter().enumerate() {
        let (mut transcript, mut author) = (open(home, project, number, &mut rng), Author::new(rng.u64(..)));
        // Or a ranking could do well just by preferring small sessions.
        let turns = if number % 8 < 2 { BURYING_TURNS } else { 0 };
        (0..turns).for_each(|_| other_work(&mut transcript, &mut author, String::new));
        tell(&mut transcript, lines);
        (0..turns).for_each(|_| other_work(&mut transcript, &mut author, String::new));
        let answer = transcript.save().id();
        let mut ask = |sort, text| {
            questions.push(Question { sort, text, answer: answer.to_owned(), is_held_out: number % 2 == 1 })
        };
        for &(mark, text) in lines {
            match mark {
                "identifier?" => ask(Sort::Identifier, text.to_owned()),
                "question?" => ask(Sort::Question, text.to_owned()),
                "error?" => {
                    ask(Sort::Error, text.to_owned());
                    ask(Sort::ErrorCore, core(text, lines));
                }
                _ => assert!(!mark.ends_with('?'), "no such query: {mark} {text}"),
            }
        }
    }
    for number in 0..giants {
        let mut transcript = open(home, PROJECTS[number % PROJECTS.len()].0, number, &mut rng);
        let mut author = Author::new(rng.u64(..));
        let mut scraps = scraps(stories.iter().flat_map(|(_, lines)| lines), &mut rng);
        while !scraps.is_empty() {
            other_work(&mut transcript, &mut author, || scraps.split_off(scraps.len().saturating_sub(2)).join(" "));
        }
        transcript.save();
    }
    questions
}

fn open(home: &Path, project: &str, number: usize, rng: &mut Rng) -> Transcript {
    let started = Some(Timestamp::now() - SignedDuration::from_hours(rng.i64(10 * 24..180 * 24)));
    let format = Format::ALL[number % Format::ALL.len()];
    Transcript::new(home, Opening { format, cwd: format!("/home/ada/src/{project}"), started, seed: rng.u64(..) })
}

fn tell(transcript: &mut Transcript, lines: &[Line]) {
    for step in lines.chunk_by(|_, (mark, _)| ["|", "-", "+"].contains(mark)) {
        let marked = |wanted: &str| -> String {
            step.iter().filter(|(mark, _)| *mark == wanted).flat_map(|(_, text)| [*text, "\n"]).collect()
        };
        transcript.wait(STEP_SECONDS);
        match step[0] {
            (">", text) => _ = transcript.prompt(text),
            ("<", text) => _ = transcript.reply(text),
            ("$", command) => _ = transcript.command(command, &marked("|")),
            ("@", file) => _ = transcript.edit(file, &marked("-"), &marked("+")),
            (mark, text) => assert!(mark.ends_with('?'), "no such mark: {mark} {text}"),
        }
    }
}

fn core(error: &str, lines: &[Line]) -> String {
    let words: Vec<_> = error.split(' ').collect();
    let mut runs = (1..=words.len()).rev().flat_map(|length| words.windows(length)).map(|run| run.join(" "));
    let is_printed = |run: &String| lines.iter().any(|(mark, text)| *mark == "|" && text.contains(run));
    runs.find(is_printed).expect("an error has a word of its story")
}

/// Every word of the stories, in runs of up to four, and of their queries, shuffled. A run of a query would be its answer.
fn scraps<'a>(lines: impl Iterator<Item = &'a Line>, rng: &mut Rng) -> Vec<String> {
    let mut scraps = Vec::new();
    for (mark, text) in lines {
        let words: Vec<_> = text.split_whitespace().collect();
        let length = if mark.ends_with('?') { 1 } else { rng.usize(1..=4) };
        scraps.extend(words.chunks(length).map(|run| run.join(" ")));
    }
    rng.shuffle(&mut scraps);
    scraps
}

/// A turn of made-up words, with an `aside` in each of its texts.
fn other_work(transcript: &mut Transcript, author: &mut Author, mut aside: impl FnMut() -> String) {
    transcript.wait(STEP_SECONDS).prompt(&format!("{} {}", author.prose(20), aside()));
    transcript.wait(STEP_SECONDS).command("make check", &format!("{}{}\n", author.log(8), aside()));
    transcript.wait(STEP_SECONDS).reply(&format!("{} {} {}", author.prose(20), aside(), author.prose(20)));
}

/// How many questions of one sort were asked, and how many had their answer first, or among the first five.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rates {
    pub asked: usize,
    pub first: usize,
    pub in_five: usize,
}

impl Rates {
    /// `found` holds the agents' ids, best first. They may have a prefix.
    pub fn count(&mut self, question: &Question, found: &[String]) {
        let place = found.iter().position(|id| id.ends_with(&question.answer));
        self.asked += 1;
        self.first += usize::from(place == Some(0));
        self.in_five += usize::from(place.is_some_and(|place| place < 5));
    }
}
