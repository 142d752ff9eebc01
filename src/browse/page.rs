//! Entries as rows of text that scroll: the preview of a turn, and a whole session.

use std::cmp::Reverse;

use crate::domain::{Entry, EntryId, time};
use crate::recall::query::Query;
use crate::recall::{reference, snippet};
use crate::text;

/// It keeps any line of a text from passing for a heading.
const INDENT: &str = "  ";
const TAB: &str = "    ";
/// How many rows are shown above the best match.
const LEAD: usize = 2;

pub enum PageRow {
    Heading { text: String, is_target: bool },
    Text(String),
}

#[derive(Default)]
pub struct Page {
    entries: Vec<Entry>,
    /// The entry that the page opens at.
    target: Option<EntryId>,
    rows: Vec<PageRow>,
    top: usize,
    width: usize,
    height: usize,
}

impl Page {
    pub fn new(entries: Vec<Entry>, target: Option<EntryId>) -> Self {
        Self {
            entries,
            target,
            ..Self::default()
        }
    }

    pub fn scroll_lines(&mut self, lines: isize) {
        self.top = self.top.saturating_add_signed(lines).min(self.last_top());
    }

    pub fn scroll_pages(&mut self, pages: isize) {
        self.scroll_lines(pages * self.height.saturating_sub(1).max(1).cast_signed());
    }

    fn last_top(&self) -> usize {
        self.rows.len().saturating_sub(self.height)
    }

    /// The rows that show in an area of that size.
    pub fn visible(&mut self, width: usize, height: usize, query: &Query) -> &[PageRow] {
        self.height = height;
        if self.width != width {
            self.width = width;
            self.lay_out(query);
        }
        self.top = self.top.min(self.last_top());
        &self.rows[self.top..self.rows.len().min(self.top + height)]
    }

    fn lay_out(&mut self, query: &Query) {
        self.rows.clear();
        let wrapping = textwrap::Options::new(self.width)
            .initial_indent(INDENT)
            .subsequent_indent(INDENT);
        for entry in &self.entries {
            let is_target = self.target == Some(entry.id);
            let body = text::sanitise(&entry.content.text).replace('\t', TAB);
            let lines = body.lines().filter(|line| !line.trim().is_empty());
            let wrapped: Vec<_> = lines
                .flat_map(|line| textwrap::wrap(line, &wrapping))
                .collect();
            if is_target {
                let marks = |row: &usize| Reverse(snippet::marks(&wrapped[*row], query).len());
                let best = (0..wrapped.len()).min_by_key(marks).unwrap_or(0);
                let fits_under_heading = best + LEAD < self.height;
                let skipped = if fits_under_heading {
                    0
                } else {
                    best.saturating_sub(LEAD - 1)
                };
                self.top = self.rows.len() + skipped;
            }
            let text = heading(entry);
            self.rows.push(PageRow::Heading { text, is_target });
            let texts = wrapped.into_iter().map(|row| PageRow::Text(row.into()));
            self.rows.extend(texts);
        }
    }
}

fn heading(entry: &Entry) -> String {
    let mut facts = vec![
        format!("#{} {}", entry.id, entry.label()),
        entry.project_name.as_deref().unwrap_or("global").into(),
        time::local(entry.place.at),
    ];
    facts.extend(reference::caveats(entry));
    text::safe_line(&facts.join(" · "))
}
