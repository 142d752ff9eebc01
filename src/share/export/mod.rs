//! Takes the memory along: as data, as a digest, or as a page.

mod html;
mod jsonl;
pub mod literal;
mod markdown;
mod part;

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;

use crate::app::App;
use crate::domain::EntryId;
use crate::recall::search::{self, Mode};
use crate::store::Filter;
pub use jsonl::Version;
pub use part::Parts;

#[derive(Clone, Copy)]
pub enum Format {
    Jsonl(Version),
    Markdown,
    Html,
}

pub struct Request<'a> {
    pub format: Format,
    pub filter: &'a Filter,
    /// Words that the entries must have. It may be empty.
    pub query: &'a str,
    /// The person named the kinds, so the digest takes turn summaries and messages too.
    pub kinds_were_chosen: bool,
}

impl Request<'_> {
    fn takes_whole_projects(&self) -> bool {
        let only_projects = Filter {
            projects: self.filter.projects.clone(),
            ..Filter::default()
        };
        self.query.is_empty() && *self.filter == only_projects
    }
}

pub fn write(app: &App, request: &Request, out: &mut impl Write) -> Result<()> {
    app.store.read(|store| {
        let ids = chosen(app, request)?;
        match request.format {
            Format::Jsonl(version) => {
                let selection = jsonl::Selection {
                    ids: &ids,
                    projects: &request.filter.projects,
                    is_whole: request.takes_whole_projects(),
                };
                jsonl::write(store, &selection, version, out)
            }
            Format::Markdown => markdown::write(store, &ids, request.kinds_were_chosen, out),
            Format::Html => html::write(store, &ids, request.takes_whole_projects(), out),
        }
    })
}

/// In the order of an export.
fn chosen(app: &App, request: &Request) -> Result<Vec<EntryId>> {
    let mut ids = app.store.in_export_order(request.filter)?;
    if !request.query.is_empty() {
        let by_words = search::Request {
            query: request.query,
            filter: request.filter.clone(),
            mode: Mode::Text,
            ..search::Request::default()
        };
        let found = search::search(app, &mut Default::default(), &by_words)?;
        let found: HashSet<EntryId> = found.hits.iter().map(|hit| hit.id).collect();
        ids.retain(|id| found.contains(id));
    }
    Ok(ids)
}
