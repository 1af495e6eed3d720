//! `read_dependency`: the installed source of a package that the repository imports.

mod installed;

use std::path::Path;

use async_trait::async_trait;
use serde_json::Value;

use super::files::{lines_asked, path_listing};
use super::schema::{integer, object, text};
use super::{Reader, Tool, ToolOutcome, ToolSpec, blocking, path_in, required, search};
use crate::text::{Purpose, RepoPath, Source, encoding};
use crate::workspace::{MAX_FILE_BYTES, MatchedFile, Pattern, Scope};

const EXTENSIONS: [&str; 11] =
    ["rs", "go", "py", "pyi", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts"];
/// Of a huge package, only the files nearest to its top are searched.
const MAX_FILES: usize = 2000;
const MAX_MATCHES: usize = 200;
const CONTEXT: usize = 2;

pub struct ReadDependency;

impl ReadDependency {
    /// Whether this repository may have anything installed. If not, the tool would only cost tokens.
    pub fn suits(root: &Path) -> bool {
        installed::has_any(root)
    }
}

#[async_trait]
impl Tool for ReadDependency {
    fn spec(&self) -> ToolSpec {
        let fields =
            [("name", text()), ("pattern?", text()), ("path?", text()), ("start_line?", integer())];
        let description = "Searches, reads or lists the installed source of an imported package.";
        ToolSpec::new("read_dependency", description, object(fields))
    }

    async fn call(&self, arguments: Value, reader: Reader) -> ToolOutcome {
        blocking(move || read_dependency(&arguments, &reader)).await
    }
}

fn read_dependency(arguments: &Value, reader: &Reader) -> ToolOutcome {
    let name = required(arguments, "name")?.trim();
    let importer = importer(reader, name)?.ok_or(format!("No code here imports {name}."))?;
    let package = installed::find(&reader.snapshot, name, &importer)
        .ok_or(format!("The source of {name} is not installed."))?;
    let (folder, mut files) = source_files(&package);
    let root = reader.snapshot.repository.root();
    files.retain(|path| {
        let in_repository = path.under(folder).strip_prefix(root).ok().map(RepoPath::from_relative);
        !Scope::holds_credentials(path)
            && !in_repository.flatten().is_some_and(|path| reader.snapshot.is_private(&path))
    });
    if required(arguments, "path").is_ok() {
        let asked = path_in(arguments)?;
        files.retain(|path| asked.holds(path));
        if files == [asked] && required(arguments, "pattern").is_err() {
            let text = read(folder, &files[0]).ok_or("That file is not text.")?;
            return Ok(reader.page(&files[0], &text, lines_asked(arguments, &text)?).0);
        }
    }
    let Ok(pattern) = required(arguments, "pattern") else { return Ok(path_listing(files.iter())) };

    let pattern = Pattern::regex(pattern).map_err(|error| format!("{error:#}"))?;
    let (mut hits, mut count) = (Vec::new(), 0);
    let mut unsearched = files.len().saturating_sub(MAX_FILES);
    for path in files.into_iter().take(MAX_FILES) {
        let Some(text) = read(folder, &path) else {
            unsearched += 1;
            continue;
        };
        let lines = pattern.lines_in(&text);
        count += lines.len();
        if !lines.is_empty() {
            hits.push(MatchedFile { path, text, lines });
        }
        if count >= MAX_MATCHES {
            break;
        }
    }
    let mut listing = search::matches(reader, &hits, CONTEXT).0;
    if unsearched > 0 {
        listing += &format!(
            " (Files not searched, as too many or too large: {unsearched}. `path` narrows it.)"
        );
    }
    Ok(listing)
}

/// A file that imports the package. Changed files come first, since a workspace's packages may each
/// have a version of their own.
fn importer(reader: &Reader, name: &str) -> Result<Option<RepoPath>, String> {
    let name = regex::escape(name).replace("\\-", "[-_]");
    let by_keyword = format!(r"\b(import +([\w. ]+, *)*|(from|use|crate) +){name}\b");
    let by_string = format!(r#"(from|import|require|^)[ \t\w(]*["']{name}["'/]"#);
    let pattern = Pattern::regex(&format!(r"{by_keyword}|{by_string}|\b{name}::"));
    let pattern = pattern.map_err(|error| format!("{error:#}"))?;
    let is_code = |path: &RepoPath| {
        let extension = path.extension();
        EXTENSIONS.iter().chain(&["tsx", "vue", "svelte"]).any(|known| *known == extension)
    };
    let mut changed = reader.diff.changes.iter().filter(|change| is_code(&change.path));
    if let Some(change) = changed.find(|change| !pattern.lines_in(&change.new).is_empty()) {
        return Ok(Some(change.path.clone()));
    }
    Ok(search::ranked(reader, &pattern, &is_code, 1)?.hits.into_iter().next().map(|hit| hit.path))
}

/// The package's folder and the source files in it. Links are not followed.
fn source_files(package: &Path) -> (&Path, Vec<RepoPath>) {
    // A Python module may be one file.
    if let (true, Some(folder), Some(name)) =
        (package.is_file(), package.parent(), package.file_name())
    {
        return (folder, RepoPath::from_relative(Path::new(name)).into_iter().collect());
    }
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && name != "node_modules"
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(package).into_iter().filter_entry(is_own).flatten() {
        let path = entry.path().strip_prefix(package).ok().and_then(RepoPath::from_relative);
        let is_source = |path: &RepoPath| EXTENSIONS.contains(&path.extension().as_str());
        files.extend(path.filter(|path| entry.file_type().is_file() && is_source(path)));
    }
    files.sort_by_cached_key(|path| {
        (Purpose::of(path), path.as_str().matches('/').count(), path.clone())
    });
    (package, files)
}

fn read(folder: &Path, path: &RepoPath) -> Option<Source> {
    let file = path.under(folder);
    file.metadata().ok().filter(|metadata| metadata.len() <= MAX_FILE_BYTES)?;
    Some(Source::new(&encoding::decode(&std::fs::read(file).ok()?)?))
}
