//! Times as people say them: `monday`, `last week`, `3 march`, `yesterday 5pm`. They look back,
//! so `friday` is the latest Friday and never the coming one.

use std::ops::Range;

use interim::Dialect;
use jiff::civil::Date;
use jiff::fmt::strtime;
use jiff::{ToSpan, Zoned};

const CLOCK_WORDS: [&str; 2] = ["am", "pm"];
const DAY_WORDS: [&str; 2] = ["today", "yesterday"];
// As `strtime` names them.
const WEEKDAY_FORMATS: [&str; 2] = ["%A", "%a"];
const MONTH_FORMATS: [&str; 2] = ["%B", "%b"];

pub enum Meant {
    Days(Range<Date>),
    Instant(Zoned),
}

/// `phrase` is in lower case.
pub fn read(phrase: &str, now: &Zoned) -> Option<Meant> {
    match phrase.split_once(' ') {
        Some(("this", unit)) => period(unit, 0, now.date()).or_else(|| by_name(unit, now)),
        Some(("last", unit)) => period(unit, 1, now.date()).or_else(|| last_by_name(unit, now)),
        _ => by_name(phrase, now),
    }
}

/// The calendar's week, month or year, `back` of them ago. A week starts on Monday.
fn period(unit: &str, back: i64, today: Date) -> Option<Meant> {
    let (current, length) = match unit {
        "week" => {
            let since_monday = today.weekday().to_monday_zero_offset();
            (today.checked_sub(since_monday.days()).ok()?, 1.week())
        }
        "month" => (today.first_of_month(), 1.month()),
        "year" => (today.first_of_year(), 1.year()),
        _ => return None,
    };
    let start = current.checked_sub(length * back).ok()?;
    Some(Meant::Days(start..start.checked_add(length).ok()?))
}

/// Said on a Monday, `monday` is today and `last monday` is a week ago.
fn last_by_name(phrase: &str, now: &Zoned) -> Option<Meant> {
    by_name(phrase, &now.yesterday().ok()?.end_of_day().ok()?)
}

fn by_name(phrase: &str, now: &Zoned) -> Option<Meant> {
    let mut words: Vec<&str> = phrase.split(|c: char| !c.is_alphabetic()).collect();
    words.retain(|word| !word.is_empty());
    let has_clock = phrase.contains(':') || words.iter().any(|word| CLOCK_WORDS.contains(word));
    // The parser reads three letters of a word, and would take `monkey` for Monday. It would also
    // guess at `01/02`.
    let is_known = |word: &&str| {
        CLOCK_WORDS.contains(word)
            || DAY_WORDS.contains(word)
            || is_one_of(word, WEEKDAY_FORMATS)
            || is_one_of(word, MONTH_FORMATS)
    };
    if !words.iter().all(is_known) || (words.is_empty() && !has_clock) || phrase.contains('/') {
        return None;
    }

    let parse = |phrase: &str| interim::parse_date_string(phrase, now.clone(), Dialect::Us).ok();
    let mut time = parse(phrase)?;
    if time > *now {
        time = parse(&format!("last {phrase}")).unwrap_or(time);
    }
    if has_clock {
        return Some(Meant::Instant(time));
    }
    let length = if is_one_of(phrase, MONTH_FORMATS) {
        1.month()
    } else {
        1.day()
    };
    let start = time.date();
    Some(Meant::Days(start..start.checked_add(length).ok()?))
}

fn is_one_of(word: &str, formats: [&str; 2]) -> bool {
    formats
        .iter()
        .any(|format| strtime::parse(format, word).is_ok())
}
