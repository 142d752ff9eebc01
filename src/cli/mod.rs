//! The command line: arguments and output, one file for each command.

mod blame;
mod browse;
mod capture;
mod config;
mod context;
mod dedupe;
mod dialogue;
mod distill;
mod doctor;
pub mod edit;
mod export;
mod feedback;
mod forget;
mod import;
mod install;
mod log;
mod output;
mod program;
mod project;
mod prune;
mod reextract;
mod repair;
mod resume;
mod search;
mod sessions;
mod show;
mod stats;
mod sync;
mod tree;
mod work;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::app::App;
use crate::domain::{EntryId, HostName};
use crate::edge::open::{self, IfMissing};
use crate::edge::wording;
use output::{Out, notice};

/// Long-term memory for coding agents: one binary, one SQLite file, no daemon
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:\n  afterword install\n  afterword search \"connection pool\""
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Search the memory
    #[command(after_help = examples(&[
        r#"afterword search "why is checkout slow""#,
        "afterword search --type decision --since 2w",
        "afterword search --kind command --outcome passed docker",
        r#"afterword search --outcome failed "connection refused""#,
        "afterword search --agent-tree",
    ]))]
    Search(search::Args),
    /// Search, read and curate on the whole screen
    #[command(after_help = examples(&["afterword browse upload timeout", "afterword browse --new"]))]
    Browse(browse::Args),
    /// Show entries in full, or a session's dialogue
    #[command(after_help = examples(&["afterword show 42 --context 2", "afterword show 60cacdf6"]))]
    Show(show::Args),
    /// List sessions, or find one
    #[command(after_help = examples(&[
        "afterword sessions --since monday",
        r#"afterword sessions --all "upload timeout""#,
    ]))]
    Sessions(sessions::Args),
    /// Reopen a session in its own agent and folder
    #[command(after_help = examples(&["afterword resume 60cacdf6", "afterword resume 42 --print"]))]
    Resume(resume::Args),
    /// What was done, by day and project; without --since, on the last seven days of work
    #[command(after_help = examples(&[
        "afterword log --since monday",
        r#"afterword log --project . --since "last week" --until "last week""#,
    ]))]
    Log(log::Args),
    /// Find the turns behind a file, a line or a commit
    #[command(after_help = examples(&[
        "afterword blame src/invoice.py:42",
        "afterword blame src/invoice.py",
        "afterword blame 1a2b3c4",
    ]))]
    Blame(blame::Args),
    /// Store a note, or capture a session now
    #[command(after_help = examples(&[
        r#"afterword capture --type decision "Prices are stored in cents""#,
        "afterword capture --session",
    ]))]
    Capture(capture::Args),
    /// Print what would be put into the agent's context
    #[command(
        after_help = example(r#"afterword context --explain "why does the orders query time out?""#)
    )]
    Context(context::Args),
    /// Correct a memory; the old wording stays as history
    #[command(after_help = examples(&[
        "afterword edit 42",
        r#"afterword edit 42 "Prices are stored in cents""#,
        "afterword edit 42 --type preference --global",
    ]))]
    Edit(edit::Args),
    /// Say whether a memory is of use
    #[command(after_help = example("afterword feedback 42 57 down"))]
    Feedback(feedback::Vote),
    /// Put a memory into every session's brief
    #[command(after_help = example("afterword pin 42"))]
    Pin(feedback::Pin),
    /// Take a pin off
    #[command(after_help = example("afterword unpin 42"))]
    Unpin(feedback::Pin),
    /// Erase entries, a session or a project for good
    #[command(after_help = examples(&[
        "afterword forget 42 --dry-run",
        "afterword forget --session 60cacdf6 --yes",
    ]))]
    Forget(forget::Args),
    /// Import the agents' history, claude-mem's database, or an export
    #[command(after_help = examples(&[
        "afterword import",
        "afterword import ~/.codex/sessions ~/.claude-mem/claude-mem.db",
    ]))]
    Import(import::Args),
    /// Write the memory as JSON Lines, Markdown or a web page
    #[command(after_help = examples(&[
        "afterword export --format html --output memory.html",
        "afterword export --project shop --no-messages > shop.jsonl",
    ]))]
    Export(export::Args),
    /// Exchange memory with your other machines, or with a team, through a git repository
    #[command(after_help = examples(&[
        "afterword sync git@github.com:me/memory.git",
        "afterword sync --team git@github.com:acme/memory.git",
        "afterword sync",
    ]))]
    Sync(sync::Args),
    /// Remove old, unused, low-quality memories, and apply capture.retain_days
    #[command(after_help = example("afterword prune --dry-run"))]
    Prune(prune::Args),
    /// Merge restatements and link related memories
    #[command(after_help = examples(&[
        "afterword dedupe --dry-run",
        "afterword dedupe --undo 57",
    ]))]
    Dedupe(dedupe::Args),
    /// List, rename, merge or split projects
    #[command(subcommand, after_help = examples(&[
        "afterword project list",
        "afterword project merge teashop storefront",
    ]))]
    Project(project::Action),
    /// Run today's rules over the stored dialogue
    #[command(after_help = example("afterword reextract --dry-run"))]
    Reextract(reextract::Args),
    /// Have a model write notes for past sessions
    #[command(after_help = examples(&[
        "afterword distill --dry-run",
        "afterword distill --since 2w --limit 10",
    ]))]
    Distill(distill::Args),
    /// Run the waiting jobs now, downloading the model if it is missing
    #[command(after_help = example("afterword work --retry"))]
    Work(work::Args),
    /// Count what is stored
    #[command(after_help = example("afterword stats --json"))]
    Stats(stats::Args),
    /// Find what is wrong, and say how to mend it
    #[command(after_help = example("afterword doctor"))]
    Doctor(doctor::Args),
    /// Salvage a damaged store into a new one, and keep the old file
    #[command(after_help = example("afterword repair"))]
    Repair(repair::Args),
    /// Read or change the configuration
    #[command(
        subcommand,
        after_help = example("afterword config set capture.mode off")
    )]
    Config(config::Action),
    /// Register with Claude Code or another agent, import its history and download the model
    #[command(after_help = examples(&["afterword install --dry-run", "afterword install --host all"]))]
    Install(install::Args),
    /// Take the registration out of Claude Code or another agent; the memories stay
    #[command(after_help = example("afterword uninstall"))]
    Uninstall(install::Target),
    /// Handle one hook payload from stdin; always exits 0
    #[command(
        visible_alias = "capture-hook",
        after_help = example("afterword hook < hooks/example-payload.json")
    )]
    Hook(Caller),
    /// Serve the memory tools over MCP on stdio
    #[command(after_help = example("claude mcp add afterword -- afterword mcp"))]
    Mcp(Caller),
    /// Print a shell's completion script
    #[command(after_help = example(
        "afterword completions fish > ~/.config/fish/completions/afterword.fish"
    ))]
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
struct Caller {
    /// The agent that runs it: claude-code, codex, gemini, opencode or copilot
    #[arg(long, value_name = "NAME", default_value_t)]
    host: HostName,
}

fn example(command: &str) -> String {
    format!("Example:\n  {command}")
}

fn examples(commands: &[&str]) -> String {
    format!("Examples:\n  {}", commands.join("\n  "))
}

pub fn run() -> ExitCode {
    let command = Cli::parse().command;
    let mut out = Out::new();
    let outcome = dispatch(command, &mut out);
    match outcome.and(out.flush().map_err(Into::into)) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(_) if out.is_closed() => ExitCode::SUCCESS,
        Err(error) => {
            notice(format!("afterword: {:#}", wording::reword(error)));
            ExitCode::FAILURE
        }
    }
}

fn dispatch(command: Command, out: &mut Out) -> Result<()> {
    match command {
        Command::Search(args) => search::run(&reading()?, args, out),
        Command::Browse(args) => browse::run(reading()?, &args),
        Command::Show(args) => show::run(&reading()?, &args, out),
        Command::Sessions(args) => sessions::run(&reading()?, &args, out),
        Command::Resume(args) => resume::run(reading()?, &args, out),
        Command::Log(args) => log::run(&reading()?, &args, out),
        Command::Blame(args) => blame::run(&reading()?, &args, out),
        Command::Capture(args) => capture::run(&writing()?, args, out),
        Command::Context(args) => context::run(&reading()?, &args, out),
        Command::Edit(args) => edit::run(&reading()?, args, out),
        Command::Feedback(args) => feedback::vote(&reading()?, &args, out),
        Command::Pin(args) => feedback::pin(&reading()?, &args, true, out),
        Command::Unpin(args) => feedback::pin(&reading()?, &args, false, out),
        Command::Forget(args) => forget::run(&reading()?, &args, out),
        Command::Import(args) => import::run(&writing()?, args, out),
        Command::Export(args) => export::run(&reading()?, &args, out),
        Command::Sync(args) => sync::run(&writing()?, &args, out),
        Command::Prune(args) => prune::run(&reading()?, &args, out),
        Command::Dedupe(args) => dedupe::run(&reading()?, &args, out),
        Command::Project(action) => project::run(&reading()?, &action, out),
        Command::Reextract(args) => reextract::run(&reading()?, &args, out),
        Command::Distill(args) if args.dry_run => distill::run(&reading()?, &args, out),
        Command::Distill(args) => distill::run(&writing()?, &args, out),
        Command::Work(args) => work::run(&args, out),
        Command::Stats(args) => stats::run(&reading()?, &args, out),
        Command::Doctor(args) => doctor::run(&args, out),
        Command::Repair(args) => repair::run(&args, out),
        Command::Config(action) => config::run(action, out),
        Command::Install(args) => install::install(&args, out),
        Command::Uninstall(target) => install::uninstall(&target, out),
        Command::Hook(caller) => {
            crate::hook::run(crate::hook::Options {
                host: Some(caller.host.to_string()),
                ..Default::default()
            });
            Ok(())
        }
        Command::Mcp(caller) => crate::mcp::serve(crate::host::integration(caller.host)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "afterword", &mut script);
            Ok(out.write_all(&script)?)
        }
    }
}

/// For a command that has no reason to create the store.
fn reading() -> Result<App> {
    open::app(IfMissing::StandIn, announce)
}

fn writing() -> Result<App> {
    open::app(IfMissing::Create, announce)
}

fn announce(news: open::Notice) {
    match news {
        open::Notice::ConfigWarning(warning) => notice(format!("warning: {warning}")),
        open::Notice::Upgrading => {
            notice("Upgrading the store to this version's format. A large one takes a while.");
        }
    }
}

/// Lets the worker take up what a command has queued. The command's own work is done either way.
fn start_worker(app: &App) {
    if let Err(error) = crate::worker::start_if_needed(app) {
        notice(format!("warning: {error:#}; run `afterword work`"));
    }
}

/// Takes an id as results print it, with or without its `#`.
fn parse_id(text: &str) -> Result<EntryId, String> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| "an id is a number, as `afterword search` shows it".into())
}
