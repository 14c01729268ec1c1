//! A write that may be made. Only the gate can make one, and the executor takes nothing else.

use crate::change::collect;
use crate::model::action::Action;
use crate::model::observed::Observed;

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Permit {
    action: Action,
    is_bookkeeping: bool,
}

impl Permit {
    pub(super) fn new(action: Action) -> Self {
        Self { action, is_bookkeeping: false }
    }

    pub(super) fn bookkeeping(action: Action) -> Self {
        Self { action, is_bookkeeping: true }
    }

    pub fn action(&self) -> &Action {
        &self.action
    }

    /// Whether it only sets annotations that no step stands for.
    pub fn is_bookkeeping(&self) -> bool {
        self.is_bookkeeping
    }
}

/// The deletions of the copies in `namespace` that nothing refers to. No machine depends on those.
pub fn unused_copies(namespace: &str, observed: &dyn Observed) -> Vec<Permit> {
    collect::unused_copies(namespace, observed).into_iter().map(|live| Permit::new(Action::Delete { live })).collect()
}
