//! The real binary, with a cleared environment.

mod annotations;
mod argocd;
mod argocd_repositories;
mod change_control;
mod check;
mod checkouts;
mod class_upgrades;
mod classes;
mod crds;
mod flux_repositories;
mod history;
mod leniency;
mod limits;
mod live_plan;
mod markdown;
mod plan;
mod providers;
mod readability;
mod reference;
mod removals;
mod render;
mod shell;
mod support;
mod variables;
mod wrap;
