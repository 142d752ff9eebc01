//! Turns text into vectors.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, bail, ensure};
use fastembed::{
    InitOptionsUserDefined, Pooling, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel,
};

use super::local::LocalModel;
use super::{engine, vector, vocabulary};
use crate::text;

/// More than the model reads, so that tokenizing a huge text costs no more than a long one.
const MAX_INPUT_CHARS: usize = 4000;
/// Enough to keep the cores busy. Each takes up to a megabyte until all are done.
const BATCH_SIZE: usize = 32;

pub struct Embedder(TextEmbedding);

impl Embedder {
    pub fn load(local: &LocalModel) -> Result<Self> {
        Self::try_load(local, None).with_context(|| cannot_load(local))
    }

    /// As [`Self::embed`], in less time and memory than [`Self::load`] alone takes.
    pub fn embed_once(local: &LocalModel, text: &str) -> Result<Vec<f32>> {
        let text = text::head(text, MAX_INPUT_CHARS);
        Self::try_load(local, Some(text))
            .with_context(|| cannot_load(local))?
            .embed(text)
    }

    fn try_load(local: &LocalModel, only_text: Option<&str>) -> Result<Self> {
        // The models' files have the same names, and one must never answer for the other.
        ensure!(local.has_right_sizes(), "its files are damaged");
        let files = &local.model.files;
        let mut tokenizer_file = fs::read(local.path_of(&files.tokenizer))?;
        if let Some(text) = only_text {
            tokenizer_file = vocabulary::narrow(&tokenizer_file, text)?;
        }
        let tokenizer = TokenizerFiles {
            tokenizer_file,
            config_file: fs::read(local.path_of(&files.config))?,
            special_tokens_map_file: fs::read(local.path_of(&files.special_tokens))?,
            tokenizer_config_file: fs::read(local.path_of(&files.tokenizer_config))?,
        };
        engine::install();
        let weights = engine::by_path(&local.path_of(local.weights()), only_text.is_none())?;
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
        Ok(self.embed_all(&[text])?.concat())
    }

    /// The same for each text.
    pub fn embed_all(&mut self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let is_usable = |vector: &Vec<f32>| {
            vector.len() == vector::DIMENSIONS && vector.iter().all(|x| x.is_finite())
        };
        let mut vectors = Vec::new();
        // fastembed would keep every token's vector until the last batch is done.
        for batch in texts.chunks(BATCH_SIZE) {
            let heads = batch.iter().map(|text| text::head(text, MAX_INPUT_CHARS));
            let embedded = self.0.embed(heads.collect::<Vec<_>>(), None);
            vectors.extend(embedded.map_err(|error| anyhow!("{error}"))?);
        }
        ensure!(
            vectors.len() == texts.len() && vectors.iter().all(is_usable),
            "the model gave no usable vector"
        );
        Ok(vectors)
    }
}

fn cannot_load(local: &LocalModel) -> String {
    format!(
        "cannot load the model in {}; `afterword work` fetches it again",
        local.dir.display()
    )
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;
    use crate::model::{ENGLISH, MULTILINGUAL, Model};

    /// The references are from Python's onnxruntime, with the unquantised weights.
    const ENGLISH_VECTORS: &str = include_str!("../../tests/fixtures/reference-vectors.jsonl");
    const MULTILINGUAL_VECTORS: &str =
        include_str!("../../tests/fixtures/reference-vectors-multilingual.jsonl");

    fn local(model: &'static Model, variable: &str) -> LocalModel {
        let dir: PathBuf = std::env::var(variable).unwrap().into();
        LocalModel { model, dir }
    }

    fn cosine(a: &[f32], b: &[f32]) -> f32 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }

    fn assert_agrees(local: &LocalModel, references: &str, least_cosine: f32) {
        let references: Vec<(String, Vec<f32>)> = references
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        let mut texts: Vec<&str> = references.iter().map(|(text, _)| text.as_str()).collect();
        texts.push("IŞIK ＡＢＣ１２３ ﬁn Café\u{301} 한국어 ## a▁b [SEP]<mask> 🦀\0\u{200b}x");
        let mut embedder = Embedder::load(local).unwrap();
        let vectors = embedder.embed_all(&texts).unwrap();
        for ((text, expected), found) in references.iter().zip(&vectors) {
            let cosine = cosine(found, expected);
            println!("{cosine}");
            assert!(cosine > least_cosine, "{text:?}: {cosine}");
        }
        // Neither the other texts of a batch nor a narrowed vocabulary change a vector.
        for (text, in_batch) in texts.iter().zip(&vectors) {
            let once = Embedder::embed_once(local, text).unwrap();
            assert!(cosine(&once, in_batch) > 0.9999, "{text:?}");
        }
    }

    #[test]
    #[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
    fn agrees_with_onnx_runtime() {
        let local = local(&ENGLISH, "AFTERWORD_TEST_MODEL");
        assert_agrees(&local, ENGLISH_VECTORS, 0.97);
    }

    #[test]
    #[ignore = "needs the model in AFTERWORD_TEST_UNQUANTISED"]
    fn unquantised_weights_agree_with_onnx_runtime() {
        let local = local(&ENGLISH, "AFTERWORD_TEST_UNQUANTISED");
        assert_agrees(&local, ENGLISH_VECTORS, 0.9999);
    }

    #[test]
    #[ignore = "needs the model in AFTERWORD_TEST_MULTILINGUAL"]
    fn the_multilingual_model_agrees_with_onnx_runtime() {
        let local = local(&MULTILINGUAL, "AFTERWORD_TEST_MULTILINGUAL");
        assert_agrees(&local, MULTILINGUAL_VECTORS, 0.96);
    }
}
