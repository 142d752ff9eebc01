//! Chooses what to put into Claude's context at each moment, within the budget.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::{reference, relevance};
use crate::app::App;
use crate::domain::time::Millis;
use crate::domain::{Entry, Id, Kind, command};
use crate::extract::mentions::{self, ends_with_path};
use crate::project::{self, Project};
use crate::store::{GLOBAL, Moment, Store};
use crate::text::{self, cut::Cutter, prose};

/// The client saves longer context to a file, and shows the model only its start.
const MAX_UTF16: usize = 9500;
const MAX_PER_MOMENT: usize = 3;
/// A line that would have to be clipped shorter than this is left out.
const MIN_TOKENS: usize = 15;

pub enum Occasion<'a> {
    SessionStart,
    AgentStart,
    Prompt(&'a str),
    /// Claude asks for a brief on something, so a looser match will do. The memories near it in meaning come along.
    Asked(&'a str, &'a [Id]),
    /// The line that says why a command failed.
    Failure(&'a str),
    Read(&'a str),
}

impl Occasion<'_> {
    pub fn moment(&self) -> Moment {
        match self {
            Self::SessionStart => Moment::SessionStart,
            Self::AgentStart => Moment::AgentStart,
            Self::Prompt(_) => Moment::Prompt,
            Self::Asked(..) => Moment::Asked,
            Self::Failure(_) => Moment::Failure,
            Self::Read(_) => Moment::Read,
        }
    }
}

/// Whose context it is.
#[derive(Default)]
pub struct Audience {
    pub project: Option<Id>,
    pub checkout: Option<String>,
    pub session: Option<String>,
    /// What is in the context already.
    pub shown: HashSet<Id>,
    /// What the session itself said after this time is in its context too.
    pub own_since: Option<Millis>,
}

impl Audience {
    pub fn in_folder(store: &Store, folder: Option<&str>) -> Result<Self> {
        let Some(project) = folder.map(Project::of) else {
            return Ok(Self::default());
        };
        let id = store.project_around(&project)?;
        // Outside git, the folder may be below the project's root.
        let is_own = store.find_project(&project)?.is_some();
        let above = if is_own {
            None
        } else {
            store.projects()?.into_iter().find(|row| Some(row.id) == id)
        };
        Ok(Self {
            project: id,
            checkout: above.and_then(|row| row.project.root).or(project.checkout),
            ..Self::default()
        })
    }
}

/// A memory that was considered.
pub struct Pick {
    pub entry: Entry,
    pub why: String,
    /// Its line, or why it is left out.
    pub line: Result<String, &'static str>,
}

pub fn render<'a>(lines: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let lines: Vec<&str> = lines.into_iter().map(String::as_str).collect();
    (!lines.is_empty()).then(|| reference::wrap(&lines.join("\n")))
}

pub fn text_of(picks: &[Pick]) -> Option<String> {
    render(picks.iter().filter_map(|pick| pick.line.as_ref().ok()))
}

pub fn choose(
    app: &App,
    audience: &Audience,
    occasion: &Occasion,
    budget: usize,
) -> Result<Vec<Pick>> {
    let frame = reference::wrap("");
    let mut packer = Packer {
        audience,
        picks: Vec::new(),
        tokens: budget.saturating_sub(text::tokens(&frame)),
        utf16: MAX_UTF16 - frame.len(),
        longest: 160,
        most: MAX_PER_MOMENT,
    };
    app.store.read(|store| {
        let project = audience.project.unwrap_or(GLOBAL);
        let cued = |cue: &str| -> Result<Vec<Entry>> {
            let keepers = store
                .cued(project, cue)?
                .into_iter()
                .map(|id| Ok(store.keeper_of(id)?.unwrap_or(id)));
            let mut entries = store.entries(&keepers.collect::<Result<Vec<_>>>()?)?;
            entries.sort_by_key(|entry| std::cmp::Reverse((entry.votes, entry.place.at)));
            Ok(entries)
        };
        match occasion {
            Occasion::SessionStart | Occasion::AgentStart => brief(
                store,
                project,
                matches!(occasion, Occasion::SessionStart),
                &mut packer,
            )?,
            Occasion::Prompt(prompt) | Occasion::Asked(prompt, _) => {
                let is_asked = matches!(occasion, Occasion::Asked(..));
                packer.most = if is_asked { 8 } else { MAX_PER_MOMENT };
                let scopes = [Some(project), Some(GLOBAL)]
                    .into_iter()
                    .chain(app.config.recall.cross_project.then_some(None));
                let found = relevance::find(store, prompt, &scopes.collect::<Vec<_>>(), is_asked)?;
                let near = if let Occasion::Asked(_, near) = occasion {
                    store.entries(near)?
                } else {
                    Vec::new()
                };
                let near = near
                    .into_iter()
                    .map(|entry| (entry, "it is near in meaning".into(), true));
                packer.best(near.chain(found.into_iter().map(|found| {
                    let why = format!(
                        "relevance {:.2}, from: {}",
                        found.score,
                        found.shared.join(", ")
                    );
                    (
                        found.entry,
                        why,
                        is_asked || found.score >= relevance::THRESHOLD,
                    )
                })));
                if is_asked {
                    brief(store, project, false, &mut packer)?;
                }
            }
            Occasion::Failure(error) => {
                let fixes = command::error_signature(error)
                    .map(|signature| cued(&signature))
                    .transpose()?;
                packer.best(
                    fixes
                        .into_iter()
                        .flatten()
                        .take(2)
                        .map(|entry| (entry, "it fixed the same error".into(), true)),
                );
            }
            Occasion::Read(path) => {
                let file = project::relative(path, audience.checkout.as_deref());
                let is_about = |entry: &Entry| {
                    // A bare name such as `index.ts` in a text may be any folder's, but a bugfix has exact paths.
                    let is_exact = entry.class.as_deref() == Some("bugfix");
                    matches!(
                        entry.class.as_deref(),
                        Some("decision" | "bugfix" | "gotcha" | "discovery")
                    ) && entry.files.iter().any(|named| {
                        *named == file
                            || (!is_exact && named.contains('/') && ends_with_path(&file, named))
                    })
                };
                packer.longest = 90;
                packer.best(
                    cued(project::base_name(&file))?
                        .into_iter()
                        .filter(is_about)
                        .map(|entry| (entry, format!("it names {file}"), true)),
                );
            }
        }
        Ok(())
    })?;
    let mut picks = packer.picks;
    for index in 1..picks.len() {
        if let Some(older) = (0..index).find(|older| {
            picks[index]
                .entry
                .may_replace
                .contains(&picks[*older].entry.id)
        }) {
            picks[older..=index].rotate_right(1);
        }
    }
    Ok(picks)
}

fn brief(store: &Store, project: Id, in_full: bool, packer: &mut Packer) -> Result<()> {
    let of_type = |class: &str, kinds: [Kind; 2], limit: i64| -> Result<Vec<Entry>> {
        let mut ids = Vec::new();
        for (project, kind) in [(project, kinds[0]), (GLOBAL, kinds[0]), (project, kinds[1])] {
            ids.extend(store.best_recent(project, kind, Some(class), 40, limit)?);
        }
        store.entries(&ids)
    };
    let pinned = store
        .entries(&store.pinned(project)?)?
        .into_iter()
        .map(|entry| (entry, "pinned"));
    let mut preferences = of_type("preference", [Kind::Note, Kind::Observation], 12)?;
    preferences.sort_by_key(|entry| std::cmp::Reverse((entry.votes, entry.place.at)));
    let mut standing = pinned.chain(preferences.into_iter().map(|entry| (entry, "a preference")));
    packer.longest = 100;
    if in_full {
        // Many preferences must not crowd out all else, so those beyond their share go last.
        let reserved = packer.tokens * 2 / 5;
        while packer.tokens > reserved
            && let Some((entry, why)) = standing.next()
        {
            packer.add(entry, why.into());
        }
        let sessions =
            store.entries(&store.newest(project, Kind::Summary, Some("session"), 2)?)?;
        if let Some(mut last) = sessions.into_iter().find(|session| !packer.is_own(session)) {
            // It must not bring back, as a quotation, what was replaced or voted down.
            let retired = store.retired_texts(last.session_id.as_deref().unwrap_or_default())?;
            let sentences = retired
                .iter()
                .flat_map(|text| text.lines())
                .flat_map(prose::sentences);
            let cutter = Cutter::new(sentences.filter(|sentence| sentence.len() > 12))?;
            last.text = cutter.cut(&last.text, "(withdrawn)").unwrap_or(last.text);
            packer.add(last, "where the last session left off".into());
        }
        let usable = |entries: Vec<Entry>| {
            entries
                .into_iter()
                .filter(|entry| packer.objection(entry).is_none())
                .take(4)
                .collect::<Vec<_>>()
                .into_iter()
        };
        let mut decisions = usable(of_type("decision", [Kind::Note, Kind::Observation], 6)?);
        let mut gotchas = usable(of_type("gotcha", [Kind::Note, Kind::Insight], 6)?);
        packer.longest = 80;
        for _ in 0..4 {
            decisions
                .next()
                .into_iter()
                .for_each(|entry| packer.add(entry, "a recent decision".into()));
            gotchas
                .next()
                .into_iter()
                .for_each(|entry| packer.add(entry, "a recent gotcha".into()));
        }
    }
    standing.for_each(|(entry, why)| packer.add(entry, why.into()));
    Ok(())
}

struct Packer<'a> {
    audience: &'a Audience,
    picks: Vec<Pick>,
    /// What is left of each limit.
    tokens: usize,
    utf16: usize,
    /// The most tokens for one memory's text, unless it is pinned.
    longest: usize,
    /// How many `best` takes.
    most: usize,
}

impl Packer<'_> {
    fn is_own(&self, entry: &Entry) -> bool {
        let Audience {
            session, own_since, ..
        } = self.audience;
        session.is_some()
            && entry.session_id == *session
            && entry.agent.is_none()
            && own_since.is_some_and(|since| entry.place.at >= since)
    }

    fn objection(&self, entry: &Entry) -> Option<&'static str> {
        Some(match entry {
            _ if entry.replaced_by.is_some() => "it was replaced",
            _ if entry.votes < 0 => "it was voted down",
            _ if entry.merged_into.is_some() => "it was merged into another",
            _ if entry.pinned => return None,
            _ if entry.from_web => "its turn fetched web content",
            _ if entry.class.as_deref() == Some("sensitive") => "it is marked as sensitive",
            _ if self.is_own(entry) => "this session said it",
            _ => return None,
        })
    }

    /// Takes the best few. Those that were shown before still take up their places, so that a
    /// repeated prompt brings silence rather than the runners-up.
    fn best(&mut self, candidates: impl Iterator<Item = (Entry, String, bool)>) {
        let mut taken = 0;
        for (entry, why, is_relevant) in candidates {
            let refusal = if !is_relevant {
                Some("it is not relevant enough")
            } else {
                (taken == self.most).then_some("there are better ones")
            };
            if let Some(refusal) = refusal {
                self.picks.push(Pick {
                    entry,
                    why,
                    line: Err(refusal),
                });
            } else if self.picks.iter().all(|pick| pick.entry.id != entry.id) {
                taken += usize::from(self.objection(&entry).is_none());
                self.add(entry, why);
            }
        }
    }

    fn add(&mut self, entry: Entry, why: String) {
        if self.picks.iter().all(|pick| pick.entry.id != entry.id) {
            let line = self.objection(&entry).map_or_else(|| self.fit(&entry), Err);
            let line = line.and_then(|line| {
                if self.audience.shown.contains(&entry.id) {
                    Err("it was shown already")
                } else {
                    Ok(line)
                }
            });
            self.picks.push(Pick { entry, why, line });
        }
    }

    fn fit(&mut self, entry: &Entry) -> Result<String, &'static str> {
        let mut text =
            reference::inert(&text::one_line(text::head(&entry.text, 8000)).replace("**", ""));
        let mut remarks = Vec::new();
        if entry.project_id != GLOBAL && Some(entry.project_id) != self.audience.project {
            remarks.push(format!(
                "from project {}",
                entry.project.as_deref().unwrap_or_default()
            ));
            text = without_paths(&text);
        } else if let Some(gone) = self.missing_file(entry) {
            remarks.push(format!("{gone} no longer exists"));
        }
        let lead = format!(
            "- {} ",
            reference::inert(&reference::citation(entry, &remarks))
        );
        let room = self.tokens.saturating_sub(text::tokens(&lead) + 1);
        let text = text::within_tokens(
            &text,
            room.min(if entry.pinned {
                3 * self.longest
            } else {
                self.longest
            }),
        );
        let line = lead + &text;
        let (tokens, utf16) = (text::tokens(&line) + 1, line.encode_utf16().count() + 1);
        if (text.ends_with('…') && room < MIN_TOKENS) || tokens > self.tokens || utf16 > self.utf16
        {
            return Err("the budget is used up");
        }
        (self.tokens, self.utf16) = (self.tokens - tokens, self.utf16 - utf16);
        Ok(line)
    }

    /// A bare name in prose may be in any folder, so only paths that are known in full are checked.
    fn missing_file<'e>(&self, entry: &'e Entry) -> Option<&'e String> {
        let checkout = self
            .audience
            .checkout
            .as_deref()
            .map(Path::new)
            .filter(|checkout| checkout.is_dir() && entry.project_id != GLOBAL)?;
        let is_exact = entry.kind == Kind::Summary || entry.class.as_deref() == Some("bugfix");
        entry.files.iter().take(10).find(|file| {
            (is_exact || file.contains('/'))
                && !file.starts_with('~')
                && !checkout.join(file).exists()
        })
    }
}

fn without_paths(text: &str) -> String {
    let is_path = |word: &str| {
        let bare = word.trim_start_matches(['`', '(', '"', '\'']);
        !mentions::files(word, &[]).is_empty()
            || word.matches(['/', '\\']).count() > 1
            || bare.starts_with("~/")
            || bare.starts_with("./")
    };
    text.split(' ')
        .map(|word| if is_path(word) { "(a path)" } else { word })
        .collect::<Vec<_>>()
        .join(" ")
}
