//! The sandbox's own tests, without capx: what the other scenarios rely on.

mod bare;
mod controllers;
mod flux;
mod stand_ins;
