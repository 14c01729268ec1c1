//! Values of `capx.dev/window` that are relative to the present.

use jiff::{SignedDuration, Timestamp};

/// A daily window that opens in this many seconds, or up to a minute later, and lasts an hour. Gives its opening too.
pub fn window_in(seconds: i64) -> (String, Timestamp) {
    let opens = Timestamp::from_second((Timestamp::now().as_second() + seconds + 59) / 60 * 60).unwrap();
    let closes = opens + SignedDuration::from_hours(1);
    (format!("{}-{} UTC", opens.strftime("%H:%M"), closes.strftime("%H:%M")), opens)
}

pub fn closed_window() -> String {
    window_in(6 * 3600).0
}
