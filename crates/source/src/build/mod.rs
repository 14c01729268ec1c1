//! Directories that kustomize or helm turns into manifests.

mod helm;
mod inputs;
mod kustomize;
mod kustomize_inputs;
mod omission;
mod origins;
mod run;

pub use helm::{CHART_FILE, Release};
pub(crate) use helm::{Chart, Values};
pub use kustomize::KUSTOMIZATION_FILES;
pub(crate) use kustomize::Kustomization;
pub(crate) use omission::Rigour;
pub use omission::{Network, Omission};
