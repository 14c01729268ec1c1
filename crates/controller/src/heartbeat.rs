//! A leader's word, given with each renewal of its Lease, that the statuses of its ClusterRollouts are current.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Api, Error, Filter, Resource};

/// The annotation that holds it, and the label by which such Leases are found.
const KEY: &str = "capx.dev/heartbeat";
/// However long the Lease lasts.
const OLDEST: SignedDuration = SignedDuration::from_secs(15);

/// The ClusterRollouts whose statuses are current.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Coverage {
    AllNamespaces,
    Namespace(String),
}

impl Coverage {
    pub fn includes(&self, namespace: &str) -> bool {
        match self {
            Self::AllNamespaces => true,
            Self::Namespace(own) => own == namespace,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Heartbeat {
    /// A leader of an older release leaves its predecessor's annotation in place.
    holder: String,
    covers: Coverage,
}

/// For a Lease that is about to be written. Without `coverage`, it takes the word back.
pub fn put(lease: &mut Lease, coverage: Option<Coverage>) {
    let holder = lease.spec.as_ref().and_then(|spec| spec.holder_identity.clone());
    let (labels, annotations) = (&mut lease.metadata.labels, &mut lease.metadata.annotations);
    match holder.zip(coverage) {
        Some((holder, covers)) => {
            labels.get_or_insert_default().insert(KEY.into(), "true".into());
            annotations.get_or_insert_default().insert(KEY.into(), json!(Heartbeat { holder, covers }).to_string());
        }
        None => [labels, annotations].into_iter().flatten().for_each(|map| drop(map.remove(KEY))),
    }
}

/// What the leaders with a Lease in `namespace` vouch for. It holds for the statuses that are read afterwards.
pub async fn list(api: &Api, namespace: Option<&str>) -> Result<Vec<Coverage>, Error> {
    let resource = Resource::new("coordination.k8s.io/v1", "Lease", "leases", true);
    let leases: Vec<Lease> = api.list_where(&resource, namespace, &Filter::Labels(KEY.into())).await?;
    Ok(leases.iter().filter_map(|lease| read(lease, Timestamp::now())).collect())
}

fn read(lease: &Lease, now: Timestamp) -> Option<Coverage> {
    let Heartbeat { holder, covers } = serde_json::from_str(lease.metadata.annotations.as_ref()?.get(KEY)?).ok()?;
    let spec = lease.spec.as_ref().filter(|spec| spec.holder_identity == Some(holder))?;
    let life = SignedDuration::from_secs(spec.lease_duration_seconds?.into()).min(OLDEST);
    // A renewal in the future shows only that the clocks disagree.
    (now.duration_since(spec.renew_time.as_ref()?.0).abs() < life).then_some(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(1000 + second).unwrap()
    }

    fn renewed(duration: i32) -> Lease {
        let spec = json!({"holderIdentity": "one", "leaseDurationSeconds": duration, "renewTime": at(0)});
        let mut lease = serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap();
        put(&mut lease, Some(Coverage::AllNamespaces));
        lease
    }

    #[test]
    fn it_holds_only_around_the_renewal() {
        let cases = [(15, 3, true), (15, -3, true), (15, 16, false), (15, -16, false), (6, 7, false), (600, 16, false)];
        for (duration, age, holds) in cases {
            assert_eq!(read(&renewed(duration), at(age)).is_some(), holds, "{duration} {age}");
        }
    }

    #[test]
    fn it_is_the_word_of_one_holder_who_can_take_it_back() {
        for successor in [None, Some("two".to_owned())] {
            let mut lease = renewed(15);
            lease.spec.as_mut().unwrap().holder_identity = successor;
            assert_eq!(read(&lease, at(1)), None);
        }
        let mut lease = renewed(15);
        put(&mut lease, None);
        assert_eq!(read(&lease, at(1)), None);
    }
}
