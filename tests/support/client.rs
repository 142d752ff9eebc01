//! The real client of a host other than Claude Code, run by `tests/rig/hosts` in a scratch home.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{BINARY, Home, Ran, given, in_repository, write};

pub struct Client<'a> {
    host: &'static str,
    home: &'a Home,
}

/// What came of one prompt.
pub struct Answered {
    /// What the client printed.
    pub output: String,
    /// The JSON of each request that the model got.
    pub requests: Vec<String>,
}

impl<'a> Client<'a> {
    /// Commits the project's files, and points the host's settings at the scripted model. It comes
    /// before `install`.
    pub fn new(host: &'static str, home: &'a Home) -> Self {
        let client = Self { host, home };
        Ran::of(&mut client.driver(), "").ok();
        client
    }

    /// `replies` is a list of the model's replies, as `tests/rig/hosts/script.py` describes them.
    #[track_caller]
    pub fn ask(&self, prompt: &str, replies: Value) -> Answered {
        self.run(prompt, &[], json!([{"when": prompt, "replies": replies}]))
    }

    /// With further arguments for the client, and any scripts.
    #[track_caller]
    pub fn run(&self, prompt: &str, arguments: &[&str], scripts: Value) -> Answered {
        let scripts_file = self.home.path.join("scripts.json");
        write(&scripts_file, scripts.to_string());
        let mut driver = self.driver();
        driver.arg("--clients").arg(given("AFTERWORD_TEST_HOSTS"));
        driver.arg("--scripts").arg(scripts_file);
        let binary_folder = Path::new(BINARY).parent().unwrap();
        driver.arg("--path").arg(binary_folder);
        // Some clients are scripts for Node, which need not be among the system's programs.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut nodes = std::env::split_paths(&path).map(|folder| folder.join("node"));
        if let Some(node) = nodes.find(|node| node.is_file()) {
            driver.arg("--path").arg(node.parent().unwrap());
        }
        driver.args(["--", prompt]).args(arguments);

        let outcome: Value = serde_json::from_str(&Ran::of(&mut driver, "").ok()).unwrap();
        let output = outcome["output"].as_str().unwrap().to_string();
        assert_eq!(outcome["code"], 0, "{output}");
        let requests = outcome["requests"].as_array().unwrap();
        let requests = requests.iter().map(Value::to_string).collect();
        Answered { output, requests }
    }

    fn driver(&self) -> Command {
        let mut driver = self.home.program("python3");
        driver.arg(in_repository("tests/rig/hosts/drive.py"));
        driver.arg(self.host);
        driver.args([&self.home.path, &self.home.project]);
        driver
    }
}

impl Answered {
    /// The last request that has this text in it.
    #[track_caller]
    pub fn request_with(&self, text: &str) -> &str {
        match self.requests.iter().rfind(|request| request.contains(text)) {
            Some(request) => request,
            None => panic!("the model never got {text:?}:\n{}", self.output),
        }
    }
}
