//! The design's rules, judged from what the fake controllers know and with none of the planner's logic.

use capx_manifest::Object;
use capx_planner::observed::Observed;
use capx_planner::plan::Action;
use capx_planner::{capi, keys};
use serde_json::Value;

use crate::fixture::controllers::{content, has_joined, is_outdated, live_content, machines, recipe};
use crate::fixture::*;

pub type Verdict = Result<(), String>;

pub fn require(holds: bool, rule: &str, name: &str) -> Verdict {
    if holds { Ok(()) } else { Err(format!("{rule}: {name}")) }
}

fn is_holder(object: &Object) -> bool {
    matches!(object.kind(), "KubeadmControlPlane" | "MachineDeployment")
}

fn git_content(git: &Git, holder: &str) -> Value {
    let mut content = content(recipe(git.find(holder).unwrap()), |name| git.find(name).cloned());
    content[0] = git.find("prod").unwrap().annotation(keys::VERSION).into();
    content
}

fn runs_git(world: &World, holder: &str) -> bool {
    let (machines, wanted) = (machines(world, holder), git_content(&world.git, holder));
    Some(machines.len() as i64) == world.git.find(holder).unwrap().int(REPLICAS)
        && machines.iter().all(|machine| has_joined(machine) && machine.0["fake"]["content"] == wanted)
}

fn is_replacing(world: &World, holder: &Object) -> bool {
    machines(world, holder.name()).iter().any(|machine| is_outdated(machine, holder))
}

/// Judges a write that has just been made.
pub fn write(world: &World, action: &Action) -> Verdict {
    let name = action.target().name();
    let is_writable = world.find("prod").is_some_and(|cluster| cluster.get("spec.paused").is_none());
    require(is_writable, "never resurrect", name)?;
    match (action.basis(), world.api.get(&action.key(), None)) {
        (Some(before), None) => deletion(world, before),
        (Some(before), Some(after)) if is_holder(before) => holder_write(world, before, &after),
        (Some(before), Some(after)) if before.kind() == "AWSCluster" => bastion_write(world, before, &after),
        (Some(before), Some(after)) if before.kind().ends_with("Template") => {
            require(before.get("spec.template.spec") == after.get("spec.template.spec"), "copies never change", name)
        }
        _ => Ok(()),
    }
}

fn deletion(world: &World, gone: &Object) -> Verdict {
    let name = gone.name();
    if gone.kind() == "MachineDeployment" {
        return require(world.git.find(name).is_none(), "a pool in Git stays", name);
    }
    let names_it = |it: &Object| {
        it.annotation(capi::CLONED_FROM) == Some(name)
            || [POOL_MACHINE, POOL_BOOT, PLANE_MACHINE].iter().any(|path| it.str(path) == Some(name))
    };
    require(gone.kind().ends_with("Template"), "delete little", name)?;
    require(!world.api.objects().any(|it| names_it(it)), "a copy in use stays", name)
}

fn holder_write(world: &World, before: &Object, after: &Object) -> Verdict {
    let name = after.name();
    let (content, wanted) = (live_content(world, after), git_content(&world.git, name));
    if recipe(before) == recipe(after) {
        let grows = after.int(REPLICAS) > before.int(REPLICAS);
        return require(!grows || content == wanted, "no machine is built only to be replaced", name);
    }
    require(content == wanted, "one roll per commit", name)?;
    require(content != live_content(world, before), "no needless replacement", name)?;
    let is_needless = |it: &Object| it.0["fake"]["content"] == content && is_outdated(it, after);
    require(!machines(world, name).iter().any(|it| is_needless(it)), "no needless replacement", name)?;
    if after.kind() == "KubeadmControlPlane" {
        return Ok(());
    }
    require(runs_git(world, "plane"), "control plane first", name)?;
    let pools = world.all("MachineDeployment");
    let rolling = pools.iter().filter(|pool| world.git.find(pool.name()).is_some() && is_replacing(world, pool));
    let limit = world.git.find("prod").unwrap().annotation(keys::POOL_CONCURRENCY).map_or(1, |it| it.parse().unwrap());
    let starts = is_replacing(world, after) && !is_replacing(world, before);
    require(!starts || rolling.count() <= limit, "pool concurrency", name)
}

fn bastion_write(world: &World, before: &Object, after: &Object) -> Verdict {
    let git = world.git.find("infra").unwrap();
    let is_on = |it: &Object| it.bool("spec.bastion.enabled") == Some(true);
    let is_right = is_on(git) && [AMI, "status.bastion.imageId"].iter().all(|path| before.get(path) == git.get(AMI));
    require(!(is_on(before) && !is_on(after) && is_right), "no needless recreation", "bastion")?;
    let has_allow_list = after.get("spec.bastion.allowedCIDRBlocks").is_some();
    require(has_allow_list || after.get("status.bastion").is_none(), "the allow-list stays", "bastion")
}

/// Ready means that the running machines and the bastion match Git.
pub fn ready(world: &World) -> Verdict {
    for holder in world.git.0.iter().filter(|it| is_holder(it)) {
        require(runs_git(world, holder.name()), "no lost edits", holder.name())?;
        require(
            world.live(holder.name()).get("metadata.labels") == holder.get("metadata.labels"),
            "no lost edits",
            "labels",
        )?;
    }
    for pool in world.all("MachineDeployment") {
        require(world.git.find(pool.name()).is_some(), "a pool that left Git goes", pool.name())?;
    }
    let git = world.git.find("infra").unwrap();
    let wanted = git.get(AMI).filter(|_| git.bool("spec.bastion.enabled") == Some(true));
    require(world.live("infra").get("status.bastion.imageId") == wanted, "no lost edits", "bastion")
}
