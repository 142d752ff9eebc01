use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::{AgentId, EntryId, Hold, time};
use crate::host::{CLAUDE_CODE, Integration};
use crate::recall::audience::Audience;
use crate::recall::choose::{self, Occasion};
use crate::recall::lookup;
use crate::recall::offer::{Omission, Pick, Reason};
use crate::store::Injection;
use crate::store::Moment;
use crate::{paths, text};
use serde::Serialize;

const LISTED_CHARS: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// A prompt. With none, the brief for a new session is printed
    prompt: Vec<String>,
    /// Instead of recall.budget
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Also say why each memory is in or out
    #[arg(long)]
    explain: bool,
    /// Instead, list what this session was given, when and why
    #[arg(long, value_name = "ID", conflicts_with_all = ["prompt", "budget"])]
    session: Option<String>,
    /// With --session, one JSON object a line
    #[arg(long, requires = "session")]
    json: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    if let Some(session) = &args.session {
        return list_given(app, session, args.json, out);
    }
    if !app.config.recall.enabled {
        notice("recall.enabled is false, so hooks give the agent none of this.");
    }
    // What a hook would make of it. That may be nothing.
    let prompt = CLAUDE_CODE
        .typed_text(&args.prompt.join(" "))
        .unwrap_or_default();
    let occasion = if args.prompt.is_empty() {
        Occasion::SessionStart
    } else {
        Occasion::Prompt(&prompt)
    };
    let budget = args.budget.unwrap_or(app.config.recall.budget);
    let audience = Audience::in_folder(&app.store, paths::working_dir().as_deref())?;
    let picks = choose::choose(app, &audience, &occasion, budget)?;
    let injected = choose::text_of(&picks);
    match &injected {
        Some(injected) => out.say(injected)?,
        None => notice("Nothing would be injected."),
    }
    if args.explain {
        let tokens = injected.as_deref().map_or(0, text::tokens);
        out.say(format!("\nAbout {tokens} of {budget} tokens."))?;
        for pick in &picks {
            out.say(explanation(pick))?;
        }
        if picks.is_empty() && !args.prompt.is_empty() {
            out.say("Nothing shares enough telling words with the prompt.")?;
        }
    }
    Ok(())
}

fn explanation(pick: &Pick) -> String {
    let verdict = match pick.line {
        Ok(_) => "injected".into(),
        Err(omission) => format!("left out, since {}", why_left_out(omission)),
    };
    format!(
        "#{} {verdict} ({})",
        pick.entry.id,
        why_considered(&pick.reason)
    )
}

fn why_considered(reason: &Reason) -> String {
    match reason {
        Reason::SharesWords { words, .. } => {
            format!("{}, from: {}", reason.summary(), words.join(", "))
        }
        Reason::NamesFile(file) => format!("it names {file}"),
        _ => reason.summary(),
    }
}

fn why_left_out(omission: Omission) -> &'static str {
    match omission {
        Omission::Replaced => "it was replaced",
        Omission::VotedDown => "it was voted down",
        Omission::Merged => "it was merged into another",
        Omission::Held(Hold::Outside) => {
            "its turn fetched web content or read a message from outside"
        }
        Omission::Held(Hold::Automated) => "it is from a script's run",
        Omission::Held(Hold::Rewound) => "its turn was rewound",
        Omission::Held(Hold::Rejected) => "today's rules reject it",
        Omission::Sensitive => "it is marked as sensitive",
        Omission::SaidHere => "this session said it",
        Omission::AlreadyShown => "it was shown already",
        Omission::Reworded => "another says the same",
        Omission::NotRelevant => "it is not relevant enough",
        Omission::Outranked => "there are better ones",
        Omission::NoRoom => "the budget is used up",
    }
}

/// A line of `context --session --json`. The field names are a public interface.
#[derive(Serialize)]
struct GivenJson<'a> {
    id: EntryId,
    at: String,
    moment: Moment,
    reason: Option<&'a str>,
    agent_id: Option<&'a AgentId>,
    tokens: i64,
    text: &'a str,
}

fn list_given(app: &App, id: &str, json: bool, out: &mut Out) -> Result<()> {
    let store = &app.store;
    // A session is given its brief before any of it is stored.
    let session = match &store.viewers_like(id)?[..] {
        [only] => only.clone(),
        [first, ..] if first.as_str() == id => first.clone(),
        _ => lookup::one_session(store, id)?,
    };
    let given = store.injections_of(&session)?;
    if given.is_empty() && !json {
        notice("That session was given nothing.");
    }
    for Injection {
        entry,
        agent,
        moment,
        reason,
        tokens,
        at,
    } in &given
    {
        let entry = store.existing_entry(*entry)?;
        let at = time::iso(*at);
        if json {
            out.json(&GivenJson {
                id: entry.id,
                at,
                moment: *moment,
                reason: reason.as_deref(),
                agent_id: agent.as_ref(),
                tokens: *tokens,
                text: &entry.content.text,
            })?;
            continue;
        }
        let mut facts = vec![
            format!("#{} {}", entry.id, entry.label()),
            at,
            moment.to_string(),
        ];
        facts.extend(agent.as_ref().map(|agent| format!("agent {agent}")));
        facts.extend(reason.clone());
        out.say(facts.join(" · "))?;
        out.say(format!(
            "  {}",
            text::excerpt(&entry.content.text, LISTED_CHARS)
        ))?;
    }
    Ok(())
}
