//! Answers calls, and keeps the archive open from one to the next.

use hansard_archive::{Archive, Warm};
use hansard_config::Paths;
use hansard_workers::runs::Identity;

use super::tools::Call;
use super::{Caller, helpers, read, search, work};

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
        let run = || match Identity::of_this_process(paths)? {
            Identity::User => anyhow::bail!("only a coordinator or a helper has this tool"),
            run => Ok(run),
        };
        match call {
            Call::StartHelper(asked) => helpers::start(asked, &run()?, paths),
            Call::InspectHelpers(asked) => helpers::inspect(asked, &run()?, archive),
            Call::MessageHelper(asked) => helpers::message(asked, &run()?, paths),
            Call::StopHelper(asked) => helpers::stop(asked, &run()?, paths),
            Call::Search(asked) => search::search(asked, caller, archive, &mut self.warm, paths),
            Call::Read(asked) => read::read(asked, archive),
            Call::RecentWork(asked) => work::recent(asked, caller, archive),
            Call::Blame(asked) => work::blame(asked, caller, archive),
            Call::ReportStatus(asked) => work::report(asked, caller, archive, paths),
            Call::ReadBoard(asked) => work::read_board(asked, caller, archive),
            Call::PostToBoard(asked) => work::post(asked, caller, archive, paths),
        }
    }
}
