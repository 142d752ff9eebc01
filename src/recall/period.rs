//! The time that a query speaks of, as in "what broke in March". It lifts entries; it filters none.

use std::ops::Range;

use jiff::civil::Date;
use jiff::{ToSpan, Zoned};

use crate::domain::time::{DAY, Millis};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];
/// A date without a year may be in any of this many.
const YEARS: i16 = 10;
/// A smaller number after a month is no year.
const MIN_YEAR: i16 = 1970;
/// For this long after a period, what happened in it is still talked of.
const AFTERMATH: Millis = 7 * DAY;
const AFTERMATH_SHARE: f64 = 0.5;

#[derive(Default)]
pub struct Period(Vec<Range<Millis>>);

impl Period {
    pub fn of(query: &str) -> Self {
        Self::at(query, Zoned::now)
    }

    /// The time zone is read only if the query needs it.
    fn at(query: &str, now: impl Fn() -> Zoned) -> Self {
        let lower = query.to_lowercase();
        let words: Vec<&str> = lower
            .split(|c: char| !c.is_alphanumeric() && c != '-')
            .filter(|word| !word.is_empty())
            .collect();
        let Some(days) = (0..words.len()).find_map(|index| days(&words, index, &|| now().date()))
        else {
            return Self::default();
        };
        let zone = now().time_zone().clone();
        let start = |date: Date| Some(zone.to_timestamp(date.into()).ok()?.as_millisecond());
        Self(
            days.into_iter()
                .filter_map(|days| Some(start(days.start)?..start(days.end)?))
                .collect(),
        )
    }

    /// The query names no time.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// 1 within the period, and a half in the week after it, when it is still talked of.
    pub fn share(&self, at: Millis) -> f64 {
        let share = |range: &Range<Millis>| match at {
            _ if range.contains(&at) => 1.0,
            _ if (range.end..range.end + AFTERMATH).contains(&at) => AFTERMATH_SHARE,
            _ => 0.0,
        };
        self.0.iter().map(share).fold(0.0, f64::max)
    }
}

const QUESTION_OPENERS: [&str; 12] = [
    "is", "are", "do", "does", "can", "should", "which", "what", "where", "who", "how", "when",
];
const ABOUT_THE_PAST: [&str; 6] = ["did", "didn", "was", "were", "had", "why"];

/// Whether it is a question in the present tense, to which the last answer is the right one.
pub fn asks_about_now(query: &str) -> bool {
    let lower = query.to_lowercase();
    let mut words = lower
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty());
    let is_question = words
        .next()
        .is_some_and(|first| QUESTION_OPENERS.contains(&first));
    is_question && !words.any(|word| ABOUT_THE_PAST.contains(&word))
}

const BEFORE_A_MONTH: [&str; 6] = ["in", "of", "during", "last", "early", "late"];

/// The days that `words[index]` and its neighbours name.
fn days(words: &[&str], index: usize, today: &dyn Fn() -> Date) -> Option<Vec<Range<Date>>> {
    let word = |offset: isize| {
        index
            .checked_add_signed(offset)
            .and_then(|at| words.get(at))
            .copied()
            .unwrap_or_default()
    };
    let ago = |from: i32, until: i32| {
        Some(vec![
            today().saturating_sub(from.days())..today().saturating_sub(until.days()),
        ])
    };
    match (word(0), word(1)) {
        ("today", _) => return ago(0, -1),
        ("yesterday", _) => return ago(1, 0),
        ("this", "week") => return ago(7, -1),
        ("last", "week") => return ago(14, 1),
        ("last", "month") => return ago(62, 7),
        _ => {}
    }
    if word(0).contains('-')
        && let Ok(date) = word(0).parse::<Date>()
    {
        return Some(vec![date..date.tomorrow().ok()?]);
    }

    let month = MONTHS.iter().position(|month| *month == word(0))? as i8 + 1;
    let word_before = if word(-1) == "of" { word(-2) } else { word(-1) };
    let day = day_of_month(word(1)).or(day_of_month(word_before));
    let year = [word(1), word(2)]
        .iter()
        .find_map(|word| word.parse::<i16>().ok().filter(|year| *year >= MIN_YEAR));
    // "May" and "march" are verbs too.
    if day.is_none() && year.is_none() && !BEFORE_A_MONTH.contains(&word(-1)) {
        return None;
    }
    let years = match year {
        Some(year) => year..=year,
        None => today().year() - YEARS..=today().year(),
    };
    Some(
        years
            .filter_map(|year| day_or_month(year, month, day))
            .collect(),
    )
}

/// `5` or `5th`
fn day_of_month(word: &str) -> Option<i8> {
    word.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h'])
        .parse()
        .ok()
}

fn day_or_month(year: i16, month: i8, day: Option<i8>) -> Option<Range<Date>> {
    let start = Date::new(year, month, day.unwrap_or(1)).ok()?;
    let length = if day.is_some() { 1.day() } else { 1.month() };
    Some(start..start.checked_add(length).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(query: &str, day: &str) -> f64 {
        let at = crate::domain::time::parse(&format!("{day}T12:00:00Z")).unwrap();
        Period::at(query, || "2025-06-10T09:00[UTC]".parse().unwrap()).share(at)
    }

    #[test]
    fn dates_are_read_as_people_write_them() {
        for query in [
            "in March",
            "March 2025",
            "on 5 March",
            "the 5th of March, 2025",
            "March 5, 2025",
            "2025-03-05",
        ] {
            assert_eq!(
                (share(query, "2025-03-05"), share(query, "2025-02-27")),
                (1.0, 0.0),
                "{query}"
            );
        }
        assert_eq!(share("what broke yesterday?", "2025-06-09"), 1.0);
        assert_eq!(share("March 5", "2025-03-08"), 0.5);
        assert_eq!(share("March 2024", "2025-03-05"), 0.0);
    }

    #[test]
    fn other_words_name_no_time() {
        for query in [
            "it may fail",
            "march the cursor",
            "May 99",
            "port 20250505",
            "9999-12-31",
        ] {
            assert_eq!(
                share(query, "2025-05-05") + share(query, "2025-03-05"),
                0.0,
                "{query}"
            );
        }
    }
}
