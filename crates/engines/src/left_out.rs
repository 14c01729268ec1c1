//! What was passed over, since it cannot reach a machine.

use std::collections::HashSet;
use std::sync::Arc;

use capx_planner::output::{LeftOut, Reason, Unseen};
use capx_source::Omission;

use crate::needs::Read;
use crate::part::{Part, Standing};
use crate::side::Side;

/// `base` tells which dormant pieces the commit edits.
pub fn list(head: &Side<'_>, base: Option<&Side<'_>>, read: &[Read], unseen: &[Unseen]) -> Vec<LeftOut> {
    let identity = |part: &Part| Arc::as_ptr(&part.shared);
    let was_read: HashSet<_> = read.iter().map(|it| identity(&it.part)).collect();
    let untouched: HashSet<_> = base.iter().flat_map(|base| &base.parts).map(identity).collect();
    let mut all = Vec::new();
    for part in &head.parts {
        let (shared, scent) = (&part.shared, part.shared.scent());
        let reason = match part.standing {
            Standing::Dormant => {
                (scent.has_cluster_api && !untouched.contains(&identity(part))).then_some(Reason::NotListed)
            }
            _ if shared.known_fault().is_some() => Some(Reason::Unreadable),
            _ if was_read.contains(&identity(part)) || shared.is_file() || scent.defines_units => None,
            _ => Some(Reason::NotBuilt),
        };
        all.extend(reason.map(|reason| LeftOut::new(part.name(), reason)));
        let omitted =
            shared.piece.omissions().iter().filter(|_| reason.is_none()).filter_map(|omission| match omission {
                Omission::Decryption => {
                    Some(LeftOut::new(format!("the ksops generator of {}", part.name()), Reason::Secret))
                }
                Omission::UncommittedFile(file) => Some(LeftOut::new(file.clone(), Reason::Secret)),
                Omission::RemoteChart(chart) => {
                    Some(LeftOut::new(format!("the chart {chart} of {}", part.name()), Reason::Remote))
                }
                Omission::Plugin(kind) => {
                    Some(LeftOut::new(format!("the plugin {kind} of {}", part.name()), Reason::Remote))
                }
                _ => None,
            });
        all.extend(omitted.filter(|_| unseen.iter().all(|it| it.name != part.name())));
    }
    let remote = head.units.iter().filter(|unit| unit.content.opaque.iter().any(|it| !it.obstacle.is_partial()));
    all.extend(remote.map(|unit| LeftOut::new(unit.definition.document.object.key().to_string(), Reason::Remote)));
    all.retain(|it| unseen.iter().all(|told| told.name != it.name));
    all.sort();
    all.dedup();
    all
}
