//! A Cluster's own rules for when a disruptive step may start, and a person's approval of one change.

use std::collections::BTreeSet;

use capx_manifest::Object;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::keys;
use super::schedule::{self, Schedule};

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    pub schedule: Schedule,
    pub soak: Option<SignedDuration>,
    pub approve_above: Option<u32>,
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug)]
pub(crate) struct Unreadable {
    pub key: &'static str,
    pub cause: String,
    pub example: &'static str,
}

impl Policy {
    pub fn of(cluster: &Object) -> Self {
        let mut unreadable = Vec::new();
        let windows = "\"Sat,Sun 02:00-06:00 Europe/Berlin; Wed 22:00-01:00 UTC\"";
        let windows = read(cluster, keys::WINDOW, schedule::parse_list, windows, &mut unreadable);
        let freezes = "\"2026-12-20..2027-01-04 Europe/Berlin\"";
        let freezes = read(cluster, keys::FREEZE, schedule::parse_list, freezes, &mut unreadable);
        let number = |text: &str| text.trim().parse().map_err(|_| "it is not a number of machines".to_owned());
        Self {
            schedule: Schedule { windows: windows.unwrap_or_default(), freezes: freezes.unwrap_or_default() },
            soak: read(cluster, keys::SOAK, duration, "\"90m\", \"2h\" or \"3d\"", &mut unreadable),
            approve_above: read(cluster, keys::APPROVE_ABOVE, number, "\"10\"", &mut unreadable),
            unreadable,
        }
    }
}

fn read<T>(
    cluster: &Object,
    key: &'static str,
    parse: impl Fn(&str) -> Result<T, String>,
    example: &'static str,
    unreadable: &mut Vec<Unreadable>,
) -> Option<T> {
    let parsed = match &cluster.0["metadata"]["annotations"][key] {
        Value::Null => return None,
        Value::String(text) => parse(text),
        _ => Err("it is not in quotes".into()),
    };
    parsed.map_err(|cause| unreadable.push(Unreadable { key, cause, example })).ok()
}

/// A day is 24 hours.
pub fn duration(text: &str) -> Result<SignedDuration, String> {
    let span = text.trim().parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    span.ok().filter(|it| !it.is_negative()).ok_or_else(|| "it is not a length of time".into())
}

/// Kubernetes keeps its times in whole seconds.
pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

/// The value of [`keys::APPROVED`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    pub by: String,
    pub at: Timestamp,
    /// Whether it also waives window, freeze and soak.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub now: bool,
    /// A short hash for each part of the change. It holds while all that is left to start is among them.
    pub parts: BTreeSet<String>,
}

impl Approval {
    pub fn new(by: String, at: Timestamp, now: bool, parts: BTreeSet<String>) -> Self {
        Self { by, at: whole_seconds(at), now, parts }
    }

    pub fn of(cluster: &Object) -> Option<Self> {
        serde_json::from_str(cluster.annotation(keys::APPROVED)?).ok()
    }

    pub fn put(&self, cluster: &mut Object) {
        cluster.set_annotation(keys::APPROVED, json!(self).to_string());
    }
}
