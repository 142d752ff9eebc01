use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::Hold;
use crate::host::{CLAUDE_CODE, Integration};
use crate::recall::audience::Audience;
use crate::recall::choose::{self, Occasion, Omission, Pick, Reason};
use crate::{paths, text};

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
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    if !app.config.recall.enabled {
        notice("recall.enabled is false, so hooks inject none of this.");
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
            out.say("No memory shares enough telling words with the prompt.")?;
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
        Reason::Pinned => "pinned".into(),
        Reason::Preference => "a preference".into(),
        Reason::LastSession => "where the last session left off".into(),
        Reason::RecentDecision => "a recent decision".into(),
        Reason::RecentGotcha => "a recent gotcha".into(),
        Reason::SharesWords { score, words } => {
            format!("relevance {score:.2}, from: {}", words.join(", "))
        }
        Reason::NearInMeaning => "it is near in meaning".into(),
        Reason::FixedSameError => "it fixed the same error".into(),
        Reason::NamesFile(file) => format!("it names {file}"),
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
        Omission::NotRelevant => "it is not relevant enough",
        Omission::Outranked => "there are better ones",
        Omission::NoRoom => "the budget is used up",
    }
}
