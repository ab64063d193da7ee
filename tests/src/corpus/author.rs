//! Makes up the text of one session, and the turns that hold it.

use std::fmt::Write;

use fastrand::Rng;

use super::words::{LANGUAGE, any, rare_word, zipf};
use crate::{Tokens, Transcript};

// In a pattern, `$` is an identifier, `~` a word, `@` a number and `^` a hash.
const CODE: &[&str] = &[
    "",
    "}",
    "    }",
    "pub fn $(&self, $: &$) -> Result<$> {",
    "    let $ = self.$.$(&$)?;",
    "    if $.is_empty() || $ > @ {",
    "        return Err(Error::$(\"~ ~ ~\".into()));",
    "    for $ in $.iter().filter(|item| item.$) {",
    "        $.insert($, $.clone());",
    "    // ~ ~ ~ ~ ~ ~ ~ ~ ~",
    "export async function $({ $, $ }: $) {",
    "  const $ = await $.$($, { $: @ });",
    "import { $, $ } from \"./~/$\";",
    "def $(self, $, $=None):",
    "        \"\"\"~ ~ ~ ~ ~ ~ ~.\"\"\"",
    "        self.$ = $.get(\"~\", @)",
    "    assert_eq!($.$(), @);",
];
const LOG: &[&str] = &[
    "test $::$ ... ok",
    "test $::$ ... FAILED",
    "src/~/$.rs:@:@: let $ = $($);",
    "error[E0@]: ~ ~ `$` ~ ~ ~ `$`",
    "    at $ (src/~/$.ts:@:@)",
    "INFO $: ~ ~ ~ id=^ elapsed=@ms",
    "^ ~ ~ ~ ~ ~",
    " M src/~/$.py",
];
const COMMANDS: &[&str] =
    &["cargo test $", "rg -n '$' src/~", "git log --oneline -@", "npm run ~ -- --filter $", "pytest -x tests/$.py"];

/// How many identifiers a session keeps coming back to.
const TOPIC_SIZE: usize = 400;
const IMAGE_BYTES: std::ops::Range<usize> = 40_000..300_000;

/// A rare word for each place that search must cover.
#[derive(Clone, Debug)]
pub struct Planted {
    pub prompt: String,
    pub reply: String,
    pub command: String,
    pub output: String,
}

impl Planted {
    pub fn all(&self) -> [&str; 4] {
        [&self.prompt, &self.reply, &self.command, &self.output]
    }
}

pub struct Author {
    rng: Rng,
    topic: Vec<&'static str>,
}

impl Author {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let topic = (0..TOPIC_SIZE).map(|_| LANGUAGE.identifier(&mut rng)).collect();
        Self { rng, topic }
    }

    /// Adds a prompt, some work and a reply. The work ends early once the transcript has `size_limit` bytes.
    pub fn turn(&mut self, transcript: &mut Transcript, size_limit: u64) {
        let has_room = transcript.size() + 2 * IMAGE_BYTES.end as u64 <= size_limit;
        if has_room && self.rng.u8(..50) == 0 {
            let size = self.rng.usize(IMAGE_BYTES);
            transcript.prompt_with_image(&self.prose(20), &self.image(size));
        } else {
            transcript.prompt(&self.prose(35));
        }
        for _ in 0..self.around(9) {
            if transcript.size() >= size_limit {
                break;
            }
            self.use_tool(transcript);
        }
        self.answer(transcript).reply(&self.prose(120));
    }

    /// Adds a short turn with a rare word in each place. `remark` ends the reply.
    pub fn planted_turn(&mut self, transcript: &mut Transcript, remark: &str) -> Planted {
        let [prompt, reply, command, output] = [(); 4].map(|()| self.rare_word());
        transcript.prompt(&format!("{} {prompt}", self.prose(15)));
        self.answer(transcript).command(&format!("rg -n {command} src"), &format!("{}{output}\n", self.log(4)));
        self.answer(transcript).reply(&format!("{} {reply} {remark}", self.prose(30)));
        Planted { prompt, reply, command, output }
    }

    pub fn rare_word(&mut self) -> String {
        rare_word(&mut self.rng)
    }

    /// Noise, since an image is compressed already.
    pub fn image(&mut self, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        self.rng.fill(&mut bytes);
        bytes
    }

    pub fn prose(&mut self, mean_words: usize) -> String {
        let mut text = String::new();
        for _ in 0..self.around(mean_words) {
            let pattern = match self.rng.u8(..24) {
                0 => "`$` ",
                1 => "~, ",
                2 | 3 => "~. ",
                _ => "~ ",
            };
            self.expand(pattern, &mut text);
        }
        text.pop();
        text
    }

    /// What a test run or a search prints.
    pub fn log(&mut self, mean_lines: usize) -> String {
        self.lines(LOG, mean_lines)
    }

    fn use_tool(&mut self, transcript: &mut Transcript) {
        self.answer(transcript);
        let mut subject = String::new();
        let kind = self.rng.u8(..10);
        let pattern = if kind < 4 { any(&mut self.rng, COMMANDS) } else { "src/~/$.rs" };
        self.expand(pattern, &mut subject);
        match kind {
            0..4 => transcript.command(&subject, &self.log(25)),
            4..8 => transcript.read(&subject, &self.lines(CODE, 110)),
            _ => transcript.edit(&subject, &self.lines(CODE, 6), &self.lines(CODE, 10)),
        };
    }

    /// Gives the model's next answer a cost, and often some thought.
    fn answer<'a>(&mut self, transcript: &'a mut Transcript) -> &'a mut Transcript {
        if self.rng.bool() {
            transcript.think(&self.prose(50));
        }
        transcript.usage(Tokens {
            input: self.rng.u64(2..600),
            cache_read: self.rng.u64(12_000..180_000),
            cache_write: self.rng.u64(..4_000),
            output: self.rng.u64(30..1_800),
        })
    }

    fn lines(&mut self, patterns: &[&str], mean_lines: usize) -> String {
        let mut text = String::new();
        for _ in 0..self.around(mean_lines) {
            let pattern = any(&mut self.rng, patterns);
            self.expand(pattern, &mut text);
            text.push('\n');
        }
        text
    }

    fn expand(&mut self, pattern: &str, text: &mut String) {
        let rng = &mut self.rng;
        for character in pattern.chars() {
            match character {
                '$' if rng.u8(..4) == 0 => text.push_str(LANGUAGE.identifier(rng)),
                '$' => text.push_str(zipf(rng, &self.topic)),
                '~' => text.push_str(LANGUAGE.word(rng)),
                '@' => write!(text, "{}", rng.u16(1..800)).expect("a string takes any text"),
                '^' => write!(text, "{:08x}", rng.u32(..)).expect("a string takes any text"),
                _ => text.push(character),
            }
        }
    }

    /// An exponentially distributed count of at least one.
    fn around(&mut self, mean: usize) -> usize {
        1 + (-(1.0 - self.rng.f64()).ln() * mean as f64) as usize
    }
}
