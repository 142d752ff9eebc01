//! Our clone of a remote. It is bare: no file of the remote's is ever written out, so no link in
//! it is followed, and no forgotten text lies in a working file. It holds nothing that the remote
//! and the store do not, so it can always be made again.

use std::fs::{self, File};
use std::io::{BufWriter, Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::address::Address;
use super::blobs::Blobs;
use super::git::{Attendance, COMMITTER, EMAIL, Git};
use crate::domain::time;
use crate::paths::Paths;
use crate::platform;
use crate::text::hash;

const OUTGOING: &str = "refs/afterword/outgoing";
const BRANCHES: &str = "refs/heads/";
const FOLDER_MODE: &str = "040000";

pub struct Repository<'a> {
    git: Git<'a>,
}

/// A branch of the remote, as it was last fetched.
pub struct Branch {
    name: String,
    /// `None` while it has no commit.
    pub head: Option<String>,
}

/// A file that differs between two commits.
pub struct Change {
    pub path: String,
    pub before: Object,
    pub after: Object,
}

pub enum Object {
    Absent,
    /// With the id of its content.
    File(String),
    /// A symbolic link, or a submodule.
    Link,
}

impl Object {
    fn of(mode: &str, id: &str) -> Self {
        match mode {
            "000000" => Self::Absent,
            "100644" | "100755" => Self::File(id.into()),
            _ => Self::Link,
        }
    }
}

fn folder_of(paths: &Paths, url: &str) -> PathBuf {
    paths.beside_database("-sync").join(hash::key(&[url]))
}

pub fn remove_clone(paths: &Paths, url: &str) -> Result<()> {
    let folder = folder_of(paths, url);
    if folder.is_dir() {
        fs::remove_dir_all(&folder).with_context(|| format!("cannot remove {}", folder.display()))
    } else {
        platform::remove_if_present(&folder)
    }
}

impl<'a> Repository<'a> {
    /// Also returns whether it was cloned just now.
    pub fn open(
        paths: &Paths,
        address: &'a Address,
        attendance: Attendance,
    ) -> Result<(Self, bool)> {
        let git = Git {
            folder: folder_of(paths, &address.url),
            address,
            attendance,
        };
        let repository = Self { git };
        let is_new = !repository.git.folder.join("HEAD").exists();
        if is_new {
            remove_clone(paths, &address.url)?;
            repository.clone_remote()?;
        } else {
            repository.remove_stale_locks()?;
        }
        Ok((repository, is_new))
    }

    fn clone_remote(&self) -> Result<()> {
        let git = &self.git;
        platform::create_private_dir(&git.folder)?;
        let mut clone = git.connected(git.outside());
        clone
            .args(["clone", "--quiet", "--bare", "--no-local", "--no-tags"])
            .args(["--template=", "--", &git.address.url])
            .arg(&git.folder);
        git.run(&mut clone, None)?;
        Ok(())
    }

    /// A git that was killed leaves them. Only one sync runs at a time, so none is in use.
    fn remove_stale_locks(&self) -> Result<()> {
        let files = WalkDir::new(&self.git.folder).into_iter();
        for file in files
            .filter_entry(|it| it.file_name() != "objects")
            .flatten()
        {
            if file.path().extension().is_some_and(|end| end == "lock") {
                platform::remove_if_present(file.path())?;
            }
        }
        Ok(())
    }

    /// It reads the whole clone, so it is asked only after a failure.
    pub fn is_sound(&self) -> bool {
        let is_bare = self.git.text(&["rev-parse", "--is-bare-repository"]);
        is_bare.is_ok_and(|answer| answer == "true")
            && self.branches().is_ok()
            && self.git.text(&["fsck", "--no-dangling"]).is_ok()
    }

    pub fn fetch(&self) -> Result<()> {
        let git = &self.git;
        let mut fetch = git.connected(git.inside());
        fetch
            .args(["fetch", "--quiet", "--prune", "--no-tags", "--"])
            .args([&git.address.url, "+refs/heads/*:refs/heads/*"]);
        git.run(&mut fetch, None)?;
        Ok(())
    }

    /// The remote's default branch, and then the others.
    pub fn branches(&self) -> Result<(Branch, Vec<Branch>)> {
        let mut default = Branch {
            name: self.git.text(&["symbolic-ref", "HEAD"])?,
            head: None,
        };
        let mut others = Vec::new();
        let list = [
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            BRANCHES,
        ];
        let listed = self.git.text(&list)?;
        for (head, name) in listed.lines().filter_map(|line| line.split_once(' ')) {
            let branch = Branch {
                name: name.into(),
                head: Some(head.into()),
            };
            if name == default.name {
                default = branch;
            } else {
                others.push(branch);
            }
        }
        Ok((default, others))
    }

    /// False also for a commit that the clone does not have.
    pub fn leads_to(&self, earlier: &str, later: &str) -> bool {
        let is_ancestor = ["merge-base", "--is-ancestor", earlier, later];
        earlier == later || self.git.text(&is_ancestor).is_ok()
    }

    /// The names of the folders at a commit's top, or in one of those.
    pub fn folders(&self, commit: &str, within: Option<&str>) -> Result<Vec<String>> {
        let prefix = within.map(|folder| format!("{folder}/"));
        let mut list = vec!["ls-tree", "-z", commit];
        list.extend(prefix.as_deref());
        let listed = self.git.text(&list)?;
        let folders = listed.split('\0').filter(|it| it.starts_with(FOLDER_MODE));
        let names = folders.filter_map(|folder| folder.rsplit(['\t', '/']).next());
        Ok(names.map(String::from).collect())
    }

    /// With no `earlier` commit, every file.
    pub fn changes(&self, earlier: Option<&str>, later: &str) -> Result<Vec<Change>> {
        let earlier = match earlier {
            Some(commit) if commit == later => return Ok(Vec::new()),
            Some(commit) => commit.into(),
            None => self.git.text(&["hash-object", "-t", "tree", "--stdin"])?,
        };
        let compare = ["diff-tree", "-r", "-z", "--no-renames", &earlier, later];
        let listed = self.git.text(&compare)?;
        let mut fields = listed.split('\0');
        let mut changes = Vec::new();
        while let (Some(facts), Some(path)) = (fields.next(), fields.next()) {
            let facts: Vec<&str> = facts.trim_start_matches(':').split(' ').collect();
            if let [old_mode, new_mode, old_id, new_id, _status] = facts[..] {
                changes.push(Change {
                    path: path.into(),
                    before: Object::of(old_mode, old_id),
                    after: Object::of(new_mode, new_id),
                });
            }
        }
        Ok(changes)
    }

    pub fn blobs(&self) -> Result<Blobs> {
        Blobs::start(self.git.inside())
    }

    /// Begins a commit on top of the branch.
    pub fn draft(&self, branch: &Branch, message: &str) -> Result<Draft> {
        let mut stream = BufWriter::new(self.git.scratch_file()?);
        let seconds = time::now() / 1000;
        writeln!(stream, "commit {OUTGOING}")?;
        writeln!(stream, "committer {COMMITTER} <{EMAIL}> {seconds} +0000")?;
        writeln!(stream, "data {}\n{message}", message.len())?;
        if let Some(parent) = &branch.head {
            writeln!(stream, "from {parent}")?;
        }
        Ok(Draft { stream, files: 0 })
    }

    /// Returns the commit. One that is never pushed is never built upon, so what is forgotten
    /// before a sync succeeds does not reach the remote.
    pub fn commit(&self, draft: Draft) -> Result<String> {
        let mut stream = draft.stream.into_inner()?;
        stream.rewind()?;
        let mut import = self.git.inside();
        import.args(["fast-import", "--quiet", "--force"]);
        self.git.run(&mut import, Some(stream))?;
        self.git.text(&["rev-parse", OUTGOING])
    }

    /// It fails if the branch has moved since it was fetched.
    pub fn push(&self, commit: &str, branch: &Branch) -> Result<()> {
        let git = &self.git;
        let mut push = git.connected(git.inside());
        push.args(["push", "--quiet", "--no-verify", "--", &git.address.url])
            .arg(format!("{commit}:{}", branch.name));
        git.run(&mut push, None)?;
        git.text(&["update-ref", &branch.name, commit])?;
        Ok(())
    }

    /// Packs the clone once it has many loose files. A failure costs only space.
    pub fn tidy(&self) {
        let _ = self.git.text(&["gc", "--auto", "--quiet"]);
    }
}

/// The files of a commit, as `git fast-import` reads them.
pub struct Draft {
    stream: BufWriter<File>,
    pub files: u64,
}

impl Draft {
    /// Writes a file, or with no `content` removes it. The path must need no quoting.
    pub fn set(&mut self, path: &str, content: Option<&[u8]>) -> Result<()> {
        self.files += 1;
        let Some(content) = content else {
            return Ok(writeln!(self.stream, "D {path}")?);
        };
        writeln!(self.stream, "M 100644 inline {path}")?;
        writeln!(self.stream, "data {}", content.len())?;
        self.stream.write_all(content)?;
        Ok(writeln!(self.stream)?)
    }
}
