//! Asking a pure function until it has all that it wants to read: kinds are loaded, and dry runs made, as it goes.

use std::collections::HashMap;
use std::sync::Arc;

use capx_planner::model::observed::{DryRun, Observed, Preview};
use capx_planner::observe::trim::trim;
use futures::{StreamExt, TryStreamExt, stream};

use crate::cache::{Cache, Interest, View};
use crate::{Api, Error};

/// Each round goes one reference deeper; objects that keep changing must not keep it going.
const MOST_ROUNDS: usize = 16;
const AT_ONCE: usize = 8;

pub enum Answer {
    /// The resulting object, as JSON.
    Accepted(Box<str>),
    Refused(String),
    /// The server cannot say, as for an object whose namespace is still to be made.
    Unknown,
}

impl Answer {
    pub fn preview(&self) -> Option<Preview> {
        match self {
            Self::Accepted(json) => serde_json::from_str(json).ok().map(Ok),
            Self::Refused(message) => Some(Err(message.clone())),
            Self::Unknown => None,
        }
    }
}

/// By the dry run's id.
pub type Answers = HashMap<String, Answer>;

pub struct Inquiry<'a> {
    pub cache: &'a Arc<Cache>,
    /// `None` makes no dry runs. Answers that the result did not use are dropped.
    pub answers: Option<&'a mut Answers>,
    /// Whether a missing namespace will be there by the time of the write.
    pub expects_namespaces: bool,
    pub subscribe: &'a (dyn Fn(Interest) + Sync),
}

impl Inquiry<'_> {
    pub async fn ask<T>(&mut self, question: impl Fn(&dyn Observed) -> T) -> Result<T, Error> {
        for _ in 0..MOST_ROUNDS {
            let gaps = {
                let view = View::new(self.cache, self.answers.as_deref(), self.subscribe);
                let result = question(&view);
                let gaps = view.into_gaps();
                if gaps.kinds.is_empty() && gaps.dry_runs.is_empty() {
                    self.answers.iter_mut().for_each(|answers| answers.retain(|id, _| gaps.answered.contains(id)));
                    return Ok(result);
                }
                gaps
            };
            // Dry runs that rest on a kind not yet loaded are the wrong ones.
            if !gaps.kinds.is_empty() {
                self.cache.load(gaps.kinds).await?;
                continue;
            }
            let (api, expects_namespaces) = (self.cache.api.clone(), self.expects_namespaces);
            let runs = stream::iter(gaps.dry_runs.into_values())
                .map(move |dry_run| run(api.clone(), dry_run, expects_namespaces));
            let found: Answers = runs.buffer_unordered(AT_ONCE).try_collect().await?;
            if let Some(answers) = &mut self.answers {
                answers.extend(found);
            }
        }
        Err(Error::Conflict("the cluster".into()))
    }
}

async fn run(api: Api, dry_run: DryRun, expects_namespaces: bool) -> Result<(String, Answer), Error> {
    let answer = match api.dry_run(&dry_run.manifest).await {
        // Only a stored object has a resourceVersion: the cache is behind.
        Ok(after) if after.resource_version().is_some() != dry_run.is_update => {
            return Err(Error::Conflict(after.key().to_string()));
        }
        Ok(after) => Answer::Accepted(trim(after).0.to_string().into()),
        Err(Error::NotFound(_)) if expects_namespaces => Answer::Unknown,
        Err(Error::Refused(message) | Error::NotFound(message)) => Answer::Refused(message),
        Err(error) => return Err(error),
    };
    Ok((dry_run.id, answer))
}
