//! Directories that kustomize or helm turns into manifests.

mod helm;
mod inputs;
mod kustomize;
mod origins;
mod run;

pub(crate) use helm::{CHART_FILE, Chart, Values};
pub(crate) use kustomize::{KUSTOMIZATION_FILES, Kustomization};
