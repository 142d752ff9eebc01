//! Each model, described as data. To add one, write another `static` like [`ENGLISH`].

/// An ONNX model on Hugging Face.
///
/// An embedding model must use mean pooling and give `vector::DIMENSIONS` dimensions.
pub struct Model {
    /// Stored with each vector, because vectors of different models cannot be compared.
    pub name: &'static str,
    /// Its folder in the cache.
    pub folder: &'static str,
    /// How far a negation alone may lower the cosine of two texts, beyond what `dedup.link_above`
    /// allows for.
    pub negation_cost: f64,
    /// With its whole vocabulary it takes more memory than a server for each session should hold.
    pub is_too_large_to_keep: bool,
    pub(super) repository: &'static str,
    /// The commit that has the files with these hashes.
    pub(super) revision: &'static str,
    pub(super) files: Files,
    /// It reads up to this many tokens of a text, which is enough for any piece.
    pub(super) max_tokens: usize,
}

/// The files that fastembed needs, for embedding and for reranking alike.
pub(super) struct Files {
    /// The weights with eight bits each. These are what is downloaded.
    pub quantised: ModelFile,
    /// They serve too, more slowly. The two give vectors that are alike enough to be compared.
    pub unquantised: ModelFile,
    pub tokenizer: ModelFile,
    pub config: ModelFile,
    pub special_tokens: ModelFile,
    pub tokenizer_config: ModelFile,
}

pub(super) struct ModelFile {
    /// Its path in the repository.
    pub remote: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

pub static ENGLISH: Model = Model {
    name: "minilm-l6-v2",
    folder: "all-MiniLM-L6-v2",
    negation_cost: 0.0,
    is_too_large_to_keep: false,
    repository: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    max_tokens: 256,
    files: Files {
        quantised: ModelFile {
            remote: "onnx/model_quantized.onnx",
            bytes: 22_972_370,
            sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        },
        unquantised: ModelFile {
            remote: "onnx/model.onnx",
            bytes: 90_387_606,
            sha256: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
        },
        tokenizer: ModelFile {
            remote: "tokenizer.json",
            bytes: 711_661,
            sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        },
        config: ModelFile {
            remote: "config.json",
            bytes: 650,
            sha256: "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7",
        },
        special_tokens: ModelFile {
            remote: "special_tokens_map.json",
            bytes: 125,
            sha256: "b6d346be366a7d1d48332dbc9fdf3bf8960b5d879522b7799ddba59e76237ee3",
        },
        tokenizer_config: ModelFile {
            remote: "tokenizer_config.json",
            bytes: 366,
            sha256: "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3",
        },
    },
};

pub static MULTILINGUAL: Model = Model {
    name: "multilingual-minilm-l12-v2",
    folder: "paraphrase-multilingual-MiniLM-L12-v2",
    negation_cost: 0.35,
    is_too_large_to_keep: true,
    repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    max_tokens: 256,
    files: Files {
        // Despite its name, it runs on any processor.
        quantised: ModelFile {
            remote: "onnx/model_quint8_avx2.onnx",
            bytes: 118_453_870,
            sha256: "98a01d88b7de996cdea58c32ca71208c09968d143798814b2ea09d3439dc334f",
        },
        unquantised: ModelFile {
            remote: "onnx/model.onnx",
            bytes: 470_301_610,
            sha256: "10f7a088420252b26caf819236ca2c9d2987afd0fc06fec7553b542a5655a05a",
        },
        tokenizer: ModelFile {
            remote: "tokenizer.json",
            bytes: 9_081_518,
            sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        },
        config: ModelFile {
            remote: "config.json",
            bytes: 645,
            sha256: "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        },
        special_tokens: ModelFile {
            remote: "special_tokens_map.json",
            bytes: 239,
            sha256: "378eb3bf733eb16e65792d7e3fda5b8a4631387ca04d2015199c4d4f22ae554d",
        },
        tokenizer_config: ModelFile {
            remote: "tokenizer_config.json",
            bytes: 526,
            sha256: "5036ea374ffedd706e3bef33e2e0d6953cb868ef8a490e76e32ba0faa37a6b9b",
        },
    },
};

pub(super) static ALL: [&Model; 2] = [&ENGLISH, &MULTILINGUAL];

impl Model {
    /// The size of the whole download.
    pub fn megabytes(&self) -> u64 {
        let files = self.files.with(&self.files.quantised);
        let bytes: u64 = files.iter().map(|file| file.bytes).sum();
        bytes.div_ceil(1_000_000)
    }
}

impl Files {
    /// All that it takes to run the model with these weights.
    pub fn with<'a>(&'a self, weights: &'a ModelFile) -> [&'a ModelFile; 5] {
        [
            weights,
            &self.tokenizer,
            &self.config,
            &self.special_tokens,
            &self.tokenizer_config,
        ]
    }
}

impl ModelFile {
    pub fn name(&self) -> &'static str {
        match self.remote.rsplit_once('/') {
            Some((_, name)) => name,
            None => self.remote,
        }
    }
}
