use std::io::Write;

use anyhow::{Result, ensure};

use super::output::{GREEN, Out, RED, YELLOW};
use crate::domain::{Check, Status};
use crate::edge::open::{self, IfMissing, Notice};
use crate::paths::Paths;
use crate::{doctor, text};

#[derive(clap::Args)]
pub struct Args {
    /// One JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    // This upgrades an older store, as any command does. What goes wrong here, and the
    // configuration's warnings, the checks find again and report in their own way.
    let _ = open::app(IfMissing::StandIn, |news| {
        if matches!(news, Notice::Upgrading) {
            super::announce(news);
        }
    });
    let checks = doctor::examine(&Paths::find()?);
    let errors = checks
        .iter()
        .filter(|check| check.status == Status::Error)
        .count();
    if args.json {
        out.json(&serde_json::json!({"ok": errors == 0, "checks": checks}))?;
    } else {
        for check in &checks {
            print(check, out)?;
        }
    }
    ensure!(errors == 0, "found {}", text::count(errors, "error"));
    Ok(())
}

fn print(check: &Check, out: &mut Out) -> Result<()> {
    let colour = match check.status {
        Status::Ok => GREEN,
        Status::Warning => YELLOW,
        Status::Error => RED,
    };
    let status = out.style.paint(colour, &format!("{:<7}", check.status));
    writeln!(
        out,
        "{status} {:<9}{}",
        check.name,
        text::sanitise(&check.detail)
    )?;
    if let Some(remedy) = &check.remedy {
        out.say(format!("{:17}→ {remedy}", ""))?;
    }
    Ok(())
}
