//! What the command line and the MCP server share.

pub mod checkpoint;
pub mod filters;
pub mod json;
pub mod open;
pub mod session_json;
pub mod wording;
