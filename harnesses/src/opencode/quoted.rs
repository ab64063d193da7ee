//! Rows whose data is quoted because it was not JSON on one line, as in the tree's files.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Error;

use super::records::Row;
use crate::{Damage, Kind, Message, Parser, Record, Usage, read_record};

/// Reads the row as it would have been unquoted, so that damaged text is mended in the usual way.
pub fn parse(parser: &mut dyn Parser, table: &str, row: &Row) -> Result<Record<'static>, serde_json::Error> {
    let invalid = || serde_json::Error::custom("the row's data is not a JSON object");
    let text = row.data.str().trim_start_matches('\u{feff}');
    let data = match row.encoded.is_present() {
        true => Cow::Owned(BASE64_STANDARD.decode(text).map_err(|_| invalid())?),
        false => Cow::Borrowed(text.as_bytes()),
    };
    if !data.trim_ascii_start().starts_with(b"{") {
        return Err(invalid());
    }
    let mut line = serde_json::to_vec(&serde_json::json!({
        "$table": table, "id": row.id.str(), "type": row.kind.str(), "time_created": row.time_created.number(),
    }))?;
    line.pop();
    line.extend([b",\"data\":", &*data, b"}"].concat());
    let mut whole = Record::default();
    let damage = read_record(parser, &line, &mut |Record { time, messages, usage, facts, unknown, .. }| {
        let messages = messages.into_iter().filter(|message| message.kind != Kind::Title);
        let usage = usage.into_iter().map(|usage| Usage { model: usage.model.into_owned().into(), ..usage });
        let (messages, usage) = (messages.map(Message::into_owned).collect(), usage.collect());
        whole = Record { session: None, time, messages, usage, facts, unknown };
    });
    if matches!(damage, Some(Damage::Broken(_))) { Err(invalid()) } else { Ok(whole) }
}
