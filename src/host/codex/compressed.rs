//! Rollouts that Codex has compressed. They are unpacked in memory, since they may hold secrets.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use anyhow::Result;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::domain::Stamp;
use crate::transcript::{Bookmark, Content, JsonLines, Parser, Piece, ReadOptions, Transcript};

const MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const MAX_UNPACKED: u64 = 1 << 30;
/// In a bookmark at the end of the rollout, the length of the compressed file.
const READ_WHOLE: &str = "compressed_length";

pub fn is_compressed(mut file: &File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.rewind()?;
    file.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(start == MAGIC)
}

fn damaged<E>(_: E) -> io::Error {
    io::Error::other("its compressed data is damaged or cut short; restore it from a backup")
}

/// One frame, with errors that a person can read.
struct Frame<R: Read>(StreamingDecoder<R, FrameDecoder>);

impl<R: Read> Frame<R> {
    fn new(input: R) -> io::Result<Self> {
        StreamingDecoder::new(input).map(Self).map_err(damaged)
    }
}

impl<R: Read> Read for Frame<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(damaged)
    }
}

/// The start of a rollout, compressed or not.
pub fn plain_text(file: &File) -> io::Result<Box<dyn Read + '_>> {
    if !is_compressed(file)? {
        return Ok(Box::new(file));
    }
    Ok(Box::new(Frame::new(BufReader::new(file))?))
}

pub fn unpack(mut file: &File) -> io::Result<Vec<u8>> {
    file.rewind()?;
    let mut input = BufReader::new(file);
    let mut bytes = Vec::new();
    while !input.fill_buf()?.is_empty() {
        let frame = Frame::new(&mut input)?;
        let room = MAX_UNPACKED + 1 - bytes.len() as u64;
        frame.take(room).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_UNPACKED {
            let fault = "it holds over 1 GiB; unpack it with `zstd -d`, and import that";
            return Err(io::Error::other(fault));
        }
    }
    Ok(bytes)
}

pub struct Compressed<P> {
    file: File,
    unpacked: OnceCell<JsonLines<P>>,
}

impl<P: Parser> Compressed<P> {
    pub fn new(file: File) -> Self {
        Self {
            file,
            unpacked: OnceCell::new(),
        }
    }

    fn lines(&self, stamp: Stamp) -> io::Result<&JsonLines<P>> {
        if let Some(lines) = self.unpacked.get() {
            return Ok(lines);
        }
        let bytes = unpack(&self.file)?;
        let content = Content::Unpacked { bytes, stamp };
        Ok(self.unpacked.get_or_init(|| JsonLines::of(content)))
    }
}

impl<P: Parser> Transcript for Compressed<P> {
    fn read(&self, from: &Bookmark, options: &ReadOptions) -> Result<Piece> {
        let stamp = Stamp::of(&self.file.metadata()?);
        // Otherwise every `import` would unpack the whole history.
        if from.0.get(READ_WHOLE) == Some(&stamp.length.into()) {
            return Ok(Piece::idle(from.clone(), stamp));
        }
        // A length of the file says nothing about its text, which no longer grows.
        let options = ReadOptions {
            until: None,
            ..*options
        };
        let mut piece = self.lines(stamp)?.read(from, &options)?;
        if piece.is_last {
            let length = stamp.length.into();
            piece.bookmark.0.insert(READ_WHOLE.into(), length);
        }
        Ok(piece)
    }
}
