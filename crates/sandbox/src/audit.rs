//! The API server's audit log, which says exactly what one user asked for.

use std::fs;
use std::path::Path;

use anyhow::Result;
use capx_manifest::Object;
use serde_json::{Value, json};

use crate::server::ADMINISTRATOR;

pub(crate) const LOG: &str = "audit.log";

/// One request that the API server answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The plural, as in `machinedeployments`; empty for discovery.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub dry_run: bool,
    /// The HTTP status of the answer.
    pub code: u16,
}

impl Request {
    /// Whether it tried to change something.
    pub fn is_write(&self) -> bool {
        !self.dry_run && !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }
}

/// Logs everybody but the sandbox itself and its controllers, who make most of the requests.
pub(crate) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "None", "users": [ADMINISTRATOR, "system:apiserver"]},
            {"level": "Metadata", "verbs": ["watch"], "omitStages": ["ResponseComplete"]},
            {"level": "Metadata"},
        ],
    })
}

/// A moment in the audit log. The default is its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct AuditMark(usize);

pub(crate) fn mark(dir: &Path) -> Result<AuditMark> {
    let log = fs::read(dir.join(LOG))?;
    Ok(AuditMark(log.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)))
}

pub(crate) fn requests(dir: &Path, user: &str, since: AuditMark) -> Result<Vec<Request>> {
    let log = fs::read(dir.join(LOG))?;
    let log = String::from_utf8_lossy(&log[since.0..]);
    let mut requests = Vec::new();
    // A last line without its newline is still being written.
    for line in log.split_inclusive('\n').filter(|line| line.ends_with('\n') && line.contains(user)) {
        let event: Object = serde_json::from_str(line)?;
        let text = |path| event.str(path).unwrap_or_default().to_owned();
        if text("user.username") == user {
            requests.push(Request {
                verb: text("verb"),
                resource: text("objectRef.resource"),
                subresource: text("objectRef.subresource"),
                namespace: text("objectRef.namespace"),
                name: text("objectRef.name"),
                dry_run: text("requestURI").contains("dryRun=All"),
                code: event.int("responseStatus.code").unwrap_or_default().try_into()?,
            });
        }
    }
    Ok(requests)
}
