//! Commands that act on one finding.

use anyhow::{Result, ensure};

use super::{BAD_INPUT, Context, PASSED};
use crate::finding::State;
use crate::finding::same::same_text;
use crate::report::{self, words};
use crate::review::{Placed, View};

fn check_open(placed: &Placed) -> Result<()> {
    let (id, state) = (&placed.finding.id, placed.state);
    ensure!(state == State::Open, "{id} is not open: it is {}", words::state(state));
    Ok(())
}

pub fn fix(context: &Context, ids: &[String], all: bool) -> Result<u8> {
    let (terminal, first) = (&context.terminal, context.view()?);
    let chosen: Vec<_> = match all {
        true => first
            .findings
            .iter()
            .filter(|it| it.state == State::Open && !it.fix.is_empty())
            .cloned()
            .collect(),
        false => ids.iter().map(|id| first.find(id)).collect::<Result<_>>()?,
    };
    if chosen.is_empty() {
        terminal.print("No open finding has a fix.");
    }
    let (mut view, mut status) = (first.clone(), PASSED);
    for wanted in &chosen {
        let finding = &wanted.finding;
        // Each fix moves the text under the next, and equal findings pass their ids on.
        let is_it = |it: &&Placed| {
            it.state == State::Open
                && (&it.finding.path, &it.finding.symbol, &it.finding.title)
                    == (&finding.path, &finding.symbol, &finding.title)
        };
        let twin =
            || view.findings.iter().filter(is_it).find(|it| all && !it.fix.is_empty()).cloned();
        let found = view
            .find(&finding.id)
            .unwrap_or_else(|_| Placed::nowhere(finding.clone(), State::Outdated, None));
        let placed = if found.state == State::Open { found } else { twin().unwrap_or(found) };
        // An earlier fix may have rewritten its text.
        let is_overtaken = all && (placed.state != State::Open || placed.fix.is_empty());
        match check_open(&placed).and_then(|()| view.apply_fix(&placed)) {
            Ok(()) => terminal.print_lines(&format!(
                "Fixed {} in {}: {}",
                finding.id,
                words::place(wanted),
                finding.title
            )),
            Err(error) if is_overtaken => terminal.warn(&format!("{error:#}")),
            Err(error) => {
                terminal.error(&format!("{error:#}"));
                status = BAD_INPUT;
            }
        }
        view = View::of_files(first.project(), Default::default())?;
    }
    Ok(status)
}

pub fn dismiss(context: &Context, id: &str, reason: Option<&str>, for_team: bool) -> Result<()> {
    let view = context.view()?;
    let finding = view.find(id)?.finding;
    if for_team {
        view.suppress(&finding, reason)?
    } else {
        view.dismiss(&finding, reason)?
    }
    context.terminal.print_lines(&format!("Dismissed {}: {}", finding.id, finding.title));
    if for_team {
        context.terminal.note("Commit .sidelong/suppressions.toml to share that.");
    }
    Ok(())
}

pub fn restore(context: &Context, id: Option<&str>) -> Result<()> {
    let view = context.view()?;
    let finding =
        view.restore(id.map(|id| view.find(id)).transpose()?.as_ref().map(|it| &it.finding))?;
    context.terminal.print_lines(&format!("Restored {}: {}", finding.id, finding.title));
    Ok(())
}

pub fn explain(context: &Context, id: &str) -> Result<()> {
    let view = context.view()?;
    let placed = view.find(id)?;
    context.terminal.print(&report::explain(
        &placed,
        view.trail(&placed.finding)?.as_ref(),
        view.project().masks(),
    ));
    Ok(())
}

pub async fn reply(context: &Context, id: &str, text: &str) -> Result<()> {
    let view = context.view()?;
    let placed = view.find(id)?;
    check_open(&placed)?;
    let _bar = context.terminal.progress("Weighing your reply");
    context.terminal.print_lines(&view.reply(&placed, text).await?.sentence());
    Ok(())
}

pub async fn replay(context: &Context, id: &str) -> Result<()> {
    let view = context.view()?;
    let finding = view.find(id)?.finding;
    let bar = context.terminal.progress("Replaying");
    let (claims, usage) = view.replay(&finding).await?;
    drop(bar);
    let words_of = |it: &crate::finding::Finding| format!("{}. {}", it.title, it.detail);
    let is_found = claims.iter().any(|it| {
        it.path == finding.path
            && (it.title == finding.title || same_text(&words_of(it), &words_of(&finding)))
    });
    let mut text = String::new();
    for claim in &claims {
        let quote =
            claim.anchor.as_ref().and_then(|anchor| anchor.quote.lines().next()).unwrap_or("");
        text +=
            &format!("{}: {}\n  {}: {}\n", claim.severity, claim.title, claim.path, quote.trim());
    }
    let again = if is_found { "was found again" } else { "was not found again" };
    text += &format!(
        "{} {again}. {}, unverified and not stored. {}.",
        finding.id,
        words::count(claims.len(), "finding"),
        words::usage(&usage)
    );
    context.terminal.print_lines(&text);
    Ok(())
}
