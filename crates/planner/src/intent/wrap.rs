//! What an engine applies in place of the manifests: ClusterRollouts, and the objects that pass through.

use std::collections::{BTreeSet, HashMap, HashSet};

use capx_manifest::{Document, DocumentRef, Object};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::bundle::{WaveStamps, in_order};
use super::grouping::BundleOptions;
use super::layout::Layout;
use super::validate;
use crate::model::finding::{Code, Finding};
use crate::model::rollout::{self, Rollout, RolloutSpec};
use crate::model::value::strings::strings;
use crate::model::{protect, variables};

const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
const HOOKS: [&str; 2] = ["argocd.argoproj.io/hook", "helm.sh/hook"];
/// The Secrets that Cluster API finds by the Cluster's name.
const CLUSTER_SECRETS: [&str; 6] = ["ca", "etcd", "sa", "proxy", "kubeconfig", "apiserver-etcd-client"];

#[derive(Clone, Default)]
pub struct WrapOptions<'a> {
    pub bundle: BundleOptions<'a>,
    /// Whether Flux will substitute variables in the result, so that objects which opted out must be escaped.
    pub escape_variables: bool,
    /// Whether to order the result for Argo CD.
    pub sync_waves: bool,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Wrapped {
    /// Pass-through objects, then the ClusterRollouts, then the objects of unselected clusters as they were.
    pub objects: Vec<Object>,
    /// The same ClusterRollouts, unescaped.
    pub rollouts: Vec<Rollout>,
    /// The controller refuses the clusters that have errors. They are wrapped all the same, or they would be pruned.
    pub findings: Vec<Finding>,
}

/// Fails for objects that would change their meaning or collide once wrapped, and for slips that get a Cluster pruned.
pub fn wrap(documents: &[Document], options: &WrapOptions<'_>) -> Result<Wrapped, Vec<Finding>> {
    let wrapping = Wrapping::of(documents, options)?;
    let objects = (0..wrapping.count()).into_par_iter().map(|index| wrapping.object(index)).collect();
    let rollouts = wrapping.order.par_iter().map(|group| wrapping.rollout(*group)).collect();
    Ok(Wrapped { objects, rollouts, findings: wrapping.findings })
}

/// As [`Wrapped`], with each ClusterRollout made only when it is asked for.
pub struct Wrapping<'a> {
    pub findings: Vec<Finding>,
    layout: Layout<'a>,
    options: WrapOptions<'a>,
    pass_through: Vec<Object>,
    /// The groups, in the order in which to apply them.
    order: Vec<usize>,
    unselected: Vec<usize>,
    stamps: WaveStamps,
    sync_waves: Option<SyncWaves>,
}

/// What the rest of a source needs to know of one rollout.
struct Summary {
    group: usize,
    /// `None` for a class.
    wave: Option<i64>,
    findings: Vec<Finding>,
    encrypted: Vec<Finding>,
    stand_in: Rollout,
    sync_waves: Option<SyncWaves>,
    may_be_oversized: bool,
}

impl<'a> Wrapping<'a> {
    /// Fails as [`wrap`] does.
    pub fn of(
        documents: impl IntoIterator<Item: Into<DocumentRef<'a>>>,
        options: &WrapOptions<'a>,
    ) -> Result<Self, Vec<Finding>> {
        let layout = Layout::selected(documents, &options.bundle);
        let mut findings = layout.loose_duplicates();
        let loose = layout.distinct(&layout.parts.pass_through).into_iter();
        let mut pass_through = Vec::from_iter(loose.map(|at| layout.documents[at].unpack().into_owned().object));

        let credentials: HashSet<&str> = pass_through.iter().filter_map(credential_name).collect();
        let summarize = |group: usize| Summary::of(&layout, group, &options.bundle, &credentials);
        let mut summaries: Vec<Summary> = layout.groups().into_par_iter().map(summarize).collect();
        summaries.sort_by_key(|it| it.wave);
        let mut fatal = in_order(summaries.iter().flat_map(|it| it.encrypted.clone()).collect());
        fatal.extend(layout.threats_to_clusters().into_iter().chain(layout.namesakes()));
        if !fatal.is_empty() {
            return Err(fatal);
        }
        findings.extend(summaries.iter().flat_map(|it| it.findings.clone()).chain(layout.slips()));

        let stand_ins = Vec::from_iter(summaries.iter().map(|it| &it.stand_in));
        for index in foundations(&stand_ins, &Vec::from_iter(&pass_through), layout.namespace) {
            protect::mark(&mut pass_through[index]);
        }
        let sync_waves = summaries.iter().filter_map(|it| it.sync_waves).reduce(SyncWaves::and);
        let sync_waves = sync_waves.filter(|_| options.sync_waves);
        sync_waves.inspect(|waves| pass_through.iter_mut().for_each(|object| waves.place(object)));
        let mut wrapping = Self {
            findings: in_order(findings),
            options: options.clone(),
            pass_through,
            order: summaries.iter().map(|it| it.group).collect(),
            unselected: layout.distinct(&layout.parts.unselected),
            stamps: stamps(&layout, &summaries, &options.bundle),
            sync_waves,
            layout,
        };
        let size =
            |it: &Summary| validate::size(&wrapping.rollout(it.group), wrapping.layout.members(it.group).subject());
        let oversized = Vec::from_iter(summaries.iter().filter(|it| it.may_be_oversized).filter_map(size));
        wrapping.findings.extend(oversized);
        Ok(wrapping)
    }

    pub fn has_rollouts(&self) -> bool {
        !self.order.is_empty()
    }

    pub fn count(&self) -> usize {
        self.pass_through.len() + self.order.len() + self.unselected.len()
    }

    /// One of [`Wrapped::objects`], by an index below [`Wrapping::count`].
    pub fn object(&self, index: usize) -> Object {
        let Some(index) = index.checked_sub(self.pass_through.len()) else { return self.pass_through[index].clone() };
        let Some(group) = self.order.get(index) else {
            return self.layout.documents[self.unselected[index - self.order.len()]].unpack().into_owned().object;
        };
        let mut wrapper = wrapper(&self.rollout(*group), self.options.escape_variables);
        self.sync_waves.inspect(|waves| wrapper.set_annotation(SYNC_WAVE, waves.of_rollouts().to_string()));
        wrapper
    }

    fn rollout(&self, group: usize) -> Rollout {
        let mut rollout = untracked(self.layout.members(group).rollout(&self.options.bundle));
        if rollout.is_of_cluster() {
            rollout.spec.waves = self.stamps.for_wave(rollout.wave()).to_vec();
        }
        rollout
    }
}

impl Summary {
    fn of(layout: &Layout<'_>, group: usize, options: &BundleOptions<'_>, credentials: &HashSet<&str>) -> Self {
        let members = layout.members(group);
        let rollout = members.rollout(options);
        let encrypted = encrypted_members(members.iter().map(|(_, it)| it), std::slice::from_ref(&rollout));
        let rollout = untracked(rollout);
        Self {
            group,
            wave: rollout.is_of_cluster().then(|| rollout.wave()),
            findings: members.findings(),
            encrypted,
            stand_in: mentioning(&rollout, (!credentials.is_empty()).then_some(&|text| credentials.contains(text))),
            sync_waves: rollout.spec.objects.iter().map(SyncWaves::of).reduce(SyncWaves::and),
            // Its stamps are yet to come.
            may_be_oversized: validate::stored_bytes(&rollout) > rollout::MAX_BYTES / 2,
        }
    }
}

fn untracked(mut rollout: Rollout) -> Rollout {
    rollout.spec.objects.iter_mut().for_each(protect::strip_tracking);
    rollout
}

/// `summaries` are in the order of their waves.
fn stamps(layout: &Layout<'_>, summaries: &[Summary], options: &BundleOptions<'_>) -> WaveStamps {
    // The last wave gets no stamp, and often is the only one.
    let last = summaries.last().and_then(|it| it.wave);
    let token = |it: &Summary| (it.wave != last).then(|| untracked(layout.members(it.group).rollout(options)).token());
    let tokens: Vec<(i64, Option<String>)> =
        summaries.par_iter().filter_map(|it| Some((it.wave?, token(it)))).collect();
    WaveStamps::of(tokens, Option::unwrap_or_default)
}

/// An engine decrypts only at an object's top level, so the ciphertext would reach the machines.
pub fn encrypted_members<'a>(documents: impl IntoIterator<Item = &'a Document>, rollouts: &[Rollout]) -> Vec<Finding> {
    let is_held = |object: &Object| rollouts.iter().any(|rollout| rollout.spec.objects.contains(object));
    let encrypted = documents.into_iter().filter(|it| it.object.get("sops").is_some() && is_held(&it.object));
    let finding = |document| {
        let message = "it is encrypted with SOPS, and nothing decrypts it inside a ClusterRollout";
        Finding::error(Code::SopsInHash, document, "sops", message.into(), validate::MOVE_TO_SECRET.into())
    };
    encrypted.map(finding).collect()
}

/// Flux reads `substitute: disabled` only on the wrapper. Where it cannot stand there, escaping does its work.
pub fn wrapper(rollout: &Rollout, escape_variables: bool) -> Object {
    let mut wrapper = rollout.to_object();
    let (exempt, others): (Vec<&Object>, Vec<&Object>) =
        rollout.spec.objects.iter().partition(|object| variables::is_exempt(object));
    if exempt.is_empty() {
        return wrapper;
    }
    if !others.iter().any(|object| variables::is_affected(&object.0)) {
        wrapper.set_annotation(variables::SUBSTITUTE, variables::DISABLED);
    } else if let Some(Value::Array(held)) = wrapper.get_mut("spec.objects").filter(|_| escape_variables) {
        let exempt = held.iter_mut().zip(&rollout.spec.objects).filter(|(_, object)| variables::is_exempt(object));
        exempt.for_each(|(value, _)| variables::escape(value));
    }
    wrapper
}

fn is_identity(object: &Object) -> bool {
    object.kind().ends_with("Identity")
}

/// The name by which others refer to a credential; for what makes a Secret, the name of that Secret.
fn credential_name(object: &Object) -> Option<&str> {
    (is_identity(object) || object.kind().ends_with("Secret"))
        .then(|| object.str("spec.target.name").unwrap_or(object.name()))
}

/// [`foundations`] looks at no other object.
pub fn may_be_foundation(object: &Object) -> bool {
    credential_name(object).is_some() || object.is("", "Namespace")
}

/// All that [`foundations`] reads of a rollout, in a fraction of the memory: its name, and the strings of its objects.
pub fn stand_in(rollout: &Rollout) -> Rollout {
    mentioning(rollout, Some(&|_| true))
}

/// With only the strings that matter, where any do.
fn mentioning(rollout: &Rollout, matters: Option<&dyn Fn(&str) -> bool>) -> Rollout {
    let mentions = |matters: &dyn Fn(&str) -> bool| {
        let all = rollout.spec.objects.iter().flat_map(|object| strings("spec", &object.0["spec"]));
        Object(json!({"spec": BTreeSet::from_iter(all.map(|(_, text)| text).filter(|text| matters(text)))}))
    };
    let objects = Vec::from_iter(matters.map(mentions));
    let spec = RolloutSpec { objects, ..RolloutSpec::default() };
    Rollout { namespace: rollout.namespace.clone(), name: rollout.name.clone(), spec, ..Rollout::default() }
}

/// The positions of the Namespaces and credentials that the rollouts' clusters stand on.
///
/// Providers and class variables name credentials in too many shapes to list, so any mention of the name counts.
pub fn foundations<'a>(rollouts: &[&'a Rollout], objects: &[&'a Object], default: &'a str) -> BTreeSet<usize> {
    let or_default = |namespace: &'a str| if namespace.is_empty() { default } else { namespace };
    let mut credentials: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, object) in objects.iter().enumerate() {
        credential_name(object).into_iter().for_each(|name| credentials.entry(name).or_default().push(index));
    }
    let named = |name: &str| credentials.get(name).into_iter().flatten().copied();
    let mentioned = |object: &Object| -> Vec<usize> {
        strings("spec", &object.0["spec"]).into_iter().flat_map(|(_, text)| named(text)).collect()
    };

    let mut queue = Vec::new();
    for rollout in rollouts.iter().filter(|_| !credentials.is_empty()) {
        let by_convention = CLUSTER_SECRETS.iter().flat_map(|suffix| named(&format!("{}-{suffix}", rollout.name)));
        let candidates = rollout.spec.objects.iter().flat_map(mentioned).chain(by_convention);
        queue.extend(candidates.filter(|index| {
            is_identity(objects[*index]) || or_default(objects[*index].namespace()) == or_default(&rollout.namespace)
        }));
    }
    let mut found = BTreeSet::new();
    while let Some(index) = queue.pop() {
        // An identity's Secret lies in a namespace of the provider's choosing.
        if found.insert(index) && is_identity(objects[index]) {
            queue.extend(mentioned(objects[index]));
        }
    }
    let of_credentials = found.iter().map(|index| objects[*index].namespace());
    let namespaces: BTreeSet<&str> =
        rollouts.iter().map(|it| or_default(&it.namespace)).chain(of_credentials).collect();
    let is_needed = |object: &Object| object.is("", "Namespace") && namespaces.contains(object.name());
    found.extend((0..objects.len()).filter(|index| is_needed(objects[*index])));
    found
}

/// The Argo CD waves that the wrapped objects had. Argo CD prunes them there, so the ClusterRollouts go before.
#[derive(Clone, Copy)]
struct SyncWaves {
    first: i64,
    last: i64,
}

impl SyncWaves {
    fn of(object: &Object) -> Self {
        Self { first: sync_wave(object).min(0), last: sync_wave(object) }
    }

    fn and(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    fn of_rollouts(&self) -> i64 {
        self.first - 1
    }

    /// Argo CD waits for each wave's health, and a cluster needs its CNI to get there: what synced beside a
    /// cluster must stay beside it.
    fn place(&self, object: &mut Object) {
        let own = sync_wave(object);
        let is_prerequisite = object.is("", "Namespace") || object.is("", "Secret") || is_identity(object);
        let wave = match own {
            _ if HOOKS.iter().any(|hook| object.annotation(hook).is_some()) => return,
            _ if own < self.first => own - 2,
            _ if own > self.last => return,
            _ if is_prerequisite => self.of_rollouts() - 1,
            _ => self.of_rollouts(),
        };
        object.set_annotation(SYNC_WAVE, wave.to_string());
    }
}

fn sync_wave(object: &Object) -> i64 {
    object.annotation(SYNC_WAVE).and_then(|text| text.trim().parse::<i32>().ok()).map_or(0, i64::from)
}
