use anyhow::{Result, bail};
use serde::Serialize;

use super::output::{Out, Progress, notice};
use crate::app::App;
use crate::edge::filters::Filters;
use crate::model::Trouble;
use crate::paths;
use crate::text::count;
use crate::worker::distill::{self, Halt, Report, Tally, Writer};

#[derive(clap::Args)]
pub struct Args {
    /// Only estimate the calls and tokens; send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Only the N newest sessions that are not done yet; 0 is no limit
    #[arg(long, short = 'n', value_name = "N", default_value_t = 0)]
    limit: usize,
    /// Print the counts as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
}

/// The field names are a public interface.
#[derive(Serialize)]
struct Estimate {
    sessions: usize,
    calls: u64,
    estimated_tokens: u64,
    /// Before the run.
    tokens_left_today: u64,
}

#[derive(Serialize)]
struct ReportJson<'a> {
    #[serde(flatten)]
    estimate: &'a Estimate,
    #[serde(flatten)]
    tally: &'a Tally,
    failed: usize,
    reached_limit: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let here = app.project_in(paths::working_dir().as_deref())?;
    let filter = args.filters.resolve(&app.store, here)?.strictly()?;
    let limit = if args.limit == 0 {
        usize::MAX
    } else {
        args.limit
    };
    let plan = distill::plan(app, &filter, limit)?;
    let estimate = Estimate {
        sessions: plan.sessions.len(),
        calls: plan.calls,
        estimated_tokens: plan.tokens,
        tokens_left_today: distill::left_today(app)?,
    };
    if args.dry_run {
        return if args.json {
            out.json(&estimate)
        } else {
            out.say(describe(&estimate))
        };
    }

    let writer = Writer::configured(&app.config, &app.paths)?;
    if let Some(warning) = writer.privacy_warning() {
        notice(format!("warning: {warning}"));
    }
    notice(describe(&estimate));
    let mut progress = Progress::new("Sessions");
    let total = plan.sessions.len() as u64;
    let waiting = || notice("Waiting for another run of distill to finish.");
    let report = distill::run(app, &writer, &plan, waiting, move |done| {
        progress.show(done, total, |sessions| sessions.to_string())
    })?;
    super::start_worker(app);
    conclude(report, &estimate, args.json, out)
}

fn describe(estimate: &Estimate) -> String {
    if estimate.sessions == 0 {
        return "No session is left to distil.".into();
    }
    format!(
        "{} to distil, in {}: about {} tokens. {} are left of today's limit.",
        count(estimate.sessions, "session"),
        count(estimate.calls, "call"),
        estimate.estimated_tokens,
        estimate.tokens_left_today
    )
}

fn conclude(report: Report, estimate: &Estimate, json: bool, out: &mut Out) -> Result<()> {
    let tally = &report.tally;
    let mut failed = 0;
    let mut reached_limit = false;
    for (session, halt) in report.halts {
        match halt {
            Halt::DailyLimit(why) => {
                reached_limit = true;
                notice(format!("Stopped: {why}."));
            }
            Halt::Interrupted => {
                failed += 1;
                notice("Stopped, since the configuration changed. Run it again for the rest.");
            }
            Halt::Model(Trouble::Absent(error) | Trouble::Failed(error)) => {
                failed += 1;
                notice(format!("Session {session}: {error:#}"));
            }
        }
    }
    if json {
        out.json(&ReportJson {
            estimate,
            tally,
            failed,
            reached_limit,
        })?;
    } else if tally.spent_tokens > 0 {
        out.say(format!(
            "Distilled {}: {} added, {} replaced, {} dropped for want of a quotation.",
            count(tally.distilled, "session"),
            count(tally.notes, "note"),
            tally.replaced,
            tally.unsupported
        ))?;
        if tally.notes > 0 {
            notice("`afterword search --producer model --kind observation` lists the notes.");
        }
    }
    if failed > 0 {
        let failed = count(failed, "session");
        bail!("{failed} failed; `afterword distill` goes on from where it stopped");
    }
    Ok(())
}
