//! An outgoing webhook: each piece of news is sent once, in order.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use capx_controller::delivery::Brief;
use capx_controller::source_record::SourceRecord;
use capx_manifest::{Key, Object};
use capx_planner::model::policy::whole_seconds;
use jiff::Timestamp;
use tokio::time::Instant;

use super::feed::{Feed, annotation};
use super::formats::Format;
use super::news::{self, News, Told};
use super::post::Failure;
use super::secret;

/// Slack takes one message a second.
const SLACK_PACE: Duration = Duration::from_secs(1);

pub struct Receiver {
    pub url_file: PathBuf,
    pub format: Format,
    pub ca_file: Option<PathBuf>,
    /// The RolloutSource, where there is a source.
    pub source: Option<Key>,
}

impl Receiver {
    pub fn url(&self) -> anyhow::Result<String> {
        let url = secret(&self.url_file)?;
        let is_http = url::Url::parse(&url).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        ensure!(is_http, "{} must hold just a URL that starts with https:// or http://", self.url_file.display());
        Ok(url)
    }

    /// Never ends.
    pub async fn run(&self, mut feed: Feed) {
        let since = whole_seconds(Timestamp::now());
        loop {
            let outcome = self.catch_up(&mut feed, since).await;
            feed.rest(&format!("the receiver of {}", self.format.flag()), outcome.map(|()| None)).await;
        }
    }

    async fn catch_up(&self, feed: &mut Feed, since: Timestamp) -> Result<(), Failure> {
        let (source, began) = (feed.look(), Instant::now());
        let mut rollouts = Brief::list(&feed.api, feed.namespace.as_deref()).await?;
        feed.has_read_since(began);
        if let Some((key, source)) = self.source.as_ref().zip(source)
            && let Some(stored) = feed.api.get(&SourceRecord::resource(), &key.namespace, &key.name).await?
        {
            let news = Vec::from_iter(news::of_source(&source, Timestamp::now()));
            // While Git cannot be reached, the commit that was refused is not known.
            self.tell(feed, &stored, &news, since, |_| source.record.error.is_some() && news.is_empty()).await?;
        }
        rollouts.sort_by_key(|it| !it.status.as_ref().is_some_and(|status| status.state.is_stalled()));
        for Brief { object, status, .. } in &rollouts {
            let Some(status) = status else { continue };
            let news = news::of_rollout(&object.key(), status);
            self.tell(feed, object, &news, since, |id| news::may_return(id, status)).await?;
        }
        Ok(())
    }

    async fn tell(
        &self,
        feed: &Feed,
        about: &Object,
        news: &[News],
        since: Timestamp,
        may_return: impl Fn(&str) -> bool,
    ) -> Result<(), Failure> {
        let (key, name) = (about.key(), self.format.name());
        let stored = about.annotation(&annotation(name)).and_then(|it| serde_json::from_str(it).ok());
        let stored: Told = stored.unwrap_or(Told { since, ..Told::default() });
        let mut told = stored.clone();
        told.tidy(news, may_return);
        if told != stored {
            feed.remember(&key, name, &told).await;
        }
        for news in news.iter().filter(|it| stored.lacks(it)) {
            match self.format.post(self.url()?, about, news)?.send(self.ca_file.clone()).await {
                Err(Failure { rejection: Some(_), cause, .. }) => {
                    tracing::warn!(receiver = name, object = %key, "a notification is dropped: {cause}");
                }
                sent => sent?,
            }
            told.ids.insert(news.id.clone());
            feed.remember(&key, name, &told).await;
            if matches!(self.format, Format::Slack) {
                tokio::time::sleep(SLACK_PACE).await;
            }
        }
        Ok(())
    }
}
