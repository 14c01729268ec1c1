//! Versions and their constraints as Sprig reads them, which differs from Cargo's dialect.

use std::cmp::Ordering;

use semver::Version;

use crate::model::memo;

/// Also with a `v`, and with parts left out. Gives how many are stated.
pub fn version(text: &str) -> Option<(Version, usize)> {
    let bare = text.strip_prefix('v').unwrap_or(text);
    let (numbers, suffix) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
    let stated = numbers.split('.').count();
    let filled = format!("{numbers}{}{suffix}", ".0".repeat(3usize.checked_sub(stated)?));
    Some((Version::parse(&filled).ok()?, stated))
}

/// `None` for a constraint that capx cannot judge.
pub fn is_met(constraints: &str, version: &Version) -> Option<bool> {
    let term = memo::regex(r"\s*(!=|>=|<=|=|>|<|~|\^|)\s*(v?\d[^\s,]*)[\s,]*");
    let term = Option::as_ref(&term)?;
    let mut is_met = false;
    for group in constraints.split("||") {
        let read = |it: regex::Captures<'_>| {
            let bound = it[2].trim_end_matches(".x").trim_end_matches(".*");
            Some((it[1].to_owned(), self::version(bound)?))
        };
        let terms: Vec<_> = term.captures_iter(group).map(read).collect::<Option<_>>()?;
        let prereleases = terms.iter().filter(|(_, (bound, _))| !bound.pre.is_empty()).count();
        if terms.is_empty() || !term.replace_all(group, "").is_empty() {
            return None;
        }
        if !version.pre.is_empty() && prereleases < terms.len() {
            // Only a constraint that names a prerelease admits one. Releases of Sprig disagree on the rest.
            (prereleases == 0 && terms.iter().all(|(operator, _)| operator != "!=")).then_some(())?;
            continue;
        }
        let verdicts = terms.iter().map(|(operator, (bound, stated))| holds(version, operator, bound, *stated));
        is_met |= verdicts.collect::<Option<Vec<bool>>>()?.into_iter().all(|holds| holds);
    }
    Some(is_met)
}

fn holds(version: &Version, operator: &str, bound: &Version, stated: usize) -> Option<bool> {
    let parts = |it: &Version| [it.major, it.minor, it.patch];
    let leading = |count: usize| parts(version)[..count].cmp(&parts(bound)[..count]);
    let whole = version.cmp_precedence(bound);
    // `>1.30` is above every 1.30.
    let order = if stated == 3 { whole } else { leading(stated) };
    Some(match operator {
        ">=" => whole != Ordering::Less,
        "<" => whole == Ordering::Less,
        _ if stated < 3 && !bound.pre.is_empty() => return None,
        ">" => order == Ordering::Greater,
        "<=" => order != Ordering::Greater,
        "!=" => order != Ordering::Equal,
        "~" | "^" if bound.major == 0 => return None,
        "~" => whole != Ordering::Less && leading(stated.min(2)) == Ordering::Equal,
        "^" => whole != Ordering::Less && leading(1) == Ordering::Equal,
        _ => order == Ordering::Equal,
    })
}
