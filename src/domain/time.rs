//! Instants, kept as milliseconds since the Unix epoch.

use std::ops::Range;

use anyhow::{Context, Result};
use jiff::{Span, Timestamp, Zoned, civil, tz::TimeZone};

use super::phrase::{self, Meant};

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

/// `2026-01-02 21:32`, in the local time zone.
pub fn local(at: Millis) -> String {
    let time = TimeZone::system().to_datetime(instant(at));
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn local_date(at: Millis) -> civil::Date {
    TimeZone::system().to_datetime(instant(at)).date()
}

/// In the local time zone.
pub fn start_of_day(date: civil::Date) -> Option<Millis> {
    let start = TimeZone::system().to_timestamp(date.into()).ok()?;
    Some(start.as_millisecond())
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

/// Which end of a whole day, week or month a bound such as `yesterday` means.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    Start,
    End,
}

/// Reads a `--since` or `--until` value, in the local time zone.
pub fn parse_bound(text: &str, edge: Edge) -> Result<Millis> {
    bound(text.trim(), edge, &Zoned::now()).with_context(|| {
        format!(
            "{text:?} is not a time; write 7d, 2 weeks, yesterday, monday, last week, 3 march, \
             2026-01-02 or a timestamp"
        )
    })
}

fn bound(text: &str, edge: Edge, now: &Zoned) -> Option<Millis> {
    let local =
        |time: civil::DateTime| Some(now.time_zone().to_timestamp(time).ok()?.as_millisecond());
    let of_days = |days: Range<civil::Date>| match edge {
        Edge::Start => local(days.start.into()),
        Edge::End => Some(local(days.end.into())? - 1),
    };
    let lower = crate::text::one_line(&text.to_lowercase());
    if lower == "now" {
        return Some(now.timestamp().as_millisecond());
    }
    if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time.as_millisecond());
    }
    if let Ok(time) = text.parse::<civil::DateTime>() {
        return if text.contains(':') {
            local(time)
        } else {
            of_days(time.date()..time.date().tomorrow().ok()?)
        };
    }
    let counted = match lower.split_once(' ') {
        Some(("a" | "an", rest)) => format!("1 {rest}"),
        _ => lower.clone(),
    };
    if let Ok(span) = counted.parse::<Span>() {
        let then = now.checked_sub(span.abs()).ok()?;
        return Some(then.timestamp().as_millisecond());
    }
    match phrase::read(&lower, now)? {
        Meant::Days(days) => of_days(days),
        Meant::Instant(time) => Some(time.timestamp().as_millisecond()),
    }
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
            ("today", Edge::End, "2026-03-10T23:59:59Z"),
            ("a week ago", Edge::Start, "2026-03-03T12:00:00Z"),
            ("Monday", Edge::Start, "2026-03-09T00:00:00Z"),
            ("tuesday", Edge::Start, "2026-03-10T00:00:00Z"),
            ("last tuesday", Edge::Start, "2026-03-03T00:00:00Z"),
            ("last monday", Edge::Start, "2026-03-09T00:00:00Z"),
            ("fri", Edge::End, "2026-03-06T23:59:59Z"),
            ("this week", Edge::Start, "2026-03-09T00:00:00Z"),
            ("last week", Edge::Start, "2026-03-02T00:00:00Z"),
            ("last week", Edge::End, "2026-03-08T23:59:59Z"),
            ("last month", Edge::End, "2026-02-28T23:59:59Z"),
            ("december", Edge::End, "2025-12-31T23:59:59Z"),
            ("3 march", Edge::Start, "2026-03-03T00:00:00Z"),
            ("april 1", Edge::Start, "2025-04-01T00:00:00Z"),
            ("yesterday 5pm", Edge::End, "2026-03-09T17:00:00Z"),
            ("friday 9:30", Edge::Start, "2026-03-06T09:30:00Z"),
            ("2026-01-02", Edge::End, "2026-01-02T23:59:59Z"),
            (
                "2026-01-02T10:00:00+02:00",
                Edge::End,
                "2026-01-02T08:00:00Z",
            ),
        ] {
            assert_eq!(read(text, edge).as_deref(), Some(expected), "{text}");
        }
        for text in ["01/02/2026", "monkey", "month", "7", "", "last", "31 feb"] {
            assert_eq!(read(text, Edge::Start), None, "{text}");
        }
    }
}
