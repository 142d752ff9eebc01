use anyhow::Result;

use super::output::{Out, notice};
use crate::app::{self, App};
use crate::recall::context::{self, Audience, Occasion};
use crate::{text, transcript};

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
    let prompt = transcript::typed_text(&args.prompt.join(" ")).unwrap_or_default();
    let occasion = if args.prompt.is_empty() {
        Occasion::SessionStart
    } else {
        Occasion::Prompt(&prompt)
    };
    let budget = args.budget.unwrap_or(app.config.recall.budget);
    let picks = context::choose(
        app,
        &Audience::in_folder(&app.store, app::working_dir().as_deref())?,
        &occasion,
        budget,
    )?;
    let injected = context::text_of(&picks);
    match &injected {
        Some(injected) => out.say(injected)?,
        None => notice("Nothing would be injected."),
    }
    if args.explain {
        out.say(format!(
            "\nAbout {} of {budget} tokens.",
            injected.as_deref().map_or(0, text::tokens)
        ))?;
        for pick in &picks {
            let verdict = pick.line.as_ref().map_or_else(
                |reason| format!("left out, since {reason}"),
                |_| "injected".into(),
            );
            out.say(format!("#{} {verdict} ({})", pick.entry.id, pick.why))?;
        }
        if picks.is_empty() && !args.prompt.is_empty() {
            out.say("No memory shares enough telling words with the prompt.")?;
        }
    }
    Ok(())
}
