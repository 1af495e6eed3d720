//! What a section of a rule file is about, going by its headings. Only English is read.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use crate::text::RepoPath;

/// How much a review needs a section, the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Review,
    /// It names the file's language or folder.
    ThisCode,
    Conventions,
    Other,
    Background,
    /// Building, running, committing and releasing. The reviewer is told to ignore those.
    Workflow,
}

/// What a section's text must show for its heading to count.
#[derive(Clone, Copy)]
enum Sign {
    Nothing,
    Command,
    /// A section on tests often says how to write them, and shows how to run them in passing.
    MostlyCommands,
}

/// The first that matches a heading decides.
const RANKS: [(&str, Rank, Sign); 7] = [
    (r"review\w*", Rank::Review, Sign::Nothing),
    (
        "cod(e|ing) (style|standards?|conventions?|guidelines?|rules?)|checklist",
        Rank::Conventions,
        Sign::Nothing,
    ),
    (
        "set ?up|install(ing|ation)?|getting started|quick ?start|prerequisites|running \
         (the )?(tests?|locally)|commits?|prs?|pull requests?|git|branching|releases?\
         |(committing|releasing)($| (and|code|changes|a new|a version|to))|changelog\
         |deploy(ing|ment)?|^build(ing)?$|build (steps|instructions)",
        Rank::Workflow,
        Sign::Nothing,
    ),
    (
        "style|conventions?|guidelines?|rules?|standards?|patterns?|idioms?|practices|principles\
         |invariants?|pitfalls|gotchas|security|safety|errors?|naming|compatibility|never|always",
        Rank::Conventions,
        Sign::Nothing,
    ),
    (
        "build(s|ing)?|run(ning)?|commands?|workflows?|debugging|ci|usage|committing|releasing",
        Rank::Workflow,
        Sign::Command,
    ),
    ("test(s|ing)?|lint(ing)?", Rank::Workflow, Sign::MostlyCommands),
    (
        "overview|about|mission|architecture|structure|layout|stack|resources|further reading|links\
         |contents",
        Rank::Background,
        Sign::Nothing,
    ),
];

/// Each language's name in a heading, and its extensions. "Go" and "C" are also plain words.
const LANGUAGES: [(&str, &str); 12] = [
    (r"(?i)\brust\b", "rs"),
    (r"(?i)\b(python|django)\b", "py pyi ipynb"),
    (r"(?i)\b(javascript|typescript|jsx?|tsx?|react|vue|svelte)\b", WEB_EXTENSIONS),
    (r"(?i)\bgolang\b|(^|[(/:] ?|\b(in|for|and) )(?-i:Go)($|[^\w-])", "go"),
    (r"(?i)\bc\+\+|(^|[(/:] ?|\b(in|for|and) )(?-i:C)($|[^\w#])", "c h cc cpp cxx hh hpp hxx"),
    (r"(?i)\bc#", "cs"),
    (r"(?i)\b(java|kotlin|scala)\b", "java kt kts scala"),
    (r"(?i)\b(ruby|rails)\b", "rb erb rake"),
    (r"(?i)\bphp\b", "php"),
    (r"(?i)\bswift(ui)?\b", "swift"),
    (r"(?i)\b(dart|flutter)\b", "dart"),
    (r"(?i)\belixir\b", "ex exs"),
];
const WEB_EXTENSIONS: &str = "js jsx mjs cjs ts tsx mts cts vue svelte astro";

/// Folders that tell nothing about their files, or that would part a test from its code.
const PLAIN_FOLDERS: [&str; 12] = [
    "src", "lib", "main", "code", "pkg", "packages", "crates", "internal", "test", "tests", "spec",
    "docs",
];

static RANK_PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(RANKS.map(|(words, ..)| format!(r"(?i-u)\b({words})\b"))).expect("fixed patterns")
});

static LANGUAGE_PATTERNS: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(LANGUAGES.map(|(name, _)| name)).expect("fixed patterns"));

static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?mx) ```\ ?(sh|bash|zsh|shell|console|powershell)
        | (^|`)(\$\ )?(npm|pnpm|yarn|npx|bun|cargo|make|just|go|uv|pip|pytest|tox|docker|mvn|gradle
        |dotnet|bundle|bazel|cmake|\./[a-z./_-]+)[\ `]";
    Regex::new(pattern).expect("a fixed pattern")
});

pub struct About {
    pub rank: Rank,
    /// By index in `LANGUAGES`.
    languages: Vec<usize>,
    /// Those that are written as paths, such as `web/`, each between slashes.
    folders: Vec<String>,
    /// Of the headings, in lower case.
    words: Vec<String>,
}

fn is_mostly_commands(body: &str) -> bool {
    let (mut bytes, mut is_in_shell_block) = (0, false);
    for line in body.lines().map(str::trim) {
        let is_command = COMMAND.is_match(line);
        if is_command || is_in_shell_block {
            bytes += line.len();
        }
        if line.starts_with("```") {
            is_in_shell_block = is_command;
        }
    }
    bytes * 2 > body.trim().len()
}

fn rank_of(title: &str, body: &str) -> Option<Rank> {
    let mut matched = RANK_PATTERNS.matches(title).into_iter().map(|index| RANKS[index]);
    let first = matched.find(|(_, _, sign)| match sign {
        Sign::Nothing => true,
        Sign::Command => COMMAND.is_match(body),
        Sign::MostlyCommands => is_mostly_commands(body),
    });
    first.map(|(_, rank, _)| rank)
}

/// A slash alone is not enough, or `CI/CD` would be a folder.
fn folders_in(title: &str) -> Vec<String> {
    let words = title.split([' ', '(', ')', ',', ':']);
    let paths =
        words.filter(|word| word.ends_with('/') || word.ends_with('`') && word.contains('/'));
    let is_folder = |part: &&str| !part.contains(['*', '.', '@']);
    let folder = |path: &str| {
        let parts = path.trim_matches('`').trim_start_matches(['.', '/']).split('/');
        let parts: Vec<_> = parts.take_while(is_folder).filter(|part| !part.is_empty()).collect();
        (!parts.is_empty()).then(|| format!("/{}/", parts.join("/").to_lowercase()))
    };
    paths.filter_map(folder).collect()
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

impl About {
    /// `titles` ends with the section's own. The innermost that says something decides.
    pub fn of(titles: &[&str], body: &str) -> Self {
        let outwards = || titles.iter().rev();
        let languages = |title: &&str| Vec::from_iter(LANGUAGE_PATTERNS.matches(title));
        // A list that opens a file holds its rules for all code.
        let is_opening_list = titles.iter().all(|title| title.is_empty())
            && body.lines().any(|line| line.starts_with("- ") || line.starts_with("* "));
        let otherwise = if is_opening_list { Rank::Conventions } else { Rank::Other };
        Self {
            rank: outwards().find_map(|title| rank_of(title, body)).unwrap_or(otherwise),
            languages: outwards().map(languages).find(|all| !all.is_empty()).unwrap_or_default(),
            folders: (outwards().map(|title| folders_in(title)))
                .find(|all| !all.is_empty())
                .unwrap_or_default(),
            words: titles.iter().flat_map(|title| words_of(title)).map(str::to_lowercase).collect(),
        }
    }

    /// `None` if it is about other languages or folders.
    pub fn rank_for(&self, path: &RepoPath) -> Option<Rank> {
        let extension = path.extension();
        let lower = format!("/{}", path.as_str().to_lowercase().trim_start_matches('.'));
        let is_own = |&index: &usize| LANGUAGES[index].1.split(' ').any(|own| own == extension);
        let has_language = self.languages.iter().any(is_own);
        let has_folder = self.folders.iter().any(|folder| lower.contains(folder));
        // "Working on ty" is about `crates/ty_server/`.
        let folders = lower.split('/').rev().skip(1).filter(|name| !PLAIN_FOLDERS.contains(name));
        let mut names = folders.filter_map(|name| words_of(name).next());
        let is_named = has_folder || names.any(|name| self.words.iter().any(|word| word == name));

        let is_elsewhere = !self.folders.is_empty() && !has_folder
            || !self.languages.is_empty() && !has_language && !has_folder;
        match self.rank {
            _ if is_elsewhere => None,
            Rank::Conventions | Rank::Other if has_language || is_named => Some(Rank::ThisCode),
            rank => Some(rank),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_rank_a_section_for_a_path() {
        let examples: [(&[&str], &str, Option<Rank>); 25] = [
            (&["Releasing"], "", Some(Rank::Workflow)),
            (&["Releasing locks"], "", Some(Rank::Other)),
            (&[], "- Never unwrap.", Some(Rank::Conventions)),
            (&[], "A shop.", Some(Rank::Other)),
            (&["Building"], "Open the solution.", Some(Rank::Workflow)),
            (&["Tests"], "All:\n```sh\ncd api\ntox -q\n```", Some(Rank::Workflow)),
            (&["Tests"], "Each new page needs a snapshot.\nRun `tox`.", Some(Rank::Other)),
            (&["Pull requests", "Code Review"], "", Some(Rank::Review)),
            (&["Commit and PR guidelines"], "", Some(Rank::Workflow)),
            (&["Build & Test"], "```bash\nx\n```", Some(Rank::Workflow)),
            (&["Commands", "On Linux"], "Use `make all`.", Some(Rank::Workflow)),
            (&["Adding commands"], "Each has a handler.", Some(Rank::Other)),
            (&["Testing conventions"], "Run `pytest -q`.", Some(Rank::Conventions)),
            (&["Setup and code style"], "", Some(Rank::Conventions)),
            (&["Project structure"], "", Some(Rank::Background)),
            (&["Code Style", "Python"], "", Some(Rank::ThisCode)),
            (&["Working on billing", "Money"], "", Some(Rank::ThisCode)),
            (&["Services (`src/billing_api/**`)"], "", Some(Rank::ThisCode)),
            (&["Go Idioms", "Errors"], "", None),
            (&["Backend (Go)"], "", None),
            (&["C/C++"], "", None),
            (&["Frontend (web/)", "Style"], "", None),
            (&["Where Things Go"], "", Some(Rank::Other)),
            (&["Appendix C"], "", Some(Rank::Other)),
            (&["Client/Server"], "", Some(Rank::Other)),
        ];
        let path = RepoPath::new("src/billing_api/cart.py").unwrap();
        for (titles, body, rank) in examples {
            assert_eq!(About::of(titles, body).rank_for(&path), rank, "{titles:?}");
        }
    }
}
