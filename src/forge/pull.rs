//! `pull`: teammates' reviews and open threads, and dismissals won on the pull request, come home.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::marker::{Mark, Marker};
use super::publish::Board;
use super::{Comment, Session};
use crate::agent::one_line;
use crate::finding::Side;
use crate::report::words;
use crate::review::{Changeset, Opinion, Pulled, Stance, Thread};
use crate::text::{Lines, Source, clip};
use crate::workspace::Tree;

const MAX_FETCHES: usize = 10;
const MAX_COMMENT_BYTES: usize = 20_000;
/// Of one thread.
const MAX_COMMENTS: usize = 100;

/// Returns a sentence on what came.
pub async fn pull(changeset: &Changeset) -> Result<String> {
    pull_with(changeset, &Session::of_branch(changeset.project()).await?).await
}

pub(super) async fn pull_with(changeset: &Changeset, session: &Session) -> Result<String> {
    let project = changeset.project();
    let [head, ..] = session.commits(&project.repository, false)?;
    let board = Board::read(session, &project.settings.tag).await?;

    let mut pulled = session.pulled();
    for comment in &board.comments {
        if let Some(Mark::Reply { dismissal: Some(dismissal), .. }) =
            board.marker.read(&comment.body)
        {
            // CI's account is not ours. Only an admin can install an app, and only apps have such names.
            let is_app = session.address.kind == crate::config::ForgeKind::Github
                && comment.author.name.ends_with("[bot]");
            if session.is_me(&comment.author)
                || is_app
                || session.is_trusted(&comment.author, &project.settings).await
            {
                pulled.dismissals.push(*dismissal);
            }
        }
    }
    let mut seen = HashSet::new();
    let resolved = resolved_threads(&board);
    let answered: HashSet<_> = (board.comments.iter())
        .filter_map(|comment| match board.marker.read_unsigned(&comment.body) {
            Some(Mark::Reply { to, .. }) => Some(to),
            _ => None,
        })
        .collect();
    // What people add to a finding's thread counts too: on Gitea, that is any comment on its line.
    let by_people: Vec<_> = (board.comments.iter())
        .filter(|it| !Marker::is_marked(it))
        // The reviewer's answer ends our own objection, and never a teammate's.
        .filter(|it| !(answered.contains(&it.id) && session.is_me(&it.author)))
        .filter(|it| !resolved.contains(&it.thread))
        .collect();
    let firsts: Vec<_> = (by_people.iter().copied())
        .filter(|comment| seen.insert(&comment.thread) && comment.place.is_some())
        .collect();
    // After a forced push, only the forge may still have the text that was commented on.
    let commits: HashSet<_> =
        firsts.iter().filter_map(|it| it.place.as_ref()?.commit.as_ref()).collect();
    let is_missing = |it: &&String| {
        it.bytes().all(|byte| byte.is_ascii_hexdigit()) && project.repository.resolve(it).is_none()
    };
    for commit in commits.into_iter().filter(is_missing).take(MAX_FETCHES) {
        if let Err(error) = session.fetch(&project.repository, &session.address.repo, commit) {
            tracing::debug!("cannot fetch {commit}: {error:#}");
        }
    }
    let thread = |first: &Comment| {
        let place = first.place.as_ref().filter(|place| place.side == Side::New)?;
        let commit = project.repository.resolve(place.commit.as_ref().unwrap_or(&head))?;
        let text = Tree::Commit(commit).read(&project.repository, &place.path).ok()?;
        let all: Vec<_> =
            by_people.iter().copied().filter(|it| it.thread == first.thread).collect();
        let (suggester, suggested) =
            all.iter().rev().find_map(|it| Some((&it.author, suggestion(&it.body)?))).unzip();
        let credit = match suggester.filter(|it| it.id != first.author.id) {
            Some(other) => format!(" (the suggestion is {}'s)", other.name),
            None => String::new(),
        };
        let (lines, suggestion) = match suggested {
            Some((new, Some((above, below)))) => (
                Lines::new(place.lines.end.saturating_sub(above + 1), place.lines.end + below),
                Some(new),
            ),
            found => (place.lines, found.map(|(new, _)| new)),
        };
        // There they are lines of the JSON, and a suggestion is JSON too.
        let (lines, suggestion) = match text.cells() {
            Some(cells) => (cells.lines_from_file(&text, lines)?, None),
            None => (lines, suggestion),
        };
        let said = |comment: &&Comment| {
            format!(
                "{}: {}",
                comment.author.name,
                clip(&project.masks().mask(comment.body.trim()), MAX_COMMENT_BYTES)
            )
        };
        let opening = first
            .body
            .lines()
            .take_while(|line| !line.starts_with("```"))
            .find(|line| !line.trim().is_empty());
        (lines.end <= text.line_count()).then(|| Thread {
            id: session.name_of(first),
            title: one_line(
                &project.masks().mask(&format!(
                    "{}{credit}: {}",
                    first.author.name,
                    opening.unwrap_or("Suggests a change")
                )),
                160,
            ),
            detail: all.iter().take(MAX_COMMENTS).map(said).collect::<Vec<_>>().join("\n\n"),
            path: place.path.clone(),
            text,
            lines,
            suggestion,
        })
    };
    let threads: Vec<_> = firsts.iter().copied().filter_map(thread).collect();
    let counts = [(threads.len(), "open thread"), (pulled.dismissals.len(), "dismissal")]
        .map(|(n, noun)| words::count(n, noun));
    let general = by_people.iter().filter(|it| it.place.is_none() && !session.is_me(&it.author));
    let general = general.map(|it| Opinion {
        author: it.author.name.clone(),
        stance: Stance::Comments,
        body: it.body.clone(),
    });
    let reviews = session.forge.opinions(&session.pr).await;
    let warn = |error: &anyhow::Error| {
        (project.engine.host.notify)(format!("No verdicts were pulled: {error:#}"))
    };
    let reviews = reviews.inspect_err(warn).unwrap_or_default();
    pulled.opinions = standing(reviews.into_iter().chain(general).collect());
    let verdicts = pulled.opinions.iter().filter(|it| it.stance != Stance::Comments);
    let verdicts: String = verdicts.map(|it| format!(". {}", words::opinion(it))).collect();
    changeset.ledger().keep_pulled(pulled, &threads)?;
    let rest = match firsts.len() - threads.len() {
        0 => String::new(),
        n => format!(". Only there: {} on removed or lost lines", words::count(n, "thread")),
    };
    Ok(format!("Pulled {} and {} from {}{rest}{verdicts}", counts[0], counts[1], session.pr.url))
}

/// One that we ended with a reply is open again once someone adds to it.
fn resolved_threads<'a>(board: &'a Board) -> HashSet<&'a String> {
    let last: HashMap<_, _> = board.comments.iter().map(|it| (&it.thread, &it.id)).collect();
    let ended =
        board.own().filter(|(it, mark)| *mark == Mark::Resolved && last[&it.thread] == &it.id);
    let folded = board.comments.iter().filter(|it| it.is_resolved);
    folded.chain(ended.map(|(it, _)| it)).map(|it| &it.thread).collect()
}

/// Each person's last verdict, and all that has a text.
fn standing(mut opinions: Vec<Opinion>) -> Vec<Opinion> {
    let mut have_ruled = HashSet::new();
    for opinion in opinions.iter_mut().rev() {
        if opinion.stance != Stance::Comments && !have_ruled.insert(opinion.author.clone()) {
            opinion.stance = Stance::Comments;
        }
        opinion.body = clip(opinion.body.trim(), MAX_COMMENT_BYTES);
    }
    opinions.retain(|it| it.stance != Stance::Comments || !it.body.is_empty());
    opinions
}

impl Session {
    pub(super) fn pulled(&self) -> Pulled {
        let text = format!("{}\n{}", self.pr.title, clip(&self.pr.description, 4000));
        Pulled { target: self.pr.target.clone(), text, ..Pulled::default() }
    }
}

/// The text of a `suggestion` block and, as GitLab writes it, the lines above and below that it takes.
fn suggestion(body: &str) -> Option<(String, Option<(usize, usize)>)> {
    let body = Source::new(body);
    let mut lines = body.as_str().lines();
    let (fence, range) = lines.find_map(|line| {
        line.trim()
            .split_once("suggestion")
            .filter(|(fence, _)| fence.len() >= 3 && fence.bytes().all(|it| it == b'`'))
    })?;
    let rest: Vec<_> = lines.collect();
    let end = rest.iter().position(|line| {
        line.trim().starts_with(fence) && line.trim().bytes().all(|it| it == b'`')
    })?;
    let range = range.strip_prefix(":-").and_then(|it| it.split_once('+'));
    let range = range.and_then(|(above, below)| {
        Some((above.parse::<u16>().ok()?.into(), below.parse::<u16>().ok()?.into()))
    });
    Some((rest[..end].iter().flat_map(|line| [line, "\n"]).collect(), range))
}
