//! Stand-ins for the bastion logic of providers that cannot run here. They act on the providers' real CRDs.

mod admission;
mod aws_managed;
mod azure;
mod cloud;
mod openstack_recreating;
mod openstack_refusing;

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use capx_manifest::Object;
use serde_json::Value;

use self::admission::Rule;
use self::cloud::Cloud;
use crate::api::Api;
use crate::crds::{self, Crds};
use crate::ec2::Instance;

/// Each tick takes one step. So, like a real provider, a stand-in can miss a toggle that does not wait for it.
const TICK: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BastionProvider {
    /// OpenStackCluster v0.6.4: refuses edits while `status.bastion` exists.
    OpenStackRefusing,
    /// OpenStackCluster v0.14.7: recreates through an OpenStackServer, ignores an edit of `floatingIP` alone, and
    /// refuses to remove an enabled block.
    OpenStackRecreating,
    /// AWSManagedControlPlane: accepts edits of the image, type and key, and ignores them.
    AwsManagedControlPlane,
    /// AzureCluster: refuses any change or removal.
    Azure,
}

/// What makes one provider differ.
struct Behaviour {
    crds: Crds,
    kind: &'static str,
    rules: &'static [Rule<'static>],
    step: fn(&Api, &Object, &mut Cloud) -> Result<()>,
}

impl BastionProvider {
    fn behaviour(self) -> Behaviour {
        match self {
            Self::OpenStackRefusing => openstack_refusing::BEHAVIOUR,
            Self::OpenStackRecreating => openstack_recreating::BEHAVIOUR,
            Self::AwsManagedControlPlane => aws_managed::BEHAVIOUR,
            Self::Azure => azure::BEHAVIOUR,
        }
    }
}

/// Runs until it is dropped. No instance starts from [`MISSING_IMAGE`](crate::MISSING_IMAGE).
pub struct BastionStandIn {
    cloud: Arc<Mutex<Cloud>>,
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl BastionStandIn {
    /// Installs the provider's CRDs and refusals on a bare server. All but AWS need `CAPX_UPSTREAM`.
    pub fn start(api: &Api, provider: BastionProvider) -> Result<Self> {
        let behaviour = provider.behaviour();
        crds::install(api, &behaviour.crds.load()?)?;
        admission::enforce(api, behaviour.rules)?;
        let cloud = Arc::new(Mutex::new(Cloud::default()));
        let (stop, stopped) = mpsc::channel();
        let (api, shared) = (api.clone(), Arc::clone(&cloud));
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                // An outage is no failure of the stand-in: the next tick tries again.
                for holder in api.list(behaviour.kind, "").unwrap_or_default() {
                    let mut cloud = shared.lock().expect("no step panics");
                    if let Err(error) = (behaviour.step)(&api, &holder, &mut cloud) {
                        eprintln!("the stand-in for {provider:?}: {error:#}");
                    }
                }
            }
        });
        Ok(Self { cloud, stop, thread: Some(thread) })
    }

    /// Every bastion that the object of this name ever had, oldest first: `running` or `terminated`.
    pub fn instances(&self, namespace: &str, name: &str) -> Vec<Instance> {
        self.cloud.lock().expect("no step panics").account(namespace, name).instances.clone()
    }

    /// On AWS, each allow-list that the bastion's security group has had, oldest first.
    pub fn cidr_history(&self, namespace: &str, name: &str) -> Vec<Vec<String>> {
        self.cloud.lock().expect("no step panics").account(namespace, name).cidr_history.clone()
    }
}

impl Drop for BastionStandIn {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Merges `status` into an object's, unless that would change nothing but a condition's time.
fn report(api: &Api, object: &Object, status: Value) -> Result<()> {
    if !is_reported(&object.0["status"], &status) {
        api.patch_status(object, status)?;
    }
    Ok(())
}

fn is_reported(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(_), Value::Object(wanted)) => {
            wanted.iter().all(|(key, value)| key == "lastTransitionTime" || is_reported(&live[key], value))
        }
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() == wanted.len() && live.iter().zip(wanted).all(|(live, wanted)| is_reported(live, wanted))
        }
        _ => live == wanted,
    }
}

/// The first of these fields that is set, or `""`.
fn text(object: &Object, paths: &[&str]) -> String {
    paths.iter().find_map(|path| object.str(path).filter(|text| !text.is_empty())).unwrap_or_default().into()
}
