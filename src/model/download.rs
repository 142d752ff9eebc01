//! Fetches one file of a model from Hugging Face, resuming and verifying it.

use std::fmt;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use sha2::{Digest, Sha256};
use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::catalogue::{Model, ModelFile};
use super::http;
use crate::text::hash;
use crate::{paths, platform};

const DEFAULT_HUB: &str = "https://huggingface.co";
/// The variable by which all Hugging Face clients are pointed at a mirror.
const HUB_VARIABLE: &str = "HF_ENDPOINT";
const LOCK_FILE: &str = "download.lock";
const MAX_ATTEMPTS: usize = 4;
const TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// The variable by which they are told how many seconds a server may be silent.
const STALL_VARIABLE: &str = "HF_HUB_DOWNLOAD_TIMEOUT";
const USUAL_STALL_SECONDS: u64 = 30;
/// The seconds to wait before asking a busy server again, unless it says how long.
const PAUSES: [u64; 3] = [1, 2, 4];
const MAX_PAUSE: u64 = 30;
const BUFFER_BYTES: usize = 64 * 1024;

/// The server answered, but does not have the file or will not give it.
#[derive(Debug)]
pub struct NotServed(StatusCode);

impl fmt::Display for NotServed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server answered {}", self.0)
    }
}

impl std::error::Error for NotServed {}

pub fn url(model: &Model, revision: &str, file: &ModelFile) -> String {
    let hub = match std::env::var(HUB_VARIABLE) {
        Ok(hub) if !hub.is_empty() => hub,
        _ => DEFAULT_HUB.into(),
    };
    let hub = hub.trim_end_matches('/');
    format!(
        "{hub}/{}/resolve/{revision}/{}",
        model.repository, file.remote
    )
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
    model: &Model,
    file: &ModelFile,
    path: &Path,
    progress: &mut impl FnMut(u64),
) -> Result<()> {
    // A file of its own, since on Windows a lock keeps out even this process's other handles.
    let lock_path = path.with_file_name(LOCK_FILE);
    let lock = platform::open_private(&lock_path, OpenOptions::new().write(true))?;
    lock.lock()?;
    // Another process may have finished it while this one waited for the lock.
    if is_intact(file, path) {
        return Ok(());
    }

    let partial = paths::with_suffix(path, ".part");
    let mut output = platform::open_private(&partial, OpenOptions::new().write(true))?;
    for attempt in 1.. {
        let resumed_at = length(&partial);
        let transfer = if resumed_at < file.bytes {
            resume(model, file, &mut output, progress)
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
    drop(output);
    platform::rename(&partial, path)?;
    Ok(())
}

fn stall_limit() -> Duration {
    let given = std::env::var(STALL_VARIABLE).ok();
    let seconds = given.and_then(|seconds| seconds.parse().ok());
    Duration::from_secs(seconds.unwrap_or(USUAL_STALL_SECONDS))
}

fn is_busy(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
}

fn retry_after(response: &Response<Body>) -> Option<u64> {
    let header = response.headers().get("Retry-After")?;
    header.to_str().ok()?.parse().ok()
}

/// Asks for the bytes from `start` on, and again while the server is busy.
fn get(url: &str, start: u64) -> Result<Response<Body>> {
    let agent = http::download_agent(url, TIMEOUT, stall_limit())?;
    let mut pauses = PAUSES.into_iter();
    loop {
        let mut request = agent.get(url);
        if start > 0 {
            request = request.header("Range", format!("bytes={start}-"));
        }
        let response = request.call()?;
        match pauses.next() {
            Some(usual) if is_busy(response.status()) => {
                let seconds = retry_after(&response).unwrap_or(usual).min(MAX_PAUSE);
                std::thread::sleep(Duration::from_secs(seconds));
            }
            _ => return Ok(response),
        }
    }
}

/// Appends the rest of the file to `output`.
fn resume(
    model: &Model,
    file: &ModelFile,
    output: &mut File,
    progress: &mut impl FnMut(u64),
) -> Result<()> {
    let mut done = output.seek(SeekFrom::End(0))?;
    let mut response = get(&url(model, model.revision, file), done)?;
    // A mirror may have only the main branch. The hash decides whether that will do.
    if response.status().is_client_error() && !is_busy(response.status()) {
        response = get(&url(model, "main", file), done)?;
    }
    let status = response.status();
    if matches!(status, StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
        bail!(NotServed(status));
    }
    ensure!(status.is_success(), "the server answered {status}");
    // A server may ignore the range and send the whole file.
    if status != StatusCode::PARTIAL_CONTENT {
        output.set_len(0)?;
        done = output.seek(SeekFrom::Start(0))?;
    }

    // One byte too many shows that the file is wrong, and an endless one cannot fill the disk.
    let mut body = response.into_body().into_reader().take(file.bytes + 1);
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
