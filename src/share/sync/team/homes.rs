//! Takes home folders, and so people's login names, out of what a team is sent.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::project::{self, path_key};

/// Anyone's home on any system. It must begin a word, so that `src/home/page.rs` is none.
const HOME: &str = r#"(?xi)
    (?P<before> ^ | [^\w.~/\\-] | file:// | \B-[a-z] | \\[nt] )
    (?:
        (?: [a-z]: | /mnt/[a-z] | /cygdrive/[a-z] | /[a-z] ) [/\\]+ users [/\\]+
            (?: [^/\\\s"'`<>|:]+ \x20 [^/\\\s"'`<>|:]+ (?P<after> [/\\] ) | NAME )
      | (?: [/\\]{2} wsl[^/\\]* [/\\] [^/\\]+ | /var | /usr | /export )?
            [/\\] (?-i: home | Users ) [/\\] NAME
      | (?-i: /root ) \b
    )
    # As agents name a project's folder after its path.
  | (?P<slash> [/\\] ) (?: [a-z]- )? - (?-i: home | Users ) - \w+"#;
const NAME: &str = r"[\w@.-]*\w";

static ANY_HOME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&HOME.replace("NAME", NAME)).expect("the pattern is valid"));

pub struct Homes {
    /// The project's folders, the longest first. Paths in them become relative.
    checkouts: Vec<String>,
    /// This person's home, which may lie anywhere.
    own: Option<String>,
}

impl Homes {
    pub fn new(mut checkouts: Vec<String>, own: Option<String>) -> Self {
        let is_below_root = |folder: &String| Path::new(folder).parent().is_some();
        checkouts.retain(|folder| is_below_root(folder) && Some(folder) != own.as_ref());
        checkouts.sort_by_key(|folder| Reverse(folder.len()));
        let own = own.filter(is_below_root);
        Self { checkouts, own }
    }

    pub fn out_of_text(&self, text: &str) -> String {
        let mut text = text.to_string();
        for checkout in &self.checkouts {
            text = replace_folder(&text, checkout, "", ".");
        }
        if let Some(own) = &self.own {
            text = replace_folder(&text, own, "~/", "~");
        }
        let tilde = |found: &Captures| {
            let part = |name| found.name(name).map_or("", |it| it.as_str());
            format!("{}{}~{}", part("before"), part("slash"), part("after"))
        };
        ANY_HOME.replace_all(&text, tilde).into_owned()
    }

    /// Only the files inside the project.
    pub fn out_of_files(&self, files: &[String]) -> Vec<String> {
        let mut inside = Vec::new();
        for file in files {
            let mut file = file.clone();
            for checkout in &self.checkouts {
                file = project::relative(&file, Some(checkout));
            }
            if is_inside(&file) && self.is_free_of_homes(&file) {
                inside.push(file);
            }
        }
        inside
    }

    /// A path that was picked out of a text may have lost its first slash.
    fn is_free_of_homes(&self, file: &str) -> bool {
        let rooted = format!("/{file}");
        self.out_of_text(&rooted) == rooted
    }
}

/// Whether a path stays within the folder that it is relative to.
pub fn is_inside(file: &str) -> bool {
    let file = path_key(file);
    !file.starts_with(['/', '~', '$', '%'])
        && !file.contains(':')
        && file.split('/').all(|part| part != "..")
}

/// Puts `start` where the folder begins a longer path, and `whole` where it stands alone.
fn replace_folder(text: &str, folder: &str, start: &str, whole: &str) -> String {
    let is_of_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(folder) {
        result += before;
        rest = after;
        // `/app` is also the end of `src/app`.
        let is_tail = before.ends_with(is_of_name) && folder.matches(['/', '\\']).count() < 2;
        if is_tail || after.starts_with(is_of_name) {
            result += folder;
        } else if let Some(inside) = after.strip_prefix(['/', '\\']) {
            result += start;
            rest = inside;
        } else {
            result += whole;
        }
    }
    result + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn homes() -> Homes {
        Homes::new(vec!["/srv/ann/shop".into()], Some("/srv/ann".into()))
    }

    #[test]
    fn every_kind_of_home_is_taken_out() {
        for (text, clean) in [
            ("See /srv/ann/shop/a.rs in /srv/ann/shop", "See a.rs in ."),
            ("-I/srv/ann/lib, /srv/ann/shop2", "-I~/lib, ~/shop2"),
            ("`/home/bo.b/.ssh` or /Users/bob.", "`~/.ssh` or ~."),
            ("PATH=/root/bin:/var/home/bob/bin", "PATH=~/bin:~/bin"),
            (r"C:\Users\Bob Ng\x and c:/users/bob", r"~\x and ~"),
            (r"/mnt/c/Users/bob \\wsl$\Ubuntu\home\bob", "~ ~"),
            ("file:///home/bob/a -L/home/bob", "file://~/a -L~"),
            ("/tmp/x/-Users-bob-shop/a", "/tmp/x/~-shop/a"),
        ] {
            assert_eq!(homes().out_of_text(text), clean);
        }
        let other = "src/home/page.rs, https://a.test/home/b, /users/42, --home-dir, /rooted";
        assert_eq!(homes().out_of_text(other), other);
    }

    #[test]
    fn only_the_projects_files_are_listed() {
        let files = ["/srv/ann/shop/a.rs", "b.rs", "~/c", "/d", "../e", r"C:\f"];
        assert_eq!(
            homes().out_of_files(&files.map(String::from)),
            ["a.rs", "b.rs"]
        );
    }
}
