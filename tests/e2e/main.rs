//! Every end-to-end scenario, in one binary so that they share one sandbox. Each topic is a module.

mod sandbox;
