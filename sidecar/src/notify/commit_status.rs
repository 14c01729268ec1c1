//! One status on each commit of the source: pending while its clusters roll or wait, then success or failure.

use std::path::PathBuf;
use std::time::Duration;

use capx_controller::delivery::{Fate, Source, Survey, Verdict};
use capx_controller::history::id_of;
use capx_controller::source_record::SourceRecord;
use capx_manifest::Key;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::feed::{Feed, annotation};
use super::post::Failure;
use super::{Forge, secret};
use crate::persist::persist;

const NAME: &str = "commit-status";
/// How often new counts are posted. GitHub takes 500 writes an hour.
const COUNTS_EVERY: SignedDuration = SignedDuration::from_secs(30);
/// GitHub takes 1,000 statuses for a commit, and the last one matters most.
const MOST_POSTS: u32 = 900;
/// How many unfinished commits are followed.
const MOST_FOLLOWED: usize = 20;
/// GitHub asks for a second between writes.
const BETWEEN_POSTS: Duration = Duration::from_secs(1);

pub struct CommitStatus {
    pub forge: Forge,
    pub statuses: String,
    pub token_file: PathBuf,
    pub ca_file: Option<PathBuf>,
    /// The RolloutSource, which keeps what has been posted.
    pub source: Key,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Posted {
    commit: String,
    verdict: Verdict,
    at: Timestamp,
    posts: u32,
}

impl CommitStatus {
    /// Never ends.
    pub async fn run(&self, mut feed: Feed) {
        let resource = SourceRecord::resource();
        let stored = persist(|| feed.api.get(&resource, &self.source.namespace, &self.source.name)).await;
        let read = stored.and_then(|it| serde_json::from_str(it.annotation(&annotation(NAME))?).ok());
        let mut posted: Vec<Posted> = read.unwrap_or_default();
        loop {
            let outcome = self.catch_up(&mut feed, &mut posted).await;
            // An engine's progress stirs nothing here, and new counts may be waiting for their time.
            let is_open = posted.iter().any(|it| it.verdict.fate == Fate::Pending);
            feed.rest("the Git host", outcome.map(|()| is_open.then_some(COUNTS_EVERY.unsigned_abs()))).await;
        }
    }

    async fn catch_up(&self, feed: &mut Feed, posted: &mut Vec<Posted>) -> Result<(), Failure> {
        let Some(source) = feed.look() else { return Ok(()) };
        let heads = heads(&source);
        let is_followed = |it: &Posted| {
            let is_on_branch = source.lineage().any(|revision| id_of(revision) == it.commit);
            heads.contains(&it.commit) || (it.verdict.fate == Fate::Pending && is_on_branch)
        };
        posted.retain(is_followed);
        let earlier = posted.iter().map(|it| it.commit.clone()).filter(|commit| !heads.contains(commit));
        let mut open = Vec::from_iter(heads.iter().cloned().chain(earlier));
        // What a cluster does after a commit's success is no longer that commit's doing.
        open.retain(|commit| !posted.iter().any(|it| it.commit == *commit && it.verdict.fate == Fate::Success));
        if open.is_empty() {
            return Ok(());
        }
        let (began, name) = (Instant::now(), source.record.source.clone());
        let mut survey = Survey::read(&feed.api, feed.namespace.as_deref(), vec![source]).await?;
        feed.has_read_since(began);
        survey.retain_source(&name);
        for commit in open {
            let (verdict, now) = (survey.verdict(&commit), Timestamp::now());
            let last = posted.iter().find(|it| it.commit == commit);
            let takes_counts = self.forge.repeats_pending() && heads.contains(&commit);
            if last.is_none_or(|last| is_due(last, &verdict, takes_counts, now)) {
                let posts = last.map_or(1, |last| last.posts.saturating_add(1));
                self.post(&commit, &verdict).await?;
                posted.retain(|it| it.commit != commit);
                posted.insert(0, Posted { commit, verdict, at: now, posts });
                posted.truncate(MOST_FOLLOWED);
                feed.remember(&self.source, NAME, posted).await;
                tokio::time::sleep(BETWEEN_POSTS).await;
            }
        }
        Ok(())
    }

    async fn post(&self, commit: &str, verdict: &Verdict) -> Result<(), Failure> {
        let (url, context) = (format!("{}/{commit}", self.statuses), format!("capx/{}", self.source.name));
        match self.forge.status(url, secret(&self.token_file)?, &context, verdict).send(self.ca_file.clone()).await {
            // GitLab has this state already.
            Err(Failure { rejection: Some(text), .. }) if text.contains("Cannot transition status") => {}
            Err(Failure { rejection: Some(_), cause, .. }) => {
                tracing::warn!(commit, "the Git host does not take this status: {cause}; check --commit-status-repo");
            }
            Err(failure) => return Err(failure),
            Ok(()) => tracing::info!(commit, "set the commit's status: {}", verdict.summary),
        }
        Ok(())
    }
}

/// The commit that was refused, and the one that is synced. An OCI artifact's digest is no commit.
fn heads(Source { record, .. }: &Source) -> Vec<String> {
    let revisions = record.attempted_revision.iter().filter(|it| Some(*it) != record.revision.as_ref());
    let is_commit = |id: &&str| id.len() == 40 && id.bytes().all(|it| it.is_ascii_hexdigit());
    revisions.chain(&record.revision).map(|it| id_of(it)).filter(is_commit).map(str::to_owned).collect()
}

fn is_due(last: &Posted, verdict: &Verdict, takes_counts: bool, now: Timestamp) -> bool {
    let has_new_counts = takes_counts && last.verdict != *verdict && last.posts < MOST_POSTS;
    last.verdict.fate != verdict.fate || (has_new_counts && now.duration_since(last.at) >= COUNTS_EVERY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_is_posted_at_once_and_new_counts_within_the_hosts_limits() {
        let pending = |summary: &str| Verdict::new(Fate::Pending, summary);
        let due = |verdict: Verdict, posts, seconds| {
            let last = Posted { commit: String::new(), verdict: pending("0 of 2"), at: Timestamp::UNIX_EPOCH, posts };
            is_due(&last, &verdict, true, Timestamp::from_second(seconds).unwrap())
        };
        assert!(due(Verdict::new(Fate::Success, "2 of 2"), 999, 0) && due(pending("1 of 2"), 1, 30));
        assert!(!due(pending("0 of 2"), 1, 3600) && !due(pending("1 of 2"), 1, 29) && !due(pending("1 of 2"), 900, 60));
    }
}
