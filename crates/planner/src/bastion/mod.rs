//! Bastions: one table of providers, and one cycle that follows it.

mod cycle;
mod manual;
mod site;
mod table;

pub use cycle::{Cycle, CyclePhase};
pub(crate) use cycle::{Move, decide};
pub use manual::{Manual, NoRecreation, next_manual_step, request_recreation};
pub use site::{Bastion, Phase, Site, find};
pub use table::{ConfigError, Row, Strategy, Table};
