//! The commits behind a ClusterRollout's content.

use std::fmt;

use capx_manifest::Object;
use capx_planner::model::keys;
use capx_planner::model::value::diff::shorten;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// How many commits one change names.
pub const MOST_COMMITS: usize = 50;
const LONGEST_SUBJECT: usize = 100;
const LONGEST_AUTHOR: usize = 60;
const SHORT_ID: usize = 7;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub author: String,
    /// Reverting it takes `-m 1`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merge: bool,
}

impl Commit {
    pub fn new(id: &str, subject: &str, author: &str, merge: bool) -> Self {
        let line = |text: &str, longest| shorten(text.replace(char::is_control, " "), longest);
        Self { id: id.to_owned(), subject: line(subject, LONGEST_SUBJECT), author: line(author, LONGEST_AUTHOR), merge }
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} \"{}\" by {}", short(&self.id), self.subject, self.author)
    }
}

/// Where a change comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Attribution {
    /// Without `commits`, it is only where the source was when the change arrived.
    pub revision: Option<String>,
    /// Those that changed the cluster's objects, the newest first. Empty where there is no history to tell.
    pub commits: Vec<Commit>,
}

impl Attribution {
    /// `revision` stands in where no commit is known.
    pub fn new(mut commits: Vec<Commit>, revision: &str) -> Self {
        commits.truncate(MOST_COMMITS);
        Self { revision: Some(commits.first().map_or(revision, |newest| &newest.id).to_owned()), commits }
    }

    pub fn of(stored: &Object) -> Self {
        let commits = stored.annotation(keys::COMMITS).and_then(|list| serde_json::from_str(list).ok());
        Self { revision: stored.annotation(keys::REVISION).map(str::to_owned), commits: commits.unwrap_or_default() }
    }

    /// A manifest that names its own revision keeps it.
    pub fn put(&self, manifest: &mut Object) {
        if let Some(revision) = self.revision.as_ref().filter(|_| manifest.annotation(keys::REVISION).is_none()) {
            manifest.set_annotation(keys::REVISION, revision);
        }
        if !self.commits.is_empty() {
            manifest.set_annotation(keys::COMMITS, json!(self.commits).to_string());
        }
    }

    /// This change on top of one that never took effect by itself. Half of a list would blame the wrong commits.
    pub fn after(mut self, earlier: &Self) -> Self {
        if self.commits.is_empty() || earlier.commits.is_empty() {
            return Self { commits: Vec::new(), ..self };
        }
        let missing = Vec::from_iter(earlier.commits.iter().filter(|it| !self.commits.contains(it)).cloned());
        self.commits.extend(missing);
        self.commits.truncate(MOST_COMMITS);
        self
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let only = self.revision.as_deref().filter(|_| self.commits.is_empty());
        self.commits.iter().map(|commit| commit.id.as_str()).chain(only)
    }

    pub fn names(&self, id: &str) -> bool {
        self.ids().any(|own| is_commit(own, id))
    }

    /// `commit 4f2a9c1`, `commits 4f2a9c1, 77e01b2` or `source revision 4f2a9c1`.
    pub fn label(&self) -> Option<String> {
        let noun = ["source revision", "commit", "commits"][self.commits.len().min(2)];
        let ids = Vec::from_iter(self.ids().map(short));
        (!ids.is_empty()).then(|| format!("{noun} {}", capx_planner::model::text::list_names(&ids)))
    }
}

/// The id in a revision such as Flux's `main@sha1:ID`.
pub fn id_of(revision: &str) -> &str {
    revision.rsplit([':', '@', '/']).next().unwrap_or(revision)
}

/// Whether `revision` is the commit whose id starts with `id`.
pub fn is_commit(revision: &str, id: &str) -> bool {
    id_of(revision).starts_with(id)
}

/// A revision with its commit id or digest cut as Git cuts it.
pub fn short(revision: &str) -> &str {
    let id = id_of(revision);
    id.get(..SHORT_ID).filter(|_| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).unwrap_or(revision)
}
