//! An MCP client that opens the way Claude Code does.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::Home;

pub struct Mcp {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Mcp {
    pub fn start(home: &Home) -> Self {
        let mut server = home
            .command(&["mcp"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::new(server.stdout.take().unwrap()),
            server,
        }
    }

    pub fn connect(home: &Home) -> Self {
        let mut mcp = Self::start(home);
        mcp.initialise();
        mcp
    }

    pub fn initialise(&mut self) -> Value {
        let client = json!({"name": "test", "version": "1"});
        let answer = self.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        );
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        answer
    }

    pub fn send(&mut self, message: &impl std::fmt::Display) {
        self.server
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{message}\n").as_bytes())
            .unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the server answers")
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.receive()
    }

    /// A tool's answer, or its error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let answer = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = answer["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("{answer}"))
            .to_string();
        if answer["result"]["isError"] == true {
            Err(text)
        } else {
            Ok(text)
        }
    }

    /// Closes the server's input, and returns whether it then ends well.
    pub fn close(&mut self) -> bool {
        drop(self.server.stdin.take());
        self.server.wait().unwrap().success()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.close();
    }
}
