//! Draws the browser. It uses weight and underlining but no colour, so it suits any theme.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, List, ListState, Paragraph, Wrap};

use super::finder::Row;
use super::keys;
use super::page::{Page, PageRow};
use super::state::Browser;
use crate::domain::time;
use crate::recall::query::Query;
use crate::recall::snippet;
use crate::text;

const LABEL_WIDTH: usize = 12;
const NAME_WIDTH: usize = 24;
const MARK: Style = Style::new().bold().underlined();

pub fn draw(frame: &mut Frame, browser: &mut Browser) {
    let area = frame.area();
    let status = browser.status.as_ref().or(browser.results.notice.as_ref());
    let status = text::safe_line(status.map_or("", String::as_str));
    let status_rows = textwrap::wrap(&status, usize::from(area.width)).len();
    let [body, status_area, help] = area.layout(&Layout::vertical([
        Constraint::Fill(1),
        Constraint::Length(u16::try_from(status_rows).unwrap_or(u16::MAX)),
        Constraint::Length(2),
    ]));
    let status = Paragraph::new(status).bold().wrap(Wrap { trim: true });
    frame.render_widget(status, status_area);
    frame.render_widget(Text::from_iter(keys::help(browser.screen())).dim(), help);

    if let Some(session) = &mut browser.session {
        return draw_page(frame, body, session, &browser.results.query);
    }
    let [prompt, filters, list, preview] = body.layout(&Layout::vertical([
        Constraint::Length(1),
        Constraint::Length(1),
        Constraint::Fill(2),
        Constraint::Fill(3),
    ]));
    draw_prompt(frame, prompt, browser);
    frame.render_widget(filter_line(browser), filters);
    draw_list(frame, list, browser);
    let border = Block::new().borders(Borders::TOP);
    let inside = border.inner(preview);
    frame.render_widget(border, preview);
    draw_page(frame, inside, &mut browser.preview, &browser.results.query);
}

fn draw_prompt(frame: &mut Frame, area: Rect, browser: &Browser) {
    let name = if browser.is_review {
        "Review"
    } else {
        "Search"
    };
    let line = Line::from_iter([
        format!("{name}: ").bold(),
        text::sanitise(&browser.query).into(),
    ]);
    let end = u16::try_from(line.width()).unwrap_or(u16::MAX);
    let hidden = end.saturating_sub(area.width.saturating_sub(1));
    frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
    if !browser.is_review {
        frame.set_cursor_position((area.x + end - hidden, area.y));
    }
}

fn filter_line(browser: &Browser) -> Line<'static> {
    let choices = &browser.choices;
    let mut line = Line::default();
    for (key, name) in [
        ("^O project: ", choices.project.name()),
        ("  Tab kind: ", choices.kind.name()),
        ("  ^T time: ", choices.since.name()),
    ] {
        line.extend([key.dim(), text::excerpt(name, NAME_WIDTH).into()]);
    }
    line
}

fn draw_list(frame: &mut Frame, area: Rect, browser: &Browser) {
    let results = &browser.results;
    let total = results.rows.len();
    let title = match total {
        0 if browser.is_searching() => " Searching ".into(),
        0 if browser.is_review => " Nothing to review with these filters ".into(),
        0 => " Nothing found with these filters ".into(),
        _ => {
            let more = if results.is_cut { "+" } else { "" };
            format!(" {} of {total}{more} ", browser.selected + 1)
        }
    };
    let border = Block::new().borders(Borders::TOP).title(title);
    // Only the rows that show are given a snippet.
    let height = usize::from(border.inner(area).height).max(1);
    let first = browser.selected / height * height;
    let shown = results.rows.iter().skip(first).take(height);
    let lines = shown.map(|row| list_line(row, &results.query, area.width.into()));
    let list = List::new(lines)
        .block(border)
        .highlight_symbol("> ")
        .highlight_style(Style::new().reversed());
    let mut state = ListState::default().with_selected(Some(browser.selected - first));
    frame.render_stateful_widget(list, area, &mut state);
}

fn list_line(row: &Row, query: &Query, width: usize) -> Line<'static> {
    let entry = &row.entry;
    // `insight: gotcha` is told best by its end, and `user message` by its start.
    let label = text::safe_line(&entry.label());
    let label = match label.split_once(": ") {
        Some((_, memory_type)) => memory_type,
        None => label
            .trim_end_matches(" message")
            .trim_end_matches(" summary"),
    };
    let label = text::clip(label, LABEL_WIDTH);
    let pin = if entry.pinned { '*' } else { ' ' };
    let mut facts = format!("{}{pin}{label:<LABEL_WIDTH$} ", time::date(entry.place.at));
    if let Some(author) = &entry.content.detail.author {
        facts += &format!("{}: ", text::safe_line(author));
    }
    let room = width.saturating_sub(facts.chars().count() + "> ".len());
    let words =
        snippet::focused_snippet(&entry.content.text, row.focus, query, room, str::to_string);
    let mut line = Line::from(facts.dim());
    line.extend(marked(&words, query));
    line
}

fn draw_page(frame: &mut Frame, area: Rect, page: &mut Page, query: &Query) {
    let rows = page.visible(area.width.into(), area.height.into(), query);
    let lines = rows.iter().map(|row| match row {
        PageRow::Heading { text, is_target } if *is_target => Line::from(text.as_str().reversed()),
        PageRow::Heading { text, .. } => Line::from(text.as_str().bold()),
        PageRow::Text(text) => Line::from(marked(text, query)),
    });
    frame.render_widget(Text::from_iter(lines), area);
}

fn marked(text: &str, query: &Query) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    let mut copied = 0;
    for range in snippet::marks(text, query) {
        let start = range.start.max(copied);
        if start < range.end {
            spans.push(Span::raw(text[copied..start].to_string()));
            spans.push(Span::styled(text[start..range.end].to_string(), MARK));
            copied = range.end;
        }
    }
    spans.push(Span::raw(text[copied..].to_string()));
    spans
}
