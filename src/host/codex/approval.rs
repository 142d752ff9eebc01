//! Reads whether the person has trusted a hook. Only Codex ever writes that.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toml_edit::Item;

use super::config::Config;
use super::files;
use super::hooks::HookName;
use crate::platform;

/// A handler where it stands in a `hooks.json`.
pub struct Slot<'a> {
    pub file: &'a Path,
    pub event: HookName,
    pub group: (usize, &'a Value),
    pub handler: (usize, &'a Value),
}

impl Slot<'_> {
    pub fn is_trusted(&self, user: &Config) -> bool {
        // Codex resolves links in the path of its folder.
        let folder = self.file.parent().and_then(platform::real_path);
        let resolved = folder.map(|folder| folder.join(files::HOOKS));
        let mut paths = [self.file].into_iter().chain(resolved.as_deref());
        paths.any(|file| {
            let (event, group, handler) = (self.event.in_approvals(), self.group.0, self.handler.0);
            let key = format!("{}:{event}:{group}:{handler}", file.display());
            let state = user.get(&["hooks", "state", &key]);
            state.is_some_and(|state| self.is_approved_by(state))
        })
    }

    fn is_approved_by(&self, state: &Item) -> bool {
        let Some(approved) = state.get("trusted_hash").and_then(Item::as_str) else {
            return false;
        };
        is_enabled(state) && self.hash().is_none_or(|hash| hash == approved)
    }

    /// An approval lapses when this changes. It is known only for a handler with just our fields.
    fn hash(&self) -> Option<String> {
        let (group, handler) = (self.group.1, self.handler.1);
        let timeout = handler.get("timeout")?;
        if handler.as_object()?.len() != ["type", "command", "timeout"].len() {
            return None;
        }
        // The keys are in alphabetical order.
        let hook = json!({
            "async": false, "command": handler["command"], "timeout": timeout, "type": "command",
        });
        let mut identity = json!({"event_name": self.event.in_approvals(), "hooks": [hook]});
        match group.get("matcher") {
            Some(matcher) if self.event == HookName::PostToolUse => {
                identity["matcher"] = matcher.clone();
            }
            Some(_) => return None,
            None => {}
        }
        Some(format!("sha256:{:x}", Sha256::digest(identity.to_string())))
    }
}

pub fn is_enabled(table: &Item) -> bool {
    table.get("enabled").and_then(Item::as_bool) != Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_the_client_lists() {
        let event = HookName::PostToolUse;
        let group = event.registration("afterword hook --host codex");
        let slot = Slot {
            file: Path::new("hooks.json"),
            event,
            group: (0, &group),
            handler: (0, &group["hooks"][0]),
        };
        let listed = "sha256:9f3fac06a9db163e52525dc08766c4c5cfd616f3c451a10c9a221b1f11e5ff97";
        assert_eq!(slot.hash().unwrap(), listed);
    }
}
