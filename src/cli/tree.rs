//! `search --agent-tree`.

use std::io::Write;

use anyhow::Result;

use super::output::{Out, Style, notice};
use crate::app::App;
use crate::domain::time;
use crate::recall::search::Request;
use crate::recall::semantic::Semantic;
use crate::recall::sessions;
use crate::recall::tree::{self, AgentNode, SessionTree};
use crate::text::{self, count};

/// How much is quoted of what was said in a turn, and of an agent's task or reply.
const TURN_QUOTE: usize = 80;
const AGENT_QUOTE: usize = 50;

struct Branch {
    label: String,
    below: Vec<Branch>,
}

pub fn run(app: &App, request: Request, json: bool, out: &mut Out) -> Result<()> {
    let sessions = sessions::find(app, &mut Semantic::for_one_query(), request)?.sessions;
    if sessions.is_empty() && !json {
        notice("No session found.");
    }
    for (index, found) in sessions.iter().enumerate() {
        let tree = app
            .store
            .read(|store| tree::of_session(store, &found.session))?;
        if json {
            out.json(&tree)?;
        } else {
            out.separate(index)?;
            writeln!(out, "{}", heading(&tree, out.style))?;
            draw(&branches(&tree, out.style), "", out)?;
        }
    }
    Ok(())
}

fn heading(tree: &SessionTree, style: Style) -> String {
    let id = tree.session_id.short();
    let name = format!("Session {}", text::one_line(id));
    let project = text::excerpt(tree.project.as_deref().unwrap_or("global"), 60);
    let facts = format!("· {project} · {}", time::age(tree.last_at));
    format!("{} {}", style.bold(&name), style.dim(&facts))
}

fn quoted(text: &str, length: usize) -> String {
    format!("\"{}\"", text::excerpt(text, length))
}

fn branches(tree: &SessionTree, style: Style) -> Vec<Branch> {
    let speaker = format!("{}:", tree.host.speaker());
    let mut branches = Vec::new();
    for turn in &tree.turns {
        if turn.prompt.is_some() || !turn.agents.is_empty() {
            let prompt = match &turn.prompt {
                Some(prompt) => quoted(prompt, TURN_QUOTE),
                None => "(not stored)".into(),
            };
            branches.push(Branch {
                label: format!("{} {prompt}", style.bold("You:")),
                below: agent_branches(&turn.agents, style),
            });
        }
        if let Some(reply) = &turn.reply {
            branches.push(Branch {
                label: format!("{} {}", style.bold(&speaker), quoted(reply, TURN_QUOTE)),
                below: Vec::new(),
            });
        }
    }
    branches.extend(agent_branches(&tree.agents, style));
    branches
}

fn agent_branches(agents: &[AgentNode], style: Style) -> Vec<Branch> {
    let branch = |agent: &AgentNode| Branch {
        label: agent_label(agent, style),
        below: agent_branches(&agent.agents, style),
    };
    agents.iter().map(branch).collect()
}

fn agent_label(agent: &AgentNode, style: Style) -> String {
    let task = agent.task.as_deref().or(agent.agent_type.as_deref());
    let mut facts = vec![text::excerpt(task.unwrap_or("agent"), AGENT_QUOTE)];
    facts.push(match agent.messages {
        0 => "no messages stored".into(),
        messages => count(messages, "message"),
    });
    if !agent.files_changed.is_empty() {
        facts.push(count(agent.files_changed.len(), "file") + " changed");
    }
    if let Some(reply) = &agent.reply {
        facts.push(quoted(reply, AGENT_QUOTE));
    }
    // A teammate's id is `name@team`.
    let name = match agent.id.as_str().split_once('@') {
        Some((name, _)) => name,
        None => agent.id.short(),
    };
    let name = style.label(&format!("[{}]", text::excerpt(name, 30)));
    format!("{name} {}", facts.join(" · "))
}

fn draw(branches: &[Branch], indent: &str, out: &mut Out) -> Result<()> {
    for (index, branch) in branches.iter().enumerate() {
        let (fork, stem) = if index + 1 == branches.len() {
            ("└─ ", "   ")
        } else {
            ("├─ ", "│  ")
        };
        writeln!(out, "{indent}{fork}{}", branch.label)?;
        draw(&branch.below, &format!("{indent}{stem}"), out)?;
    }
    Ok(())
}
