//! Where KubeadmControlPlane puts its machines, and which it takes away.

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::Object;
use serde::{Deserialize, Serialize};

/// Past this the outcomes of upstream's random ties are too many to list.
const MOST_STATES: usize = 200_000;

/// The failure domains that a Cluster offers its control plane.
pub fn domains(cluster: &Object) -> Vec<String> {
    let stated = cluster.get("status.failureDomains");
    let listed =
        stated.and_then(|it| it.as_array()).into_iter().flatten().filter_map(|it| Some((it["name"].as_str()?, it)));
    let mapped = stated.and_then(|it| it.as_object()).into_iter().flatten().map(|(name, it)| (name.as_str(), it));
    let usable: BTreeSet<&str> =
        listed.chain(mapped).filter(|(_, it)| it["controlPlane"] == true).map(|it| it.0).collect();
    usable.into_iter().map(str::to_owned).collect()
}

/// Machines by failure domain.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Spread {
    pub domains: BTreeMap<String, u32>,
    /// Machines in a domain that the Cluster no longer offers, or in none (`""`).
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub gone: BTreeMap<String, u32>,
}

impl Spread {
    pub fn of<'a>(domains: &[String], placed: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let mut spread =
            Self { domains: domains.iter().map(|name| (name.clone(), 0)).collect(), gone: BTreeMap::new() };
        for name in placed.into_iter().map(Option::unwrap_or_default) {
            let side = if spread.domains.contains_key(name) { &mut spread.domains } else { &mut spread.gone };
            *side.entry(name.to_owned()).or_default() += 1;
        }
        spread
    }

    pub fn is_skewed(&self) -> bool {
        self.domains.values().max().zip(self.domains.values().min()).is_some_and(|(most, fewest)| most - fewest > 1)
    }

    pub fn is_even(&self) -> bool {
        !self.is_skewed() && self.gone.is_empty()
    }

    /// The domain whose loss takes etcd's quorum, where an even spread would survive the loss of any.
    pub fn avoidable_quorum_risk(&self) -> Option<&str> {
        let all = || self.domains.iter().chain(&self.gone);
        let total: u32 = all().map(|(_, count)| count).sum();
        let tolerated = total.saturating_sub(1) / 2;
        let best = total.div_ceil(u32::try_from(self.domains.len()).ok().filter(|count| *count > 0)?);
        all().find(|(_, count)| **count > tolerated && best <= tolerated).map(|(name, _)| name.as_str())
    }
}

impl std::fmt::Display for Spread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let usable = self.domains.iter().map(|(name, count)| format!("{name}={count}"));
        let gone = self.gone.iter().map(|(name, count)| match name.as_str() {
            "" => format!("(none)={count}"),
            name => format!("{name}={count} (gone)"),
        });
        f.write_str(&usable.chain(gone).collect::<Vec<_>>().join(", "))
    }
}

/// A machine as placement sees it.
#[derive(Clone, Copy, Debug)]
pub struct Placed<'a> {
    pub domain: Option<&'a str>,
    pub outdated: bool,
}

/// Counts by domain. Which outdated machine of a domain goes does not matter to the spread.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Layout {
    current: Vec<u32>,
    outdated: Vec<u32>,
    /// Outdated machines outside the usable domains, which go first.
    stray: u32,
}

impl Layout {
    fn total(&self, domain: usize) -> u32 {
        self.current[domain] + self.outdated[domain]
    }

    /// Each layout that upstream's random choice among the best domains can give.
    fn each_best<R: Ord>(&self, rank: impl Fn(usize) -> R, change: impl Fn(&mut Self, usize)) -> Vec<Self> {
        let best = (0..self.current.len()).map(&rank).min();
        let tied = (0..self.current.len()).filter(|domain| Some(rank(*domain)) == best);
        tied.map(|domain| {
            let mut next = self.clone();
            change(&mut next, domain);
            next
        })
        .collect()
    }

    /// Outdated machines do not count first: they are about to go, and counting them skews the result.
    fn grow(&self) -> Vec<Self> {
        self.each_best(|domain| (self.current[domain], self.total(domain)), |next, domain| next.current[domain] += 1)
    }

    fn shrink(&self) -> Vec<Self> {
        let most = |counts: &[u32], domain: usize| std::cmp::Reverse((counts[domain], self.total(domain)));
        if self.stray > 0 {
            vec![Self { stray: self.stray - 1, ..self.clone() }]
        } else if self.outdated.iter().any(|count| *count > 0) {
            self.each_best(|domain| most(&self.outdated, domain), |next, domain| next.outdated[domain] -= 1)
        } else {
            self.each_best(
                |domain| most(&self.current, domain),
                |next, domain| next.current[domain] = next.current[domain].saturating_sub(1),
            )
        }
    }
}

/// Every spread that a rollout with a surge of one can end in. Empty without domains, or with too many to tell.
pub fn outcomes(domains: &[String], machines: &[Placed<'_>], replicas: u32) -> BTreeSet<Spread> {
    let mut start = Layout { current: vec![0; domains.len()], outdated: vec![0; domains.len()], stray: 0 };
    let mut staying = Vec::new();
    for machine in machines {
        match (domains.iter().position(|name| Some(name.as_str()) == machine.domain), machine.outdated) {
            (Some(domain), true) => start.outdated[domain] += 1,
            (Some(domain), false) => start.current[domain] += 1,
            (None, true) => start.stray += 1,
            (None, false) => staying.push(machine.domain),
        }
    }
    let wanted = replicas.saturating_sub(staying.len() as u32);
    let (mut seen, mut queue, mut ends) = (BTreeSet::new(), vec![start], BTreeSet::new());
    while let Some(layout) = queue.pop().filter(|_| !domains.is_empty()) {
        let outdated = layout.stray + layout.outdated.iter().sum::<u32>();
        let total = outdated + layout.current.iter().sum::<u32>();
        if outdated == 0 && total == wanted {
            let mut spread = Spread::of(domains, staying.iter().copied());
            spread.domains = domains.iter().cloned().zip(layout.current).collect();
            ends.insert(spread);
            continue;
        }
        let next = if total < wanted.saturating_add(u32::from(outdated > 0)) { layout.grow() } else { layout.shrink() };
        queue.extend(next.into_iter().filter(|layout| seen.insert(layout.clone())));
        if seen.len() > MOST_STATES {
            return BTreeSet::new();
        }
    }
    ends
}
