//! Objects that Git states, and asks not to be applied.

use capx_manifest::Object;

use super::{Basis, Change};
use crate::model::apply_policy::ApplyPolicy;
use crate::model::notice::{Notice, NoticeKind};

impl Basis<'_> {
    /// A base revision is taken to run whole.
    pub fn is_left_alone(self, stated: &Object) -> bool {
        let policy = ApplyPolicy::of(stated).filter(|_| self.intent.is_judged && ApplyPolicy::is_honoured_for(stated));
        policy.is_some_and(|(policy, _)| policy == ApplyPolicy::Never || self.state.live(stated).is_some())
    }
}

pub fn notices(basis: Basis<'_>) -> Change {
    let notice = |stated: &Object| {
        let (_, setting) = ApplyPolicy::of(stated)?;
        let (kind, message, fix) = match ApplyPolicy::is_honoured_for(stated) {
            true if !basis.is_left_alone(stated) => return None,
            true => {
                (NoticeKind::NoEffect, "so no edit of it or of its templates is applied", "Remove that to roll it out.")
            }
            false => (
                NoticeKind::Condition,
                "which capx does not honour on this kind",
                "To hold a cluster, run `kubectl capx suspend`.",
            ),
        };
        Some(Notice::new(kind, basis.intent.rollout.key_of(stated), format!("it has {setting}, {message}"), fix.into()))
    };
    Change::noting(basis.intent.objects().iter().filter_map(notice))
}
