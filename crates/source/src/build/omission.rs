//! What a build goes without when it is only looked at, and never applied.

use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Omission {
    /// Left out only where the network is not to be used.
    RemoteBase(String),
    /// A chart's dependency, or one of a kustomization's `helmCharts`.
    RemoteChart(String),
    /// A generator or transformer that runs a program, by its kind.
    Plugin(String),
    /// ksops, which adds the objects that it decrypts and changes no other.
    Decryption,
    /// A generator's file that Git ignores. An empty one stands in.
    UncommittedFile(String),
}

#[derive(Clone, Copy)]
pub(crate) enum Rigour<'a> {
    /// For what is applied: nothing is left out.
    Strict,
    /// With the test for a real path that Git ignores and does not hold.
    Lenient(&'a (dyn Fn(&Path) -> bool + Sync)),
}

impl Rigour<'_> {
    pub fn is_lenient(self) -> bool {
        matches!(self, Self::Lenient(_))
    }

    pub fn skips(self, real: &Path) -> bool {
        matches!(self, Self::Lenient(is_uncommitted) if is_uncommitted(real))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Network {
    Allowed,
    Avoided,
}
