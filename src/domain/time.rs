//! Instants, kept as milliseconds since the Unix epoch.

use anyhow::{Context, Result};
use jiff::{Span, Timestamp, Zoned, civil, tz::TimeZone};

pub type Millis = i64;

pub const MINUTE: Millis = 60_000;
pub const DAY: Millis = 24 * 60 * MINUTE;
/// Two machines' clocks may differ by this much. A record that is further ahead is misdated.
pub const CLOCK_SKEW: Millis = 10 * MINUTE;

pub fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

pub fn of(time: std::time::SystemTime) -> Millis {
    Timestamp::try_from(time).map_or(0, |time| time.as_millisecond())
}

/// Reads a record's timestamp. One without an offset is taken as UTC.
pub fn parse(text: &str) -> Option<Millis> {
    let instant = match text.parse::<Timestamp>() {
        Ok(instant) => instant,
        Err(_) => TimeZone::UTC.to_timestamp(text.parse().ok()?).ok()?,
    };
    Some(instant.as_millisecond())
}

fn instant(at: Millis) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}

/// `2026-01-02T21:32:43Z`
pub fn iso(at: Millis) -> String {
    format!("{:.0}", instant(at))
}

/// `2026-01-02`, in UTC.
pub fn date(at: Millis) -> String {
    instant(at).strftime("%Y-%m-%d").to_string()
}

/// `2 days ago`
pub fn age(at: Millis) -> String {
    let elapsed = now().saturating_sub(at);
    let units = [
        (365 * DAY, "year"),
        (30 * DAY, "month"),
        (DAY, "day"),
        (60 * MINUTE, "hour"),
        (MINUTE, "minute"),
    ];
    match units.into_iter().find(|(length, _)| elapsed >= *length) {
        Some((length, unit)) if elapsed / length == 1 => format!("1 {unit} ago"),
        Some((length, unit)) => format!("{} {unit}s ago", elapsed / length),
        None => "just now".into(),
    }
}

/// Which end of a whole day a bound such as `yesterday` means.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    Start,
    End,
}

/// Reads a `--since` or `--until` value, in the local time zone.
pub fn parse_bound(text: &str, edge: Edge) -> Result<Millis> {
    bound(text.trim(), edge, &Zoned::now()).with_context(|| {
        format!("{text:?} is not a time; write 7d, 2 weeks, yesterday, 2026-01-02 or a timestamp")
    })
}

fn bound(text: &str, edge: Edge, now: &Zoned) -> Option<Millis> {
    let local =
        |time: civil::DateTime| Some(now.time_zone().to_timestamp(time).ok()?.as_millisecond());
    let day = |date: civil::Date| match edge {
        Edge::Start => local(date.into()),
        Edge::End => Some(local(date.tomorrow().ok()?.into())? - 1),
    };
    let lower = text.to_lowercase();
    match lower.as_str() {
        "now" => return Some(now.timestamp().as_millisecond()),
        "today" => return day(now.date()),
        "yesterday" => return day(now.date().yesterday().ok()?),
        _ => {}
    }
    if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time.as_millisecond());
    }
    if let Ok(time) = text.parse::<civil::DateTime>() {
        return if text.contains(':') {
            local(time)
        } else {
            day(time.date())
        };
    }
    let span: Span = lower.parse().ok()?;
    let then = now.checked_sub(span.abs()).ok()?;
    Some(then.timestamp().as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds() {
        let now = "2026-03-10T12:00:00Z"
            .parse::<Timestamp>()
            .unwrap()
            .to_zoned(TimeZone::UTC);
        let read = |text, edge| bound(text, edge, &now).map(iso);
        for (text, edge, expected) in [
            ("7d", Edge::Start, "2026-03-03T12:00:00Z"),
            ("2 Weeks", Edge::Start, "2026-02-24T12:00:00Z"),
            ("3 hours ago", Edge::Start, "2026-03-10T09:00:00Z"),
            ("yesterday", Edge::Start, "2026-03-09T00:00:00Z"),
            ("2026-01-02", Edge::End, "2026-01-02T23:59:59Z"),
            (
                "2026-01-02T10:00:00+02:00",
                Edge::End,
                "2026-01-02T08:00:00Z",
            ),
        ] {
            assert_eq!(read(text, edge).as_deref(), Some(expected), "{text}");
        }
        assert_eq!(read("01/02/2026", Edge::Start), None);
    }
}
