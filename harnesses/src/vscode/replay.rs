//! Finds the slices of a file that make up a chat's final state.
//!
//! A log is read whole although it is appended to: its entries overwrite each other, and its first line can hold a
//! whole long chat, which would then be decoded for every message shown.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::rounds;
use crate::json::Field;

#[derive(Default)]
pub struct Replay<'a> {
    /// The time of creation, titles, and lines that are damaged.
    others: Vec<&'a str>,
    /// Also those that were rewound.
    requests: Vec<Request<'a>>,
    /// Which of them the chat has now.
    current: Vec<usize>,
}

struct Request<'a> {
    whole: &'a str,
    result: Option<&'a RawValue>,
    /// Each list that was appended to the response, with the parts of it that still stand.
    response: Vec<(&'a str, Vec<&'a RawValue>)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct State<'a> {
    creation_date: Option<&'a RawValue>,
    custom_title: Option<&'a RawValue>,
    requests: Field<'a, &'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Answer<'a> {
    response: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
}

/// Kind 0 sets the state, 1 sets a value, 2 cuts a list to the length `i` and appends to it, and 3 deletes a value.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Mutation<'a> {
    kind: Field<'a>,
    k: Field<'a, Field<'a>>,
    i: Field<'a>,
    v: Option<&'a RawValue>,
}

impl<'a> Replay<'a> {
    pub fn of_document(file: &'a str) -> Result<Replay<'a>, serde_json::Error> {
        let mut replay = Replay::default();
        replay.set_state(file)?;
        Ok(replay)
    }

    pub fn of_log(file: &'a str) -> Replay<'a> {
        let mut replay = Replay::default();
        for line in file.split_inclusive('\n').filter(|line| !line.trim().is_empty()) {
            // A last line with no end is still being written.
            if replay.apply(line).is_err() && line.ends_with('\n') {
                replay.others.push(line);
            }
        }
        replay
    }

    /// A request comes whole, for its prompt. Its answer follows from the result if that has it, else from its parts.
    pub fn slices(self) -> Vec<&'a str> {
        let mut slices = self.others;
        for Request { whole, result, response } in self.requests {
            slices.push(whole);
            if !result.is_some_and(|result| rounds::tell_the_answer(result.get())) {
                slices.extend(response.iter().filter_map(|(list, parts)| Some(up_to(list, parts.last()?.get()))));
            }
            slices.extend(result.map(RawValue::get));
        }
        slices
    }

    fn set_state(&mut self, state: &'a str) -> Result<(), serde_json::Error> {
        let state: State = serde_json::from_str(state)?;
        self.others.extend([state.creation_date, state.custom_title].into_iter().flatten().map(RawValue::get));
        self.change_requests(Some(0), state.requests.list());
        Ok(())
    }

    fn apply(&mut self, line: &'a str) -> Result<(), serde_json::Error> {
        let Mutation { kind, k, i, v } = serde_json::from_str(line)?;
        let keep = if kind.number() == Some(2) { index(&i) } else { Some(0) };
        match &k.list()[..] {
            [] if kind.number() == Some(0) => self.set_state(v.map_or("", RawValue::get))?,
            [name] if name.str() == "customTitle" => self.others.extend(v.map(RawValue::get)),
            [name] if name.str() == "requests" => self.change_requests(keep, items(v)),
            [name, place, member] if name.str() == "requests" => {
                let Some(place) = index(place).and_then(|place| self.current.get(place)) else { return Ok(()) };
                match member.str() {
                    "response" => self.requests[*place].change_response(keep, v),
                    "result" => self.requests[*place].result = v,
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn change_requests(&mut self, keep: Option<usize>, added: Vec<&'a RawValue>) {
        self.current.truncate(keep.unwrap_or(usize::MAX));
        for whole in added.into_iter().map(RawValue::get) {
            let Answer { response, result } = serde_json::from_str(whole).unwrap_or_default();
            let mut request = Request { whole, result, response: Vec::new() };
            request.change_response(None, response);
            self.current.push(self.requests.len());
            self.requests.push(request);
        }
    }
}

impl<'a> Request<'a> {
    fn change_response(&mut self, keep: Option<usize>, added: Option<&'a RawValue>) {
        let mut left = keep.unwrap_or(usize::MAX);
        for (_, parts) in &mut self.response {
            parts.truncate(left);
            left -= parts.len();
        }
        self.response.extend(added.map(|list| (list.get(), items(added))));
    }
}

fn index(value: &Field) -> Option<usize> {
    value.number()?.try_into().ok()
}

fn items(list: Option<&RawValue>) -> Vec<&RawValue> {
    list.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
}

/// A list up to the end of one of its items, and so without its closing bracket.
fn up_to<'a>(list: &'a str, item: &str) -> &'a str {
    &list[..item.as_ptr().addr() - list.as_ptr().addr() + item.len()]
}
