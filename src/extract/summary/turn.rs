//! The summary of a turn, or of a sub-agent's run.

use super::{MAX_LISTED, compose, shipped, subject};
use crate::config::Config;
use crate::domain::{Action, Content, Detail, FORGOTTEN, Gist, MemoryType, Tool, extend_unique};
use crate::extract::{Finding, Turn, conclusion, excerpt, mentions, request, topics};
use crate::text::{self, length};

// These are lengths, as `text::length` counts them.
const MAX_OUTCOME: usize = 320;
const MAX_FILE_LIST: usize = 200;
const MAX_RECAP: usize = 500;
/// A shorter conclusion says less than a commit's subject does.
const MIN_TELLING: usize = 60;

/// `task` is given for a sub-agent's run. A trivial turn has no summary.
pub fn of_turn(
    turn: &Turn,
    task: Option<&str>,
    findings: &[Finding],
    config: &Config,
) -> Option<Content> {
    let files = turn.files(Tool::Edit);
    let detail = detail_of(turn, &files, findings);
    let gist = gist_of(turn, task, &files, &detail)?;
    let left_something = !files.is_empty()
        || !detail.commits.is_empty()
        || gist.pull_request.is_some()
        || detail.recap.is_some();
    let is_trivial = only_greets(turn) || is_short(turn, config);
    if task.is_none() && is_trivial && !left_something {
        return None;
    }
    let memory_type = match task {
        Some(_) => MemoryType::Agent,
        None => MemoryType::Turn,
    };
    let mut summary = compose(memory_type, gist, files, detail);
    if config.capture.auto_tag {
        summary.topics = topics::of(&format!("{} {}", summary.text, summary.files.join(" ")));
    }
    Some(summary)
}

fn gist_of(turn: &Turn, task: Option<&str>, files: &[String], detail: &Detail) -> Option<Gist> {
    let task = task.filter(|task| !task.is_empty()).map(String::from);
    let asked = request::of(turn.messages, turn.actions).or(task);
    let has_subject = asked.as_deref().is_some_and(request::has_subject);
    let pull_request = passed(turn, Tool::PullRequest)
        .map(|action| action.target.as_str())
        .rfind(|title| !title.is_empty());
    let subjects: Vec<&str> = detail.commits.iter().filter_map(|it| subject(it)).collect();
    let shipped = shipped(pull_request.as_slice(), &subjects);

    let mut gist = Gist {
        asked,
        pull_request: pull_request.map(String::from),
        unfinished: turn.facts.cut_off,
        ..Gist::default()
    };
    let said = conclusion::of(turn.messages, turn.actions)
        .map(|conclusion| conclusion.opening_of_length(MAX_OUTCOME));
    // The reply to "commit it" only says where things went.
    let did_work = has_subject || !files.is_empty();
    gist.outcome = match (said, shipped) {
        (Some(said), Some(shipped)) if did_work && length::of(&said) >= MIN_TELLING => {
            format!("{shipped} {said}")
        }
        (_, Some(outcome)) | (Some(outcome), None) => outcome,
        (None, None) if !files.is_empty() => {
            gist.lists_files = true;
            let list = excerpt::with_short_paths(&files.join(", "));
            format!("Changed {}.", length::clip(&list, MAX_FILE_LIST))
        }
        (None, None) if gist.unfinished && has_subject => Gist::NO_RESULT.into(),
        (None, None) => detail.recap.clone()?,
    };
    Some(gist)
}

fn passed<'a>(turn: &Turn<'a>, tool: Tool) -> impl DoubleEndedIterator<Item = &'a Action> {
    let actions = turn.actions.iter();
    actions.filter(move |action| action.passed(tool) && action.input.as_deref() != Some(FORGOTTEN))
}

fn only_greets(turn: &Turn) -> bool {
    let first = turn.messages.first();
    first.is_some_and(|first| !first.is_assistant() && request::is_greeting(&first.text))
}

fn is_short(turn: &Turn, config: &Config) -> bool {
    let texts = || turn.messages.iter().map(|message| &message.text);
    let said: usize = texts().map(|text| length::of(text)).sum();
    // Forgetting a part must not make the rest trivial.
    said < config.capture.min_length && !texts().any(|text| text.contains(FORGOTTEN))
}

fn detail_of(turn: &Turn, edited: &[String], findings: &[Finding]) -> Detail {
    let mut detail = Detail {
        files_read: turn.files(Tool::Read),
        commits: commits(turn),
        session_title: passed(turn, Tool::Title)
            .map(|action| action.target.clone())
            .rfind(|title| !title.is_empty()),
        recap: recap(turn),
        web: turn.fetched_web(),
        hold: turn.hold(),
        ..Detail::default()
    };
    let addresses = passed(turn, Tool::PullRequest).filter_map(|it| it.result.detail.clone());
    extend_unique(&mut detail.pull_requests, addresses);
    let known = [edited, &detail.files_read].concat();
    let named = turn
        .messages
        .iter()
        .flat_map(|message| mentions::files(&message.text, &known));
    extend_unique(&mut detail.files_read, named.take(4 * MAX_LISTED));
    for Finding { content, .. } in findings {
        if content.is(MemoryType::Decision) {
            detail.decisions.extend(content.title.clone());
        }
    }
    detail
}

/// Each as its hash and its subject.
fn commits(turn: &Turn) -> Vec<String> {
    /// `git commit -q` prints none.
    const UNKNOWN_HASH: &str = "-";
    let printed = passed(turn, Tool::Command).filter_map(|action| action.result.detail.clone());
    let mut commits: Vec<String> = printed.collect();
    for action in passed(turn, Tool::Commit) {
        let message = action.input.as_deref().unwrap_or_default();
        let Some(subject) = message.trim().lines().next() else {
            continue;
        };
        let hash = action.result.detail.as_deref().unwrap_or(UNKNOWN_HASH);
        let is_same = |known: &String| {
            known.split_once(' ').is_some_and(|(known, about)| {
                about == subject || (hash != UNKNOWN_HASH && hash.starts_with(known))
            })
        };
        if !commits.iter().any(is_same) {
            commits.push(format!("{hash} {subject}"));
        }
    }
    commits
}

/// The host's recap, unless the turn went on after it.
fn recap(turn: &Turn) -> Option<String> {
    let action = passed(turn, Tool::Recap).next_back()?;
    if let Some(last) = turn.messages.last()
        && last.place.at > action.place.at
    {
        return None;
    }
    let recap = text::one_line(action.input.as_ref()?);
    (!recap.is_empty()).then(|| length::clip(&recap, MAX_RECAP))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Place, Role};
    use crate::extract::summary::of_session;
    use crate::extract::testing::message;

    fn action(tool: Tool, target: &str, input: &str, detail: Option<&str>) -> Action {
        let mut action = Action::done(Place::default(), tool, target.into());
        action.input = Some(input.into());
        action.result.detail = detail.map(String::from);
        action
    }

    fn summary(actions: &[Action]) -> Content {
        let messages = [
            message(Role::User, 1, "commit and push"),
            message(Role::Assistant, 2, "It is on the remote branch now."),
        ];
        let turn = Turn::new(&messages, actions, &[]);
        of_turn(&turn, None, &[], &Config::default()).unwrap()
    }

    #[test]
    fn commits_replace_the_reply_to_a_chore() {
        let summary = summary(&[
            action(Tool::Command, "git commit", "", Some("abc1234 Batch carts")),
            action(Tool::Commit, "", "Batch carts\n\nWhy.", Some("abc1234")),
            action(Tool::Commit, "", "Index orders", None),
        ]);
        assert_eq!(
            summary.detail.commits,
            ["abc1234 Batch carts", "- Index orders"]
        );
        assert_eq!(
            summary.gist().unwrap().outcome,
            "Committed: Batch carts; Index orders."
        );
    }

    #[test]
    fn a_session_takes_the_hosts_title_and_only_its_final_recap() {
        let recapped = summary(&[
            action(Tool::Title, "Faster checkout", "", None),
            action(Tool::Recap, "", "Carts are batched. Next: review.", None),
        ]);
        let title = "Load each cart with one batched query";
        let mut opened = summary(&[action(
            Tool::PullRequest,
            title,
            "",
            Some("https://x/pull/1"),
        )]);

        assert_eq!(of_session(std::slice::from_ref(&opened)), None);
        opened.files.push("src/cart.rs".into());

        let session = of_session(&[opened.clone(), recapped.clone()]).unwrap();
        assert_eq!(session.title.unwrap(), "Faster checkout");
        assert_eq!(session.text, "Carts are batched. Next: review.");

        let session = of_session(&[recapped, opened]).unwrap();
        assert_eq!(session.text, format!("Pull request: {title}."));
        assert_eq!(session.detail.pull_requests, ["https://x/pull/1"]);
    }
}
