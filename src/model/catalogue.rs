//! Each model, described as data. To add one, write another `static` like [`ENGLISH`].

/// An ONNX model on Hugging Face.
///
/// An embedding model must use mean pooling and give `vector::DIMENSIONS` dimensions.
pub struct Model {
    /// Stored with each vector, because vectors of different models cannot be compared.
    pub name: &'static str,
    /// Its folder in the cache.
    pub folder: &'static str,
    pub(super) repository: &'static str,
    /// The commit that has the files with these hashes.
    pub(super) revision: &'static str,
    pub(super) files: Files,
    /// It was trained on texts of up to this many tokens.
    pub(super) max_tokens: usize,
}

/// The files that fastembed needs, for embedding and for reranking alike.
pub(super) struct Files {
    pub weights: ModelFile,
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
    repository: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    max_tokens: 256,
    files: Files {
        weights: ModelFile {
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

impl Model {
    /// The size of the whole download.
    pub fn bytes(&self) -> u64 {
        self.files.all().iter().map(|file| file.bytes).sum()
    }
}

impl Files {
    pub fn all(&self) -> [&ModelFile; 5] {
        [
            &self.weights,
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
