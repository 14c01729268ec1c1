//! Needs git, kustomize, kubectl, helm, ssh-keygen and sshd. Every server is on loopback.
#![cfg(unix)]

mod artifact;
mod deadline;
mod directory;
mod helm;
mod https;
mod kustomize;
mod remote;
mod revision;
mod ssh;
mod support;
mod upstream;
