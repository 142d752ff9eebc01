//! Read, extract, commit: how a conversation or a note gets into the store.

mod admit;
pub mod bulk;
mod commit;
mod cursor;
mod cutting;
mod derive;
pub mod discover;
pub mod erase;
mod hook;
mod ingest;
mod lineage;
pub mod note;
pub mod placing;
mod policy;
pub mod provisional;
mod reextract;
mod relay;
mod request;
mod run;
mod session;
mod sightings;
mod source;
pub mod spool;
mod tally;
pub mod upgrade;
mod written;

pub use derive::{Derivation, agents_fetched_web};
pub use hook::for_hook;
pub use policy::{Policy, is_excluded};
pub use reextract::reextract;
pub use request::{PayloadMessage, PayloadMessages, Request};
pub use run::Run;
pub use session::{CapturedSession, session};
pub use sightings::{is_the_persons, overturn};
pub use spool::begin_explicitly;
pub use tally::Tally;
