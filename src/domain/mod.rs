//! The types that every layer shares. `docs/architecture.md` has a glossary.

mod check;
pub mod command;
mod content;
mod conversation;
mod entry;
mod id;
mod key;
mod memory_type;
mod named;
mod phrase;
mod place;
pub mod run;
pub mod time;
pub mod written;

pub use check::{Check, Status};
pub use content::{Content, Detail, Gist, Hold, Kind, Origin, Producer, Span};
pub use conversation::{
    Action, Agent, HostName, Level, Message, Outcome, Provenance, Skipped, Stamp, Tool, ToolResult,
    TurnFacts,
};
pub use entry::{Entry, Links, Source};
pub use id::{
    AgentId, Digest, EntryId, ProjectId, RemoteId, SessionId, SessionRowId, StreamId, StreamKey,
};
pub use key::{RecordKey, TurnKey};
pub use memory_type::MemoryType;
pub(crate) use named::named_enum;
pub use place::{Place, Role};

/// Stands where `forget` cut a span out of a text.
pub const FORGOTTEN: &str = "[forgotten]";

/// The element that wraps injected memories. Text inside it is never captured.
pub const WRAPPER: &str = "afterword-memory";

/// How `distill`'s prompt begins, so that a session that answers it is never captured.
pub const DISTILL_OPENING: &str = "You are afterword's note taker.";

/// For `skip_serializing_if`, which keeps stored and exported JSON short.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Appends the items that `list` lacks, in order.
pub fn extend_unique<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
