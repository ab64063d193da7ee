//! Reads the rows that were exported from the editor's database.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::bubbles::{Bubble, Contents};
use super::editor_store::{BUBBLE, COMPOSER, CONTENT, HEADERS, SUBAGENT, VALUES, WORKSPACE};
use super::text::Asker;
use super::{owned, table_of};
use crate::json::{Arguments, Blocks, Field, Members, Object};
use crate::places::folder_of_uri;
use crate::{Fact, Parser, Record, Relation, SessionName, Start, TitleRank};

#[derive(Default, Serialize, Deserialize)]
pub struct EditorRows {
    asker: Asker,
    has_folder: bool,
    /// The files that the next bubble names.
    contents: Contents,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a, V: Deserialize<'de>"))]
struct Line<'a, V> {
    #[serde(default)]
    key: Field<'a>,
    value: Option<V>,
    #[serde(default, rename = "$base64")]
    binary_columns: Field<'a>,
    #[serde(default, rename = "isSubagent")]
    is_subagent: Field<'a>,
}

/// A conversation's own record, or its header in a list.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Composer<'a> {
    pub composer_id: Field<'a>,
    pub workspace_identifier: Arguments<'a>,
    pub subagent_composer_ids: Field<'a, Field<'a>>,
    workspace_uri: Arguments<'a>,
    name: Field<'a>,
    created_at: Field<'a>,
    created_on_branch: Field<'a>,
    subagent_info: Arguments<'a>,
    full_conversation_headers_only: Blocks<'a, Header<'a>>,
    /// Early releases keep the bubbles here, in a list or by id.
    conversation: Blocks<'a, Bubble<'a>>,
    conversation_map: Object<'a, Members<'a, Object<'a, Bubble<'a>>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Header<'a> {
    bubble_id: Field<'a>,
}

impl Composer<'_> {
    pub fn folder(&self) -> Option<String> {
        let of = |uri: &Arguments| {
            let path = [uri.str("fsPath"), uri.str("path")].into_iter().find(|path| !path.is_empty());
            path.map(str::to_owned).or_else(|| folder_of_uri(uri.0.str()))
        };
        self.workspace_identifier.get("uri").and_then(of).or_else(|| of(&self.workspace_uri))
    }

    /// The ids of its bubbles.
    pub fn order(&self) -> impl Iterator<Item = &str> {
        let headers = if let Field::List(headers) = &self.full_conversation_headers_only { &headers[..] } else { &[] };
        headers.iter().filter_map(|header| if let Field::Object(it) = header { Some(it.bubble_id.str()) } else { None })
    }

    pub fn is_draft(&self) -> bool {
        !matches!(&self.conversation, Field::List(bubbles) if !bubbles.is_empty())
            && !matches!(&self.conversation_map, Field::Object(bubbles) if !bubbles.0.is_empty())
    }
}

impl EditorRows {
    fn composer<'a>(&mut self, composer: Composer<'a>) -> Record<'a> {
        let mut record = Record { time: composer.created_at.number(), ..Record::default() };
        let (cwd, branch) = (composer.folder(), composer.created_on_branch.string());
        self.has_folder |= cwd.is_some();
        if cwd.is_some() || branch.is_some() {
            record.facts.push(Fact::Start(Start { cwd, branch, remote: None }));
        }
        record.facts.extend(composer.name.string().map(|name| Fact::Title(TitleRank::Generated, name)));
        let parent = composer.subagent_info.str("parentComposerId");
        if !parent.is_empty() {
            self.asker = Asker::ParentAgent;
            record.facts.push(Fact::Parent(Relation::Subagent, parent.to_owned()));
        }
        let mapped = composer.conversation_map.object().into_iter().flat_map(|bubbles| bubbles.0);
        let bubbles = composer.conversation.objects().chain(mapped.filter_map(|(_, bubble)| bubble.object()));
        for (index, bubble) in bubbles.enumerate() {
            let id = match bubble.bubble_id.str() {
                "" => format!("{}:{index}", composer.composer_id.str()),
                id => id.to_owned(),
            };
            bubble.read(&id, self.asker, &Contents::default(), &mut record);
        }
        record
    }

    fn bubble<'a>(&mut self, row_key: &str, bubble: Bubble<'a>) -> Record<'a> {
        let mut record = Record { time: bubble.time(), ..Record::default() };
        let folder = bubble.workspace_project_dir.str();
        if !self.has_folder && !folder.is_empty() {
            self.has_folder = true;
            record.facts.push(match folder.split_once("/.cursor/projects/") {
                Some((_, slug)) => Fact::FolderAlias(slug.to_owned()),
                None => Fact::started_in(folder),
            });
        }
        let id = row_key.splitn(3, ':').last().unwrap_or_default();
        bubble.read(id, self.asker, &std::mem::take(&mut self.contents), &mut record);
        record
    }
}

impl Parser for EditorRows {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let table = table_of(raw);
        let key = raw.split_once(r#","key":""#).filter(|_| table == VALUES).map_or("", |(_, key)| key);
        // A value that the export left as text is JSON on several lines, or damaged.
        Ok(if key.starts_with(BUBBLE) {
            let line: Line<Object<Bubble>> = serde_json::from_str(raw)?;
            match line.value {
                Some(Field::Object(bubble)) => self.bubble(line.key.str(), bubble),
                Some(Field::Text(text)) => owned(self.bubble(line.key.str(), serde_json::from_str(&text)?)),
                _ => Record::default(),
            }
        } else if key.starts_with(COMPOSER) || table == HEADERS {
            let line: Line<Object<Composer>> = serde_json::from_str(raw)?;
            if line.is_subagent.count() > 0 {
                self.asker = Asker::ParentAgent;
            }
            match line.value {
                Some(Field::Object(composer)) => self.composer(composer),
                Some(Field::Text(text)) => owned(self.composer(serde_json::from_str(&text)?)),
                _ => Record::default(),
            }
        } else {
            let line: Line<&RawValue> = serde_json::from_str(raw)?;
            let value = line.value.filter(|_| !line.binary_columns.is_present()).map(RawValue::get);
            let value = value.map(|value| serde_json::from_str(value).unwrap_or_else(|_| value.to_owned()));
            let mut record = Record::default();
            if key.starts_with(CONTENT) {
                self.contents.extend(line.key.string().zip(value));
            } else if table == SUBAGENT {
                record.session = value.as_deref().map(SessionName::new);
                record.facts.push(Fact::Parent(Relation::Subagent, line.key.str().to_owned()));
            } else if table == WORKSPACE {
                self.has_folder = true;
                record.facts.extend(value.map(Fact::started_in));
            }
            record
        })
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}
