//! Every end-to-end scenario, in one binary so that they share one sandbox. Each topic is a module.

mod adoption;
mod bastion;
mod change_control;
mod class_plans;
mod classes;
mod clusterctl;
mod commands;
mod faults;
mod feedback;
mod flux;
mod gate;
mod krew;
mod leaving;
mod rotation;
mod sandbox;
mod sidecar;
mod upgrades;
mod upstream;
mod zones;
