//! `find_symbol`: a whole definition, and its users by the function that they stand in.

use serde_json::Value;

use super::schema::{object, text};
use super::search::{more_in, ranked};
use super::{Blocking, MAX_LISTING_BYTES, Reader, ToolOutcome, ToolSpec, required};
use crate::syntax::Outline;
use crate::text::Lines;
use crate::workspace::{MatchedFile, Pattern, learn_secrets};

const MAX_MATCHES: usize = 5000;
const MAX_FILES_PARSED: usize = 40;
const MAX_DEFINITIONS: usize = 3;
const MAX_NAMED: usize = 10;
const MAX_USES: usize = 30;
/// The rest of a result is kept for the uses.
const DEFINITION_BYTES: usize = MAX_LISTING_BYTES - 3000;

pub const FIND_SYMBOL: Blocking = Blocking(
    || {
        let description = "The definition of a function or type, and its callers.";
        ToolSpec::new("find_symbol", description, object([("name", text())]))
    },
    find_symbol,
);

struct Definition<'a> {
    file: &'a MatchedFile,
    lines: Lines,
    /// It has the last part of the name that was asked for, and another owner.
    is_namesake: bool,
}

fn find_symbol(arguments: &Value, reader: &Reader) -> ToolOutcome {
    let name = required(arguments, "name")?.trim().trim_end_matches("()").replace("::", ".");
    let short = name.rsplit(['.', '#']).next().unwrap_or(&name);
    let pattern = Pattern::words(&[short]).map_err(|error| format!("{error:#}"))?;
    let hits = ranked(reader, &pattern, &|_| true, MAX_MATCHES)?.hits;

    let definitions = definitions(&hits, &name, short);
    let mut answer = String::new();
    for (index, Definition { file, lines, .. }) in definitions.iter().take(MAX_NAMED).enumerate() {
        let MatchedFile { path, text, .. } = file;
        answer += &format!("Defined in {path}, lines {} to {}", lines.start + 1, lines.end);
        let room = DEFINITION_BYTES.saturating_sub(answer.len());
        let fitting = fitting_lines(file, *lines, room);
        if index >= MAX_DEFINITIONS || index > 0 && fitting != *lines {
            answer += " (not shown).\n";
            continue;
        }
        answer += &format!(":\n{}", reader.excerpt(path, text, fitting));
        if fitting != *lines {
            answer += &format!("(Cut here. Read on from line {}.)\n", fitting.end + 1);
        }
    }
    let uses = uses(reader, &hits, &definitions, MAX_LISTING_BYTES.saturating_sub(answer.len()));
    Ok(match (answer.is_empty(), uses.is_empty()) {
        (true, true) => format!("Nothing is called {short}."),
        (false, true) => answer + "Named nowhere else.",
        (_, false) => format!("{answer}Named in:\n{uses}"),
    })
}

/// The likeliest first.
fn definitions<'a>(hits: &'a [MatchedFile], name: &str, short: &str) -> Vec<Definition<'a>> {
    // Parsing is slow, so the files that seem to declare the name go first.
    let mut likeliest: Vec<&MatchedFile> = hits.iter().collect();
    likeliest.sort_by_cached_key(|hit| {
        !hit.lines.iter().any(|&line| declares(hit.text.line(line), short))
    });
    let mut found = Vec::new();
    for file in likeliest.into_iter().take(MAX_FILES_PARSED) {
        let outline = Outline::of(&file.path, &file.text);
        for symbol in outline.symbols().iter().filter(|symbol| symbol.short_name == short) {
            let is_namesake = !symbol.name.ends_with(name);
            found.push(Definition { file, lines: symbol.lines, is_namesake });
        }
    }
    found.sort_by_key(|definition| definition.is_namesake);
    found
}

fn fitting_lines(file: &MatchedFile, lines: Lines, room: usize) -> Lines {
    const GUTTER_BYTES: usize = 7;
    let mut size = 0;
    let fits = |line: &usize| {
        size += file.text.line(*line).len() + GUTTER_BYTES;
        size <= room
    };
    Lines::new(lines.start, lines.start + lines.iter().take_while(fits).count())
}

fn uses(reader: &Reader, hits: &[MatchedFile], definitions: &[Definition], room: usize) -> String {
    let (mut listing, mut count, mut with_more) = (String::new(), 0, Vec::new());
    for MatchedFile { path, text, lines } in hits {
        let is_in_definition = |line: usize| {
            definitions.iter().any(|own| own.file.path == *path && own.lines.contains(line))
        };
        let outline = std::cell::LazyCell::new(|| {
            learn_secrets(&reader.masks, path, text);
            Outline::of(path, text)
        });
        let mut last_heading = String::new();
        for &line in lines.iter().filter(|&&line| !is_in_definition(line)) {
            if count == MAX_USES || listing.len() + 1200 > room {
                with_more.push(path);
                break;
            }
            let heading = match outline.symbol_at(line) {
                Some(caller) => {
                    let Lines { start, end } = caller.lines;
                    format!("{path}, in {} ({} to {end}):\n", caller.name, start + 1)
                }
                None => format!("{path}:\n"),
            };
            if heading != last_heading {
                listing += &heading;
                last_heading = heading;
            }
            reader.note(path, Lines::one(line));
            listing += &format!("{}|{}\n", line + 1, reader.line(text.line(line).trim()));
            count += 1;
        }
    }
    listing + &more_in(&with_more)
}

fn declares(line: &str, name: &str) -> bool {
    const WORDS: &str = "fn def func function class struct enum trait interface type const module \
        public private protected static void";
    let before = line.split(name).next().unwrap_or("");
    before.split_whitespace().any(|word| WORDS.split_whitespace().any(|keyword| keyword == word))
}
