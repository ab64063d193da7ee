//! Tells who wrote each line of a run.
//!
//! Aider starts the user's lines with `#### ` and its own with `> `, and ends both with two spaces. A reply can have
//! such headings and quotations too, but hardly the spaces.

const BREAK: &str = "  ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    Model,
    Aider,
}

impl Author {
    pub fn name(self) -> &'static str {
        match self {
            Author::User => "user",
            Author::Model => "model",
            Author::Aider => "aider",
        }
    }

    fn marked_on(line: &str) -> Option<Author> {
        let has_mark =
            |mark| line.strip_prefix(mark).is_some_and(|rest: &str| rest.is_empty() || rest.starts_with(' '));
        [("####", Author::User), (">", Author::Aider)].into_iter().find(|(mark, _)| has_mark(*mark)).map(|(_, it)| it)
    }
}

pub struct Block<'a> {
    pub author: Author,
    /// As they were written. The first is not blank.
    pub lines: Vec<&'a str>,
}

pub fn of(run: &str) -> Vec<Block<'_>> {
    // An editor may have removed the spaces. Then only code fences protect a reply.
    let has_breaks = run.lines().any(|line| Author::marked_on(line).is_some() && line.ends_with(BREAK));
    let mut blocks = Vec::<Block>::new();
    let (mut open, mut is_in_fence, mut is_in_output) = (None, false, false);
    for line in run.lines() {
        let follows_a_mark = matches!(open, Some(Author::User | Author::Aider));
        let author = match Author::marked_on(line) {
            _ if is_in_output => Author::Aider,
            Some(author) if !has_breaks && !is_in_fence => author,
            Some(author) if has_breaks && line.ends_with(BREAK) => author,
            // Output of several lines has the mark on its first and the spaces on its last.
            Some(Author::Aider) if has_breaks && follows_a_mark => Author::Aider,
            _ => Author::Model,
        };
        is_in_output = has_breaks && author == Author::Aider && !line.ends_with(BREAK);
        is_in_fence ^= author == Author::Model && line.starts_with("```");
        match blocks.last_mut().filter(|_| open == Some(author)) {
            Some(block) => block.lines.push(line),
            None if line.trim().is_empty() => {
                open = None;
                continue;
            }
            None => blocks.push(Block { author, lines: vec![line] }),
        }
        open = Some(author);
    }
    for block in &mut blocks {
        while block.lines.pop_if(|line| line.trim().is_empty()).is_some() {}
    }
    blocks
}
