//! Windows and freezes: when a disruptive step may start.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, ToSpan, Zoned};
use regex::Regex;
use serde::{Deserialize, Serialize};

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Windows that follow each other this often have no end worth naming.
const MOST_JOINED: usize = 64;

static DASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"\s*\p{Dash}\s*"));
static WINDOW: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([^\d]*)([\d:]+)\s*\p{Dash}\s*([\d:]+)\s*(\S*)$"));
static FREEZE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\d+-\d+-\d+)(?:\s*(?:\.{2,3}|…|\p{Dash})\s*(\d+-\d+-\d+))?\s*(\S*)$"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// A time, and how it reads in the zone of the window or freeze that it comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Moment {
    pub at: Timestamp,
    pub local: String,
}

impl From<&Zoned> for Moment {
    fn from(time: &Zoned) -> Self {
        Self { at: time.timestamp(), local: time.strftime("%a %F %H:%M %Q").to_string() }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.local)
    }
}

/// Reads `2027-01-02T02:30:00Z`, or `2027-01-02 02:30 Europe/Berlin` with or without the weekday before it.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let in_zone = || {
        let (local, name) = text.trim_start_matches(char::is_alphabetic).trim().rsplit_once(' ')?;
        let local: DateTime = local.trim().parse().ok()?;
        Some(zone(name).and_then(|zone| zone.to_timestamp(local).map_err(|error| error.to_string())))
    };
    let unread = || Err("write a time with its zone, such as \"2027-01-02 02:30 Europe/Berlin\"".to_owned());
    text.trim().parse().or_else(|_| in_zone().unwrap_or_else(unread))
}

/// The host's database may be missing or older, and the plugin must agree with the controller.
fn zone(name: &str) -> Result<TimeZone, String> {
    match TimeZoneDatabase::bundled().get(name) {
        Ok(zone) if !zone.is_unknown() => Ok(zone),
        _ if name.is_empty() => Err("it names no time zone".into()),
        _ => Err(format!("{name} is not a time zone")),
    }
}

/// From `start` until just before `end`.
#[derive(Clone, Debug)]
struct Interval {
    start: Zoned,
    end: Zoned,
}

impl Interval {
    fn between(start: DateTime, end: DateTime, zone: &TimeZone) -> Option<Self> {
        Some(Self { start: zone.to_zoned(start).ok()?, end: zone.to_zoned(end).ok()? }).filter(|it| it.start < it.end)
    }

    fn holds(&self, at: Timestamp) -> bool {
        (self.start.timestamp()..self.end.timestamp()).contains(&at)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Window {
    /// The days on which it opens, from Monday.
    days: [bool; 7],
    opens: Time,
    closes: Time,
    zone: TimeZone,
}

impl FromStr for Window {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (_, [days, opens, closes, name]) =
            WINDOW.captures(text).ok_or("it is not days, times and a zone")?.extract();
        let is_whole_day = closes == "24:00";
        let (opens, closes) = (time(opens)?, if is_whole_day { Time::midnight() } else { time(closes)? });
        if opens == closes && !is_whole_day {
            return Err("it closes when it opens; a whole day is 00:00-24:00".into());
        }
        Ok(Self { days: weekdays(days)?, opens, closes, zone: zone(name)? })
    }
}

fn time(text: &str) -> Result<Time, String> {
    Time::strptime("%H:%M", text).map_err(|_| format!("{text} is not a time of day"))
}

fn weekdays(text: &str) -> Result<[bool; 7], String> {
    let day = |word: &str| {
        let is_it = |name: &&str| word.len() > 1 && format!("{name}s").starts_with(&word.to_lowercase());
        WEEKDAYS.iter().position(is_it).ok_or_else(|| format!("{word} is not a day of the week"))
    };
    let mut days = [text.trim().is_empty(); 7];
    for range in
        DASH.replace_all(text, "-").split(|it: char| it == ',' || it.is_whitespace()).filter(|it| !it.is_empty())
    {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (day(first)?, day(last)?);
        (0..=(last + 7 - first) % 7).for_each(|later| days[(first + later) % 7] = true);
    }
    if days.contains(&true) { Ok(days) } else { Err("it names no day of the week".into()) }
}

impl Window {
    /// The one that is open at `at`, or else the next. Yesterday's may run past midnight, and a clock change skip one.
    fn occurrence(&self, at: Timestamp) -> Option<Interval> {
        let dates = self.zone.to_datetime(at).date().yesterday().ok()?.series(1.day()).take(16);
        let on = |date: Date| {
            let last = if self.closes <= self.opens { date.tomorrow().ok()? } else { date };
            Interval::between(date.to_datetime(self.opens), last.to_datetime(self.closes), &self.zone)
        };
        let is_listed = |date: &Date| self.days[date.weekday().to_monday_zero_offset() as usize];
        dates.filter(is_listed).filter_map(on).find(|it| it.end.timestamp() > at)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Freeze(Interval);

impl FromStr for Freeze {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = FREEZE.captures(text).ok_or("it is not two dates and a zone")?;
        let date = |text: &str| Date::strptime("%Y-%m-%d", text).map_err(|_| format!("{text} is not a date"));
        let (first, last) = (date(&parts[1])?, date(parts.get(2).map_or(&parts[1], |it| it.as_str()))?);
        let (end, zone) = (last.tomorrow().unwrap_or(last), zone(&parts[3])?);
        Interval::between(first.into(), end.into(), &zone).map(Self).ok_or_else(|| "it ends before it begins".into())
    }
}

/// One or more, with `;` or a line break between them.
pub(crate) fn parse_list<T: FromStr<Err = String>>(text: &str) -> Result<Vec<T>, String> {
    let parts = text.split([';', '\n']).map(str::trim).filter(|part| !part.is_empty());
    let list: Vec<T> = parts.map(str::parse).collect::<Result<_, _>>()?;
    if list.is_empty() { Err("it is empty".into()) } else { Ok(list) }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Schedule {
    /// Without any, every time is open.
    pub windows: Vec<Window>,
    pub freezes: Vec<Freeze>,
}

impl Schedule {
    pub fn is_set(&self) -> bool {
        !self.windows.is_empty() || !self.freezes.is_empty()
    }

    pub fn is_frozen(&self, at: Timestamp) -> bool {
        self.freezes.iter().any(|freeze| freeze.0.holds(at))
    }

    pub fn is_open(&self, at: Timestamp) -> bool {
        !self.is_frozen(at) && (self.windows.is_empty() || self.window(at).is_some_and(|it| it.holds(at)))
    }

    fn window(&self, at: Timestamp) -> Option<Interval> {
        self.windows.iter().filter_map(|window| window.occurrence(at)).min_by_key(|it| it.start.timestamp())
    }

    /// When it next opens, for a time at which it is closed.
    pub fn opening(&self, mut at: Timestamp) -> Option<Moment> {
        loop {
            let next = match self.freezes.iter().find(|freeze| freeze.0.holds(at)) {
                Some(freeze) => freeze.0.end.clone(),
                None => self.window(at)?.start,
            };
            at = next.timestamp();
            if self.is_open(at) {
                return Some(Moment::from(&next));
            }
        }
    }

    /// When it next closes, for a time at which it is open.
    pub fn closing(&self, at: Timestamp) -> Option<Moment> {
        let end = |at: Timestamp| {
            let freezes = self.freezes.iter().map(|freeze| freeze.0.start.clone()).filter(|it| it.timestamp() > at);
            freezes.chain(self.window(at).map(|it| it.end)).min()
        };
        let mut ends = std::iter::successors(end(at), |last| end(last.timestamp())).take(MOST_JOINED);
        ends.find(|it| !self.is_open(it.timestamp())).as_ref().map(Moment::from)
    }

    /// When it last opened, for a time at which it is open.
    pub fn open_since(&self, at: Timestamp) -> Option<Timestamp> {
        let thaws = self.freezes.iter().map(|freeze| freeze.0.end.timestamp());
        thaws.chain(self.window(at).map(|it| it.start.timestamp())).filter(|it| *it <= at).max()
    }
}

#[cfg(test)]
#[path = "../../tests/schedule/tables.rs"]
mod tests;
