//! Telling that a Secret or ConfigMap has changed, without keeping what it holds.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use capx_manifest::{Key, Object, digest};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::Sha256;

use super::keys;

/// The Secret in each namespace whose random `key` makes the recorded hashes useless for guessing.
const KEY_SECRET: &str = "capx-content-key";

pub(crate) fn key_secret(namespace: &str) -> Object {
    let metadata = json!({"name": KEY_SECRET, "namespace": namespace});
    Object(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "immutable": true}))
}

/// The planner has no source of chance, so whoever creates this Secret fills it.
pub fn is_key_secret(key: &Key) -> bool {
    is_holder(key) && key.name == KEY_SECRET
}

pub fn with_key(secret: &Object, key: &[u8]) -> Object {
    let mut filled = secret.clone();
    filled.set("data.key", BASE64_STANDARD.encode(key));
    filled
}

pub(crate) fn is_holder(key: &Key) -> bool {
    key.group.is_empty() && ["Secret", "ConfigMap"].contains(&key.kind.as_str())
}

/// A hash in place of each value, which stays in this process. `stringData` is read as the server would store it.
pub(crate) fn digests(holder: &Object) -> Value {
    let entries = |field: &str| holder.0[field].as_object().into_iter().flatten();
    let stored = entries("data").chain(entries("binaryData")).map(|(key, value)| (key, digest(value)));
    let encoded = |value: &Value| digest(&BASE64_STANDARD.encode(value.as_str().unwrap_or_default()).into());
    stored.chain(entries("stringData").map(|(key, value)| (key, encoded(value)))).collect()
}

pub(crate) fn keyed_hash(key: &Object, value: &Value) -> Option<String> {
    let mac = Hmac::<Sha256>::new_from_slice(key.str("data.key")?.as_bytes()).ok()?;
    Some(hex::encode(&mac.chain_update(value.to_string()).finalize().into_bytes()[..12]))
}

/// The value of [`keys::CONTENT`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// Tells one key from another.
    pub key: String,
    /// By `Kind/name/key`.
    pub reads: BTreeMap<String, Seen>,
}

impl Record {
    pub fn of(cluster: &Object) -> Self {
        cluster.annotation(keys::CONTENT).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub hash: String,
    /// Machines from before this time were built from other content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<Timestamp>,
    /// What it was, for as long as no machine has been built since: a revert to that replaces nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Box<Seen>>,
}

impl Seen {
    /// `newest` is when the youngest machine that reads it was made.
    pub fn followed_by(mut self, hash: String, now: Timestamp, newest: Option<Timestamp>) -> Self {
        self.before = self.before.filter(|_| newest < self.changed);
        match self.before.take_if(|_| self.hash != hash) {
            _ if self.hash == hash => self,
            Some(before) if before.hash == hash => *before,
            before => Self { hash, changed: Some(now), before: before.or(Some(Box::new(self))) },
        }
    }
}
