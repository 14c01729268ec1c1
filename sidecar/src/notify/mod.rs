//! Telling people where they look. Each receiver has a loop of its own, which no rollout waits for.
//!
//! Nothing is queued: a loop compares the stored ClusterRollouts with what its receiver was last told, which is
//! stored too. So a restart repeats nothing, and an outage loses nothing.

mod commit_status;
mod feed;
mod forge;
mod formats;
mod news;
mod post;
mod receiver;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use capx_manifest::Key;
use futures::future::{OptionFuture, join_all};

use crate::args::Args;
use commit_status::CommitStatus;
pub use feed::Feed;
pub use forge::Forge;
use formats::Format;
use receiver::Receiver;

pub struct Notifier {
    commit_status: Option<CommitStatus>,
    receivers: Vec<Receiver>,
}

impl Notifier {
    /// `source` is the key of the RolloutSource.
    pub fn new(args: &Args, source: Option<Key>) -> anyhow::Result<Self> {
        let commit_status = args.commit_status.zip(source.clone()).map(|(forge, source)| {
            let repository = args.commit_status_repo.as_ref().or(args.repo.as_ref());
            let Some(statuses) = repository.and_then(|repository| forge.statuses_url(repository)) else {
                bail!("--commit-status needs the repository's web address; give --commit-status-repo https://HOST/OWNER/NAME");
            };
            let token_file = args.commit_status_token_file.clone().or(args.token_file.clone());
            let token_file = token_file.context("--commit-status needs a token; give --commit-status-token-file")?;
            Ok(CommitStatus { forge, statuses, token_file, ca_file: args.ca_file.clone(), source })
        });
        let commit_status = commit_status.transpose()?;
        let flux = Format::Flux { secret_file: args.notify_secret_file.clone() };
        let receiver = |(url_file, format): (&Option<PathBuf>, Format)| {
            Some(Receiver {
                url_file: url_file.clone()?,
                format,
                ca_file: args.ca_file.clone(),
                source: source.clone(),
            })
        };
        let receivers = [(&args.notify_url_file, flux), (&args.slack_url_file, Format::Slack)];
        let receivers = Vec::from_iter(receivers.into_iter().filter_map(receiver));

        // A file may still be mounted later, but a slip must show before the first event needs it.
        let tokens = commit_status.iter().map(|it| &it.token_file).chain(&args.notify_secret_file);
        let checks = tokens.map(|file| secret(file)).chain(receivers.iter().map(Receiver::url));
        checks.filter_map(Result::err).for_each(|error| tracing::warn!("{error:#}"));
        Ok(Self { commit_status, receivers })
    }

    /// Ends at once if there is nobody to tell, and else never.
    pub async fn run(&self, feed: Feed) {
        let statuses = OptionFuture::from(self.commit_status.as_ref().map(|it| it.run(feed.clone())));
        tokio::join!(statuses, join_all(self.receivers.iter().map(|receiver| receiver.run(feed.clone()))));
    }
}

/// Read at each use, so that it can be rotated. No error holds its content, or a name that may be the secret itself.
fn secret(file: &Path) -> anyhow::Result<String> {
    if file.to_string_lossy().contains("://") {
        bail!("a flag that ends in -file has a URL; put that in a file, and give the file's path");
    }
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    match String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim() {
        "" => bail!("{} is empty", file.display()),
        text if text.contains(char::is_control) => bail!("{} must hold one line of UTF-8 text", file.display()),
        text => Ok(text.to_owned()),
    }
}
