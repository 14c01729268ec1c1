//! What an engine applies in place of the manifests: ClusterRollouts, and the objects that pass through.

use std::collections::{BTreeSet, HashMap};

use capx_manifest::{Document, Object};
use serde_json::{Value, json};

use super::bundle::{bundle, stamp_waves};
use super::grouping::BundleOptions;
use super::validate;
use crate::model::finding::{Code, Finding};
use crate::model::rollout::{Rollout, RolloutSpec};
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

/// Fails for objects that would change their meaning once wrapped, and for slips that would get a Cluster pruned.
pub fn wrap(documents: &[Document], options: &WrapOptions<'_>) -> Result<Wrapped, Vec<Finding>> {
    let bundle = bundle(documents, &options.bundle);
    let (mut rollouts, mut findings) = (bundle.rollouts, bundle.findings);
    let fatal = [encrypted_members(documents, &rollouts), bundle.threats].concat();
    if !fatal.is_empty() {
        return Err(fatal);
    }
    rollouts.iter_mut().flat_map(|rollout| &mut rollout.spec.objects).for_each(protect::strip_tracking);
    stamp_waves(&mut rollouts);
    findings.extend(validate::oversized(&rollouts, documents));

    let mut objects: Vec<Object> = bundle.pass_through.into_iter().map(|document| document.object).collect();
    let namespace = options.bundle.namespace.unwrap_or("default");
    for index in foundations(&Vec::from_iter(&rollouts), &Vec::from_iter(&objects), namespace) {
        protect::mark(&mut objects[index]);
    }
    let mut wrappers: Vec<Object> = rollouts.iter().map(|it| wrapper(it, options.escape_variables)).collect();
    if let Some(waves) = SyncWaves::of(&rollouts).filter(|_| options.sync_waves) {
        objects.iter_mut().for_each(|object| waves.place(object));
        wrappers.iter_mut().for_each(|it| it.set_annotation(SYNC_WAVE, waves.of_rollouts().to_string()));
    }
    objects.extend(wrappers);
    objects.extend(bundle.unselected.into_iter().map(|document| document.object));
    Ok(Wrapped { objects, rollouts, findings })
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
    let mentions = rollout.spec.objects.iter().flat_map(|object| strings("spec", &object.0["spec"]));
    let objects = vec![Object(json!({"spec": BTreeSet::from_iter(mentions.map(|(_, text)| text))}))];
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
struct SyncWaves {
    first: i64,
    last: i64,
}

impl SyncWaves {
    fn of(rollouts: &[Rollout]) -> Option<Self> {
        let waves = || rollouts.iter().flat_map(|rollout| &rollout.spec.objects).map(sync_wave);
        Some(Self { first: waves().min()?.min(0), last: waves().max()? })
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
