//! A live bastion, as its provider reports it.

use std::collections::BTreeSet;
use std::sync::Arc;

use capx_manifest::{Key, Object};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::bastions::{Row, Strategy, Table};
use crate::model::kinds::{Kind, Kinds};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::observed::Observed;
use crate::model::value::diff::{FieldChange, diff};
use crate::model::value::meaning::covers;
use crate::model::{capi, keys, refs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CyclePhase {
    /// The bastion is still on, until the provider has caught up with its allow-list.
    Preparing,
    Stopping,
    Starting,
}

/// The value of [`keys::BASTION_CYCLE`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    pub phase: CyclePhase,
    pub since: Timestamp,
    /// The instance that is being replaced, its address and its hash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(default)]
    pub retries: u32,
    /// Counts up while preparing: each change of the annotation makes the provider look again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nudges: Option<i64>,
}

impl Cycle {
    pub fn of(object: &Object) -> Option<Self> {
        serde_json::from_str(object.annotation(keys::BASTION_CYCLE)?).ok()
    }

    pub fn encode(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Off,
    Starting,
    Running,
    /// The old instance is being taken away.
    Stopping,
    /// A service whose provider reports no instance.
    Unreported,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bastion {
    pub holder: Key,
    pub phase: Phase,
    pub instance: Option<String>,
    pub address: Option<String>,
    /// Whether a recreation is under way.
    pub recreating: bool,
    /// Running value → the spec's value.
    pub differs: Vec<FieldChange>,
    /// The provider's word on a bastion that is not running.
    pub message: Option<String>,
}

/// The object that holds a bastion, with its provider's row.
#[derive(Clone, Debug)]
pub struct Site<'a> {
    pub row: &'a Row,
    pub live: Arc<Object>,
    server: Option<Arc<Object>>,
    pub(crate) kind: &'a Kind,
}

/// The Cluster's bastion, if its infrastructure cluster or control plane has one in any state.
pub fn find<'a>(cluster: &Object, observed: &dyn Observed, table: &'a Table) -> Option<Site<'a>> {
    refs::references(cluster, cluster.namespace()).into_iter().find_map(|reference| {
        let row = table.row(&reference.key.group, &reference.key.kind, observed)?;
        let site = Site::new(row, observed.get(&reference.key, None)?, cluster.name(), observed).by(table);
        (row.is_on(&site.live) || site.cycle().is_some()).then_some(site)
    })
}

impl<'a> Site<'a> {
    pub fn new(row: &'a Row, live: Arc<Object>, cluster: &str, observed: &dyn Observed) -> Self {
        let server = row.server.as_ref().and_then(|server| {
            observed.get(
                &Key::new(&row.group, &server.kind, live.namespace(), &format!("{cluster}{}", server.suffix)),
                None,
            )
        });
        Self { row, kind: Kinds::built_in().of(&live), live, server }
    }

    pub(crate) fn by(self, table: &'a Table) -> Self {
        Self { kind: table.kinds.of(&self.live), ..self }
    }

    /// The switch, and every field whose edit takes the running instance away.
    pub(crate) fn gated_fields(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.row.fields.iter().chain(&self.row.switch).chain(self.row.outer_fields(self.kind))
    }

    pub fn cycle(&self) -> Option<Cycle> {
        Cycle::of(&self.live)
    }

    /// Whether a new instance has been asked for.
    pub fn is_requested(&self) -> bool {
        self.live.annotation(keys::BASTION_HASH) == Some(keys::RECREATE)
    }

    pub fn instance(&self) -> Option<&str> {
        self.live.str(&self.row.status.id).filter(|id| !id.is_empty())
    }

    pub fn address(&self) -> Option<&str> {
        self.live.str(self.row.status.address.as_ref()?).filter(|address| !address.is_empty())
    }

    pub fn is_running(&self) -> bool {
        let status = &self.row.status;
        let switches = [(&status.address_unless, true), (&status.address_if, false)];
        let mut waivers = switches
            .into_iter()
            .filter_map(|(path, waives)| Some(self.live.bool(path.as_ref()?) == Some(waives)))
            .peekable();
        let needs_address = waivers.peek().is_some() && !waivers.any(|is_waived| is_waived);
        self.instance().is_some()
            && self.live.str(&status.state) == Some(&status.running)
            && (!needs_address || self.address().is_some())
    }

    /// OpenStack clears its status before the instance goes, so its server object must be gone too.
    pub fn is_gone(&self) -> bool {
        self.instance().is_none() && self.server.is_none()
    }

    /// Whether the allow-list that `object` states is live, and the provider's status has caught up with it.
    pub fn knows_allow_list(&self, object: &Object) -> bool {
        let Some((list, group)) = self.row.allow_list.as_ref().and_then(|it| Some((it, self.live.get(&it.group)?)))
        else {
            return true;
        };
        let ipv4 = |blocks: &[Value]| -> BTreeSet<String> {
            blocks.iter().filter_map(Value::as_str).filter(|block| !block.contains(':')).map(str::to_owned).collect()
        };
        let rules = group["ingressRule"].as_array().into_iter().flatten();
        let seen: BTreeSet<String> =
            rules.filter_map(|rule| rule["cidrBlocks"].as_array()).flat_map(|it| ipv4(it)).collect();
        let (live, stated) = (ipv4(self.live.items(&list.spec)), ipv4(object.items(&list.spec)));
        seen == live && (stated.is_empty() || stated == live)
    }

    pub fn message(&self) -> Option<String> {
        let status = &self.row.status;
        let own = status.condition.as_ref().and_then(|kind| capi::condition(&self.live, kind));
        let server_kind = self.row.server.as_ref().and_then(|server| server.condition.as_ref());
        let failing = self.server.iter().zip(server_kind).filter_map(|(it, kind)| capi::condition(it, kind)).chain(own);
        let stated = status.message.as_ref().and_then(|path| self.live.str(path)).map(str::to_owned);
        failing.filter(|condition| condition.is_false()).find_map(|condition| condition.message()).or(stated)
    }

    /// What the running instance has for a spec field, where the provider tells.
    pub fn reported(&self, field: &str) -> Option<&Value> {
        let by_status = self.row.status.reports.get(field).and_then(|path| self.live.get(path));
        by_status.or_else(|| self.server.as_ref()?.get(self.row.server.as_ref()?.reports.get(field)?))
    }

    /// Where the running instance is not what `object` states. An empty value leaves the choice to the provider.
    pub fn differences(&self, object: &Object) -> Vec<FieldChange> {
        let object = &self.kind.respelt(object);
        let fields =
            self.row.status.reports.keys().chain(self.row.server.iter().flat_map(|server| server.reports.keys()));
        let pairs =
            fields.filter_map(|field| Some((field, self.reported(field)?, object.get(field).filter(|it| *it != "")?)));
        let differing = pairs.filter(|(_, running, stated)| self.is_running() && !covers(running, stated));
        differing.flat_map(|(field, running, stated)| diff(field, running, stated)).collect()
    }

    pub fn phase(&self) -> Phase {
        match self.cycle() {
            _ if self.row.strategy == Strategy::Immutable => Phase::Unreported,
            Some(cycle) if cycle.phase == CyclePhase::Stopping && !self.is_gone() => Phase::Stopping,
            _ if !self.row.is_on(&self.live) => Phase::Off,
            Some(cycle) if cycle.phase != CyclePhase::Preparing && cycle.old.as_deref() == self.instance() => {
                Phase::Starting
            }
            _ if self.is_running() => Phase::Running,
            _ => Phase::Starting,
        }
    }

    pub fn describe(&self) -> Bastion {
        let phase = self.phase();
        Bastion {
            holder: self.live.key(),
            phase,
            instance: self.instance().map(str::to_owned),
            address: self.address().map(str::to_owned),
            recreating: self.cycle().is_some(),
            differs: if phase == Phase::Running { self.differences(&self.live) } else { Vec::new() },
            message: self.message().filter(|_| phase != Phase::Running),
        }
    }

    /// Warns that a recreation to `object`'s spec loses `address`.
    pub fn address_warning(&self, address: Option<&str>, object: &Object) -> Option<Notice> {
        let pin = self.row.pinned_address.as_ref();
        let address = address.filter(|address| pin.is_none_or(|path| object.str(path) != Some(address)))?;
        let keep = pin.map(|path| format!(" To keep an address, pin it in {path}.")).unwrap_or_default();
        let fix = format!("Update whatever connects to it or allows it.{keep}");
        Some(Notice::new(
            NoticeKind::AddressChanges,
            self.live.key(),
            format!("the bastion's address will change from {address}"),
            fix,
        ))
    }

    pub fn warnings(&self, cluster: &str) -> Vec<Notice> {
        let command = format!("`kubectl capx recreate bastion {cluster} -n {}`", self.live.namespace());
        let notice = |kind, message: String, fix: String| Notice::new(kind, self.live.key(), message, fix);
        if let Some(cycle) = self.cycle() {
            let off = (cycle.phase == CyclePhase::Stopping).then(|| {
                let fix = format!("A running capx turns it on again as Git says; without one, run {command}.");
                notice(NoticeKind::BastionOff, format!("capx turned the bastion off at {}", cycle.since), fix)
            });
            return off.into_iter().chain(self.address_warning(cycle.address.as_deref(), &self.live)).collect();
        }
        let differences: Vec<String> = self.describe().differs.iter().map(FieldChange::to_string).collect();
        let fix = format!("Run {command} to replace it.");
        let message = format!("the running bastion differs from its spec ({})", differences.join("; "));
        (!differences.is_empty()).then(|| notice(NoticeKind::OutdatedBastion, message, fix)).into_iter().collect()
    }
}
