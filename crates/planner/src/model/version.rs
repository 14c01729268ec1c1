//! Kubernetes versions as Cluster API's providers spell them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How many minors a kubelet may be behind the API server.
pub const MAX_SKEW: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Minor {
    pub major: u64,
    pub minor: u64,
}

impl Minor {
    /// Also reads `1.30`, which managed control planes take.
    pub fn of(version: &str) -> Option<Self> {
        let bare = version.strip_prefix('v').unwrap_or(version);
        let parsed = semver::Version::parse(bare).or_else(|_| semver::Version::parse(&format!("{bare}.0"))).ok()?;
        Some(Self { major: parsed.major, minor: parsed.minor })
    }

    /// How many minors this is ahead of `other`.
    pub fn ahead_of(self, other: Self) -> u64 {
        match self.major.cmp(&other.major) {
            std::cmp::Ordering::Less => 0,
            std::cmp::Ordering::Equal => self.minor.saturating_sub(other.minor),
            std::cmp::Ordering::Greater => u64::MAX,
        }
    }

    pub(crate) fn previous(self) -> Self {
        Self { minor: self.minor.saturating_sub(1), ..self }
    }

    pub fn next(self) -> Self {
        Self { minor: self.minor.saturating_add(1), ..self }
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}.{}", self.major, self.minor)
    }
}

/// The version with its `v`, as Cluster API's webhooks store it.
pub fn with_prefix(version: &str) -> String {
    if semver::Version::parse(version).is_ok() { format!("v{version}") } else { version.to_owned() }
}

/// Whether two spellings name one build. k0s adds its first build's suffix where there is none.
pub fn same(left: &str, right: &str) -> bool {
    fn bare(version: &str) -> &str {
        version.trim_start_matches('v').trim_end_matches("+k0s.0").trim_end_matches("-k0s.0")
    }
    bare(left) == bare(right)
}

/// Orders versions for display; what does not parse comes first.
pub fn sort_key(version: &str) -> Option<semver::Version> {
    semver::Version::parse(version.trim_start_matches('v')).ok()
}
