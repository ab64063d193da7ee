//! The corpus's language: a few hundred real words, then a long tail of made-up ones, and identifiers built of both.

use std::sync::LazyLock;

use fastrand::Rng;

/// Most frequent first.
const REAL: &str = "\
    the to a and in is of it that for this with not on file test be as we so if but when from are now error value \
    can an by will change should or no one only then has was at all new use there which each first run function type \
    name line call return data list path check add still also before after need does same into case code set read \
    write fix build two let because result string config user request field key missing instead already make index \
    table query server client state time order default option method module update remove keep find move load save \
    open close start stop parse format count size length empty null true false failed passes works looks right wrong \
    old next last other every both without inside between again here why how what where please could would must \
    might branch commit merge review cache queue thread lock buffer stream event handler route schema column row \
    record message response header token session account page view button input output source target version package \
    library import export script command flag timeout retry limit range offset window layout style image upload \
    search filter";

/// Words that nearly every session holds.
pub const COMMON_WORDS: [&str; 5] = ["file", "test", "error", "value", "change"];

/// No `q` here, so no made-up word begins as a planted one does.
const ONSETS: &str = "b br c ch cl d dr f fl g gr h j k l m n p pl pr r s sh sp st t th tr v w";
const RIMES: &str = "a al an ar e ed el en er es i ic in is it o ol om on or u ul um ur y";

const WORD_COUNT: usize = 60_000;
const IDENTIFIER_COUNT: usize = 300_000;
/// The words ahead of this rank are grammar, which nobody names a variable after.
const FIRST_NOUN: usize = 40;

pub struct Language {
    words: Vec<String>,
    identifiers: Vec<String>,
}

/// The same for every seed, as English is for every user.
pub static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let rng = &mut Rng::with_seed(0);
    let [onsets, rimes] = [ONSETS, RIMES].map(|sounds| sounds.split(' ').collect::<Vec<_>>());
    let mut words: Vec<String> = REAL.split(' ').map(str::to_owned).collect();
    words
        .resize_with(WORD_COUNT, || (0..rng.u8(2..=3)).flat_map(|_| [*any(rng, &onsets), *any(rng, &rimes)]).collect());
    let identifiers = (0..IDENTIFIER_COUNT).map(|_| identifier(rng, &words[FIRST_NOUN..])).collect();
    Language { words, identifiers }
});

impl Language {
    pub fn word(&self, rng: &mut Rng) -> &str {
        zipf(rng, &self.words)
    }

    pub fn identifier(&self, rng: &mut Rng) -> &str {
        zipf(rng, &self.identifiers)
    }
}

fn identifier(rng: &mut Rng, nouns: &[String]) -> String {
    let camel_case = rng.bool();
    let mut name = zipf(rng, nouns).to_owned();
    for _ in 0..rng.u8(0..=2) {
        let word = zipf(rng, nouns);
        name += &if camel_case { word[..1].to_uppercase() + &word[1..] } else { format!("_{word}") };
    }
    name
}

/// A word that occurs nowhere else, and is too far from any other for a fuzzy search to confuse them.
pub fn rare_word(rng: &mut Rng) -> String {
    "qu".chars().chain((0..10).map(|_| rng.lowercase())).collect()
}

pub fn any<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.usize(..choices.len())]
}

/// Picks rank `r` with a chance near `1 / r`: a uniform exponent has just that density.
pub fn zipf<'a>(rng: &mut Rng, ranked: &'a [impl AsRef<str>]) -> &'a str {
    let rank = (ranked.len() as f32).powf(rng.f32()) as usize;
    ranked[rank - 1].as_ref()
}
