//! A text without its layout: two texts that differ only in layout give equal tokens.
//!
//! Where layout carries meaning, such as Python's indentation or Go's line ends, an empty token
//! in front of the next word stands for it.

use tree_sitter::{Node, Tree};

use super::Language;
use super::regions::{is_comment, is_string};
use super::walk::{kind_above, text, walk};
use crate::text::{RepoPath, Source, Span};

/// Never longer than a line.
#[derive(Clone, Debug)]
pub struct Token {
    pub span: Span,
    pub line: usize,
    /// Its canonical spelling, where that is not the source's.
    spelling: Option<Box<str>>,
}

impl Token {
    pub fn text<'a>(&'a self, source: &'a Source) -> &'a str {
        (self.spelling.as_deref().or_else(|| source.as_str().get(self.span.clone()))).unwrap_or("")
    }

    /// Without a grammar, only blank lines and trailing spaces are known to be layout.
    pub fn of_plain_text(path: &RepoPath, source: &Source) -> Vec<Self> {
        let is_json = path.extension() == "json";
        let mut tokens = Vec::new();
        for line in 0..source.line_count() {
            let (start, text) = (source.line_start(line), source.line(line).trim_end());
            let mut push = |span: Span| {
                tokens.push(Self {
                    span: start + span.start..start + span.end,
                    line,
                    spelling: None,
                });
            };
            if is_json {
                json_words(text).for_each(push);
            } else if !text.is_empty() {
                push(0..text.len());
            }
        }
        tokens
    }
}

fn json_words(line: &str) -> impl Iterator<Item = Span> {
    static WORD: std::sync::LazyLock<Option<regex::Regex>> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r#""(?:[^"\\]|\\.)*"|//.*|[\w.+-]+|\S"#).ok()
    });
    WORD.iter().flat_map(move |word| word.find_iter(line)).map(|found| found.range())
}

pub fn of(language: Language, tree: &Tree, source: &Source) -> Vec<Token> {
    let mut writer = Writer {
        language,
        source,
        tokens: Vec::new(),
        done: 0,
        previous: None,
        brackets: Vec::new(),
        indents: Vec::new(),
        droppable_comma: None,
        in_directive: false,
    };
    walk(tree, |node, ancestors| writer.visit(node, ancestors));
    writer.gap(source.as_str().len());
    writer.tokens
}

struct Writer<'s> {
    language: Language,
    source: &'s Source,
    tokens: Vec<Token>,
    /// The offset up to which the text has been read.
    done: usize,
    /// The last word that was not a comment.
    previous: Option<Span>,
    /// For each open bracket, whether a comma before its end would make a one-element tuple.
    brackets: Vec<bool>,
    /// The widths of Python's open blocks.
    indents: Vec<usize>,
    /// The index of a comma that is layout if a bracket closes next.
    droppable_comma: Option<usize>,
    /// Inside a C preprocessor line.
    in_directive: bool,
}

impl<'s> Writer<'s> {
    fn visit(&mut self, node: Node<'_>, ancestors: &[Node<'_>]) -> bool {
        let span = node.start_byte().max(self.done)..node.end_byte();
        if span.is_empty() {
            return false;
        }
        self.gap(span.start);
        let (kind, parent) = (node.kind(), kind_above(ancestors, 1));
        if is_comment(node) {
            self.lines(span, |line| Some(line.split_whitespace().collect::<Vec<_>>().join(" ")));
            return false;
        }
        if self.language.is_ecmascript() && node.is_named() && holds_statements(parent) {
            self.mark(span.start, "\n");
        }
        if is_string(node) {
            self.string(span, parent);
        } else if node.child_count() > 0 {
            return true;
        } else if matches!(kind, "jsx_text" | "text") {
            self.gap(span.end);
        } else if kind == "line_continuation" || self.slice(&span).trim().is_empty() {
            self.done = span.end;
        } else {
            self.word(span, parent);
            if !node.is_named() && is_optional(self.language, node, ancestors, self.source) {
                self.tokens.pop();
                self.droppable_comma = None;
            }
        }
        false
    }

    fn slice(&self, span: &Span) -> &'s str {
        self.source.as_str().get(span.clone()).unwrap_or_default()
    }

    /// Text that no node shows, such as a half-typed line: one token to a word.
    fn gap(&mut self, end: usize) {
        while let Some(start) = self.slice(&(self.done..end)).find(|c: char| !c.is_whitespace()) {
            let start = self.done + start;
            let rest = self.slice(&(start..end));
            let span = start..start + rest.find(char::is_whitespace).unwrap_or(rest.len());
            if self.slice(&span) == "\\" {
                self.done = span.end;
            } else {
                self.begin(&span);
                self.lines(span, |_| None);
            }
        }
    }

    fn word(&mut self, span: Span, parent: &str) {
        let word = self.slice(&span);
        let before = self.previous.as_ref().map_or("", |span| self.slice(span));
        let comma = self.droppable_comma;
        self.begin(&span);
        match word {
            "(" | "[" | "{" => {
                let is_call = before.ends_with(|c: char| c == '!' || c.is_alphanumeric());
                let is_tuple = matches!(parent, "tuple" | "tuple_expression" | "tuple_type")
                    || matches!(parent, "tuple_pattern" | "subscript")
                    || parent == "token_tree" && word == "(" && !is_call;
                self.brackets.push(is_tuple);
            }
            ")" | "]" | "}" | ">" => {
                if let Some(comma) = comma {
                    self.tokens.remove(comma);
                }
                if word != ">" {
                    self.brackets.pop();
                }
            }
            "," => {
                let makes_tuple = self.brackets.last_mut().is_some_and(std::mem::take);
                let is_hole = matches!(before, "," | "[");
                let is_optional = !makes_tuple && !is_hole && self.language != Language::Bash;
                self.droppable_comma = is_optional.then_some(self.tokens.len());
            }
            _ => {}
        }
        self.lines(span, |_| None);
    }

    fn string(&mut self, span: Span, parent: &str) {
        self.begin(&span);
        let is_python = self.language == Language::Python;
        if is_python && parent == "expression_statement" {
            // A docstring is indented with its code.
            return self.lines(span, |line| Some(line.trim().replace("'''", "\"\"\"")));
        }
        let written = self.slice(&span);
        if (is_python || self.language.is_ecmascript()) && !written.contains('\n') {
            return self.lines(span, double_quoted);
        }
        let mut start = span.start;
        for line in written.split_inclusive('\n') {
            self.push(start..start + line.len(), None);
            start += line.len();
        }
        self.done = span.end;
    }

    /// One token for each line of `span` that is not blank.
    fn lines(&mut self, span: Span, spelling: impl Fn(&str) -> Option<String>) {
        let mut start = span.start;
        for line in self.slice(&span).split('\n') {
            if !line.trim().is_empty() {
                self.push(start..start + line.len(), spelling(line).map(Into::into));
            }
            start += line.len() + 1;
        }
        self.done = span.end;
    }

    fn push(&mut self, span: Span, spelling: Option<Box<str>>) {
        self.tokens.push(Token { line: self.source.line_of(span.start), span, spelling });
    }

    fn mark(&mut self, at: usize, meaning: &str) {
        self.push(at..at, Some(meaning.into()));
    }

    /// Marks the layout in front of a word, where the language reads it.
    fn begin(&mut self, span: &Span) {
        self.droppable_comma = None;
        let previous = self.previous.replace(span.clone());
        let before = previous.as_ref().map_or("", |span| self.slice(span));
        let between = previous.map_or("\n", |it| self.slice(&(it.end..span.start)));
        let starts_line =
            between.split_inclusive('\n').any(|it| it.ends_with('\n') && !it.ends_with("\\\n"));
        let word = self.slice(span);
        let closes = matches!(word, ")" | "]" | "}");
        let is_break = match self.language {
            Language::Python => {
                if matches!(word, "def" | "class") {
                    self.brackets.clear();
                }
                if starts_line && self.brackets.is_empty() {
                    self.indentation(span.start);
                }
                false
            }
            Language::Go => {
                let continues = before.ends_with(|c| ",.([{=+-*/%&|^<:".contains(c));
                starts_line && !closes && (!continues || matches!(before, "++" | "--"))
            }
            Language::Ruby => {
                let continues =
                    matches!(before, "," | "." | "(" | "[" | "{" | "=" | "&&" | "||" | "+");
                starts_line && !continues && !closes && !matches!(word, "." | "&.")
            }
            Language::Bash => {
                let is_operator =
                    |it| matches!(it, "|" | "&&" | "||" | ";" | ";;" | "(" | ")" | "{");
                let is_break = starts_line && !matches!(before, "|" | "&&" | "||");
                // `a= b` and `"$a""$b"`: here it is the lack of a space that speaks.
                if between.is_empty() && !is_operator(word) && !is_operator(before) {
                    self.mark(span.start, "");
                }
                is_break
            }
            Language::C | Language::Cpp => {
                // `#define F(x)` is not `#define F (x)`, and the line's end ends it.
                if self.in_directive && !starts_line && word.starts_with('(') && between.is_empty()
                {
                    self.mark(span.start, "");
                }
                self.in_directive = word == "#define" || self.in_directive && !starts_line;
                if self.in_directive {
                    self.mark(span.start, "#");
                }
                false
            }
            _ => false,
        };
        if is_break {
            self.mark(span.start, "\n");
        }
    }

    /// Marks the depth of a Python statement, whatever the width of a level.
    fn indentation(&mut self, at: usize) {
        let width = at - self.source.line_start(self.source.line_of(at));
        while self.indents.pop_if(|open| *open > width).is_some() {}
        if self.indents.last().map_or(width > 0, |&open| open < width) {
            self.indents.push(width);
        }
        self.mark(at, &format!("\n{}", "\t".repeat(self.indents.len())));
    }
}

fn holds_statements(kind: &str) -> bool {
    matches!(kind, "program" | "statement_block" | "class_body" | "switch_case" | "switch_default")
        || matches!(kind, "interface_body" | "object_type")
}

/// Punctuation that formatters add and remove, and that means nothing where it stands.
fn is_optional(
    language: Language,
    node: Node<'_>,
    ancestors: &[Node<'_>],
    source: &Source,
) -> bool {
    let Some(&parent) = ancestors.last() else { return false };
    let only_child = || parent.named_child(0).filter(|_| parent.named_child_count() == 1);
    let is_script = language.is_ecmascript();
    match (node.kind(), parent.kind(), kind_above(ancestors, 2)) {
        (";", kind, _) => {
            is_script && !matches!(kind, "empty_statement" | "for_statement" | "ERROR")
        }
        (",", "match_arm" | "interface_body" | "object_type", _) => true,
        (",", "where_clause", _) => node.end_byte() == parent.end_byte(),
        ("|", "union_type", _) => is_script && node.start_byte() == parent.start_byte(),
        ("(" | ")", "import_from_statement", _) => true,
        ("(" | ")", "formal_parameters", "arrow_function") => only_child().is_some_and(|it| {
            text(it, source.as_str()).chars().all(|c| c.is_alphanumeric() || c == '_')
        }),
        ("(" | ")", "parenthesized_expression", holder) => {
            let is_whole_value =
                matches!(holder, "return_statement" | "variable_declarator" | "assignment")
                    || language == Language::Python
                        && matches!(holder, "if_statement" | "while_statement");
            let wraps_markup = |it: Node<'_>| it.kind().starts_with("jsx_");
            (is_script || language == Language::Python)
                && only_child().is_some_and(|it| {
                    wraps_markup(it) || is_whole_value && it.kind() != "sequence_expression"
                })
        }
        ("{" | "}", "block", "match_arm" | "closure_expression") => {
            only_child().is_some_and(|it| !text(it, source.as_str()).ends_with(';'))
        }
        _ => false,
    }
}

/// A Python or JavaScript string as it reads between double quotes.
fn double_quoted(written: &str) -> Option<String> {
    let at = written.find(['\'', '"'])?;
    let (prefix, quoted) = written.split_at(at);
    let is_plain = prefix.chars().all(|c| "bfuBFU".contains(c));
    let quote = quoted.chars().next().filter(|_| is_plain)?;
    let mut inner = quoted.strip_prefix(quote)?.strip_suffix(quote)?.chars();
    let mut result = format!("{}\"", prefix.to_ascii_lowercase());
    while let Some(c) = inner.next() {
        let escaped = if c == '\\' { inner.next() } else { None };
        match escaped {
            Some(quote @ ('\'' | '"')) => result.push(quote),
            _ => result.extend([c].into_iter().chain(escaped)),
        }
    }
    Some(result + "\"")
}
