//! One piece of news as a request: Flux's event, or Slack's message.

use std::path::PathBuf;

use capx_controller::source_record;
use capx_manifest::Object;
use capx_planner::model::rollout::{API_VERSION, CLASS_SUFFIX};
use capx_planner::model::value::diff::shorten;
use ring::hmac;
use serde_json::{Value, json};

use super::news::News;
use super::post::Post;
use super::secret;

/// Slack advises 4,000 characters in all.
const LONGEST_MESSAGE: usize = 2000;
const MOST_COMMITS: usize = 5;
const COMPONENT: &str = "capx";

pub enum Format {
    Flux { secret_file: Option<PathBuf> },
    Slack,
}

impl Format {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Flux { .. } => "webhook",
            Self::Slack => "slack",
        }
    }

    pub fn flag(&self) -> &'static str {
        match self {
            Self::Flux { .. } => "--notify-url-file",
            Self::Slack => "--slack-url-file",
        }
    }

    /// `about` is a ClusterRollout or a RolloutSource.
    pub fn post(&self, url: String, about: &Object, news: &News) -> anyhow::Result<Post> {
        let text = text(about, news);
        let Self::Flux { secret_file } = self else {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            return Ok(Post { url, headers: Vec::new(), body: json!({"text": text, "mrkdwn": false}).to_string() });
        };
        let body = event(about, news, text).to_string();
        let mut headers = vec![("gotk-component", COMPONENT.to_owned())];
        if let Some(file) = secret_file {
            let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret(file)?.as_bytes()), body.as_bytes());
            headers.push(("X-Signature", format!("sha256={}", hex::encode(tag))));
        }
        Ok(Post { url, headers, body })
    }
}

fn text(about: &Object, News { message, change, .. }: &News) -> String {
    let subject = match about.name().strip_suffix(CLASS_SUFFIX) {
        _ if about.kind() == source_record::KIND => {
            format!("The newest commit of {}", about.str("status.source").unwrap_or(about.name()))
        }
        Some(class) => format!("ClusterClass {}/{class}", about.namespace()),
        None => format!("Cluster {}/{}", about.namespace(), about.name()),
    };
    let first = shorten(format!("{subject} {message}").replace(char::is_control, " "), LONGEST_MESSAGE);
    let commits = change.commits.iter().take(MOST_COMMITS).map(|commit| format!("Commit {commit}"));
    let rest = change.label().filter(|_| change.commits.is_empty() || change.commits.len() > MOST_COMMITS);
    Vec::from_iter([first].into_iter().chain(commits).chain(rest.map(|label| format!("From {label}")))).join("\n")
}

fn event(about: &Object, news: &News, message: String) -> Value {
    let mut object = json!({"apiVersion": API_VERSION, "kind": about.kind()});
    (object["namespace"], object["name"]) = (about.namespace().into(), about.name().into());
    about.uid().inspect(|uid| object["uid"] = (*uid).into());
    json!({
        "involvedObject": object,
        "severity": if news.reason.is_trouble() { "error" } else { "info" },
        "timestamp": format!("{:.0}", news.at),
        "message": message,
        "reason": news.reason,
        "metadata": Value::from_iter(news.change.revision.iter().map(|it| ("capx.dev/revision", it.as_str()))),
        "reportingController": COMPONENT,
    })
}
