//! The commands for a project's message board.

use std::io::{Write as _, stdout};

use hansard_archive::{Archive, Author};

use super::{Chosen, find};
use crate::options::{project_name, text_or_input};
use crate::output::{local_minute, note, plain, plain_lines, print_json};

#[derive(clap::Args)]
pub struct Read {
    #[command(flatten)]
    chosen: Chosen,
    /// At most this many of the newest posts
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Write {
    /// The message, or - to read it from standard input
    text: String,
    /// A project's name, remote or folder [default: the project that you are in]
    #[arg(long, value_parser = project_name)]
    project: Option<String>,
}

pub fn read(archive: &Archive, read: Read) -> anyhow::Result<()> {
    let subject = read.chosen.find(archive)?;
    let mut posts = archive.board(&subject, None, read.limit)?;
    posts.reverse();
    if read.json {
        return print_json(&posts);
    }
    if posts.is_empty() {
        note(&format!("The board of {} has no posts. `hansard projects post TEXT` writes one.", subject.name));
    }
    for post in posts {
        let heading = format!(
            "#{}  {}  {}  {}",
            post.id,
            local_minute(Some(post.at)),
            post.author,
            post.session.unwrap_or_default()
        );
        writeln!(stdout(), "{}\n    {}\n", plain(heading.trim_end()), plain_lines(&post.text).replace('\n', "\n    "))?;
    }
    Ok(())
}

pub fn write(archive: &Archive, write: Write) -> anyhow::Result<()> {
    let subject = find(archive, write.project.as_deref())?;
    let text = text_or_input(write.text)?;
    let post = archive.post(&subject, &Author { name: "user".to_owned(), session: None }, &text)?;
    Ok(writeln!(stdout(), "Posted as #{} on the board of {}.", post.id, plain(&subject.name))?)
}

pub fn delete(archive: &Archive, number: i64) -> anyhow::Result<()> {
    archive.delete_post(number)?;
    Ok(writeln!(stdout(), "Deleted post #{number}.")?)
}
