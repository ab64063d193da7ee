//! Turns what a person or an agent typed into index queries. Any text is a valid query.

use tantivy::Term;
use tantivy::query::{BooleanQuery, Occur, PhraseQuery, TermQuery};
use tantivy::schema::IndexRecordOption;

use super::words::{self, JOINED, PUNCTUATED, SPACED};
use super::{TEXT, literal};
use crate::{Error, Result};

/// Far more than a pasted stack trace has.
const MOST_WORDS: usize = 2000;
const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

pub type IndexQuery = Box<dyn tantivy::query::Query>;

/// Words that must stand together: a quoted phrase, or something like a path that has no spaces in it.
#[derive(Clone, PartialEq)]
pub struct Clause {
    pub words: Vec<Word>,
    quoted: bool,
    /// The clause as typed, if it has punctuation that only the text itself can confirm.
    pub literal: Option<String>,
}

#[derive(Clone, PartialEq)]
pub struct Word {
    pub text: String,
    /// How far it is from the word before.
    pub step: usize,
    /// Whether any character separates it from the word before.
    separated: bool,
}

pub struct Query {
    pub clauses: Vec<Clause>,
    /// The whole query as one phrase.
    pub whole: Clause,
}

impl Query {
    pub fn parse(text: &str) -> Result<Query> {
        let whole = Clause::new(text, true);
        if whole.words.len() > MOST_WORDS {
            return Err(Error::QueryTooLong { found: whole.words.len(), limit: MOST_WORDS });
        }
        let (mut clauses, mut rest) = (Vec::new(), text.trim_start());
        while !rest.is_empty() {
            // A quote that is inside a word, or never closed, is only punctuation.
            let quoted = rest.strip_prefix(QUOTES).and_then(|inside| inside.split_once(QUOTES));
            let (part, after) = quoted.or(rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
            let clause = Clause::new(part, quoted.is_some());
            if !clause.words.is_empty() && !clauses.contains(&clause) {
                clauses.push(clause);
            }
            rest = after.trim_start();
        }
        Ok(Query { clauses, whole })
    }

    pub fn every_clause(&self, each: fn(&Clause) -> IndexQuery) -> IndexQuery {
        combine(Occur::Must, self.clauses.iter().map(each).collect())
    }

    /// Queries for one message that has every clause, the most exact first.
    pub fn within_a_message(&self) -> Vec<IndexQuery> {
        let mut tiers = vec![self.every_clause(Clause::exact)];
        if self.clauses.iter().any(|clause| clause.spellings().len() > 1) {
            tiers.push(self.every_clause(Clause::loose));
        }
        tiers
    }
}

impl Clause {
    fn new(text: &str, quoted: bool) -> Clause {
        let (mut words, mut end) = (Vec::new(), None);
        words::for_each(text, |word| {
            if word.step == words::ALTERNATIVE {
                return;
            }
            let (step, separated) =
                end.replace(word.range.end).map_or((0, false), |end| (word.step, word.range.start > end));
            words.push(Word { text: word.spelling.text(), step, separated });
        });
        Clause { words, quoted, literal: literal::of_query(text) }
    }

    pub fn is_quoted(&self) -> bool {
        self.quoted
    }

    /// Whether only text with its very punctuation may match.
    pub fn is_strict(&self) -> bool {
        self.quoted && self.literal.is_some()
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.words.iter().map(|word| Term::from_field_text(TEXT, &word.text))
    }

    /// The steps between its words as typed, and then, unless it was quoted, with each other kind of separator.
    pub fn spellings(&self) -> Vec<Vec<usize>> {
        let mut spellings = vec![self.words.iter().map(|word| word.step).collect::<Vec<_>>()];
        for step in [JOINED, PUNCTUATED, SPACED].into_iter().filter(|_| !self.quoted) {
            let spelling = self.words.iter().map(|word| if word.separated { step } else { word.step }).collect();
            if !spellings.contains(&spelling) {
                spellings.push(spelling);
            }
        }
        spellings
    }

    pub fn exact(&self) -> IndexQuery {
        self.phrase(&self.spellings()[0])
    }

    pub fn loose(&self) -> IndexQuery {
        combine(Occur::Should, self.spellings().iter().map(|steps| self.phrase(steps)).collect())
    }

    fn phrase(&self, steps: &[usize]) -> IndexQuery {
        let positions = steps.iter().scan(0, |position, step| {
            *position += step;
            Some(*position)
        });
        let mut terms: Vec<_> = positions.zip(self.terms()).collect();
        match terms.len() {
            1 => Box::new(TermQuery::new(terms.remove(0).1, IndexRecordOption::WithFreqs)),
            _ => Box::new(PhraseQuery::new_with_offset(terms)),
        }
    }
}

fn combine(occur: Occur, mut queries: Vec<IndexQuery>) -> IndexQuery {
    match queries.len() {
        1 => queries.remove(0),
        _ => Box::new(BooleanQuery::new(queries.into_iter().map(|query| (occur, query)).collect())),
    }
}
