//! Numbers of machines, as bounds, and what keeps the bounds apart. The JSON is public.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Certainty {
    Exact,
    /// An autoscaler decides the size.
    AtLeast,
    /// Something decides that capx cannot see.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Count {
    /// The lower bound.
    pub count: u32,
    pub certainty: Certainty,
    /// `None` where nothing limits it.
    #[serde(default)]
    pub at_most: Option<u32>,
}

impl Count {
    pub const UNKNOWN: Self = Self { count: 0, certainty: Certainty::Unknown, at_most: None };

    pub fn exact(count: u32) -> Self {
        Self { count, certainty: Certainty::Exact, at_most: Some(count) }
    }

    /// The size of a group that something other than Git scales.
    pub(crate) fn scaled(least: u32, most: Option<u32>) -> Self {
        Self::bounded(least, most, Certainty::AtLeast)
    }

    pub(crate) fn between(least: u32, most: Option<u32>) -> Self {
        Self::bounded(least, most, Certainty::Unknown)
    }

    fn bounded(count: u32, at_most: Option<u32>, certainty: Certainty) -> Self {
        if at_most.is_some_and(|most| most <= count) { Self::exact(count) } else { Self { count, certainty, at_most } }
    }

    fn weaker(self, other: Self) -> Certainty {
        let is_unknown = [self, other].iter().any(|it| it.certainty == Certainty::Unknown);
        if is_unknown { Certainty::Unknown } else { Certainty::AtLeast }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        let at_most = self.at_most.zip(other.at_most).map(|(own, other)| own.saturating_add(other));
        Self::bounded(self.count.saturating_add(other.count), at_most, self.weaker(other))
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let at_most = match (self.at_most, other.at_most) {
            (Some(0), _) | (_, Some(0)) => Some(0),
            (own, other) => own.zip(other).map(|(own, other)| own.saturating_mul(other)),
        };
        Self::bounded(self.count.saturating_mul(other.count), at_most, self.weaker(other))
    }

    pub(crate) fn less(self, fewer: u32) -> Self {
        let at_most = self.at_most.map(|most| most.saturating_sub(fewer));
        Self::bounded(self.count.saturating_sub(fewer), at_most, self.certainty)
    }

    pub(crate) fn at_most(self, limit: Self) -> Self {
        let at_most = self.at_most.into_iter().chain(limit.at_most).min();
        Self::bounded(self.count.min(limit.count), at_most, self.weaker(limit))
    }

    /// Of a group of this size that gets the size `wanted`, those that are replaced. The others are only removed.
    pub(crate) fn kept_at(self, wanted: Self) -> Self {
        // An autoscaler takes its time to come down to a new maximum.
        self.at_most(if wanted.certainty == Certainty::Exact { wanted } else { Self { at_most: None, ..wanted } })
    }

    pub(crate) fn or_none(self) -> Self {
        Self::between(0, self.at_most)
    }
}

/// `2 to 37 machines`.
pub fn machines(least: u64, most: Option<u64>) -> String {
    let noun = if most.unwrap_or(least) == 1 { "machine" } else { "machines" };
    match most {
        Some(most) if most == least => format!("{least} {noun}"),
        Some(most) => format!("{least} to {most} machines"),
        None if least == 0 => "an unknown number of machines".to_owned(),
        None => format!("at least {least} {noun}"),
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Release 0.1.0 stored no upper bound.
        let most = if self.certainty == Certainty::Exact { Some(self.count) } else { self.at_most };
        f.write_str(&machines(self.count.into(), most.map(u64::from)))
    }
}

/// What capx cannot see, and so cannot count exactly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason")]
#[non_exhaustive]
pub enum BlindSpot {
    ExternalPatch {
        patch: String,
        extension: String,
    },
    TemplateFunction {
        patch: String,
        function: String,
    },
    /// A patch needs a field that a provider's template lacks in Git.
    MissingPath {
        patch: String,
        path: String,
    },
    /// The class fails for the Cluster as it runs, so there is nothing to compare with.
    FailingPatch {
        patch: String,
    },
    /// A ClusterClass or one of its templates, as `Kind name`.
    Elsewhere {
        object: String,
    },
    UpgradeExtension {
        extension: String,
    },
    OwnName,
    Conversion,
    UnknownProvider {
        kind: String,
    },
    MachinePool,
    OnDelete,
    InPlaceUpdates,
    MidRollout,
    CertificateAge,
    FirstMachine,
    HeldUpgrade,
    RunningVersion,
    UnresolvedVariable,
    /// Engines apply other clusters of the repository, and none applies this one.
    NotApplied,
    ChartVersion,
    Encrypted,
}

impl fmt::Display for BlindSpot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentence = match self {
            Self::ExternalPatch { patch, extension } => {
                &format!("patch {patch} calls the extension {extension}, which may change any template")
            }
            Self::TemplateFunction { patch, function } => {
                &format!("patch {patch} uses {function}, which capx cannot evaluate")
            }
            Self::MissingPath { patch, path } => {
                &format!("patch {patch} needs {path}, and fails unless the provider fills that in")
            }
            Self::FailingPatch { patch } => &format!("patch {patch} fails for the Cluster as it was"),
            Self::Elsewhere { object } => &format!("{object} is not in these files; add it with -f"),
            Self::UpgradeExtension { extension } => &format!("the extension {extension} chooses the upgrade's steps"),
            Self::OwnName => {
                "a patch writes a template's name into that template, so Cluster API replaces it again and again"
            }
            Self::Conversion => "the API version changes, and only a server can compare the two",
            Self::UnknownProvider { kind } => {
                &format!("capx does not know which fields of {kind} replace machines; --config can tell it")
            }
            Self::MachinePool => "a MachinePool's provider decides which machines it replaces",
            Self::OnDelete => "with the OnDelete strategy, each machine is replaced only when you delete it",
            Self::InPlaceUpdates => "an extension may update machines in place",
            Self::MidRollout => "a rollout is under way, and some machines may already match",
            Self::CertificateAge => "it depends on when each machine's certificates expire",
            Self::FirstMachine => {
                "the cluster's first machine, if it still runs, is compared with initConfiguration, and no other is"
            }
            Self::HeldUpgrade => "the files do not show which version a held pool runs",
            Self::RunningVersion => "the files do not show which version the machines run",
            Self::UnresolvedVariable => "it depends on a ${variable} that has no value",
            Self::NotApplied => "nothing in this repository applies these files; name them with -f if something does",
            Self::Encrypted => "the Secret's content is encrypted or kept elsewhere, and may be the same",
            Self::ChartVersion => {
                "Flux takes an edit of a chart only with a new version in Chart.yaml, or with reconcileStrategy: Revision"
            }
        };
        f.write_str(sentence)
    }
}

/// A count, with the reasons why it is not exact.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub count: Count,
    pub blind_spots: Vec<BlindSpot>,
}

impl From<Count> for Estimate {
    fn from(count: Count) -> Self {
        Self { count, blind_spots: Vec::new() }
    }
}

impl Estimate {
    /// With wider bounds. Where they stay exact, the blind spot does not matter.
    pub fn widened(mut self, count: Count, blind_spot: BlindSpot) -> Self {
        if count.certainty != Certainty::Exact && !self.blind_spots.contains(&blind_spot) {
            self.blind_spots.push(blind_spot);
        }
        Self { count, ..self }
    }

    /// Of the machines that either of two edits replaces, in one rollout.
    pub fn or(mut self, other: Self) -> Self {
        let most = |it: &Self| it.count.at_most.unwrap_or(u32::MAX);
        let covers = |wider: &Self, it: &Self| wider.count.count >= it.count.count && most(wider) >= most(it);
        if covers(&self, &other) || covers(&other, &self) {
            return if covers(&self, &other) { self } else { other };
        }
        let at_most = self.count.at_most.zip(other.count.at_most).map(|(own, other)| own.max(other));
        self.count = Count::between(self.count.count.max(other.count.count), at_most);
        self.blind_spots.extend(other.blind_spots);
        self.blind_spots.dedup();
        self
    }

    /// Perhaps none is replaced.
    pub fn doubted(self, blind_spot: BlindSpot) -> Self {
        let count = self.count.or_none();
        self.widened(count, blind_spot)
    }
}
