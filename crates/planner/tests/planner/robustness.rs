//! Objects that are trimmed, or that are nonsense.

use std::sync::LazyLock;

use capx_manifest::Object;
use capx_planner::cluster::survey::survey;
use capx_planner::plan::State;
use capx_planner::render::render;
use capx_planner::snapshot::Snapshot;
use capx_planner::trim::trim;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::fixture::*;

fn everything(git: &mut Git) -> &mut Git {
    git.version("v1.31.0").set("a-boot", COMMANDS, json!(["two"])).set("b-machine", IMAGE, "bad").set("infra", AMI, "x")
}

#[test]
fn trimming_keeps_all_that_the_planner_reads() {
    let mut world = World::unmanaged(Git::cluster(), None);
    world.converge();
    world.commit(everything);
    for _ in 0..16 {
        let mut trimmed = Snapshot::default();
        for object in world.api.objects() {
            // A stored object's generation follows its spec, so start from the generation before.
            let is_counted = object.get("status.observedGeneration").is_some();
            let generation = object.int("metadata.generation").filter(|_| is_counted).unwrap_or(1);
            (1..generation).for_each(|step| {
                let mut earlier = Object::clone(object);
                earlier.set("spec", step);
                trimmed.insert(earlier);
            });
            trimmed.insert(trim(Object::clone(object)));
        }
        let (cut, whole) = (world.plan_on(&trimmed), world.plan());
        assert_eq!((written(&cut), cut.steps, cut.notices), (written(&whole), whole.steps, whole.notices));
        world.wait(5).run(1);
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let texts = ["", "é", "v1.31.0", "v99999999999999999999.0.0", "9999-12-30T00:00:00Z", "{}", "a-machine", "Cluster"];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        prop::sample::select(vec![-1, 0, 1, i64::from(u32::MAX), i64::MAX, i64::MIN]).prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        prop::sample::select(texts.to_vec()).prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 6, 3, |inner| {
        let key = prop::sample::select(vec!["name", "kind", "spec", "template", "value", ""]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Replaces the node that `path` leads to.
fn corrupt(value: &mut Value, path: &[Index], with: &Value) {
    let mut children: Vec<&mut Value> = match value {
        Value::Object(map) => map.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    match path.split_first().filter(|_| !children.is_empty()) {
        Some((index, rest)) => corrupt(children.swap_remove(index.index(children.len())), rest, with),
        None => *value = with.clone(),
    }
}

static IN_MID_ROLLOUT: LazyLock<World> = LazyLock::new(|| {
    let mut world = World::standard();
    world.commit(everything).run(2);
    world
});

proptest! {
    #[test]
    fn no_json_makes_the_planner_panic(
        faults in prop::collection::vec((any::<bool>(), any::<Index>(), prop::collection::vec(any::<Index>(), 2..7), any_json()), 1..8),
    ) {
        let mut world = IN_MID_ROLLOUT.clone();
        for (is_in_git, target, path, junk) in &faults {
            if *is_in_git {
                corrupt(&mut target.get_mut(&mut world.git.0).0, path, junk);
            } else {
                let stored: Vec<Object> = world.api.objects().map(|it| Object::clone(it)).collect();
 let mut live = target.get(&stored).clone();
                corrupt(&mut live.0, path, junk);
                world.api.insert(live);
            }
        }
        world.unused();
        render(world.git.0.clone(), NAMESPACE);
        world.all("Cluster").iter().for_each(|it| drop(survey(it, &world, &world.settings, world.now)));
        for rollout in world.git.rollouts() {
            world.rollout = rollout;
            let plan = world.plan();
            prop_assert!(plan.actions.is_empty() || plan.state == State::Progressing, "{}", plan.message);
        }
    }
}
