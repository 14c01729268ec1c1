//! A Cluster API management cluster on loopback, without containers. `docs/testing.md` says what is real.
//!
//! - [`Sandbox`]: an API server with upstream's controllers, moto as EC2 and a stand-in for the kubelet.
//! - [`BareServer`]: an API server with chosen CRDs and no controllers, for [`finish_rollouts`] and
//!   [`BastionStandIn`] to act on.
//! - [`Flux`] and [`ArtifactServer`]: the real kustomize-controller, and the sources that it reads.
//! - [`Gitea`]: a real Git host.
//!
//! Every call blocks, so that a scenario reads as straight-line code.

mod api;
mod artifacts;
mod audit;
mod bare;
mod bastions;
mod conditions;
mod crds;
mod daemons;
mod ec2;
mod flux;
mod gitea;
mod kubelet;
mod managers;
mod pki;
mod ports;
mod process;
mod programs;
mod sandbox;
mod scratch;
mod seed;
mod server;
mod wait;
mod workers;

pub use api::{Api, Refusal};
pub use artifacts::ArtifactServer;
pub use audit::{AuditMark, Request};
pub use bare::BareServer;
pub use bastions::{BastionProvider, BastionStandIn};
pub use capx_manifest::Object;
pub use crds::{Crds, parse_yaml, upstream_dir};
pub use ec2::{Ec2, IMAGES, Instance, MISSING_IMAGE, REGION};
pub use flux::Flux;
pub use gitea::Gitea;
pub use kubelet::{MachineRecord, NEVER_BOOTS};
pub use ports::free_port;
pub use process::{Process, die_with_spawning_thread, isolated};
pub use programs::{Program, openssl_variables, search_path, set_up};
pub use sandbox::Sandbox;
pub use seed::finish_rollouts;
pub use server::Server;
pub use wait::wait_for;
pub use workers::side_by_side;
