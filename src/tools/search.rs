//! `grep`, and the ranked search that `find_symbol` shares with it.

use serde_json::Value;

use super::schema::{integer, object, text};
use super::{Blocking, MAX_LISTING_BYTES, Reader, ToolOutcome, ToolSpec, number, required};
use crate::text::{Globs, Lines, Purpose, RepoPath};
use crate::workspace::{Found, MatchedFile, Pattern, learn_secrets};

const MAX_MATCHES: usize = 60;
/// So that one file cannot crowd out the others.
const MAX_IN_ONE_FILE: usize = 20;
/// Looking on a little tells which other files have matches.
const MAX_COUNTED: usize = 400;
const MAX_CONTEXT: usize = 20;
const MAX_NAMED: usize = 12;

pub const GREP: Blocking = Blocking(
    || {
        let fields = [("pattern", text()), ("glob?", text()), ("context?", integer())];
        let description = "Lines that match a regular expression, with lines around them.";
        ToolSpec::new("grep", description, object(fields))
    },
    grep,
);

fn grep(arguments: &Value, reader: &Reader) -> ToolOutcome {
    let pattern =
        Pattern::regex(required(arguments, "pattern")?).map_err(|error| format!("{error:#}"))?;
    let globs =
        Globs::new(required(arguments, "glob").ok()).map_err(|error| format!("{error:#}"))?;
    let Found { hits, too_large } =
        ranked(reader, &pattern, &|path| globs.allows(path), MAX_COUNTED)?;
    // A model could take a bare "No match" for proof that nothing uses a name.
    if hits.is_empty() && !too_large.is_empty() {
        let names: Vec<_> = too_large.iter().take(MAX_NAMED).map(RepoPath::as_str).collect();
        return Ok(format!("No match, but files over 2 MB were not searched: {}", names.join(" ")));
    }
    let (listing, shown) = matches(reader, &hits, number(arguments, "context").unwrap_or(0));
    for (path, lines) in shown {
        reader.note(path, lines);
    }
    Ok(listing)
}

/// Source first, then tests, then docs. Stops soon after `enough` lines.
pub fn ranked(
    reader: &Reader,
    pattern: &Pattern,
    is_wanted: &dyn Fn(&RepoPath) -> bool,
    enough: usize,
) -> Result<Found, String> {
    let found = reader.snapshot.search(pattern, is_wanted, Purpose::of, enough);
    found.map_err(|error| format!("{error:#}"))
}

/// The listing of as many matches as fit, and the lines that it shows.
pub fn matches<'a>(
    reader: &Reader,
    hits: &'a [MatchedFile],
    context: usize,
) -> (String, Vec<(&'a RepoPath, Lines)>) {
    let context = context.min(MAX_CONTEXT);
    let most_in_one = if hits.len() == 1 { MAX_MATCHES } else { MAX_IN_ONE_FILE };
    let (mut listing, mut shown, mut with_more) = (String::new(), Vec::new(), Vec::new());
    for MatchedFile { path, text, lines } in hits {
        let (mut next, mut listed) = (0, 0);
        for &line in lines.iter().take(most_in_one.min(MAX_MATCHES - shown.len())) {
            if listed == 0 {
                learn_secrets(&reader.masks, path, text);
            }
            let start = next.max(line.saturating_sub(context));
            let around = Lines::new(start, text.line_count().min(line + context + 1));
            let mut passage = String::new();
            if context > 0 && (listed == 0 || start > next) {
                passage += &format!("{path}:\n");
            }
            for at in around {
                let code = reader.line(text.line(at));
                passage += &match context {
                    0 => format!("{path}:{}:{code}\n", at + 1),
                    _ => format!("{}|{code}\n", at + 1),
                };
            }
            if listing.len() + passage.len() > MAX_LISTING_BYTES - 1000 {
                break;
            }
            listing += &passage;
            shown.push((path, around));
            (next, listed) = (around.end, listed + 1);
        }
        if listed < lines.len() {
            with_more.push(path);
        }
    }
    listing += &more_in(&with_more);
    (if listing.is_empty() { "No match.".into() } else { listing }, shown)
}

/// Says where matches were left out.
pub fn more_in(paths: &[&RepoPath]) -> String {
    let names: Vec<_> = paths.iter().take(MAX_NAMED).map(|path| path.as_str()).collect();
    match paths.len() {
        0 => String::new(),
        1..=MAX_NAMED => format!("(There are more in {}.)", names.join(" ")),
        _ => format!("(There are more in {} and other files.)", names.join(" ")),
    }
}
