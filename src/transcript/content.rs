//! The bytes of a transcript.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};

use crate::domain::Stamp;

pub trait Input: Read + Seek {}

impl<T: Read + Seek> Input for T {}

pub enum Content {
    File(File),
    /// The text of a compressed file, with the stamp of that file.
    Unpacked {
        bytes: Vec<u8>,
        stamp: Stamp,
    },
}

impl Content {
    /// It may start anywhere.
    pub(super) fn input(&self) -> Box<dyn Input + '_> {
        match self {
            Self::File(file) => Box::new(file),
            Self::Unpacked { bytes, .. } => Box::new(Cursor::new(bytes)),
        }
    }

    pub(super) fn stamp(&self) -> io::Result<Stamp> {
        match self {
            Self::File(file) => Ok(Stamp::of(&file.metadata()?)),
            Self::Unpacked { stamp, .. } => Ok(*stamp),
        }
    }

    pub(super) fn length(&self) -> io::Result<u64> {
        match self {
            Self::File(file) => Ok(file.metadata()?.len()),
            Self::Unpacked { bytes, .. } => Ok(bytes.len() as u64),
        }
    }
}
