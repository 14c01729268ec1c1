//! Keeping, for each rollout, the commits that gave it its content.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use capx_controller::history::{Attribution, Commit};
use capx_manifest::Key;
use capx_source::{Ancestor, Remote, Revision};

use super::agenda::Agenda;
use super::blame::{Content, Graph};
use super::desired::WantedRollout;
use super::history::History;
use super::stored::{Rollouts, Store};
use crate::lock;
use crate::record::MOST_ANCESTORS;

/// How long a rollout waits to learn its commits. After that it names the source's revision.
const PATIENCE: Duration = Duration::from_secs(20);

/// The two clones of a Git source.
#[derive(Clone)]
pub struct Clones {
    /// That of the newest commit. It is only read here.
    pub newest: Arc<Mutex<Remote>>,
    pub history: Arc<Mutex<History>>,
}

/// A rollout whose content is new.
struct Question {
    key: Key,
    token: String,
    /// The commit that the content is from.
    head: String,
    before: Content,
}

pub struct Attributions {
    clones: Option<Clones>,
    /// The revision that was synced last, by this process or an earlier one.
    revision: Option<String>,
    /// Whether `known` is about that revision.
    is_known: bool,
    /// Each rollout's token, and where that content came from.
    known: HashMap<Key, (String, Attribution)>,
    /// The commits before `revision`, where history was read for it.
    pub ancestors: Option<Vec<String>>,
}

impl Attributions {
    pub fn new(clones: Option<Clones>, revision: Option<String>) -> Self {
        Self { clones, revision, is_known: false, known: HashMap::new(), ancestors: None }
    }

    pub fn of(&self, key: &Key) -> Option<&Attribution> {
        self.known.get(key).map(|(_, attribution)| attribution)
    }

    /// Afterwards, every rollout of the source is known.
    pub async fn update(&mut self, revision: &Revision, agenda: &Agenda, store: &Store) {
        let has_moved = self.revision.as_ref() != Some(&revision.id);
        let head = self.clones.as_ref().filter(|_| has_moved).and_then(|it| lock(&it.newest).describe(revision));
        // The one commit since the last sync is to blame for all that changed.
        let only = head.filter(|head| head.parents == self.revision.as_slice());
        let only = only.as_ref().map(commit_of);
        let mut questions = Vec::new();
        if let Some(stored) = store.rollouts().as_ref() {
            for wanted in agenda.due() {
                questions.extend(self.settle(wanted, revision, only.as_ref(), stored));
            }
        }
        agenda.unwanted().for_each(|key| _ = self.known.remove(key));

        self.ancestors.take_if(|_| has_moved);
        let has_jumped = has_moved && only.is_none() && self.revision.is_some();
        (self.revision, self.is_known) = (Some(revision.id.clone()), true);
        if let Some(clones) = self.clones.clone().filter(|_| has_jumped || !questions.is_empty()) {
            self.ask(clones.history, revision.clone(), questions).await;
        }
    }

    /// Gives a question where only history can name the commits. Until then, the revision stands in for them.
    fn settle(
        &mut self,
        wanted: &WantedRollout,
        revision: &Revision,
        only: Option<&Commit>,
        stored: &Rollouts,
    ) -> Option<Question> {
        let (key, token, stored) = (&wanted.key, &wanted.token, stored.present.get(&wanted.key));
        let known = self.known.get(key).map(|(token, _)| token);
        if known == Some(token) {
            return None;
        }
        let head = wanted.stop.as_ref().unwrap_or(&revision.id);
        let is_first_sync = self.revision.is_none() && stored.is_none();
        let was_current = (self.is_known || is_first_sync) && known == stored.map(|it| &it.token);
        let (attribution, is_open) = match (stored, only) {
            (Some(stored), _) if stored.token == *token || stored.meant() == Some(&wanted.hash) => {
                (stored.attribution.clone(), false)
            }
            (_, Some(only)) if was_current && wanted.stop.is_none() && !stored.is_some_and(|it| it.is_at_stop) => {
                (Attribution::new(vec![only.clone()], head), false)
            }
            _ => (Attribution::new(Vec::new(), head), !is_first_sync),
        };
        self.known.insert(key.clone(), (token.clone(), attribution));
        let before = stored.map_or(Content::Absent, |it| Content::Is(it.token.clone()));
        is_open.then(|| Question { key: key.clone(), token: token.clone(), head: head.clone(), before })
    }

    async fn ask(&mut self, history: Arc<Mutex<History>>, head: Revision, questions: Vec<Question>) {
        let answering = tokio::task::spawn_blocking(move || answer(&mut lock(&history), &head, questions));
        let answered = async { anyhow::Ok(tokio::time::timeout(PATIENCE, answering).await???) };
        match answered.await {
            Ok((ancestors, answers)) => {
                self.ancestors = Some(ancestors);
                self.known.extend(answers);
            }
            Err(error) => tracing::warn!("cannot read the history, so rollouts name only the revision: {error}"),
        }
    }
}

type Answers = Vec<(Key, (String, Attribution))>;

/// Blocks. Also gives the commits before `head`.
fn answer(history: &mut History, head: &Revision, questions: Vec<Question>) -> anyhow::Result<(Vec<String>, Answers)> {
    let (ancestors, mut replay) = history.fetch(head)?;
    let graph = Graph::new(ancestors.iter().map(|it| (commit_of(it), it.parents.clone())).collect());
    let mut tokens: HashMap<String, Option<HashMap<Key, String>>> = HashMap::new();
    let mut answer = |Question { key, token, head, before }: Question| {
        let at = |commit: &Commit| {
            let read = || {
                let desired = replay.at(&Revision { id: commit.id.clone(), summary: String::new() })?;
                Some(desired.rollouts.iter().map(|it| (it.key.clone(), it.token.clone())).collect())
            };
            match tokens.entry(commit.id.clone()).or_insert_with(read) {
                Some(all) => all.get(&key).cloned().map_or(Content::Absent, Content::Is),
                None => Content::Broken,
            }
        };
        let commits = graph.blame(&head, &before, at).unwrap_or_default();
        (key, (token, Attribution::new(commits, &head)))
    };
    let answers = questions.into_iter().map(&mut answer).collect();
    Ok((ancestors.into_iter().skip(1).take(MOST_ANCESTORS).map(|it| it.revision.id).collect(), answers))
}

fn commit_of(Ancestor { revision, parents, author, .. }: &Ancestor) -> Commit {
    Commit::new(&revision.id, &revision.summary, author, parents.len() > 1)
}
