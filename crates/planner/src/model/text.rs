//! Wording that many messages share.

use jiff::Timestamp;

/// `a, b, c and 4 more`.
pub fn list_names(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

/// The one of `known` that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = known.map(|it| (strsim::osa_distance(&name.to_lowercase(), &it.to_lowercase()), it));
    distances.min().filter(|(distance, _)| *distance <= 1 + name.len() / 4).map(|(_, it)| it)
}

/// Joins capx's words to the text of one of upstream's conditions, which `status` shows only on request or in trouble.
pub const UPSTREAM_SAYS: &str = "; Cluster API says: ";
/// Starts the advice on a control-plane Machine that blocks all others.
pub const ONLY_DELETING: &str = ". Only deleting it frees the control plane: ";
/// Starts the message of a stalled step. A time follows, which stays true where a stored length of time would not.
const STALLED_SINCE: &str = "no progress since ";

pub(crate) fn stalled(since: Timestamp, message: &str) -> String {
    format!("{STALLED_SINCE}{since:.0}: {message}")
}

fn split_stall(message: &str) -> Option<(&str, Timestamp, &str)> {
    let (before, after) = message.split_once(STALLED_SINCE)?;
    let (since, rest) = after.split_once(": ")?;
    Some((before, since.parse().ok()?, rest))
}

pub fn stalled_since(message: &str) -> Option<Timestamp> {
    split_stall(message).map(|(_, since, _)| since)
}

/// A message with the time of its stall as it reads at `now`.
pub fn with_elapsed(message: &str, now: Timestamp) -> String {
    match split_stall(message) {
        Some((before, since, rest)) => format!("{before}no progress for {}: {rest}", elapsed(since, now)),
        None => message.to_owned(),
    }
}

/// The two largest units of a length of time, as in `4m 12s` or `3d 2h`.
pub fn elapsed(from: Timestamp, to: Timestamp) -> String {
    let seconds = to.duration_since(from).as_secs().max(0);
    let parts = [(seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let largest = parts.iter().skip_while(|(count, unit)| *count == 0 && *unit != 's').take(2).enumerate();
    let shown = largest.filter(|(place, (count, _))| *place == 0 || *count > 0);
    Vec::from_iter(shown.map(|(_, (count, unit))| format!("{count}{unit}"))).join(" ")
}

/// `1 cluster`, `2 clusters`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_grows_with_the_clock() {
        let stored = format!("pool a: {}", stalled(Timestamp::UNIX_EPOCH, "Machine b: no Node"));
        for (seconds, shown) in [(-5, "0s"), (45, "45s"), (252, "4m 12s"), (3605, "1h"), (266_460, "3d 2h")] {
            let read = with_elapsed(&stored, Timestamp::from_second(seconds).unwrap());
            assert_eq!(read, format!("pool a: no progress for {shown}: Machine b: no Node"));
        }
    }
}
