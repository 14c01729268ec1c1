//! What follows from a part that cannot be read.

use std::collections::HashSet;
use std::path::Path;

use capx_manifest::Problem;
use capx_planner::output::Unseen;
use capx_source::{Error as SourceError, Form, Omission};

use crate::Error;
use crate::needs::Read;
use crate::part::{Part, Standing};
use crate::scent::Scent;

/// The part of the other side that is, or was, the same.
pub fn counterpart<'r>(own: &Part, others: &'r [Read]) -> Option<&'r Read> {
    let same_place = || others.iter().filter(|it| it.part.path() == own.path());
    let of_unit = |it: &&Read| it.part.unit_key() == own.unit_key();
    let is_sole =
        |it: &&Read| own.unit.is_some() && !own.shared.is_file() && !it.part.shared.is_file() && it.is_touched;
    same_place().find(of_unit).or_else(|| same_place().next()).or_else(|| others.iter().filter(of_unit).find(is_sole))
}

/// Whether all that it may hold is hidden from capx.
fn is_sealed_off(part: &Part, error: &SourceError) -> bool {
    let is_remote =
        |it: &Omission| matches!(it, Omission::RemoteBase(_) | Omission::RemoteChart(_) | Omission::Plugin(_));
    part.shared.piece.omissions().iter().any(is_remote)
        || matches!(error, SourceError::Read(it) if [Problem::Encoding, Problem::LfsPointer].contains(&it.problem))
}

fn directories_with_machines(read: &[Read]) -> HashSet<&Path> {
    let sound = read.iter().filter(|it| it.loaded.is_ok()).map(|it| &it.part);
    sound
        .filter(|it| it.shared.is_file() && it.shared.scent().has_cluster_api)
        .filter_map(|it| it.path().parent())
        .collect()
}

/// Whether it is a file of one of the directories, and one that no tool could have meant that way.
fn is_garbled_in(directories: &HashSet<&Path>, part: &Part, error: &SourceError) -> bool {
    let is_of_shape =
        |it: &Problem| matches!(it, Problem::Missing { .. } | Problem::NotAnObject | Problem::GeneratedName);
    matches!(error, SourceError::Read(it) if !is_of_shape(&it.problem) && it.problem != Problem::Encoding)
        && part.shared.is_file()
        && part.path().parent().is_some_and(|it| directories.contains(it))
}

enum Consequence {
    /// The user's mistake, in what machines are made from.
    Error,
    Inexact,
    LeftOut,
}

/// `reached` are the names that the commit's edits reach.
fn consequence(
    own: &Read,
    error: &SourceError,
    before: Option<&Read>,
    is_beside: bool,
    reached: &[String],
) -> Consequence {
    let part = &own.part;
    let scents = || [part].into_iter().chain(before.map(|it| &it.part)).map(|it| it.shared.scent());
    let may_reach = scents().any(Scent::may_reach_machines);
    // The top of a repository may have a kustomization that is none of the clusters' business.
    let is_named =
        part.standing == Standing::Named && (part.shared.is_file() || may_reach || !part.checkout.is_read_whole());
    let lacks_program = matches!(error, SourceError::NoHelm { .. } | SourceError::NoKustomize { .. });
    let is_new_fault = own.is_touched && before.is_none_or(|it| it.loaded.is_ok());
    let is_of_defaults = part.unit.is_none() && part.shared.piece.form() == Form::Chart;
    let is_excused = !part.shared.is_file() && is_sealed_off(part, error) || is_of_defaults || !part.is_live();
    if is_named || may_reach && lacks_program || (may_reach || is_beside) && is_new_fault && !is_excused {
        return Consequence::Error;
    }
    let matters = match own.is_touched {
        true => may_reach || is_sealed_off(part, error) || scents().any(Scent::may_install_charts),
        false => part.shared.scent().has_machines() && reached.iter().any(|it| part.shared.piece.text().contains(it)),
    };
    if matters { Consequence::Inexact } else { Consequence::LeftOut }
}

/// Without a base, all is new.
pub fn of_head(head: &[Read], base: &[Read], reached: &[String]) -> Result<Vec<Unseen>, Error> {
    let (beside_machines, mut unseen) = (directories_with_machines(head), Vec::new());
    for own @ Read { part, loaded, .. } in head {
        let Err(error) = loaded else { continue };
        match consequence(own, error, counterpart(part, base), is_garbled_in(&beside_machines, part, error), reached) {
            Consequence::Error => return Err(error.clone().into()),
            Consequence::Inexact => {
                let fix = "Fix it. If it makes no machines, list it in .capxignore.";
                unseen.push(Unseen::new(part.name(), format!("it cannot be read: {error}"), fix));
            }
            Consequence::LeftOut => {}
        }
    }
    Ok(unseen)
}

/// An engine applies nothing of a unit that fails, so what runs is older than the base. The head stands in for it.
pub fn of_base(base: &mut Vec<Read>, head: &[Read]) -> Result<Vec<Unseen>, Error> {
    let (beside_machines, mut unseen, mut stand_ins) = (directories_with_machines(head), Vec::new(), Vec::new());
    for Read { part, loaded, is_touched } in base.iter() {
        let Some(error) = loaded.as_ref().err().filter(|_| *is_touched) else { continue };
        if matches!(**error, SourceError::Damaged { .. }) {
            return Err(error.clone().into());
        }
        // A submodule is one path in a commit, and many files on disk.
        let inside = head.iter().filter(|it| part.shared.is_file() && it.part.path().starts_with(part.path()));
        let mut after = Vec::from_iter(inside.chain(counterpart(part, head)));
        after.dedup_by(|left, right| std::ptr::eq(*left, *right));
        let mut scents = after.iter().map(|it| &it.part).chain([part]).map(|it| it.shared.scent());
        let may_reach = scents.any(|it| it.may_reach_machines() || it.may_install_charts());
        let is_told = !after.is_empty() && after.iter().all(|it| it.loaded.is_err());
        if (may_reach || is_sealed_off(part, error) || is_garbled_in(&beside_machines, part, error)) && !is_told {
            let fix = "Give the last commit that was applied as --base.";
            unseen.push(Unseen::new(part.name(), format!("it cannot be read in the base: {error}"), fix));
        }
        stand_ins.extend(after.into_iter().map(|it| Read {
            part: it.part.clone(),
            loaded: it.loaded.clone(),
            is_touched: true,
        }));
    }
    // What failed in the head has not left Git.
    let has_failed = |old: &Read| counterpart(&old.part, head).is_some_and(|it| it.loaded.is_err());
    let is_any_broken = head.iter().any(|it| it.is_touched && it.loaded.is_err());
    base.retain(|old| !(is_any_broken && old.is_touched && old.loaded.is_ok() && has_failed(old)));
    base.extend(stand_ins);
    Ok(unseen)
}
