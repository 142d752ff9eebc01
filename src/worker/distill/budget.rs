//! The daily limit. A call is charged before it is made, since one that fails may cost as much.

use anyhow::{Result, anyhow};

use crate::app::App;
use crate::domain::time::{self, Millis};
use crate::store::{MetaKey, Store, Tx};

pub struct Charge {
    pub tokens: u64,
    at: Millis,
}

fn spent(store: &Store, at: Millis) -> Result<u64> {
    let spent = store.meta(MetaKey::DistillTokensOn(at))?;
    Ok(spent.unwrap_or(0) as u64)
}

fn set_spent(tx: &Tx, at: Millis, tokens: u64) -> Result<()> {
    tx.set_meta(MetaKey::DistillTokensOn(at), tokens as i64)
}

pub fn left_today(app: &App) -> Result<u64> {
    let limit = app.config.distill.daily_tokens;
    Ok(limit.saturating_sub(spent(&app.store, time::now())?))
}

/// The inner error says that the limit does not allow it.
pub fn charge(app: &App, tokens: u64) -> Result<Result<Charge>> {
    let limit = app.config.distill.daily_tokens;
    let at = time::now();
    app.store.write(|tx| {
        let spent = spent(tx, at)?;
        if spent + tokens <= limit {
            set_spent(tx, at, spent + tokens)?;
            return Ok(Ok(Charge { tokens, at }));
        }
        let remedy = if tokens > limit {
            "raise"
        } else {
            "go on tomorrow, or raise"
        };
        Ok(Err(anyhow!(
            "the next call takes about {tokens} tokens, and {} of the daily limit are left; \
             {remedy} distill.daily_tokens",
            limit.saturating_sub(spent)
        )))
    })
}

impl Charge {
    /// For a call that reached no model.
    pub fn refund(self, app: &App) -> Result<()> {
        app.store.write(|tx| {
            let rest = spent(tx, self.at)?.saturating_sub(self.tokens);
            set_spent(tx, self.at, rest)
        })
    }
}
