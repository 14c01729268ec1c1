//! The real binary, with a cleared environment.

mod argocd;
mod check;
mod class_upgrades;
mod classes;
mod crds;
mod history;
mod live_plan;
mod markdown;
mod plan;
mod providers;
mod reference;
mod removals;
mod render;
mod shell;
mod support;
mod variables;
mod wrap;
