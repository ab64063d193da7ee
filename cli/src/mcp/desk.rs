//! Answers calls, and keeps the archive open from one to the next.

use hansard_archive::{Archive, Warm};
use hansard_config::Paths;

use super::tools::Call;
use super::{Caller, read, search, work};

#[derive(Default)]
pub struct Desk {
    archive: Option<Archive>,
    warm: Warm,
}

impl Desk {
    pub(super) fn answer(&mut self, call: &Call, caller: &Caller, paths: &Paths) -> anyhow::Result<String> {
        let archive = match self.archive.take().filter(Archive::is_current) {
            Some(archive) => archive,
            None => Archive::open(&paths.archive_dir())?,
        };
        let archive = self.archive.insert(archive);
        match call {
            Call::Search(asked) => search::search(asked, caller, archive, &mut self.warm, paths),
            Call::Read(asked) => read::read(asked, archive),
            Call::RecentWork(asked) => work::recent(asked, caller, archive),
            Call::Blame(asked) => work::blame(asked, caller, archive),
            Call::ReportStatus(asked) => work::report(asked, caller, archive, paths),
            Call::ReadBoard(asked) => work::read_board(asked, caller, archive),
            Call::PostToBoard(asked) => work::post(asked, caller, archive),
        }
    }
}
