//! Lets a model reword one extractive summary.

use anyhow::Result;

use super::Outcome;
use crate::app::App;
use crate::domain::{Content, Detail, extend_unique};
use crate::extract::mentions::ends_with_path;
use crate::ollama::{self, Answer, Trouble};
use crate::redact::redact_clipped;
use crate::store::{Job, Store, Stored};
use crate::{extract, text};

pub fn run(app: &App, job: Job) -> Result<Outcome> {
    let store = &app.store;
    let Some(summary) = store
        .stored(job.target)?
        .filter(|summary| summary.content.detail.model.is_none())
    else {
        return store.write(|tx| tx.finish_job(job)).map(|()| Outcome::Done);
    };
    let sent = record(store, &summary)?;
    let answer = match ollama::summarise(&app.config.summary, &sent) {
        Ok(answer) => answer,
        Err(Trouble::Absent(why)) => return Ok(Outcome::Postponed(why)),
        Err(Trouble::Failed(error)) => return Ok(Outcome::Failed(error)),
    };
    store.write(|tx| {
        // The turn may have grown, or had a span forgotten, while the model was writing.
        if tx.stored(job.target)?.as_ref() != Some(&summary) || record(tx, &summary)? != sent {
            return Ok(Outcome::Outdated);
        }
        tx.save_entry(
            Some(summary.id),
            summary.project,
            &reworded(app, &summary.content, answer),
            &summary.place,
            summary.changed_at,
        )?;
        tx.finish_job(job).map(|()| Outcome::Done)
    })
}

/// What the model is shown: stored text only, which is redacted. If it is too long, its middle goes.
fn record(store: &Store, summary: &Stored) -> Result<String> {
    let mut parts: Vec<String> = match (&summary.place.turn, &summary.place.session) {
        (Some(turn), _) => {
            let speaker = |message: &Stored| message.place.role.map_or("", |role| role.as_str());
            store
                .messages_of(turn)?
                .iter()
                .map(|message| format!("{}: {}", speaker(message), message.content.text))
                .collect()
        }
        (None, Some(session)) => store
            .session_parts(session)?
            .iter()
            .map(|part| part.content.extractive().text.clone())
            .collect(),
        (None, None) => Vec::new(),
    };
    if parts.is_empty() {
        parts.push(summary.content.text.clone());
    }
    let files = text::within_tokens(
        &format!("Files changed: {}", summary.content.files.join(", ")),
        300,
    );
    let mut left = ollama::INPUT_TOKENS - text::tokens(&files);
    let mut take = |part: &String| {
        let part = Some(text::within_tokens(part, left.min(1000))).filter(|_| left > 50)?;
        left = left.saturating_sub(text::tokens(&part) + 2);
        Some(part)
    };
    let first = take(&parts[0]);
    let last: Vec<String> = parts[1..].iter().rev().map_while(take).collect();
    Ok(first
        .into_iter()
        .chain(last.into_iter().rev())
        .chain([files])
        .collect::<Vec<_>>()
        .join("\n\n"))
}

fn reworded(app: &App, extractive: &Content, answer: Answer) -> Content {
    let clean = |text: &str, limit| text::excerpt(&redact_clipped(text, 2 * limit), limit);
    let text = clean(&answer.summary, 500);
    let detail = Detail {
        model: Some(app.config.summary.model.clone()),
        extractive: Some(extractive.clone().into()),
        ..extractive.detail.clone()
    };
    let mut content = Content {
        title: Some(extract::title(&text)),
        text,
        detail,
        ..extractive.clone()
    };
    if app.config.capture.auto_tag {
        let topics = answer
            .topics
            .iter()
            .take(5)
            .map(|topic| clean(topic, 30).to_lowercase().replace(' ', "-"));
        extend_unique(
            &mut content.topics,
            topics.filter(|topic| !topic.is_empty()),
        );
    }
    let decisions = answer
        .decisions
        .iter()
        .take(5)
        .map(|decision| clean(decision, 200));
    extend_unique(
        &mut content.detail.decisions,
        decisions.filter(|decision| !decision.is_empty()),
    );
    // We know which files were changed. The model may only say which of them matter most.
    content
        .files
        .sort_by_key(|file| !answer.files.iter().any(|named| ends_with_path(file, named)));
    content
}
