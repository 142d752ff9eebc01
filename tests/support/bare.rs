//! A bare git repository to sync with.

use std::path::{Path, PathBuf};

use super::{Home, Ran, files_under};

pub struct Bare {
    /// Its git runs here, with no configuration.
    home: Home,
    pub url: String,
}

impl Bare {
    pub fn new() -> Self {
        let home = Home::new();
        let url = home.path.join("memory.git").to_str().unwrap().to_string();
        let bare = Self { home, url };
        bare.git(&bare.home.path, &["init", "--quiet", "--bare", &bare.url]);
        bare
    }

    #[track_caller]
    pub fn git(&self, folder: &Path, arguments: &[&str]) -> String {
        let mut git = self.home.program("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        Ran::of(git.args(arguments).current_dir(folder), "").ok()
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.url)
    }

    pub fn commits(&self) -> usize {
        self.git(self.path(), &["rev-list", "--all"])
            .lines()
            .count()
    }

    /// A fresh clone.
    pub fn checkout(&self) -> PathBuf {
        let folder = self.home.path.join("checkout");
        let _ = std::fs::remove_dir_all(&folder);
        let clone = ["clone", "--quiet", &self.url, "checkout"];
        self.git(&self.home.path, &clone);
        folder
    }

    /// The names and contents of today's files.
    pub fn text(&self) -> String {
        let folder = self.checkout();
        let mut text = String::new();
        for file in files_under(&folder) {
            let name = file.strip_prefix(&folder).unwrap();
            if !name.starts_with(".git") {
                let content = std::fs::read(&file).unwrap();
                text += &format!("{}\n{}", name.display(), String::from_utf8_lossy(&content));
            }
        }
        text
    }

    /// Pushes what `change` does to a clone.
    pub fn change(&self, change: impl FnOnce(&Path)) {
        let folder = self.checkout();
        change(&folder);
        self.git(&folder, &["add", "--all"]);
        self.git(&folder, &["commit", "--quiet", "--message", "By hand"]);
        self.git(&folder, &["push", "--quiet", "origin", "HEAD"]);
    }
}
