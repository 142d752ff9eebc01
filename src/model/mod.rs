//! The models that run on this machine: what they are, getting them, and running them.

mod catalogue;
mod download;
mod embedder;
#[allow(unsafe_code)]
mod engine;
mod http;
mod inference;
mod local;
pub mod ollama;
pub mod pieces;
pub mod program;
pub mod reply;
pub mod signs;
pub mod vector;
mod vocabulary;

pub use catalogue::{ENGLISH, MULTILINGUAL, Model};
pub use embedder::Embedder;
pub use inference::keep_to_one_thread;
pub use local::LocalModel;

/// Why a language model gave no answer.
pub enum Trouble {
    /// The server, program or model is not there, or serves nobody. No job is to blame.
    Absent(anyhow::Error),
    /// This request was too slow, was refused, or got nonsense.
    Failed(anyhow::Error),
}
