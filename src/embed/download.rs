//! Fetches the model from Hugging Face. Only `install` and `work` come here.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use crate::{http, platform, text::hash};

const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const ATTEMPTS: usize = 4;

pub struct ModelFile {
    pub remote: &'static str,
    bytes: u64,
    sha256: &'static str,
}

#[rustfmt::skip]
pub const FILES: [ModelFile; 5] = [
    ModelFile { remote: "onnx/model.onnx", bytes: 90_387_606, sha256: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e" },
    ModelFile { remote: "tokenizer.json", bytes: 711_661, sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0" },
    ModelFile { remote: "config.json", bytes: 650, sha256: "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7" },
    ModelFile { remote: "special_tokens_map.json", bytes: 125, sha256: "b6d346be366a7d1d48332dbc9fdf3bf8960b5d879522b7799ddba59e76237ee3" },
    ModelFile { remote: "tokenizer_config.json", bytes: 366, sha256: "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3" },
];

impl ModelFile {
    pub fn name(&self) -> &'static str {
        crate::project::base_name(self.remote)
    }

    fn is_at(&self, path: &Path) -> bool {
        let digest = || {
            let mut hasher = Sha256::new();
            std::io::copy(&mut File::open(path).ok()?, &mut hasher).ok()?;
            Some(hash::hex(&hasher.finalize()))
        };
        length(path) == self.bytes && digest().as_deref() == Some(self.sha256)
    }
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

/// Whether every file has its SHA-256.
pub fn is_intact(dir: &Path) -> bool {
    FILES
        .iter()
        .all(|file| file.is_at(&super::file_in(dir, file)))
}

/// The same, but hashing only if a file has changed since `stamp` was written. The worker runs too
/// often to read 90 MB each time, and vectors from damaged weights would be wrong for good.
pub fn is_intact_cached(dir: &Path, stamp: &Path) -> bool {
    let state = |file: &ModelFile| {
        fs::metadata(super::file_in(dir, file))
            .and_then(|metadata| Ok((metadata.len(), metadata.modified()?)))
            .ok()
    };
    let now = format!("{dir:?} {:?}", FILES.each_ref().map(state));
    if fs::read_to_string(stamp).is_ok_and(|then| then == now) {
        return true;
    }
    let is_intact = is_intact(dir);
    if is_intact {
        let _ = platform::write_atomically(stamp, now.as_bytes());
    }
    is_intact
}

/// Downloads the files that are missing or damaged. `progress` is given the bytes done and in all.
pub fn fetch(dir: &Path, mut progress: impl FnMut(u64, u64)) -> Result<()> {
    // The variable by which all Hugging Face clients are pointed at a mirror.
    let hub = std::env::var("HF_ENDPOINT")
        .ok()
        .filter(|hub| !hub.is_empty())
        .unwrap_or_else(|| "https://huggingface.co".into());
    let (total, mut done) = (FILES.iter().map(|file| file.bytes).sum(), 0);
    for file in &FILES {
        let (path, url) = (
            super::file_in(dir, file),
            format!(
                "{}/{REPOSITORY}/resolve/main/{}",
                hub.trim_end_matches('/'),
                file.remote
            ),
        );
        if !file.is_at(&path) {
            fetch_file(file, &url, &path, &mut |bytes| progress(done + bytes, total)).with_context(|| {
                format!("cannot download {url}; run `afterword work` to resume, or set embedding.dir to a folder that has the model")
            })?;
        }
        done += file.bytes;
    }
    Ok(())
}

/// The file gets its name only once its hash is right, so an interrupted download is never loaded.
fn fetch_file(
    file: &ModelFile,
    url: &str,
    path: &Path,
    progress: &mut impl FnMut(u64),
) -> Result<()> {
    let partial = crate::paths::with_suffix(path, ".part");
    let mut output = platform::open_private(&partial, OpenOptions::new().write(true))?;
    output.lock()?;
    for attempt in 1.. {
        if file.is_at(path) {
            return Ok(());
        }
        let before = length(&partial);
        let outcome = if before < file.bytes {
            resume(url, &mut output, file.bytes, progress)
        } else {
            Ok(())
        };
        if file.is_at(&partial) {
            break;
        }
        let is_wrong = outcome.is_ok();
        if is_wrong {
            output.set_len(0)?;
        }
        // Another try is worth it if this one got somewhere, or built on a bad start.
        let may_help = if is_wrong {
            before > 0
        } else {
            length(&partial) > before
        };
        if attempt == ATTEMPTS || !may_help {
            outcome?;
            bail!("what arrived does not have the expected SHA-256");
        }
    }
    output.sync_all()?;
    Ok(fs::rename(partial, path)?)
}

fn resume(url: &str, output: &mut File, bytes: u64, progress: &mut impl FnMut(u64)) -> Result<()> {
    let mut done = output.seek(SeekFrom::End(0))?;
    let request = http::agent(Duration::from_secs(1800), true).get(url);
    let response = if done > 0 {
        request.header("Range", format!("bytes={done}-"))
    } else {
        request
    }
    .call()?;
    ensure!(
        response.status().is_success(),
        "the server answered {}",
        response.status()
    );
    if response.status() != 206 {
        output.set_len(0)?;
        done = output.seek(SeekFrom::Start(0))?;
    }
    let (mut body, mut buffer) = (
        response.into_body().into_reader().take(bytes + 1),
        vec![0; 64 << 10],
    );
    loop {
        let read = body.read(&mut buffer)?;
        if read == 0 {
            return Ok(());
        }
        output.write_all(&buffer[..read])?;
        done += read as u64;
        progress(done);
    }
}
