//! Reads the latest revision, at no cost when it is the one read before. Every call blocks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use capx_controller::backoff::Backoff;
use capx_source::{Cache, Revision};

use super::origin::Version;
use super::{Compile, Failure, Origin};

/// A build can fail for a passing reason, such as a remote base, but can also take minutes.
const REBUILD: Backoff = Backoff::between(Duration::from_secs(10), Duration::from_secs(300));

pub type Outcome<T> = Result<(Revision, Arc<T>), Failure>;

pub struct SourceReader<C: Compile> {
    origin: Origin,
    path: String,
    files: Cache,
    compiler: C,
    last: Option<Attempt<C::Output>>,
}

struct Attempt<T> {
    version: Version,
    outcome: Outcome<T>,
    repeats: u32,
    at: Instant,
}

impl<C: Compile> SourceReader<C> {
    pub fn new(origin: Origin, path: &str, compiler: C) -> Self {
        Self { origin, path: path.to_owned(), files: Cache::default(), compiler, last: None }
    }

    pub fn read(&mut self) -> Outcome<C::Output> {
        let version = self.origin.latest().map_err(|error| Failure { revision: None, message: error.to_string() })?;
        let repeats = match self.last.as_ref().filter(|last| last.version == version) {
            Some(last) if last.outcome.is_ok() || last.at.elapsed() < REBUILD.pause(last.repeats) => {
                return last.outcome.clone();
            }
            Some(last) => last.repeats.saturating_add(1),
            None => 0,
        };
        let outcome = self.compile(&version.revision);
        let outcome = outcome
            .map_err(|error| Failure { revision: Some(version.revision.id.clone()), message: error.to_string() });
        self.last = Some(Attempt { version, outcome: outcome.clone(), repeats, at: Instant::now() });
        outcome
    }

    fn compile(&mut self, revision: &Revision) -> anyhow::Result<(Revision, Arc<C::Output>)> {
        let update = self.origin.update(revision, &self.path, &mut self.files)?;
        // Put back only on success: after a failure the compiler is behind the files, and needs them all again.
        let files = std::mem::take(&mut self.files);
        let revision = update.revision.clone().unwrap_or_else(|| revision.clone());
        let output = self.compiler.compile(&files, update)?;
        self.files = files;
        Ok((revision, Arc::new(output)))
    }
}
