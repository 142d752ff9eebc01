//! Everything that differs between Unix and Windows.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

pub const USUAL_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Creates a folder that only its owner can enter. Windows keeps profile folders private already.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(path)
        .with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Opens a file that only its owner can read, creating it and its folder if need be.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> Result<File> {
    if let Some(folder) = path.parent() {
        create_private_dir(folder)?;
    }
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    options
        .create(true)
        .open(path)
        .with_context(|| format!("cannot write to {}", path.display()))
}

/// Whether other users of the machine have any access.
pub fn is_shared(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    let mode = std::os::unix::fs::PermissionsExt::mode(&metadata.permissions());
    #[cfg(not(unix))]
    let (mode, _) = (0, metadata);
    mode & 0o077 != 0
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if path.exists() => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

/// Tells a file from one that takes its place. On Windows none can while it is open.
pub fn file_id(path: &Path) -> Option<u64> {
    let metadata = fs::metadata(path).ok()?;
    #[cfg(unix)]
    let id = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let (id, _) = (0, metadata);
    Some(id)
}

/// For a last, short step that must not be left half done.
pub fn ignore_interrupts() {
    #[cfg(unix)]
    for signal in [
        signal_hook::consts::SIGINT,
        signal_hook::consts::SIGTERM,
        signal_hook::consts::SIGHUP,
    ] {
        let _ = signal_hook::flag::register(signal, Default::default());
    }
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
fn link_target(path: &Path) -> PathBuf {
    let follow = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_path_buf()), follow)
        .take(40)
        .last()
        .unwrap_or_default()
}

pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_file(path, |file| Ok(file.write_all(bytes)?))
}

/// Replaces a file's content in one step, keeping its permissions and any link to it.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let target = link_target(&std::path::absolute(path)?);
    let folder = target.parent().unwrap_or(Path::new("."));
    create_private_dir(folder)?;
    let replace = || -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(metadata) = fs::metadata(&target) {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        write(file.as_file_mut())?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Starts a process that outlives this one and shares none of its streams.
pub fn spawn_detached(command: &mut Command) -> io::Result<std::process::Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const DETACHED_PROCESS: u32 = 0x8;
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        const IDLE_PRIORITY_CLASS: u32 = 0x40;
        let flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP | IDLE_PRIORITY_CLASS;
        std::os::windows::process::CommandExt::creation_flags(command, flags);
    }
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// On Windows, [`spawn_detached`] has done this already.
pub fn lower_priority() {
    #[cfg(unix)]
    let _ = rustix::process::nice(19);
}

/// Makes a write past the file size limit fail like one to a full disk, instead of killing the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
}

/// Leaves Ctrl-C to a child that has the terminal, such as a pager.
pub fn survive_interrupt() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default());
}

/// Runs a program in this one's place, with its terminal and its exit status. Returns only if the
/// program cannot be started.
pub fn hand_over(command: &mut Command) -> io::Error {
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    let error = match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    };
    error
}

/// Quotes a path for the POSIX shell that runs hook commands, which on Windows is Git Bash.
pub fn shell_quote(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if cfg!(windows) {
        path.replace('\\', "/")
    } else {
        path.into_owned()
    };
    if path
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-:+".contains(c))
    {
        return path;
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}

pub struct Process {
    pub arguments: Vec<String>,
    /// Whether it writes to a terminal, or where that cannot be told, whether it has one.
    pub has_terminal: bool,
    parent: u32,
}

/// The process that started this one, then the one that started that, and so on. On Windows none
/// is known.
pub fn ancestors() -> impl Iterator<Item = Process> {
    #[cfg(unix)]
    let mut next = Some(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    let mut next = None;
    std::iter::from_fn(move || {
        let id = next.take()?;
        let process = if cfg!(target_os = "linux") {
            process_in_proc(id)?
        } else {
            process_by_ps(id)?
        };
        next = Some(process.parent);
        Some(process)
    })
}

fn process_in_proc(id: u32) -> Option<Process> {
    let folder = Path::new("/proc").join(id.to_string());
    let status = fs::read_to_string(folder.join("status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    let words = fs::read(folder.join("cmdline")).ok()?;
    let words = String::from_utf8_lossy(&words);
    let output = fs::read_link(folder.join("fd/1")).unwrap_or_default();
    let output = output.to_string_lossy();
    Some(Process {
        arguments: words.split_terminator('\0').map(String::from).collect(),
        has_terminal: output.starts_with("/dev/pts/") || output.starts_with("/dev/tty"),
        parent: parent.trim().parse().ok()?,
    })
}

fn process_by_ps(id: u32) -> Option<Process> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-ww", "-o", "ppid=", "-o", "tty=", "-o", "args=", "-p"]);
    let output = ps.arg(id.to_string()).output().ok()?;
    let output = String::from_utf8_lossy(&output.stdout);
    let mut words = output.split_whitespace();
    Some(Process {
        parent: words.next()?.parse().ok()?,
        has_terminal: !words.next()?.starts_with(['?', '-']),
        arguments: words.map(String::from).collect(),
    })
}

/// Resolves links, without the `\\?\` prefix that Windows adds and no other program uses.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let real = fs::canonicalize(path).ok()?;
    Some(
        real.to_str()
            .and_then(|text| text.strip_prefix(r"\\?\"))
            .map_or_else(|| real.clone(), PathBuf::from),
    )
}

/// What a folder keeps when it is renamed, and no later one shares. Inode numbers alone are reused,
/// so there is none where the file system does not say when a folder was made.
pub fn folder_identity(folder: &Path) -> Option<String> {
    let metadata = fs::metadata(folder).ok()?;
    let made = metadata.created().ok()?;
    let made = made.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos();
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let inode = 0;
    (made > 0).then(|| format!("{inode}@{made}"))
}
