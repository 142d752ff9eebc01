//! What scripts, configuration files and models rely on. A later version may add to it, and must
//! remove nothing. When a version is released, add what is new to the fixture.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Released {
    /// Each command's flags. A flag with a short form is written as `-n, --limit`.
    commands: BTreeMap<String, Vec<String>>,
    /// Command lines for what help does not list as a flag: aliases, values and hidden flags.
    accepted: Vec<String>,
    /// Each key's default.
    configuration: BTreeMap<String, Value>,
    /// The fields of each kind of JSON object.
    objects: BTreeMap<String, Vec<String>>,
    reports: Vec<Report>,
    tools: BTreeMap<String, Tool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Report {
    command: String,
    /// The kind of object at each path. `/` is a whole line, and a list stands for its items.
    objects: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    /// Each argument's JSON type.
    arguments: BTreeMap<String, String>,
    required: Vec<String>,
    #[serde(default)]
    choices: BTreeMap<String, Vec<Value>>,
}

fn released() -> Released {
    let path = in_repository("tests/fixtures/released-interface.json");
    serde_json::from_str(&read(path)).unwrap()
}

fn words(command: &str) -> Vec<&str> {
    command.split_whitespace().collect()
}

/// The spellings of the flag that a line of help starts with.
fn spellings(line: &str) -> Vec<&str> {
    line.split_whitespace()
        .take_while(|word| word.starts_with('-'))
        .map(|word| word.trim_end_matches(','))
        .collect()
}

#[test]
fn commands_keep_their_flags() {
    let home = Home::new();
    for (command, flags) in released().commands {
        let mut arguments = words(&command);
        assert_eq!(arguments.remove(0), "afterword");
        arguments.push("--help");
        let help = home.run(&arguments);
        let offered: Vec<Vec<&str>> = help.lines().map(spellings).collect();
        for flag in flags {
            let wanted = spellings(&flag);
            let is_kept = offered
                .iter()
                .any(|offered| wanted.iter().all(|spelling| offered.contains(spelling)));
            assert!(is_kept, "`{command}` has lost {flag}:\n{help}");
        }
    }
}

#[test]
fn aliases_values_and_hidden_flags_are_accepted() {
    const USAGE_ERROR: i32 = 2;
    let home = Home::new();
    for command in released().accepted {
        let ran = home.attempt(&words(&command));
        assert_ne!(ran.code, Some(USAGE_ERROR), "`{command}`: {}", ran.err);
    }
}

#[test]
fn keys_keep_their_defaults() {
    let home = Home::new();
    let mut command = home.command(&["config", "get"]);
    command.env_remove("AFTERWORD_WORKER_AUTO");
    let defaults: Value = toml::from_str(&Ran::of(&mut command, "").ok()).unwrap();
    for (key, default) in released().configuration {
        let (section, name) = key.split_once('.').unwrap();
        assert_eq!(defaults[section][name], default, "{key}");
    }
}

/// A store in which every report has an example of each of its nested objects.
fn home_with_examples() -> Home {
    let mut home = Home::new();
    let store = in_repository("tests/fixtures/version-1/afterword.db");
    write(&home.database(), std::fs::read(store).unwrap());

    let mut session = home.session("s");
    History::new(0).turns(&mut session, 3);
    session.user("Review the checkout design.");
    let mut agent = session.spawn("outer", "Review the queue");
    let mut nested = agent.spawn("inner", "Find the callers");
    nested.assistant("There are three callers.").save();
    agent.assistant("The queue can lose orders.").save();
    let finding = insight("The queue is kept in memory, so a restart loses the waiting orders.");
    session.assistant(&finding).save();
    home.run(&["import"]);

    home.set("AFTERWORD_PRUNE_AFTER_DAYS", "1");
    home.set("AFTERWORD_PRUNE_BELOW_QUALITY", "1.0");
    home
}

/// The values that are not null at `path` below any of `lines`.
fn values_at<'a>(lines: &'a [Value], path: &str) -> Vec<&'a Value> {
    let mut values: Vec<&Value> = lines.iter().collect();
    for field in path.split('/').filter(|field| !field.is_empty()) {
        let mut children = Vec::new();
        for value in values {
            match &value[field] {
                Value::Null => {}
                Value::Array(items) => children.extend(items),
                child => children.push(child),
            }
        }
        values = children;
    }
    values
}

#[test]
fn json_keeps_its_fields() {
    let released = released();
    let home = home_with_examples();
    for Report { command, objects } in &released.reports {
        // The exit status is not checked, because `doctor` finds no registration here.
        let ran = home.attempt(&words(command));
        let parse = |line| serde_json::from_str(line).unwrap();
        let lines: Vec<Value> = ran.out.lines().map(parse).collect();
        for (path, kind) in objects {
            let found = values_at(&lines, path);
            assert!(!found.is_empty(), "`{command}` has no {path}: {}", ran.err);
            for object in found {
                for field in &released.objects[kind] {
                    let is_kept = object.get(field).is_some();
                    assert!(is_kept, "`{command}` has lost {field} at {path}: {object}");
                }
            }
        }
    }
}

#[test]
fn tools_keep_their_arguments() {
    let home = Home::new();
    let answer = Mcp::connect(&home).request("tools/list", json!({}));
    let offered = answer["result"]["tools"].as_array().unwrap();
    for (name, tool) in released().tools {
        let Some(found) = offered.iter().find(|offered| offered["name"] == name) else {
            panic!("{name} is gone");
        };
        let schema = &found["inputSchema"];
        for (argument, json_type) in &tool.arguments {
            let found_type = &schema["properties"][argument]["type"];
            assert_eq!(found_type, json_type, "{name}: {argument}");
        }
        for (argument, choices) in &tool.choices {
            let property = &schema["properties"][argument];
            let item = property.get("items").unwrap_or(property);
            // Without a list, any value is allowed.
            if let Some(allowed) = item["enum"].as_array() {
                for choice in choices {
                    assert!(allowed.contains(choice), "{name}: {argument} lost {choice}");
                }
            }
        }
        // Here it is an addition that breaks callers.
        for required in schema["required"].as_array().into_iter().flatten() {
            let was_required = tool.required.iter().any(|argument| required == argument);
            assert!(was_required, "{name} now requires {required}");
        }
    }
}
