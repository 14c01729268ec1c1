//! The harness for end-to-end scenarios. Its functions panic where a test should fail.

mod clusters;
mod commit;
mod eventually;
mod examples;
mod host;
mod install;
mod repo;
mod run;
mod scenario;
mod settled;
mod sidecar;
mod tripwire;
mod windows;

pub use capx_sandbox::{
    Api, ArtifactServer, BareServer, BastionProvider, BastionStandIn, Crds, Flux, Gitea, IMAGES, Instance,
    MISSING_IMAGE, MachineRecord, NEVER_BOOTS, Object, Program, Refusal, Request, Sandbox, free_port, parse_yaml,
    upstream_dir,
};
pub use clusters::{PlainCluster, VERSION, class_cluster, cluster_class};
pub use commit::Effect;
pub use eventually::{PATIENCE, eventually};
pub use host::{Call, Host};
pub use repo::Repo;
pub use run::{Run, binary};
pub use scenario::Scenario;
pub use serde_json::json;
pub use sidecar::Sidecar;
pub use tripwire::Tripwire;
pub use windows::{closed_window, window_in};
