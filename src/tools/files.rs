//! `read_file` and `glob`.

use serde_json::Value;

use super::schema::{integer, object, text};
use super::{Blocking, MAX_RESULT_BYTES, Reader, ToolOutcome, ToolSpec, required};
use crate::text::{Globs, Lines};

const MAX_LINES: usize = 250;
const MAX_PATHS: usize = 100;

pub const READ_FILE: Blocking = Blocking(
    || {
        let fields = [("path", text()), ("start_line?", integer()), ("end_line?", integer())];
        ToolSpec::new("read_file", "Numbered lines of a file as it is now.", object(fields))
    },
    read_file,
);

pub const GLOB: Blocking = Blocking(
    || {
        ToolSpec::new(
            "glob",
            "Paths that match, such as src/**/*.py.",
            object([("pattern", text())]),
        )
    },
    glob,
);

fn read_file(arguments: &Value, reader: &Reader) -> ToolOutcome {
    let (path, text) = reader.open(required(arguments, "path")?)?;
    let number = |name: &str| {
        let value = &arguments[name];
        value.as_u64().map(|number| number as usize).or_else(|| value.as_str()?.parse().ok())
    };
    let count = text.line_count();
    let start = number("start_line").unwrap_or(1).saturating_sub(1);
    let wanted = number("end_line").unwrap_or(count).min(count);
    if start >= wanted {
        return Err(format!("{path} has {count} lines, and none in that range."));
    }
    let fits = text.line_of(text.line_start(start) + MAX_RESULT_BYTES - MAX_LINES * 8);
    let end = wanted.min(start + MAX_LINES).min(fits.max(start) + 1);
    let rest = if end < wanted { format!("(Lines go on to {count}.)") } else { String::new() };
    Ok(reader.excerpt(&path, &text, Lines::new(start, end)) + &rest)
}

fn glob(arguments: &Value, reader: &Reader) -> ToolOutcome {
    let globs =
        Globs::new([required(arguments, "pattern")?]).map_err(|error| format!("{error:#}"))?;
    let files = reader.snapshot.files().map_err(|error| format!("{error:#}"))?;
    let mut paths = files.filter(|path| globs.matches(path));
    let listing: String = paths.by_ref().take(MAX_PATHS).map(|path| format!("{path}\n")).collect();
    Ok(match paths.count() {
        0 if listing.is_empty() => "No file matches.".into(),
        0 => listing,
        more => format!("{listing}(And {more} more.)"),
    })
}
