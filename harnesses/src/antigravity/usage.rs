//! Token counts, which only a conversation's own database has.
//!
//! Its rows are protobuf and can hold a whole request. Only the usage message is exported, in hex, with the model's
//! names and the time.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};
use serde::Deserialize;

use crate::json::Field;
use crate::protobuf::{bytes, number, varint};
use crate::store::{Opened, Rows};
use crate::{Key, Listed, Parser, Record, Store, StoreError, Tokens, Usage};

const TABLE: &str = "gen_metadata";

// The fields of a generation.
const REQUEST: u64 = 1;
const STEP_INDEXES: u64 = 2;
// Of its request.
const USAGE: u64 = 4;
const MODEL_SLUG: u64 = 19;
const MODEL_NAME: u64 = 21;
// Of the usage.
const INPUT: u64 = 2;
const OUTPUT: u64 = 3;
const CACHE_READ: u64 = 5;
// Of a step's metadata, and of a timestamp.
const CREATED_AT: u64 = 1;
const SECONDS: u64 = 1;

pub struct Generations;

impl Store for Generations {
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        if !store.has_table(TABLE)? {
            return Ok(Vec::new());
        }
        let sql = "SELECT ifnull(group_concat(idx || ':' || octet_length(data)), '') FROM gen_metadata";
        let sizes: String = store.db()?.query_row(sql, [], |row| row.get(0))?;
        let id = store.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(vec![Listed { id, stamp: Key::of(&sizes), time: None }])
    }

    fn export(&self, store: &Opened, _: &str, rows: &mut Rows) -> Result<(), StoreError> {
        let (db, has_times) = (store.db()?, store.has_column("steps", "metadata")?);
        let mut generations = db.prepare("SELECT idx, data FROM gen_metadata ORDER BY idx")?;
        let mut generations = generations.query([])?;
        while let Some(row) = generations.next()? {
            let generation = row.get_ref(1)?.as_bytes().unwrap_or_default();
            let request = bytes(generation, REQUEST).unwrap_or_default();
            let Some(usage) = bytes(request, USAGE).map(hex::encode) else { continue };
            let name = |field| bytes(request, field).map_or(ValueRef::Null, ValueRef::Text);
            let first_step = bytes(generation, STEP_INDEXES).and_then(|mut packed| varint(&mut packed));
            let time = first_step.filter(|_| has_times).map(|step| time_of_step(db, step)).transpose()?.flatten();
            let columns = [
                ("idx", row.get_ref(0)?),
                ("seconds", time.map_or(ValueRef::Null, ValueRef::Integer)),
                ("model_name", name(MODEL_NAME)),
                ("model_slug", name(MODEL_SLUG)),
                ("usage", usage.as_str().into()),
            ];
            rows.add(TABLE, columns)?;
        }
        Ok(())
    }
}

fn time_of_step(db: &Connection, step: u64) -> Result<Option<i64>, StoreError> {
    let mut find = db.prepare_cached("SELECT CAST(metadata AS BLOB) FROM steps WHERE idx = ? AND metadata NOT NULL")?;
    let metadata: Option<Vec<u8>> = find.query_row([step as i64], |row| row.get(0)).optional()?;
    Ok(metadata.and_then(|metadata| number(bytes(&metadata, CREATED_AT)?, SECONDS)?.try_into().ok()))
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Generation<'a> {
    idx: Field<'a>,
    seconds: Field<'a>,
    model_name: Field<'a>,
    model_slug: Field<'a>,
    usage: Field<'a>,
}

impl Parser for Generations {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let row: Generation = serde_json::from_str(raw)?;
        let usage = hex::decode(row.usage.str()).unwrap_or_default();
        let count = |field| <Field>::Number(number(&usage, field).unwrap_or(0) as f64).count();
        let tokens =
            Tokens { input: count(INPUT), cache_read: count(CACHE_READ), output: count(OUTPUT), ..Tokens::default() };
        // After a rewind an index is used again, for a request of another size.
        let key = Key::of(TABLE).nth(row.idx.count() as u64).nth(tokens.input as u64).nth(tokens.cache_read as u64);
        let model = row.model_name.text().or(row.model_slug.text()).unwrap_or_default();
        let usage = Vec::from_iter(Usage::counted(key, model, tokens));
        Ok(Record { time: row.seconds.number().and_then(|it| it.checked_mul(1000)), usage, ..Record::default() })
    }
}
