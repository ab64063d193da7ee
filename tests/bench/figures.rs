//! The things that are measured of more than one tool, or at more than one size.

use std::collections::BTreeMap;

/// Times are in seconds, sizes in bytes and shares between 0 and 1.
pub type Figures = BTreeMap<Measure, f64>;

/// In the order of a table's rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Input,
    Import,
    ImportHeap,
    Disk,
    Rescan,
    RareSearch,
    CommonSearch,
    CompactedRareSearch,
    CompactedCommonSearch,
    PlantedFound,
    Listing,
    TokenReport,
    WriteToFound,
    WorstWriteToFound,
    IdleMemory,
    IdleCpu,
}

impl Measure {
    pub fn label(self) -> &'static str {
        match self {
            Self::Input => "Input",
            Self::Import => "First import",
            Self::ImportHeap => "Peak heap during it",
            Self::Disk => "Disk, of the input",
            Self::Rescan => "Rescan with no change",
            Self::RareSearch => "Search for a rare word",
            Self::CommonSearch => "Search for a common word",
            Self::CompactedRareSearch => "Search for a rare word, after compaction",
            Self::CompactedCommonSearch => "Search for a common word, after compaction",
            Self::PlantedFound => "Planted words found",
            Self::Listing => "Listing the newest sessions",
            Self::TokenReport => "Token report",
            Self::WriteToFound => "From write to found",
            Self::WorstWriteToFound => "From write to found, at worst",
            Self::IdleMemory => "Idle memory",
            Self::IdleCpu => "Idle CPU",
        }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::Input | Self::ImportHeap | Self::IdleMemory => size(value as u64),
            Self::Disk | Self::PlantedFound => format!("{:.0}%", value * 100.0),
            Self::IdleCpu => format!("{:.2}%", value * 100.0),
            _ => time(value),
        }
    }

    /// A table's cell, with a dash where nothing was measured.
    pub fn cell(self, figures: &Figures) -> String {
        figures.get(&self).map_or("-".to_owned(), |value| self.show(*value))
    }
}

pub fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{:.1} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

pub fn ratio(of: f64, to: f64) -> String {
    if to == 0.0 { "-".to_owned() } else { format!("{:.2}×", of / to) }
}

pub fn yes_or_no(answer: bool) -> String {
    if answer { "yes" } else { "no" }.to_owned()
}
