//! Generated edits, judged by capx and by Cluster API's own Go code. `CAPX_SEEDS` sets how many, `CAPX_SEED` picks one.

mod classes;
mod plain;
#[path = "../fleet_simulation/random.rs"]
mod random;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use capx_manifest::{Document, Object};
use capx_sandbox::Program;
use serde_json::{Value, json};

use crate::intent::class::{Blueprint, Evaluation, Part, variables};
use crate::model::count::Count;
use crate::model::settings::Settings;
use crate::model::step::StepKind;
use crate::model::value::meaning::drop_nulls;
use crate::output::Report;
use crate::predict::{Options, against_base};
use random::Random;

const CORE: &str = "cluster.x-k8s.io/v1beta2";
const INFRA: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
const BOOT: &str = "bootstrap.cluster.x-k8s.io/v1beta2";
const PLANE: &str = "controlplane.cluster.x-k8s.io/v1beta2";

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Object {
    Object(
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec}),
    )
}

fn template(api_version: &str, kind: &str, name: &str, spec: Value) -> Object {
    object(api_version, kind, name, json!({"template": {"spec": spec}}))
}

fn find<'a>(objects: &'a mut [Object], name: &str) -> &'a mut Object {
    objects.iter_mut().find(|it| it.name() == name).unwrap()
}

impl Random {
    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    /// The generator made a cluster that could not run, so there is no edit to judge.
    Void,
    Refused,
    ExactlyNone,
    Exactly,
    WithinBounds,
}

#[test]
fn generated_edits_agree_with_upstream() {
    let number = |name: &str| std::env::var(name).ok().map(|it| it.parse::<u64>().unwrap());
    let seeds = number("CAPX_SEED").map_or(0..number("CAPX_SEEDS").unwrap_or(500), |seed| seed..seed + 1);
    let mut oracle =
        Command::new(Program::Oracle.path().unwrap()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut questions, mut answers) =
        (oracle.stdin.take().unwrap(), BufReader::new(oracle.stdout.take().unwrap()).lines());
    let (mut tally, mut disputes) = (BTreeMap::new(), Vec::new());
    // A block without its end, and a value that capx cannot evaluate for a place that is missing.
    let rare = [967, 978, 10_349].into_iter().filter(|seed| number("CAPX_SEED").is_none() && *seed >= seeds.end);
    for seed in seeds.clone().chain(rare) {
        let (mut random, has_class) = (Random(seed), seed % 4 != 0);
        let [before, after] = if has_class { classes::edit(&mut random) } else { plain::edit(&mut random) };
        let question = json!({"before": before, "after": after});
        writeln!(questions, "{question}").unwrap();
        let answer: Value = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        match judge(&before, &after, &answer, has_class) {
            Ok(agreement) => *tally.entry(agreement).or_insert(0) += 1,
            Err(dispute) => disputes.push(format!("seed {seed}: {dispute}")),
        }
        if number("CAPX_SEED").is_some() {
            println!(
                "{}\n{}\n{answer}\n{}",
                question["before"],
                json!(json_patch::diff(&question["before"], &question["after"])),
                json!(plan(&before, &after))
            );
        }
    }
    drop(questions);
    assert!(oracle.wait().unwrap().success());
    println!("{tally:?}");
    assert!(disputes.is_empty(), "{} disputes:\n{}", disputes.len(), disputes[..disputes.len().min(20)].join("\n"));
    // Bounds that are wide enough, or cases that are void, would agree with anything.
    let share = |agreement| tally.get(&agreement).unwrap_or(&0) * 100 / seeds.clone().count();
    let is_telling =
        share(Agreement::Exactly) >= 30 && share(Agreement::WithinBounds) <= 10 && share(Agreement::Void) <= 10;
    assert!(is_telling || number("CAPX_SEED").is_some(), "{tally:?}");
}

fn plan(before: &[Object], after: &[Object]) -> Report {
    let [before, after] = [before, after].map(|side| Vec::from_iter(side.iter().cloned().map(Document::from)));
    let (settings, secrets) = Default::default();
    let options = Options::new("default", &|_| true, &settings, "2026-01-01T00:00:00Z".parse().unwrap(), &secrets);
    against_base(before.iter().collect(), after.iter().collect(), &BTreeMap::new(), &options)
}

fn judge(before: &[Object], after: &[Object], answer: &Value, has_class: bool) -> Result<Agreement, String> {
    if answer["verdict"] == "invalid" {
        return Ok(Agreement::Void);
    }
    let report = plan(before, after);
    let steps = || report.clusters.iter().flat_map(|it| &it.steps).filter(|it| it.kind == StepKind::ReplaceMachines);
    let is_warned =
        || report.clusters.iter().flat_map(|it| &it.notices).any(|it| it.message.contains("and fails unless"));
    let is_opaque = || steps().any(|it| json!(it.blind_spots).to_string().contains("TemplateFunction"));
    match (answer["verdict"].as_str().unwrap(), report.summary.refusals > 0) {
        ("refused" | "failed", true) => return Ok(Agreement::Refused),
        // Offline, a provider's template may have fields that Git lacks.
        ("failed", false) if is_warned() || is_opaque() => return Ok(Agreement::WithinBounds),
        ("applied", false) => {}
        (verdict, _) => {
            let refusals = Vec::from_iter(
                report.classes.iter().chain(&report.clusters).flat_map(|it| &it.refusals).map(|it| &it.message),
            );
            return Err(format!("upstream says {verdict} ({}), and capx refuses {refusals:?}", answer["message"]));
        }
    }
    for (group, replaced) in answer["replaced"].as_object().unwrap() {
        let is_plane = group == "controlPlane";
        let name = if has_class { format!("prod-{group}") } else { group.clone() };
        let own = steps()
            .filter(|it| if is_plane { it.object.kind == "KubeadmControlPlane" } else { it.object.name == name });
        let count = own.filter_map(|it| it.machines).fold(Count::exact(0), Count::plus);
        let replaced = replaced.as_u64().unwrap() as u32;
        // The first machine may or may not still run.
        let with_first = replaced + u32::from(is_plane && answer["firstMachineRolls"] == true);
        if count.count > replaced || count.at_most.is_some_and(|most| most < with_first) {
            return Err(format!(
                "upstream replaces {replaced} to {with_first} machines of {group}, and capx says {count}"
            ));
        }
    }
    if has_class {
        compare_desired_state(before, after, answer)?;
    }
    Ok(match (report.summary.at_least, report.summary.machines_replaced) {
        (true, _) => Agreement::WithinBounds,
        (false, 0) => Agreement::ExactlyNone,
        (false, _) => Agreement::Exactly,
    })
}

fn compare_desired_state(before: &[Object], after: &[Object], answer: &Value) -> Result<(), String> {
    let evaluate =
        |cluster: Object, all: &[Object]| Evaluation::new(cluster, Some(Blueprint::stated(&all[1], all.iter())));
    let mut cluster = after[0].clone();
    variables::keep_stored(&mut cluster, &evaluate(before[0].clone(), before).cluster, Some(&before[0]));
    let (evaluation, settings) = (evaluate(cluster, after), Settings::default());
    let stored = evaluation.cluster.items("spec.topology.variables").iter();
    let mut compared = vec![(
        "variables".to_owned(),
        stored.map(|it| (it["name"].as_str().unwrap(), it["value"].clone())).collect(),
        answer["variables"].clone(),
    )];
    // A held group's templates are for the version that it has, which only the count shows.
    let is_held = evaluation.topology().workers().any(|worker| evaluation.topology().holds(worker));
    for (part, desired) in evaluation.all(settings.kinds()).filter(|_| !is_held) {
        for template in desired.templates.iter().filter(|it| it.opaque.is_empty()) {
            let (name, own, path) = match (part, template.slot.rsplit_once('/')) {
                (Part::Worker(worker), Some((_, slot))) => {
                    (format!("{}/{slot}", worker.name()), template.object.0["spec"].clone(), "")
                }
                (_, Some(_)) => (template.slot.clone(), template.object.0["spec"].clone(), ""),
                (Part::ControlPlane, _) => (
                    template.slot.clone(),
                    template.made().0["spec"]["kubeadmConfigSpec"].clone(),
                    "/kubeadmConfigSpec",
                ),
                _ => (template.slot.clone(), template.made().0["spec"].clone(), ""),
            };
            let mut upstream = answer["desired"][&name].pointer(path).cloned().unwrap_or_default();
            drop_nulls(&mut upstream);
            compared.push((name, own, upstream));
        }
    }
    let differing = compared.into_iter().find(|(_, own, upstream)| own != upstream);
    differing.map_or(Ok(()), |(name, own, upstream)| {
        Err(format!("{name}, from upstream's to capx's: {}", json!(json_patch::diff(&upstream, &own))))
    })
}
