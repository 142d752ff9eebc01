//! The file by which a repository records whether it is one person's or a team's.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::blobs::Blobs;
use super::repository::{Branch, Draft, Repository};
use crate::domain::named_enum;

const PATH: &str = "afterword.json";
/// Of the layout, and of the files in it.
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 4096;

named_enum! {
    Scope { Personal = "personal", Team = "team" }
}

#[derive(Serialize, Deserialize)]
struct Marker {
    version: u32,
    kind: Scope,
}

/// The branch that holds the memory, or is to.
pub struct Found {
    pub branch: Branch,
    pub is_marked: bool,
}

/// Fails if the repository is of the other scope.
pub fn find(repository: &Repository, blobs: &mut Blobs, scope: Scope) -> Result<Found> {
    let (default, mut others) = repository.branches()?;
    // A server that does not name its default branch leaves each clone to guess it.
    others.insert(0, default);
    let mut branches = others;
    let mut marked = None;
    for (index, branch) in branches.iter().enumerate() {
        if let Some(text) = blobs.at(branch.head.as_deref(), PATH, MAX_BYTES)? {
            check(&text, scope)?;
            marked = Some(index);
            break;
        }
    }
    Ok(Found {
        branch: branches.swap_remove(marked.unwrap_or(0)),
        is_marked: marked.is_some(),
    })
}

fn check(text: &[u8], scope: Scope) -> Result<()> {
    let marker: Marker = serde_json::from_slice(text)
        .with_context(|| format!("its {PATH} is damaged; restore that from git's history"))?;
    ensure!(
        marker.version <= VERSION,
        "a newer afterword has written to it; upgrade afterword"
    );
    match (marker.kind, scope) {
        (Scope::Team, Scope::Personal) => {
            bail!("it is a team's repository, and a personal sync sends everything; add --team")
        }
        (Scope::Personal, Scope::Team) => {
            bail!("it is a personal repository; drop --team, or give the team its own")
        }
        _ => Ok(()),
    }
}

/// A repository with folders of its own is somebody's code, and was named by mistake.
pub fn ensure_unused(repository: &Repository, branch: &Branch) -> Result<()> {
    let Some(head) = &branch.head else {
        return Ok(());
    };
    let folders = repository.folders(head, None)?;
    match folders.iter().find(|name| !name.starts_with('.')) {
        Some(name) => bail!("it holds other work, such as {name}/; give an empty repository"),
        None => Ok(()),
    }
}

pub fn write(draft: &mut Draft, kind: Scope) -> Result<()> {
    let marker = Marker {
        version: VERSION,
        kind,
    };
    let text = serde_json::to_string_pretty(&marker)? + "\n";
    draft.set(PATH, Some(text.as_bytes()))
}
