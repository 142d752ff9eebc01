//! Fetches one file of a model from Hugging Face, resuming and verifying it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::catalogue::{Model, ModelFile};
use super::http;
use crate::text::hash;
use crate::{paths, platform};

const DEFAULT_HUB: &str = "https://huggingface.co";
/// The variable by which all Hugging Face clients are pointed at a mirror.
const HUB_VARIABLE: &str = "HF_ENDPOINT";
const MAX_ATTEMPTS: usize = 4;
const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const BUFFER_BYTES: usize = 64 * 1024;
const PARTIAL_CONTENT: u16 = 206;

pub fn url(model: &Model, file: &ModelFile) -> String {
    let hub = match std::env::var(HUB_VARIABLE) {
        Ok(hub) if !hub.is_empty() => hub,
        _ => DEFAULT_HUB.into(),
    };
    let hub = hub.trim_end_matches('/');
    format!("{hub}/{}/resolve/main/{}", model.repository, file.remote)
}

/// Whether `path` holds exactly this file.
pub fn is_intact(file: &ModelFile, path: &Path) -> bool {
    length(path) == file.bytes && sha256(path).is_ok_and(|digest| digest == file.sha256)
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(hash::hex(&hasher.finalize()))
}

/// The file gets its name only once its hash is right, so an interrupted download is never loaded.
pub fn fetch(
    file: &ModelFile,
    url: &str,
    path: &Path,
    progress: &mut impl FnMut(u64),
) -> Result<()> {
    let partial = paths::with_suffix(path, ".part");
    let mut output = platform::open_private(&partial, OpenOptions::new().write(true))?;
    output.lock()?;
    for attempt in 1.. {
        // Another process may have finished it while this one waited for the lock.
        if is_intact(file, path) {
            return Ok(());
        }
        let resumed_at = length(&partial);
        let transfer = if resumed_at < file.bytes {
            resume(url, &mut output, file.bytes, progress)
        } else {
            Ok(())
        };
        if is_intact(file, &partial) {
            break;
        }

        let is_last_attempt = attempt == MAX_ATTEMPTS;
        match transfer {
            // A broken transfer is worth resuming only if it got somewhere.
            Err(error) => {
                if is_last_attempt || length(&partial) <= resumed_at {
                    return Err(error);
                }
            }
            // Wrong content is worth fetching afresh only if an earlier part may be to blame.
            Ok(()) => {
                output.set_len(0)?;
                if is_last_attempt || resumed_at == 0 {
                    bail!("what arrived does not have the expected SHA-256");
                }
            }
        }
    }
    output.sync_all()?;
    fs::rename(partial, path)?;
    Ok(())
}

/// Appends the rest of a file of `bytes` bytes to `output`.
fn resume(url: &str, output: &mut File, bytes: u64, progress: &mut impl FnMut(u64)) -> Result<()> {
    let mut done = output.seek(SeekFrom::End(0))?;
    let mut request = http::agent(TIMEOUT, true).get(url);
    if done > 0 {
        request = request.header("Range", format!("bytes={done}-"));
    }
    let response = request.call()?;
    let status = response.status();
    ensure!(status.is_success(), "the server answered {status}");
    // A server may ignore the range and send the whole file.
    if status != PARTIAL_CONTENT {
        output.set_len(0)?;
        done = output.seek(SeekFrom::Start(0))?;
    }

    // One byte too many shows that the file is wrong, and an endless one cannot fill the disk.
    let mut body = response.into_body().into_reader().take(bytes + 1);
    let mut buffer = vec![0; BUFFER_BYTES];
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
