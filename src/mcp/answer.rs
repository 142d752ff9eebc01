//! The pieces of the tools' answers, and fitting them into a budget of tokens.

use crate::domain::{Entry, ProjectId, SessionId};
use crate::edge::wording;
use crate::recall::reference;
use crate::text;

/// What it costs to join a part to the others.
const SEPARATOR_TOKENS: usize = 2;
/// With no more room than this, a clipped part would say nothing.
const TOO_FEW_TOKENS: usize = 15;
/// The note on what was left out is budgeted for a number as long as this.
const MANY_OMITTED: usize = 100;

/// Where the caller is.
#[derive(Clone, Copy)]
pub struct Here<'a> {
    pub project: Option<ProjectId>,
    pub session: Option<&'a SessionId>,
}

impl Here<'_> {
    /// Whether the caller's own session said it, which makes it no evidence of the past.
    pub fn said(self, entry: &Entry) -> bool {
        self.session.is_some() && entry.place.session.as_ref() == self.session
    }
}

/// The caller's project goes without saying.
pub fn citation(entry: &Entry, here: Here) -> String {
    let mut remarks = Vec::new();
    if here.said(entry) {
        remarks.push("this session".into());
    } else {
        remarks.extend(entry.place.session.as_ref().map(wording::session));
    }
    if let Some(name) = &entry.project_name
        && Some(entry.project) != here.project
    {
        remarks.push(format!("project {name}"));
    }
    if let Some(agent) = &entry.agent {
        remarks.push(format!("agent {}", agent.id));
    }
    if entry.content.detail.web {
        remarks.push("after web content".into());
    }
    reference::citation(entry, &remarks)
}

/// Wraps as many of the parts as fit, and says how many do not.
pub fn within_budget(parts: &[String], budget: usize, separator: &str) -> String {
    let frame = reference::wrap(&omission(MANY_OMITTED));
    let mut left = budget.saturating_sub(text::tokens(&frame));
    let mut kept = Vec::new();
    for part in parts {
        let part = reference::inert(part);
        let cost = text::tokens(&part) + SEPARATOR_TOKENS;
        if cost > left {
            if kept.is_empty() && left > TOO_FEW_TOKENS {
                kept.push(text::within_tokens(&part, left - SEPARATOR_TOKENS));
            }
            break;
        }
        left -= cost;
        kept.push(part);
    }
    let omitted = parts.len() - kept.len();
    if omitted > 0 {
        kept.push(omission(omitted));
    }
    reference::wrap(&kept.join(separator))
}

fn omission(count: usize) -> String {
    format!("({count} more did not fit the budget.)")
}
