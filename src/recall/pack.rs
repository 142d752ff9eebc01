//! Turns the memories that were chosen into lines, for as long as the budget lasts.

use std::path::Path;

use super::audience::Audience;
use super::offer::Offer;
use super::reference;
use crate::domain::{Entry, Kind, MemoryType, ProjectId};
use crate::extract::mentions;
use crate::text;

/// The client saves longer context to a file, and shows the model only its start. This leaves
/// room for the note that asks for `★ Remember` lines.
const MAX_UTF16: usize = 9200;
/// A line that would have to be clipped shorter than this is left out.
const MIN_TOKENS: usize = 40;
/// No line could hold more of a text than this.
const MAX_TEXT_BYTES: usize = 8000;
/// Of a memory's files, this many are looked for on disk.
const CHECKED_FILES: usize = 10;

/// What is left of the budget for one context.
pub(super) struct Packer<'a> {
    audience: &'a Audience,
    tokens: usize,
    utf16: usize,
}

impl<'a> Packer<'a> {
    pub fn new(audience: &'a Audience, budget: usize) -> Self {
        let frame = reference::wrap("");
        Self {
            audience,
            tokens: budget.saturating_sub(text::tokens(&frame)),
            utf16: MAX_UTF16 - frame.len(),
        }
    }

    /// The offer's line, or `None` if there is no room.
    pub fn pack(&mut self, offer: &Offer) -> Option<String> {
        let (lead, text) = self.lead_and_text(offer);
        let room = self.tokens.saturating_sub(text::tokens(&lead) + 1);
        let text = text::within_tokens(&text, room.min(offer.max_tokens));
        let is_stump = text.ends_with('…') && room < MIN_TOKENS;
        let line = lead + &text;
        // Each with one for the line break.
        let tokens = text::tokens(&line) + 1;
        let utf16 = line.encode_utf16().count() + 1;
        if is_stump || tokens > self.tokens || utf16 > self.utf16 {
            return None;
        }
        self.tokens -= tokens;
        self.utf16 -= utf16;
        Some(line)
    }

    fn lead_and_text(&self, offer: &Offer) -> (String, String) {
        let entry = &offer.entry;
        let flat = text::one_line(text::head(offer.text(), MAX_TEXT_BYTES));
        let mut text = reference::inert(&flat.replace("**", ""));
        let mut remarks = Vec::new();
        let is_foreign =
            entry.project != ProjectId::GLOBAL && Some(entry.project) != self.audience.project;
        if is_foreign && !entry.content.detail.global {
            let name = entry.project_name.as_deref().unwrap_or_default();
            remarks.push(format!("from project {name}"));
            text = without_paths(&text);
        } else if let Some(gone) = self.missing_file(entry).filter(|_| offer.wording.is_none()) {
            remarks.push(format!("{gone} no longer exists"));
        }
        let citation = match &offer.wording {
            Some(wording) => reference::labelled_citation(entry, &wording.label, &remarks),
            None => reference::citation(entry, &remarks),
        };
        let citation = reference::inert(&citation);
        (format!("- {citation} "), text)
    }

    /// A bare name in prose may be in any folder, so only paths that are known in full are checked.
    fn missing_file<'e>(&self, entry: &'e Entry) -> Option<&'e String> {
        let checkout = Path::new(self.audience.checkout.as_deref()?);
        if Some(entry.project) != self.audience.project || !checkout.is_dir() {
            return None;
        }
        let content = &entry.content;
        let has_exact_paths =
            content.kind == Kind::Summary || content.type_is(MemoryType::comes_from_tool_calls);
        content.files.iter().take(CHECKED_FILES).find(|file| {
            (has_exact_paths || file.contains('/'))
                && !file.starts_with('~')
                && !checkout.join(file).exists()
        })
    }
}

/// The lines as one context, if there are any.
pub(super) fn render(lines: &[&str]) -> Option<String> {
    if lines.is_empty() {
        return None;
    }
    Some(reference::wrap(&lines.join("\n")))
}

/// Another project's paths would mislead here.
fn without_paths(text: &str) -> String {
    let words: Vec<&str> = text
        .split(' ')
        .map(|word| if is_path(word) { "(a path)" } else { word })
        .collect();
    words.join(" ")
}

fn is_path(word: &str) -> bool {
    let bare = word.trim_start_matches(['`', '(', '"', '\'']);
    !mentions::files(word, &[]).is_empty()
        || word.matches(['/', '\\']).count() > 1
        || bare.starts_with("~/")
        || bare.starts_with("./")
}
