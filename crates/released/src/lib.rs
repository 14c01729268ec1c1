//! Uses every public Rust item of release 0.1.0 as strictly as a program can: each signature and trait, each struct
//! built from all its fields, each enum matched without a wildcard.
//!
//! It was generated from that release's rustdoc JSON. Never edit it to make a change compile: mend the crate's
//! `released` module.

// Compiling is the check, so nothing here is called, and the shapes are the release's own.
#![allow(dead_code, clippy::type_complexity, clippy::extra_unused_lifetimes, clippy::needless_lifetimes)]

mod controller;
mod manifest;
mod planner;
mod source;
