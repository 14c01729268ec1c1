pub use crate::model::placement;
pub use crate::observe::{members, progress, rebalance};

pub mod holder {
    use std::collections::BTreeMap;

    use capx_manifest::Object;
    use serde_json::{Value, json};

    use crate::model::kinds::Kinds;
    pub use crate::model::machine_group::*;
    use crate::model::value::meaning;
    use crate::released::plan::Count;

    pub fn size(holder: &Object) -> Count {
        crate::model::machine_group::size(holder).into()
    }

    pub fn machine_paths(holder: &Object, role: Role) -> Vec<String> {
        Kinds::built_in().of(holder).machine_paths(holder, role)
    }

    pub fn control_plane_fields(kind: &str, spec: &Value) -> BTreeMap<String, Value> {
        let row = Kinds::built_in().row(kind.strip_suffix("Template").unwrap_or(kind));
        row.machine_fields(&Object(json!({"spec": spec})), meaning::of_config)
    }
}

pub mod built {
    use capx_manifest::Object;

    use super::members::Members;
    pub use crate::observe::built::ConfigDigest;
    use crate::released::plan::{self, Notice};

    pub fn before_in_place_edit(members: &Members<'_>, pool: &Object) -> Option<Notice> {
        plan::notices(crate::observe::built::before_in_place_edit(members, pool)).pop()
    }
}

pub mod survey {
    use std::sync::Arc;

    use capx_manifest::Object;
    use jiff::Timestamp;
    use serde::{Deserialize, Serialize};

    use super::placement::Spread;
    use super::progress::Progress;
    use crate::gate::fleet::ALONE;
    use crate::model::observed::Observed;
    use crate::observe::bastion::Bastion;
    pub use crate::observe::causes::template_changes;
    pub use crate::output::GroupStatus as Holder;
    use crate::pipeline::Context;
    use crate::released::plan::{self, Notice, Settings};
    use crate::request::Request;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Survey {
        pub control_plane: Option<Holder>,
        pub pools: Vec<Holder>,
        pub spread: Option<Spread>,
        pub bastion: Option<Bastion>,
        pub notices: Vec<Notice>,
    }

    impl Survey {
        pub fn holders(&self) -> impl Iterator<Item = &Holder> {
            self.control_plane.iter().chain(&self.pools)
        }
    }

    pub fn survey(cluster: &Object, observed: &dyn Observed, settings: &Settings, now: Timestamp) -> Survey {
        let it = Request::new(&Arc::new(cluster.clone()), None, Context::new(observed, settings, now, ALONE)).status();
        let notices = plan::notices(it.notices);
        Survey { control_plane: it.control_plane, pools: it.pools, spread: it.spread, bastion: it.bastion, notices }
    }

    pub fn zone_notices(cluster: &Object, control_plane: &Object, progress: &Progress) -> Vec<Notice> {
        plan::notices(crate::observe::zones::zone_notices(cluster, control_plane, progress))
    }
}
