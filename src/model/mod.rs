//! The models that run on this machine: what they are, getting them, and running them.

mod catalogue;
mod download;
mod embedder;
#[allow(unsafe_code)]
mod engine;
mod http;
mod local;
pub mod ollama;
mod pieces;
pub mod vector;

pub use catalogue::ENGLISH;
pub use embedder::Embedder;
pub use engine::keep_to_one_thread;
pub use local::LocalModel;
