//! The server's input, mended where a strict parser would drop a request without a reply.

use std::io;

use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::text::json;

const PIPE_BYTES: usize = 64 * 1024;

/// Standard input, with lone surrogates and invalid UTF-8 replaced. It ends when that does.
pub fn repaired_stdin() -> DuplexStream {
    let (reader, writer) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(copy_lines(writer));
    reader
}

async fn copy_lines(mut output: DuplexStream) -> io::Result<()> {
    let mut stdin = BufReader::new(tokio::io::stdin());
    loop {
        let mut line = Vec::new();
        // A longer line is passed on in pieces, for the transport to refuse.
        let mut bounded = (&mut stdin).take(DEFAULT_MAX_LINE_LENGTH as u64);
        if bounded.read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let line = String::from_utf8_lossy(&line);
        let repaired = json::repair_surrogates(&line);
        output.write_all(repaired.as_bytes()).await?;
    }
}
