//! The paths of release 0.1.0.

pub use crate::change::collect;
pub use crate::intent::{bundle, partition, render, validate, wrap};
pub use crate::model::{capi, copies, finding, keys, protect, providers, refs, rollout, selector, variables, version};
pub use crate::observe::{snapshot, trim};
pub use crate::output as report;

pub mod bastion {
    pub use crate::change::bastion_request::{Manual, NoRecreation, next_manual_step, request_recreation};
    pub use crate::model::bastions::{ConfigError, Row, Strategy, Table};
    pub use crate::observe::bastion::{Bastion, Cycle, CyclePhase, Phase, Site, find};
}

pub mod check {
    pub use crate::checks::{before_render, check};
    pub use crate::intent::layout::Layout;
    pub use crate::intent::validate::oversized;
}

pub mod cluster {
    pub use crate::model::{machine_group as holder, placement};
    pub use crate::observe::{built, members, progress, rebalance};

    pub mod survey {
        pub use crate::observe::cluster_state::{
            ClusterState as Survey, MachineGroup as Holder, survey, template_changes, zone_notices,
        };
    }
}

pub mod fleet {
    pub use crate::gate::fleet::{Peer, wait};
    pub use crate::model::step::FleetWait;
}

pub mod observed {
    pub use crate::model::observed::{DryRun as Trial, Observed, Preview, Selector};
}

pub mod plan {
    pub use crate::change::{Context, Plan, Retirement, deletes_on_removal, engine_objects, plan, retire};
    pub use crate::model::action::Action;
    pub use crate::model::manifest::prepare;
    pub use crate::model::notice::{Notice, NoticeKind, Refusal, RefusalKind};
    pub use crate::model::settings::Settings;
    pub use crate::model::state::{Activity, State};
    pub use crate::model::step::{Certainty, Count, Step, StepKind, StepStatus, Wait};
    pub use crate::model::text::list_names;
}

pub mod value {
    pub use crate::model::value::{arguments, fields, meaning, takeover};

    pub mod diff {
        pub use crate::model::value::diff::{FieldChange as Change, HIDDEN, child_path, diff, scrub, shorten, within};
    }
}
