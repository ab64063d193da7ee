//! Damages the files of every parser's tests. No damage may cause a panic, or make a message depend on other records.

use serde_json::{Value, json};

use crate::{Harness, Key, Layout, messages_in, records_in};

const ROUNDS: u64 = 30;
/// A larger file is there to test a limit, and would only take time.
const LARGEST_FILE: usize = 20_000;

/// Seeded by the file, so that a failure comes again.
struct Dice(Key);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.nth(1);
        (self.0.0 as u64 % limit.max(1) as u64) as usize
    }
}

pub fn check(harness: &dyn Harness, relative: &str, text: &str) {
    for round in (0..ROUNDS).filter(|_| (1..=LARGEST_FILE).contains(&text.len())) {
        let mut dice = Dice(Key::of(text).nth(round));
        let file = if round % 3 == 0 { with_bad_bytes(text, &mut dice) } else { with_odd_values(text, &mut dice) };
        let new_parser = |state: Option<&[u8]>| harness.parser(relative, state).unwrap();
        let (mut parser, is_whole) = (new_parser(None), harness.describe(relative).unwrap().layout == Layout::Whole);
        let records: Vec<_> = match is_whole {
            true => records_in(&mut *parser, &file).unwrap_or_default().into_iter().map(|at| &file[at]).collect(),
            false => file.split(|byte| *byte == b'\n').collect(),
        };
        for raw in records {
            let [in_order, alone] = [&mut parser, &mut new_parser(None)]
                .map(|parser| Vec::from_iter(messages_in(&mut **parser, raw).into_iter().map(|message| message.text)));
            // Earlier records may hide a message, as it is then never asked for.
            assert!(alone.starts_with(&in_order), "round {round}, in {}", String::from_utf8_lossy(raw));
            if !is_whole {
                parser = new_parser(Some(&parser.state()));
            }
        }
    }
}

/// Cuts the file short, takes a piece out, repeats one or puts in a stray byte.
fn with_bad_bytes(text: &str, dice: &mut Dice) -> Vec<u8> {
    let (bytes, one, other) = (text.as_bytes(), dice.below(text.len()), dice.below(text.len()));
    match dice.below(3) {
        0 => bytes[..one].to_vec(),
        1 => [&bytes[..one], &bytes[other..]].concat(),
        _ => [&bytes[..one], &[b"\xff\"\\\n{]"[dice.below(6)]], &bytes[one..]].concat(),
    }
}

fn with_odd_values(text: &str, dice: &mut Dice) -> Vec<u8> {
    let Ok(mut values) = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>() else {
        return with_bad_bytes(text, dice);
    };
    values.iter_mut().for_each(|value| change(value, dice));
    values.iter().flat_map(|value| format!("{value}\n").into_bytes()).collect()
}

fn change(value: &mut Value, dice: &mut Dice) {
    match value {
        _ if dice.below(16) == 0 => {
            let odd = json!([null, true, -1, 0.5, 1e300, -1e300, 999_999_999_999_i64, "", "日本", [], {}, [value]]);
            *value = odd[dice.below(12)].clone();
        }
        Value::String(text) if dice.below(10) == 0 => text.truncate(text.floor_char_boundary(dice.below(text.len()))),
        Value::Array(items) => items.iter_mut().for_each(|item| change(item, dice)),
        Value::Object(members) => members.values_mut().for_each(|member| change(member, dice)),
        _ => {}
    }
}
