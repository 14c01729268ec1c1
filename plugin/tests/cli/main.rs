//! The real binary, with a cleared environment.

mod argocd;
mod check;
mod history;
mod live_plan;
mod markdown;
mod plan;
mod reference;
mod removals;
mod render;
mod shell;
mod support;
mod variables;
mod wrap;
