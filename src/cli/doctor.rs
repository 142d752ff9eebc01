use std::io::Write;

use anyhow::{Result, ensure};

use super::output::Out;
use crate::doctor::{self, Status};
use crate::paths::Paths;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// One JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    let checks = doctor::examine(&Paths::find()?);
    let errors = checks
        .iter()
        .filter(|check| check.status == Status::Error)
        .count();
    if args.json {
        out.json(&serde_json::json!({"ok": errors == 0, "checks": checks}))?;
    }
    for check in checks.iter().filter(|_| !args.json) {
        let colour = match check.status {
            Status::Ok => "32",
            Status::Warning => "33",
            Status::Error => "31",
        };
        writeln!(
            out,
            "{} {:<9}{}",
            out.style.paint(colour, &format!("{:<7}", check.status)),
            check.name,
            text::sanitise(&check.detail)
        )?;
        check
            .remedy
            .iter()
            .try_for_each(|remedy| out.say(format!("{:17}→ {remedy}", "")))?;
    }
    ensure!(errors == 0, "found {}", text::count(errors, "error"));
    Ok(())
}
