//! The patches that set and lift a suspension. They are merge patches, so that no apply undoes them.

use capx_controller::{Api, Error as ApiError};
use capx_manifest::Object;
use capx_planner::model::policy::whole_seconds;
use capx_planner::model::suspension::Suspension;
use capx_planner::model::{capi, keys};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::target::Target;

const PAUSED: &str = "spec.paused";

/// What `suspend` was asked for.
#[derive(Clone, Debug, Default)]
pub struct Brake {
    pub by: Option<String>,
    pub reason: Option<String>,
    pub pause: bool,
    pub halt: bool,
}

pub fn annotate(key: &str, value: impl Into<Value>) -> Object {
    Object(json!({"metadata": {"annotations": {key: value.into()}}}))
}

impl Brake {
    /// `None` when the object is as it should be. A second `suspend` keeps who gave the first, and when.
    fn patch(&self, object: &Object, now: Timestamp) -> Option<Object> {
        let (before, is_cluster) = (Suspension::of(object), object.kind() == capi::CLUSTER);
        let pauses = self.pause && is_cluster && object.bool(PAUSED) != Some(true);
        let mut mark = before.clone().unwrap_or_default();
        if before.is_none() {
            (mark.since, mark.by) = (Some(whole_seconds(now)), self.by.clone());
        }
        mark.reason = self.reason.clone().or(mark.reason);
        mark.paused |= pauses;
        mark.halted |= self.halt && is_cluster;
        let mut patch = annotate(keys::SUSPENDED, json!(mark).to_string());
        if pauses {
            patch.set(PAUSED, true);
        }
        (pauses || before != Some(mark)).then_some(patch)
    }

    /// A Cluster that is being deleted is left alone: a pause would stop its deletion half way.
    ///
    /// `pools` are MachineDeployments, of this Cluster and of others.
    pub async fn apply(&self, api: &Api, target: &Target, pools: &[Object]) -> Result<(), ApiError> {
        let (now, cluster) = (Timestamp::now(), target.cluster.as_ref().filter(|cluster| !cluster.is_deleting()));
        for object in cluster.into_iter().chain(&target.rollout) {
            if let Some(patch) = self.patch(object, now) {
                api.patch(object, &patch.0).await?;
            }
        }
        let is_free =
            |pool: &&Object| self.halt && cluster.is_some() && pool.bool(PAUSED) != Some(true) && !pool.is_deleting();
        for pool in pools_of(target, pools).filter(is_free) {
            let mut patch = annotate(keys::HALTED, "true");
            patch.set(PAUSED, true);
            api.patch(pool, &patch.0).await?;
        }
        Ok(())
    }
}

/// Every MachineDeployment in `namespace`, if they are `needed`.
pub async fn list_pools(api: &Api, namespace: Option<&str>, needed: bool) -> Result<Vec<Object>, ApiError> {
    match api.catalog().find(capi::CORE, capi::DEPLOYMENT, None).filter(|_| needed) {
        Some(resource) => api.list(resource, namespace).await,
        None => Ok(Vec::new()),
    }
}

fn pools_of<'a>(target: &'a Target, pools: &'a [Object]) -> impl Iterator<Item = &'a Object> {
    let subject = &target.subject;
    pools.iter().filter(|pool| pool.namespace() == subject.namespace && capi::cluster_name(pool) == Some(&subject.name))
}

/// The target's pools that `--halt` paused.
pub fn halted<'a>(target: &'a Target, pools: &'a [Object]) -> impl Iterator<Item = &'a Object> {
    pools_of(target, pools).filter(|pool| pool.annotation(keys::HALTED).is_some())
}

pub fn has_paused(cluster: &Object) -> bool {
    Suspension::of(cluster).is_some_and(|mark| mark.paused)
}

/// For a Cluster, a ClusterRollout or a halted pool. Only a pause that `suspend` set is lifted.
pub fn lift(object: &Object) -> Option<Object> {
    let key = [keys::SUSPENDED, keys::HALTED].into_iter().find(|key| object.annotation(key).is_some())?;
    let mut patch = annotate(key, Value::Null);
    if has_paused(object) || key == keys::HALTED {
        patch.set(PAUSED, Value::Null);
    }
    Some(patch)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(mut object: Object, brake: &Brake) -> Object {
        object.set("kind", "Cluster");
        brake.patch(&object.clone(), Timestamp::UNIX_EPOCH).inspect(|patch| json_patch::merge(&mut object.0, &patch.0));
        object
    }

    #[test]
    fn only_a_pause_that_suspend_set_is_lifted() {
        let pause = Brake { pause: true, ..Brake::default() };
        let ours = after(Object::default(), &pause);
        assert_eq!([&Brake::default(), &pause].map(|it| it.patch(&ours, Timestamp::MAX)), [None, None]);
        assert_eq!(lift(&ours).unwrap().0["spec"], json!({"paused": null}));

        let theirs = after(Object(json!({"spec": {"paused": true}})), &pause);
        assert_eq!(lift(&theirs), Some(annotate(keys::SUSPENDED, Value::Null)));
        let by_hand = annotate(keys::SUSPENDED, "true");
        assert_eq!(Brake::default().patch(&by_hand, Timestamp::UNIX_EPOCH), None);
        assert!(lift(&by_hand).is_some() && lift(&Object::default()).is_none());
        assert!(has_paused(&after(by_hand, &pause)));
    }

    #[test]
    fn a_second_suspend_adds_to_the_first() {
        let brake = |by: &str, reason: Option<&str>| Brake {
            by: Some(by.into()),
            reason: reason.map(Into::into),
            ..Brake::default()
        };
        let first = after(Object::default(), &brake("first", Some("etcd\nis slow")));
        let mark = Suspension::of(&after(first, &Brake { halt: true, ..brake("second", None) })).unwrap();
        assert_eq!(
            (mark.to_string().as_str(), mark.halted),
            ("suspended by first at 1970-01-01T00:00:00Z (etcd is slow)", true)
        );
    }
}
