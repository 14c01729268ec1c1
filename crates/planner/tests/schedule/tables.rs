//! 2027-01-02 is a Saturday. Berlin is an hour ahead of UTC in winter, and two from 2027-03-28 to 2027-10-31.

use super::*;

fn schedule(windows: &str, freezes: &str) -> Schedule {
    Schedule { windows: parse_list(windows).unwrap_or_default(), freezes: parse_list(freezes).unwrap_or_default() }
}

fn utc(text: &str) -> Timestamp {
    format!("{text}Z").parse().unwrap()
}

#[test]
fn it_opens_and_closes_by_the_clock_of_its_zone() {
    const WEEKEND: &str = "Sat,Sun 02:00-06:00 Europe/Berlin";
    for (windows, freezes, asked, opens, closes) in [
        (WEEKEND, "", "2026-12-30T12:00", "2027-01-02T01:00", "2027-01-02T05:00"),
        (WEEKEND, "", "2027-01-02T05:00", "2027-01-03T01:00", "2027-01-03T05:00"),
        // The night that loses an hour, and the one that has one twice.
        (WEEKEND, "", "2027-03-27T12:00", "2027-03-28T01:00", "2027-03-28T04:00"),
        (WEEKEND, "", "2027-10-30T12:00", "2027-10-31T00:00", "2027-10-31T05:00"),
        ("Sun 02:30-03:00 Europe/Berlin", "", "2027-03-27T12:00", "2027-04-04T00:30", "2027-04-04T01:00"),
        // The weekday names the start, in the window's own zone.
        ("Wed 22:00-01:00 UTC", "", "2027-01-06T00:30", "2027-01-06T22:00", "2027-01-07T01:00"),
        ("Mon 08:00-09:00 Pacific/Auckland", "", "2027-01-02T00:00", "2027-01-03T19:00", "2027-01-03T20:00"),
        ("Sat-Sun 00:00-24:00 UTC", "", "2027-01-01T23:59", "2027-01-02T00:00", "2027-01-04T00:00"),
        ("Sun 23:00-00:00 UTC; Mon 00:00-02:00 UTC", "", "2027-01-02T00:00", "2027-01-03T23:00", "2027-01-04T02:00"),
        // A freeze has both its days, and beats a window.
        (WEEKEND, "2026-12-20..2027-01-02 Europe/Berlin", "2026-12-26T02:00", "2027-01-03T01:00", "2027-01-03T05:00"),
        ("22:00-02:00 UTC", "2027-01-03 UTC", "2027-01-02T12:00", "2027-01-02T22:00", "2027-01-03T00:00"),
        ("22:00-02:00 UTC", "2027-01-03 UTC", "2027-01-03T00:00", "2027-01-04T00:00", "2027-01-04T02:00"),
        (
            "",
            "2027-01-01..2027-01-04 Europe/Berlin; 2027-02-01 UTC",
            "2026-12-31T23:00",
            "2027-01-04T23:00",
            "2027-02-01T00:00",
        ),
    ] {
        let (it, [asked, opens, closes]) = (schedule(windows, freezes), [asked, opens, closes].map(utc));
        assert_eq!(it.opening(asked).map(|it| it.at), Some(opens), "{windows} {freezes} {asked}");
        assert_eq!(it.closing(opens).map(|it| it.at), Some(closes), "{windows} {freezes} {asked}");
        assert_eq!(it.open_since(opens + 1.minute()), Some(opens));
        let edges = [asked, opens - 1.second(), opens, closes - 1.second(), closes];
        assert_eq!(edges.map(|at| it.is_open(at)), [false, false, true, true, false], "{windows} {freezes} {asked}");
    }
    let opening = schedule(WEEKEND, "").opening(utc("2027-03-27T12:00")).unwrap();
    assert_eq!(opening.local, "Sun 2027-03-28 03:00 Europe/Berlin");
    assert_eq!(parse_time(&opening.local), Ok(opening.at));
    assert_eq!(schedule("00:00-24:00 UTC", "").closing(opening.at), None);
}

#[test]
fn days_and_times_are_read_as_people_type_them() {
    let week = |text: &str| {
        let it = Schedule { windows: parse_list(text).unwrap(), freezes: Vec::new() };
        Vec::from_iter((0..7 * 24).filter(|hour| it.is_open(utc("2027-01-04T00:00") + hour.hours())))
    };
    for text in [
        "Sat,Sun 02:00-04:00 UTC",
        "sat, sun 2:00-4:00 utc",
        "Saturday Sunday 2:00 – 4:00 UTC;",
        " SATURDAYS – Sundays\u{a0}02:00—04:00  Etc/UTC\r\n",
        "Sa 03:00-05:00 Europe/Berlin\nSu 02:00-04:00 UTC",
    ] {
        assert_eq!(week(text), [122, 123, 146, 147], "{text}");
    }
    assert_eq!(week("Mon-Fri 0:00-1:00 UTC"), [0, 24, 48, 72, 96]);
    assert_eq!(week("Sun-Tues 0:00-1:00 UTC"), [0, 24, 144]);
}

#[test]
fn what_cannot_be_read_says_why() {
    for (text, cause) in [
        ("Sat 02:00-06:00", "names no time zone"),
        ("Sat 02:00-06:00 Europe/Berlim", "Europe/Berlim is not a time zone"),
        ("Sat 02:00-06:00 Etc/Unknown", "is not a time zone"),
        ("Sonntag 02:00-06:00 UTC", "Sonntag is not a day"),
        ("S 02:00-06:00 UTC", "S is not a day"),
        (", 02:00-06:00 UTC", "names no day"),
        ("Sat 02:00-25:00 UTC", "25:00 is not a time of day"),
        ("Sat 2-6 UTC", "2 is not a time of day"),
        ("Sat 02:00-02:00 UTC", "closes when it opens"),
        ("0 2 * * 6", "not days, times and a zone"),
        (" ; ", "empty"),
    ] {
        assert!(parse_list::<Window>(text).unwrap_err().contains(cause), "{text}");
    }
    for (text, cause) in [
        ("2026-12-20..2027-01-04", "names no time zone"),
        ("2026-12-20..2026-01-04 UTC", "ends before it begins"),
        ("2027-02-30 UTC", "2027-02-30 is not a date"),
        ("20.12.2026 UTC", "not two dates"),
    ] {
        assert!(parse_list::<Freeze>(text).unwrap_err().contains(cause), "{text}");
    }
    assert!(parse_time("2027-01-02 02:30").is_err());
}
