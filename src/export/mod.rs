//! Takes the memory along: as data, as a digest, or as a page.

pub mod html;
pub mod jsonl;
pub mod markdown;
