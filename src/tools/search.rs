//! `grep` and `find_symbol`.

use serde_json::Value;

use super::schema::{object, text};
use super::{Blocking, Reader, ToolOutcome, ToolSpec, required};
use crate::syntax::Outline;
use crate::text::{Globs, Lines, RepoPath, Source};
use crate::workspace::{MatchedFile, Pattern};

const MAX_MATCHES: usize = 60;
const MAX_FILES_PARSED: usize = 40;
const MAX_DEFINITIONS: usize = 3;
const MAX_DEFINITION_LINES: usize = 60;
const MAX_USES: usize = 20;

pub const GREP: Blocking = Blocking(
    || {
        let fields = [("pattern", text()), ("glob?", text())];
        ToolSpec::new("grep", "Lines that match a regular expression.", object(fields))
    },
    grep,
);

pub const FIND_SYMBOL: Blocking = Blocking(
    || {
        let description = "The definition of a function or type, and the lines that use it.";
        ToolSpec::new("find_symbol", description, object([("name", text())]))
    },
    find_symbol,
);

fn grep(arguments: &Value, reader: &Reader) -> ToolOutcome {
    let pattern =
        Pattern::regex(required(arguments, "pattern")?).map_err(|error| format!("{error:#}"))?;
    let globs =
        Globs::new(required(arguments, "glob").ok()).map_err(|error| format!("{error:#}"))?;
    let hits = reader.snapshot.search(&pattern, |path| globs.allows(path), MAX_MATCHES + 1);
    let hits = hits.map_err(|error| format!("{error:#}"))?;
    let lines = hits.iter().flat_map(|hit| hit.lines.iter().map(move |&line| (hit, line)));
    Ok(listing(reader, lines, MAX_MATCHES).unwrap_or_else(|| "No match.".into()))
}

fn listing<'a>(
    reader: &Reader,
    mut lines: impl Iterator<Item = (&'a MatchedFile, usize)>,
    most: usize,
) -> Option<String> {
    let mut listing = String::new();
    let mut learnt = None;
    for (MatchedFile { path, text, .. }, line) in lines.by_ref().take(most) {
        if learnt.replace(path) != Some(path) {
            reader.masks.learn(text.as_str());
        }
        reader.note(path, Lines::one(line));
        listing += &format!("{path}:{}:{}\n", line + 1, reader.line(text.line(line).trim()));
    }
    listing.extend(lines.next().map(|_| "(There are more.)"));
    (!listing.is_empty()).then_some(listing)
}

fn find_symbol(arguments: &Value, reader: &Reader) -> ToolOutcome {
    let name = required(arguments, "name")?.trim().trim_end_matches("()").replace("::", ".");
    let short = name.rsplit(['.', '#']).next().unwrap_or(&name);
    let pattern = Pattern::words(&[short]).map_err(|error| format!("{error:#}"))?;
    let hits =
        reader.snapshot.search(&pattern, |_| true, 5000).map_err(|error| format!("{error:#}"))?;

    // Parsing is slow, so the files that seem to declare the name go first.
    let mut likeliest: Vec<&MatchedFile> = hits.iter().collect();
    likeliest.sort_by_cached_key(|hit| {
        !hit.lines.iter().any(|&line| declares(hit.text.line(line), short))
    });
    let mut found: Vec<(bool, &RepoPath, &Source, _)> = Vec::new();
    for hit in likeliest.into_iter().take(MAX_FILES_PARSED) {
        let outline = Outline::of(&hit.path, &hit.text);
        let named = outline.symbols().iter().filter(|symbol| symbol.short_name == short);
        found.extend(named.map(|it| (!it.name.ends_with(&name), &hit.path, &hit.text, it.lines)));
    }
    found.sort_by_key(|(is_namesake, ..)| *is_namesake);
    found.truncate(MAX_DEFINITIONS);

    let mut answer = String::new();
    for (_, path, text, lines) in &found {
        let shown = Lines::new(lines.start, lines.end.min(lines.start + MAX_DEFINITION_LINES));
        answer += &format!("Defined in {path}, lines {} to {}:\n", lines.start + 1, lines.end);
        answer += &reader.excerpt(path, text, shown);
    }
    let is_shown = |hit: &MatchedFile, line| {
        found.iter().any(|(_, path, _, it)| **path == hit.path && it.contains(line))
    };
    let uses = hits.iter().flat_map(|hit| hit.lines.iter().map(move |&line| (hit, line)));
    match listing(reader, uses.filter(|&(hit, line)| !is_shown(hit, line)), MAX_USES) {
        Some(uses) => Ok(format!("{answer}Named in:\n{uses}")),
        None if answer.is_empty() => Ok(format!("Nothing is called {short}.")),
        None => Ok(answer + "Named nowhere else."),
    }
}

fn declares(line: &str, name: &str) -> bool {
    const WORDS: &str = "fn def func function class struct enum trait interface type const module \
        public private protected static void";
    let before = line.split(name).next().unwrap_or("");
    before.split_whitespace().any(|word| WORDS.split_whitespace().any(|it| it == word))
}
