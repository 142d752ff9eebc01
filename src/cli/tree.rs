//! `search --agent-tree`.

use std::io::Write;

use anyhow::Result;

use super::output::{Out, Style, notice};
use crate::app::App;
use crate::domain::{extend_unique, time};
use crate::recall::search::{self, Request};
use crate::recall::semantic::Semantic;
use crate::recall::tree::{self, AgentNode, SessionTree};
use crate::text::{self, count};

struct Branch {
    label: String,
    below: Vec<Branch>,
}

pub fn run(app: &App, request: Request, json: bool, out: &mut Out) -> Result<()> {
    let limit = if request.limit == 0 {
        usize::MAX
    } else {
        request.limit
    };
    let mut sessions = Vec::new();
    if matches!(request.query.trim(), "" | "*") {
        sessions = app.store.sessions_filtered(&request.filter)?;
    } else {
        for hit in search::search(
            app,
            &mut Semantic::default(),
            &Request {
                limit: request.limit.saturating_mul(5),
                ..request
            },
        )?
        .hits
        {
            extend_unique(
                &mut sessions,
                app.store
                    .stored(hit.id)?
                    .and_then(|entry| entry.place.session),
            );
        }
    }
    if sessions.is_empty() && !json {
        notice("No session found.");
    }
    for (index, session) in sessions.iter().take(limit).enumerate() {
        let tree = app
            .store
            .read(|store| tree::of_session(store, session, &|_| true))?;
        if json {
            out.json(&tree)?;
            continue;
        }
        let facts = format!(
            "· {} · {}",
            text::excerpt(tree.project.as_deref().unwrap_or("global"), 60),
            time::age(tree.last_at)
        );
        let name = out.style.bold(&format!(
            "Session {}",
            text::excerpt(text::head(session, 8), 8)
        ));
        writeln!(
            out,
            "{}{name} {}",
            if index > 0 { "\n" } else { "" },
            out.style.dim(&facts)
        )?;
        draw(&branches(&tree, out.style), "", out)?;
    }
    Ok(())
}

fn quoted(text: &str, length: usize) -> String {
    format!("\"{}\"", text::excerpt(text, length))
}

fn branches(tree: &SessionTree, style: Style) -> Vec<Branch> {
    let mut branches = Vec::new();
    for turn in &tree.turns {
        if turn.prompt.is_some() || !turn.agents.is_empty() {
            let prompt = turn
                .prompt
                .as_deref()
                .map_or_else(|| "(not stored)".into(), |prompt| quoted(prompt, 80));
            branches.push(Branch {
                label: format!("{} {prompt}", style.bold("You:")),
                below: agents(&turn.agents, style),
            });
        }
        branches.extend(turn.reply.iter().map(|reply| Branch {
            label: format!("{} {}", style.bold("Claude:"), quoted(reply, 80)),
            below: Vec::new(),
        }));
    }
    branches.extend(agents(&tree.agents, style));
    branches
}

fn agents(nodes: &[AgentNode], style: Style) -> Vec<Branch> {
    let branch = |agent: &AgentNode| {
        let facts = [
            Some(text::excerpt(
                agent
                    .task
                    .as_deref()
                    .or(agent.class.as_deref())
                    .unwrap_or("agent"),
                50,
            )),
            Some(if agent.messages > 0 {
                count(agent.messages, "message")
            } else {
                "no messages stored".into()
            }),
            (!agent.files_changed.is_empty())
                .then(|| count(agent.files_changed.len(), "file") + " changed"),
            agent.reply.as_deref().map(|reply| quoted(reply, 50)),
        ];
        // A teammate's id is `name@team`.
        let id = agent
            .id
            .split_once('@')
            .map_or_else(|| text::head(&agent.id, 7), |(name, _)| name);
        let label = format!(
            "{} {}",
            style.paint("36", &format!("[{}]", text::excerpt(id, 30))),
            facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
        );
        Branch {
            label,
            below: agents(&agent.agents, style),
        }
    };
    nodes.iter().map(branch).collect()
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
