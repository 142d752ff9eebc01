//! The types that every layer shares.

pub mod command;
mod entry;
mod talk;
pub mod time;

pub use entry::{AgentRef, Content, Detail, Entry, Id, Kind, Origin, Place, Role, Source};
pub use talk::{Action, Agent, Level, Message, Outcome, Tool, ToolResult};

/// Stands where `forget` cut a span out of a text.
pub const FORGOTTEN: &str = "[forgotten]";

/// The element that wraps injected memories. Text inside it is never captured.
pub const WRAPPER: &str = "afterword-memory";

/// Defines an enum that has the same names in JSON, in SQL and on the command line.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant),+
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = anyhow::Error;

            fn from_str(name: &str) -> anyhow::Result<Self> {
                $(if name.eq_ignore_ascii_case($text) {
                    return Ok(Self::$variant);
                })+
                anyhow::bail!("{name:?} is not one of: {}", [$($text),+].join(", "))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use named_enum;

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
