//! Turns text into vectors.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, bail, ensure};
use fastembed::{
    InitOptionsUserDefined, Pooling, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel,
};

use super::local::LocalModel;
use super::{engine, pieces, vector};
use crate::text;

/// More than the model reads, so that tokenizing a huge text costs no more than a long one.
const MAX_INPUT_CHARS: usize = 4000;
/// Padding a batch to its longest text costs more than batching saves.
const BATCH_SIZE: usize = 1;

pub struct Embedder(TextEmbedding);

impl Embedder {
    pub fn load(local: &LocalModel) -> Result<Self> {
        Self::try_load(local).with_context(|| {
            format!(
                "cannot load the model in {}; `afterword work` fetches it again",
                local.dir.display()
            )
        })
    }

    fn try_load(local: &LocalModel) -> Result<Self> {
        let files = &local.model.files;
        let tokenizer = TokenizerFiles {
            tokenizer_file: fs::read(local.path_of(&files.tokenizer))?,
            config_file: fs::read(local.path_of(&files.config))?,
            special_tokens_map_file: fs::read(local.path_of(&files.special_tokens))?,
            tokenizer_config_file: fs::read(local.path_of(&files.tokenizer_config))?,
        };
        engine::install();
        let weights = engine::by_path(&local.path_of(&files.weights))?;
        let model = UserDefinedEmbeddingModel::new(weights, tokenizer).with_pooling(Pooling::Mean);
        let options = InitOptionsUserDefined::new().with_max_length(local.model.max_tokens);

        // fastembed panics on some damaged tokenizer files.
        let load = || TextEmbedding::try_new_from_user_defined(model, options);
        match catch_unwind(AssertUnwindSafe(load)) {
            Ok(Ok(embedding)) => Ok(Self(embedding)),
            Ok(Err(error)) => bail!("{error}"),
            Err(_) => bail!("its files are damaged"),
        }
    }

    /// The unit vector of the text's start.
    pub fn embed(&mut self, text: &str) -> Result<Vec<f32>> {
        let mut vectors = self
            .0
            .embed([text::head(text, MAX_INPUT_CHARS)], Some(BATCH_SIZE))
            .map_err(|error| anyhow!("{error}"))?;
        let vector = vectors.pop().unwrap_or_default();
        ensure!(
            vector.len() == vector::DIMENSIONS && vector.iter().all(|x| x.is_finite()),
            "the model gave no usable vector"
        );
        Ok(vector)
    }

    /// The packed vectors of all the text's pieces.
    pub fn embed_whole(&mut self, text: &str) -> Result<Vec<u8>> {
        let mut packed = Vec::new();
        for piece in pieces::split(text) {
            packed.extend(vector::pack(&self.embed(piece)?));
        }
        Ok(packed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ENGLISH;

    #[test]
    #[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
    fn agrees_with_onnx_runtime() {
        let local = LocalModel {
            model: &ENGLISH,
            dir: std::env::var("AFTERWORD_TEST_MODEL").unwrap().into(),
        };
        let mut embedder = Embedder::load(&local).unwrap();
        for line in include_str!("../../tests/fixtures/reference-vectors.jsonl").lines() {
            let (text, expected): (String, Vec<f32>) = serde_json::from_str(line).unwrap();
            let found = embedder.embed(&text).unwrap();
            let cosine: f32 = found.iter().zip(&expected).map(|(a, b)| a * b).sum();
            assert!(cosine > 0.9999, "{text:?}: {cosine}");
        }
    }
}
