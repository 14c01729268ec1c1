//! The planner against an in-memory API server and a small fake of Cluster API's controllers.

mod adoption;
mod bastions;
mod classes;
mod collection;
mod content;
mod fixture;
mod fleet;
mod guards;
mod hashes;
mod in_place;
mod layers;
mod lost_edits;
mod ordering;
mod references;
mod released_data;
mod robustness;
mod scheduler;
mod secrets;
mod simulation;
mod templates;
mod upgrade_paths;
mod versions;
mod zones;
