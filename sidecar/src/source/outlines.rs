//! The outlines of a source's documents, kept between commits, so that only the documents that are needed are parsed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::ensure;
use capx_manifest::{Document, SkipReason};
use capx_planner::intent::grouping::BundleOptions;
use capx_planner::intent::partition::Outline;
use capx_source::{Cache, Update};

/// A document, for as long as its file is unchanged: the file's serial number and the position in it.
pub type Mark = (u64, usize);

#[derive(Default)]
pub struct Outlines {
    files: BTreeMap<Arc<str>, OutlinedFile>,
    next_serial: u64,
}

struct OutlinedFile {
    serial: u64,
    outlines: Vec<Outline>,
    is_foreign: bool,
}

/// The documents of one revision, by position.
pub struct Contents<'a> {
    pub marks: Vec<Mark>,
    pub outlines: Vec<&'a Outline>,
    /// Whether the outlines differ from the revision before. Most commits change none of them.
    pub is_reshaped: bool,
    known: &'a Outlines,
    files: &'a Cache,
    /// By serial number.
    parsed: HashMap<u64, Vec<Document>>,
}

impl Outlines {
    pub fn absorb<'a>(&'a mut self, files: &'a Cache, update: Update, options: &BundleOptions<'_>) -> Contents<'a> {
        // Both are in the order of their paths. After a failure, `update` does not know what is held here.
        let mut present = files.paths().peekable();
        let mut is_present = |path: &Arc<str>| {
            while present.next_if(|other| *other < path).is_some() {}
            present.peek() == Some(&path)
        };
        let mut is_reshaped = self.files.extract_if(.., |path, _| !is_present(path)).count() > 0;
        let mut parsed = HashMap::new();
        for file in update.changed {
            file.skipped.iter().for_each(|it| tracing::info!(file = %it.origin, "skipped: {}", it.reason));
            let outlines: Vec<Outline> = file.documents.iter().map(|it| options.outline(&it.object)).collect();
            is_reshaped |= self.files.get(&file.path).is_none_or(|known| known.outlines != outlines);
            self.next_serial += 1;
            let is_foreign = file.skipped.iter().any(|it| it.reason == SkipReason::NotAManifest);
            self.files.insert(file.path, OutlinedFile { serial: self.next_serial, outlines, is_foreign });
            parsed.insert(self.next_serial, file.documents);
        }
        let (marks, outlines) = (self.files.values())
            .flat_map(|file| file.outlines.iter().enumerate().map(|(at, outline)| ((file.serial, at), outline)))
            .unzip();
        Contents { marks, outlines, is_reshaped, known: self, files, parsed }
    }
}

impl Contents<'_> {
    /// Parses the files of these documents, unless that is done.
    pub fn load(&mut self, positions: impl IntoIterator<Item = usize>) -> anyhow::Result<()> {
        let serials = positions.into_iter().map(|at| self.marks[at].0);
        let unread: HashSet<u64> = serials.filter(|serial| !self.parsed.contains_key(serial)).collect();
        if unread.is_empty() {
            return Ok(());
        }
        let wanted = |path: &str| self.known.files.get(path).filter(|file| unread.contains(&file.serial));
        for file in self.files.read_where(|path| wanted(path).is_some())?.files {
            if let Some(known) = wanted(&file.path).filter(|known| known.outlines.len() == file.documents.len()) {
                self.parsed.insert(known.serial, file.documents);
            }
        }
        ensure!(unread.iter().all(|it| self.parsed.contains_key(it)), "a file read differently the second time");
        Ok(())
    }

    /// One that [`Contents::load`] was asked for.
    pub fn document(&self, position: usize) -> &Document {
        let (serial, at) = self.marks[position];
        &self.parsed[&serial][at]
    }

    /// The files that hold something other than manifests.
    pub fn foreign_files(&self) -> impl Iterator<Item = &Arc<str>> {
        self.known.files.iter().filter(|(_, file)| file.is_foreign).map(|(path, _)| path)
    }
}
