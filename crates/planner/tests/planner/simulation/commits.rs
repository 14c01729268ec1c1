//! Random edits to a repository.

use capx_planner::keys;
use serde_json::json;

use crate::fixture::*;

/// SplitMix64: a seed must mean the same run for ever.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }
}

pub fn edit(git: &mut Git, history: &[Git], random: &mut Random) {
    let pools: Vec<_> = git.0.iter().filter(|it| it.kind() == "MachineDeployment").cloned().collect();
    let pool = random.pick(&pools);
    let [machine, boot] = [POOL_MACHINE, POOL_BOOT].map(|path| pool.str(path).unwrap());
    let plane_machine = git.get("plane").str(PLANE_MACHINE).unwrap().to_owned();
    let template = random.pick(&[machine, boot, &plane_machine]);
    let word = random.pick(&["one", "two", "three", "bad"]);
    match random.below(18) {
        0..=2 => git.set(machine, IMAGE, word),
        3 => git.set(&plane_machine, IMAGE, word),
        4 => git.set(boot, COMMANDS, json!([word])),
        5 => git.set("plane", "spec.kubeadmConfigSpec.preKubeadmCommands", json!([word])),
        6 => git.version(random.pick(&["v1.30.0", "v1.30.1", "v1.31.0", "v1.31.0", "v1.32.0"])),
        7 => git.set(pool.name(), REPLICAS, random.below(4)),
        8 => git.set("plane", REPLICAS, random.pick(&[1, 3])),
        9 => git.set(random.pick(&[template, pool.name(), "plane"]), "metadata.labels.team", word),
        10 => git.replace(template, &format!("renamed{}", random.below(1 << 30))),
        11 | 12 => {
            *git = random.pick(&history[history.len().saturating_sub(3)..]);
            git
        }
        13 => git.set("infra", "spec.bastion", json!({"enabled": true, "ami": word, "allowedCIDRBlocks": [word]})),
        14 => git.set(
            "infra",
            "spec",
            random.pick(&[json!({"region": "x"}), Git::cluster().get("infra").0["spec"].take()]),
        ),
        15 if pools.len() > 1 && random.below(2) == 0 => git.remove(pool.name()),
        15 if git.find("c").is_none() => git.remove("c-machine").remove("c-boot").add_pool("c"),
        16 => git.set(pool.name(), POOL_MACHINE, random.pick(&[&plane_machine, pools[0].str(POOL_MACHINE).unwrap()])),
        _ => git.annotate("prod", keys::POOL_CONCURRENCY, random.pick(&["1", "2"])),
    };
}
