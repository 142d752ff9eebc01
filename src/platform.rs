//! Everything that differs between Linux, macOS and Windows.

use std::env;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use unicode_normalization::UnicodeNormalization;

pub const USUAL_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };
/// The variable that names the home folder.
pub const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

const UNIX_STACK_BYTES: usize = 8 << 20;
const RENAME_RETRIES: usize = if cfg!(windows) { 40 } else { 0 };
const RENAME_PAUSE: Duration = Duration::from_millis(50);

/// Windows gives the main thread an eighth of the stack that our limits on nesting allow for.
pub fn with_unix_stack<T: Send + 'static>(work: fn() -> T) -> T {
    let builder = std::thread::Builder::new().stack_size(UNIX_STACK_BYTES);
    if cfg!(windows)
        && let Ok(thread) = builder.spawn(work)
    {
        return thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
    work()
}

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
        let (_, draft) = file.keep()?;
        if let Err(error) = rename(&draft, &target) {
            let _ = fs::remove_file(draft);
            return Err(error.into());
        }
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Windows refuses while another program has either file open, as a virus scanner or a program that
/// watches its settings does for a moment.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    for _ in 0..RENAME_RETRIES {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) => std::thread::sleep(RENAME_PAUSE),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

fn is_in_use(error: &io::Error) -> bool {
    const ERROR_ACCESS_DENIED: i32 = 5;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let code = error.raw_os_error();
    cfg!(windows) && matches!(code, Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
}

/// Fails where a file cannot be replaced because a program keeps it open, which is only on Windows.
pub fn ensure_replaceable(path: &Path) -> Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0);
    if cfg!(windows)
        && let Err(error) = options.read(true).open(path)
        && is_in_use(&error)
    {
        bail!(
            "another program has {} open; close your agents and try again",
            path.display()
        );
    }
    Ok(())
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
        withhold_standard_streams();
    }
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// A child inherits this process's streams besides its own, and a host would wait for it to close
/// them. The standard library has no stable way to prevent that.
#[cfg(windows)]
#[allow(unsafe_code)]
fn withhold_standard_streams() {
    use std::os::windows::io::{AsRawHandle, RawHandle};

    const HANDLE_FLAG_INHERIT: u32 = 1;
    // SAFETY: this is kernel32's signature, and a handle that is not valid only makes it fail.
    unsafe extern "system" {
        safe fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
    }
    for handle in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0);
    }
}

/// Windows would open a window for a program that the worker starts, since that has no console.
pub fn without_window(command: &mut Command) -> &mut Command {
    #[cfg(windows)]
    if !io::IsTerminal::is_terminal(&io::stderr()) {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
    }
    command
}

/// Windows cannot remove or rename a process's working directory, such as a session's worktree.
pub fn release_working_dir() {
    if cfg!(windows) {
        let _ = env::set_current_dir(env::temp_dir());
    }
}

/// Lets [`kill_group`] reach what the command starts in turn.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

/// Ends a child that was started [`in_own_group`]. On Windows its own children go on.
pub fn kill_group(child: &mut std::process::Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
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

/// The files of that name in PATH's folders, in order.
pub fn files_on_path(file_name: String) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders
        .into_iter()
        .map(move |folder| folder.join(&file_name))
        .filter(|path| path.is_absolute() && path.is_file())
}

/// Windows looks only for `NAME.exe`, while npm and editors install their commands as `NAME.cmd`.
pub fn command(program: impl AsRef<Path>) -> Command {
    let program = program.as_ref();
    let find = |extension| files_on_path(format!("{}.{extension}", program.display())).next();
    if cfg!(windows)
        && find("exe").is_none()
        && let Some(script) = find("cmd")
    {
        return Command::new(script);
    }
    Command::new(program)
}

/// Splits a command as a POSIX shell does, but on Windows keeps the backslashes of its paths.
pub fn split_command(line: &str) -> Option<Vec<String>> {
    if cfg!(windows) {
        split_keeping_backslashes(line)
    } else {
        shlex::split(line)
    }
}

fn split_keeping_backslashes(line: &str) -> Option<Vec<String>> {
    // No command can hold a NUL. A backslash before a quotation mark still escapes it.
    let hidden = line.replace('\\', "\0").replace("\0\"", "\\\"");
    let words = shlex::split(&hidden)?;
    Some(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

/// Windows takes these too, and a POSIX shell would drop its own.
pub fn with_forward_slashes(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// Quotes a path for the POSIX shell that runs hook commands, which on Windows is Git Bash.
pub fn shell_quote(path: &Path) -> String {
    let path = with_forward_slashes(path);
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
    Some(real.to_str().and_then(without_verbatim).unwrap_or(real))
}

/// `None` if it is not verbatim, or has no other spelling, as with a volume that has no letter.
fn without_verbatim(path: &str) -> Option<PathBuf> {
    let rest = path.strip_prefix(r"\\?\")?;
    if let Some(share) = rest.strip_prefix(r"UNC\") {
        return Some(format!(r"\\{share}").into());
    }
    matches!(rest.as_bytes(), [_, b':', ..]).then(|| rest.into())
}

/// What the spellings of one name have in common. macOS may give an accent apart from its letter,
/// and like Windows it ignores case.
pub fn comparable_name(name: &str) -> String {
    let composed: String = name.nfc().collect();
    if cfg!(target_os = "linux") {
        composed
    } else {
        composed.to_lowercase()
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verbatim_path_stays_absolute() {
        let plain = |path| without_verbatim(path).map(|path| path.display().to_string());
        assert_eq!(plain(r"\\?\C:\dev").unwrap(), r"C:\dev");
        assert_eq!(plain(r"\\?\UNC\nas\dev\shop").unwrap(), r"\\nas\dev\shop");
        assert_eq!(plain(r"\\?\Volume{1b3b1146}\dev"), None);
        assert_eq!(plain("/home/dev"), None);
    }

    #[test]
    fn a_windows_command_keeps_its_backslashes() {
        let line = r#""C:\Program Files\ed.exe" C:\a '\\nas\b' "say \"hi\"""#;
        assert_eq!(
            split_keeping_backslashes(line).unwrap(),
            [
                r"C:\Program Files\ed.exe",
                r"C:\a",
                r"\\nas\b",
                "say \"hi\""
            ]
        );
    }
}
