//! Opens another program's database, never writing to it.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use crate::paths::with_suffix;

pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    // With no log beside it nobody is writing, and `immutable` keeps SQLite from creating one.
    let option = if with_suffix(path, "-wal").exists() {
        "mode=ro"
    } else {
        "immutable=1"
    };
    let escaped = path
        .to_string_lossy()
        .replace('%', "%25")
        .replace('?', "%3F")
        .replace('#', "%23");
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(format!("file:{escaped}?{option}"), flags)
}
