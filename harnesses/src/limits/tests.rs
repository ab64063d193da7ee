use serde_json::{Value, json};

use super::{Gap, Reading};

pub fn figures(reading: Result<Reading, Gap>) -> Vec<String> {
    reading.unwrap().windows.iter().map(|window| format!("{} {}", window.name, window.used_percent)).collect()
}

/// Whatever takes the place of any part of an answer, the result is a gap or windows that can be stored and read back.
pub fn survives_odd_values(answer: &Value, read: impl Fn(&Value) -> Result<Reading, Gap>) {
    let odd = json!([null, true, -1, 0, 1e308, u64::MAX, "", "NaN", "inf", "99999999999h", "\u{1b}", [], [1], {}]);
    let mut pointers = vec![String::new()];
    while let Some(pointer) = pointers.pop() {
        match answer.pointer(&pointer).unwrap() {
            Value::Object(members) => pointers.extend(members.keys().map(|key| format!("{pointer}/{key}"))),
            Value::Array(items) => pointers.extend((0..items.len()).map(|index| format!("{pointer}/{index}"))),
            _ => {}
        }
        for value in odd.as_array().unwrap() {
            let mut changed = answer.clone();
            *changed.pointer_mut(&pointer).unwrap() = value.clone();
            for window in read(&changed).map(|reading| reading.windows).unwrap_or_default() {
                assert!(window.used_percent >= 0.0, "{changed}");
                assert_eq!(serde_json::from_value(json!(window)).ok(), Some(window), "{changed}");
            }
        }
    }
}
