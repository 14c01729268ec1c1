//! What a commit changes that could reach a machine and that capx cannot read.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use capx_manifest::{Key, Packed};
use capx_planner::model::capi;
use capx_planner::output::Unseen;
use capx_source::{CHART_FILE, Form, Network, Omission};

use crate::failures::counterpart;
use crate::needs::Read;
use crate::opaque::{Obstacle, Opaque};
use crate::part::{Part, Standing};
use crate::scent::{Scent, is_cluster_api, is_unit, names_machine_kind};
use crate::seeds::{has_extension, read_value};
use crate::side::Side;
use crate::unit::Unit;

/// Kinds whose controllers install charts, or make Cluster API's objects.
const MAKERS: [(&str, &str); 5] = [
    ("fluxcd.controlplane.io", "ResourceSet"),
    ("helm.cattle.io", "HelmChart"),
    ("helm.crossplane.io", "Release"),
    ("k0rdent.mirantis.com", "ClusterDeployment"),
    ("provisioning.cattle.io", "Cluster"),
];

fn opaque<'s>(side: &'s Side<'_>) -> BTreeMap<Key, Vec<(&'s Unit, &'s Opaque)>> {
    let mut all: BTreeMap<Key, Vec<_>> = BTreeMap::new();
    for unit in &side.units {
        let own = unit.content.opaque.iter().map(|opaque| (&**unit, opaque));
        all.entry(unit.definition.document.object.key()).or_default().extend(own);
    }
    all
}

fn parts_of<'p>(unit: &'p Unit, parts: impl Iterator<Item = &'p Part>) -> impl Iterator<Item = &'p Part> {
    parts.filter(move |part| part.unit.as_deref().is_some_and(|own| std::ptr::eq(own, unit)))
}

fn of_unit(unit: &Unit, what: &str, obstacle: &Obstacle) -> Unseen {
    let ((cause, fix), document) = (obstacle.remark(), &unit.definition.document);
    Unseen::new(document.object.key().to_string(), format!("{what}, and {cause}"), fix).at(&document.origin)
}

/// A new application replaces nothing, unless it takes the place of something that leaves.
pub fn of_units([base, head]: &[Side<'_>; 2], read: &[Vec<Read>; 2], has_cluster_left: bool) -> Vec<Unseen> {
    let (old, new) = (opaque(base), opaque(head));
    let is_in =
        |all: Option<&Vec<(&Unit, &Opaque)>>, it: &Opaque| all.is_some_and(|all| all.iter().any(|(_, own)| *own == it));
    let is_whole = |(_, it): &&(&Unit, &Opaque)| !it.obstacle.is_partial();
    let count = |all: Option<&Vec<(&Unit, &Opaque)>>| all.into_iter().flatten().filter(is_whole).count();
    let shrunk = old.iter().filter(|(key, all)| count(new.get(*key)) < count(Some(all)));
    let gone = shrunk.flat_map(|(key, all)| {
        all.iter().filter(is_whole).filter(|(_, it)| !is_in(new.get(key), it)).map(move |it| (key, it))
    });
    let mut unseen = Vec::from_iter(gone.map(|(key, (unit, it))| match new.contains_key(key) {
        true => of_unit(unit, "it changes", &it.obstacle),
        false => of_unit(unit, "it leaves Git", &it.obstacle).only_removing(),
    }));
    let may_succeed = has_cluster_left || !unseen.is_empty();
    for (key, (unit, it)) in new.iter().flat_map(|(key, all)| all.iter().map(move |it| (key, it))) {
        let is_changed = !is_in(old.get(key), it);
        let matters = || parts_of(unit, head.parts.iter()).any(|part| part.shared.scent().may_reach_machines());
        let is_touched =
            || parts_of(unit, read[1].iter().filter(|it| it.is_touched).map(|it| &it.part)).next().is_some();
        let is_unseen = match it.obstacle {
            _ if !old.contains_key(key) => may_succeed && !it.obstacle.is_partial(),
            Obstacle::Branch => is_changed && old[key].iter().any(|it| it.1.obstacle == Obstacle::Branch) && matters(),
            Obstacle::HiddenValues(_) => (is_changed || is_touched()) && matters(),
            _ => is_changed,
        };
        unseen.extend(
            is_unseen
                .then(|| of_unit(unit, if old.contains_key(key) { "it changes" } else { "it is new" }, &it.obstacle)),
        );
    }
    unseen
}

/// Touched parts that were built without something.
pub fn of_omissions([base, head]: &[Vec<Read>; 2]) -> Vec<Unseen> {
    let of_part = |it: &Read| {
        let before = counterpart(&it.part, base).filter(|_| it.is_touched && it.loaded.is_ok())?;
        let piece = &it.part.shared.piece;
        let cause =
            piece.omissions().iter().chain(before.part.shared.piece.omissions()).find_map(|omission| match omission {
                Omission::RemoteChart(chart) => Some(Obstacle::RemoteChart(chart.clone())),
                Omission::Plugin(kind) => Some(Obstacle::Plugin(kind.clone())),
                Omission::Decryption if hides_machines(&it.part) => Some(Obstacle::Plugin("ksops".to_owned())),
                _ => None,
            });
        let (cause, fix) = cause?.remark();
        Some(Unseen::new(it.part.name(), format!("it changes, and {cause}"), fix))
    };
    head.iter().filter(|it| !it.part.shared.piece.omissions().is_empty()).filter_map(of_part).collect()
}

fn hides_machines(part: &Part) -> bool {
    let text = |file: &PathBuf| capx_manifest::read_text(&part.checkout.read(file).ok()??).map(String::from);
    (part.shared.piece.inputs.iter().filter_map(text))
        .filter(|text| text.contains("ENC["))
        .any(|text| Scent::of_text(&text).has_cluster_api || text.contains("kind: ENC["))
}

/// Changed objects from which a controller may make Cluster API's.
pub fn of_makers(changed: &[Packed]) -> Vec<Unseen> {
    let is_maker = |object: &Packed| {
        let is_known = is_cluster_api(object) || is_unit(object);
        let embeds = || {
            Some(object.unpack().object.0.to_string())
                .is_some_and(|text| text.contains(capi::CORE) && names_machine_kind(&text))
        };
        let only_names_kinds = object.kind() == "CustomResourceDefinition" || object.group().contains("kyverno");
        MAKERS.contains(&(object.group(), object.kind())) || !is_known && !only_names_kinds && embeds()
    };
    let fix = "Save the objects that it gives before and after, and run `plan -f NEW --base OLD`.";
    let edited = changed.chunk_by(|left, right| left.key() == right.key()).filter(|versions| versions.len() > 1);
    let makers = edited.filter(|versions| versions.iter().any(is_maker)).map(|versions| versions[0].key().to_string());
    makers.map(|name| Unseen::new(name, "it changes, and a controller may make machines from it", fix)).collect()
}

/// A chart that no unit installs gets its values from somewhere, perhaps from a file that nothing here names.
pub fn of_stray_values([base, head]: &[Side<'_>; 2], read: &[Read]) -> Vec<Unseen> {
    let is_stray = |part: &&Part| part.unit.is_none() && part.checkout.values_files().next().is_none();
    let is_chart = |part: &&Part| part.shared.piece.form() == Form::Chart && part.shared.scent().may_reach_machines();
    let is_data = |part: &&Part| {
        part.shared.is_file()
            && has_extension(part.path(), &["yaml", "yml"])
            && part.shared.load(Network::Avoided).as_ref().is_ok_and(|it| it.documents.is_empty())
    };
    let touched: HashSet<&Path> = read.iter().filter(|it| it.is_touched).map(|it| it.part.path()).collect();
    let old = base.parts.first().map(|part| &part.checkout);
    let data = Vec::from_iter(head.parts.iter().filter(is_stray).filter(is_data));
    let mut unseen = Vec::new();
    for chart in head.parts.iter().filter(is_stray).filter(is_chart) {
        let is_extra = |file: &&PathBuf| {
            let within = file.strip_prefix(chart.path()).ok().and_then(|it| it.iter().next()?.to_str());
            let own = [CHART_FILE, "values.yaml", "templates", "crds", "charts", "ci", "tests"];
            has_extension(file, &["yaml", "yml"]) && within.is_some_and(|first| !own.contains(&first))
        };
        let fits = |file: &&Path| {
            let values = read_value(&chart.checkout, file);
            values
                .as_object()
                .into_iter()
                .flatten()
                .any(|(key, _)| chart.shared.piece.text().contains(&format!(".Values.{key}")))
        };
        let is_edited =
            |file: &Path| old.and_then(|it| it.id(file)).is_some_and(|id| Some(id) != chart.checkout.id(file));
        let inside = chart.shared.piece.inputs.iter().filter(is_extra).map(PathBuf::as_path);
        let candidates = inside.chain(data.iter().map(|part| part.path()));
        let is_affected =
            |file: &&Path| is_edited(file) || touched.contains(chart.path()) && chart.standing != Standing::Named;
        unseen.extend(candidates.filter(is_affected).find(fits).map(|file| {
            let cause = format!("nothing here installs it, and {} may hold its values", chart.checkout.name(file));
            Unseen::new(chart.name(), cause, "Name the chart with -f, and give its values with --helm-values.")
        }));
    }
    let takes_files = |unit: &&std::rc::Rc<Unit>| {
        let is_unexpanded = unit.content.opaque.iter().any(|it| matches!(it.obstacle, Obstacle::Generator(_)));
        is_unexpanded && unit.definition.document.object.0.to_string().contains("valueFiles")
    };
    if let Some(set) = head.units.iter().find(takes_files) {
        let cause = format!("it changes, and may hold values for {}", set.definition.document.object.key());
        let fix = "If it makes no machines, list it in .capxignore.";
        unseen
            .extend(data.iter().filter(|it| touched.contains(it.path())).map(|it| Unseen::new(it.name(), &cause, fix)));
    }
    unseen
}
