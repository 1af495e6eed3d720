//! Reads the tokens off a syntax tree.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tree_sitter::{Node, Tree};

use super::optional::{has_optional_braces, holds_script_statements, is_optional};
use super::{BodyShape, Token, TokenList, spelling};
use crate::syntax::Language;
use crate::syntax::regions::{is_comment, is_string};
use crate::syntax::walk::{kind_above, walk};
use crate::text::{Source, Span};

/// `earlier` is of another version of the text. Functions that it shares are not read again.
pub fn of(
    language: Language,
    tree: &Tree,
    source: &Source,
    earlier: Option<&TokenList>,
) -> TokenList {
    let mut writer = Writer {
        language,
        source,
        earlier,
        tokens: Vec::with_capacity(earlier.map_or(0, |earlier| earlier.tokens.len() + 64)),
        bodies: HashMap::new(),
        done: 0,
        line: 0,
        previous: None,
        starts_statement: true,
        brackets: Vec::new(),
        indents: Vec::new(),
        droppable_comma: None,
        in_directive: false,
        has_markup_space: false,
        end_of_markup_text: 0,
    };
    if language == Language::Php {
        writer.inline_html();
    }
    walk(tree, |node, ancestors| writer.visit(node, ancestors));
    writer.gap(source.as_str().len());
    TokenList { tokens: writer.tokens, source: source.clone(), bodies: writer.bodies }
}

struct Writer<'s> {
    language: Language,
    source: &'s Source,
    earlier: Option<&'s TokenList>,
    tokens: Vec<Token>,
    bodies: HashMap<BodyShape, Span>,
    /// The offset up to which the text has been read.
    done: usize,
    /// The line of the last token.
    line: usize,
    /// The last word that was not a comment.
    previous: Option<Span>,
    /// For the next token.
    starts_statement: bool,
    /// For each open bracket, whether a comma before its end would make a one-element tuple.
    brackets: Vec<bool>,
    /// The widths of Python's open blocks.
    indents: Vec<usize>,
    /// The index of a comma that is layout if a bracket closes next.
    droppable_comma: Option<usize>,
    /// Inside a C preprocessor line.
    in_directive: bool,
    /// A `{" "}` came last in JSX.
    has_markup_space: bool,
    end_of_markup_text: usize,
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
            self.comment(span);
            return false;
        }
        if self.is_statement(node, kind, ancestors) {
            self.starts_statement = true;
            if self.language.is_ecmascript() && node.is_named() && holds_script_statements(parent) {
                self.mark(span.start, "\n");
            }
        }
        if parent == "jsx_element" && kind != "jsx_opening_element" && self.markup(node, &span) {
            return false;
        }
        if self.language == Language::Ruby && kind == "argument_list" && !has_parentheses(node) {
            // `g (1) + 2` and `g -1` pass one argument, where `g(1) + 2` and `g - 1` add.
            self.mark(span.start, " ");
        }
        if kind == "template_string" {
            return true;
        } else if parent == "template_string" && kind != "template_substitution" {
            self.begin(&span);
            self.verbatim(span);
        } else if is_string(node) || self.language == Language::Ruby && kind == "subshell" {
            self.string(span, parent);
        } else if node.child_count() > 0 {
            return !(is_function_body(kind, parent) && self.copy_body(node, ancestors));
        } else if kind == "line_continuation" || self.slice(&span).trim().is_empty() {
            self.done = span.end;
        } else {
            let ends_code = self.language == Language::Php && self.slice(&span) == "?>";
            self.word(span, parent);
            if ends_code {
                self.inline_html();
            } else if !node.is_named()
                && is_optional(self.language, node, ancestors, self.source.as_str())
            {
                self.starts_statement =
                    self.tokens.pop().is_some_and(|token| token.starts_statement);
                self.droppable_comma = None;
            }
        }
        false
    }

    fn is_statement(&self, node: Node<'_>, kind: &str, ancestors: &[Node<'_>]) -> bool {
        if !node.is_named() && matches!(kind, "end" | "fi" | "done" | "#endif") {
            return true;
        }
        let Some(&parent) = ancestors.last() else { return false };
        holds_statements(parent.kind())
            && (node.is_named() && kind != "empty_statement" || kind == "}")
            && !has_optional_braces(parent, kind_above(ancestors, 2), self.source.as_str())
    }

    /// Takes the tokens of a function's body from the earlier text, if it had the same body.
    fn copy_body(&mut self, body: Node<'_>, ancestors: &[Node<'_>]) -> bool {
        let span = body.byte_range();
        let header = ancestors.last().map_or(span.start, Node::start_byte)..span.start;
        let shape = BodyShape {
            header: BuildHasherDefault::<DefaultHasher>::default().hash_one(self.slice(&header)),
            bytes: span.len(),
            nodes: body.descendant_count(),
            column: body.start_position().column,
            depth: self.indents.len(),
        };
        // An open bracket or directive changes how the body's lines are read.
        let is_inside =
            self.in_directive || self.language == Language::Python && !self.brackets.is_empty();
        if is_inside || span.start < self.done {
            return false;
        }
        self.bodies.insert(shape, span.clone());
        let Some(earlier) = self.earlier else { return false };
        let Some(old) = earlier.bodies.get(&shape) else { return false };
        if earlier.source.as_str().get(old.clone()) != Some(self.slice(&span)) {
            return false;
        }
        let first = earlier.tokens.partition_point(|token| token.span.start < old.start);
        let end = earlier.tokens.partition_point(|token| token.span.start < old.end);
        let (old_line, line) = (earlier.source.line_of(old.start), self.source.line_of(span.start));
        self.tokens.extend(earlier.tokens[first..end].iter().map(|token| Token {
            span: token.span.start - old.start + span.start
                ..token.span.end - old.start + span.start,
            line: token.line - old_line + line,
            ..token.clone()
        }));
        self.previous = Some(self.source.as_str().floor_char_boundary(span.end - 1)..span.end);
        (self.done, self.droppable_comma, self.starts_statement) = (span.end, None, false);
        true
    }

    /// Marks the space that JSX keeps before a child, and reads the child if it is text.
    fn markup(&mut self, node: Node<'_>, span: &Span) -> bool {
        if node.kind() == "jsx_expression" && matches!(self.slice(span), "{\" \"}" | "{' '}") {
            (self.has_markup_space, self.done) = (true, span.end);
            return true;
        }
        if !matches!(node.kind(), "jsx_text" | "html_character_reference") {
            self.markup_space(span.start, false);
            return false;
        }
        let mut start = span.start;
        for word in self.slice(span).split(|c: char| c.is_ascii_whitespace()) {
            if !word.is_empty() {
                self.markup_space(start, true);
                self.end_of_markup_text = start + word.len();
                self.begin(&(start..start + word.len()));
                self.push(start..start + word.len(), None);
            }
            start += word.len() + 1;
        }
        self.done = span.end;
        true
    }

    /// JSX drops space that holds a line end, except between two words of text.
    fn markup_space(&mut self, at: usize, is_text: bool) {
        let end_of_last = self.slice(&(0..at)).trim_ascii_end().len();
        let space = self.slice(&(end_of_last..at));
        let is_in_text = is_text && end_of_last == self.end_of_markup_text;
        let is_kept = !space.is_empty() && (is_in_text || !space.contains('\n'));
        if std::mem::take(&mut self.has_markup_space) || is_kept {
            self.mark(at, " ");
        }
    }

    /// PHP prints whatever stands outside its tags, every space included.
    fn inline_html(&mut self) {
        let rest = self.slice(&(self.done..self.source.as_str().len()));
        let mut start = self.done;
        for line in rest[..rest.find("<?").unwrap_or(rest.len())].split_inclusive('\n') {
            self.starts_statement |= start > self.done;
            self.push(start..start + line.len(), None);
            start += line.len();
        }
        self.done = start;
    }

    fn comment(&mut self, span: Span) {
        let (first, is_python) = (self.tokens.len(), self.language == Language::Python);
        let is_alone = self.source.position(span.start).1.trim().is_empty();
        let is_awaited = std::mem::take(&mut self.starts_statement);
        let mut start = span.start;
        for line in self.slice(&span).split('\n') {
            let (from, words) = (start + line.len() - line.trim_start().len(), line.trim());
            if !words.is_empty() {
                self.starts_statement = is_alone;
                self.push(from..from + words.len(), spelling::comment_line(words, is_python));
            }
            start += line.len() + 1;
        }
        for token in &mut self.tokens[first..] {
            token.is_comment = true;
        }
        (self.done, self.starts_statement) = (span.end, is_awaited);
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
                // What a stand-in hid from the parser may hold a string.
                let is_script = self.language.is_ecmascript();
                self.lines(span, |word| is_script.then(|| word.replace('\'', "\"")));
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
                if let Some(comma) = comma.filter(|&comma| comma < self.tokens.len()) {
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
        let (written, is_python) = (self.slice(&span), self.language == Language::Python);
        if is_python && parent == "expression_statement" {
            return self.lines(span, |line| Some(spelling::docstring_line(line)));
        }
        if written.contains('\n') {
            let first = self.tokens.len();
            self.verbatim(span);
            if is_python && written.ends_with("'''") && !written.contains("\"\"\"") {
                for token in &mut self.tokens[first..] {
                    token.spelling = Some(token.text(self.source).replace("'''", "\"\"\"").into());
                }
            }
        } else if is_python || self.language.is_ecmascript() {
            self.lines(span, spelling::double_quoted);
        } else if matches!(self.language, Language::Ruby | Language::Php) {
            self.lines(span, spelling::double_quoted_if_inert);
        } else {
            self.verbatim(span);
        }
    }

    /// One token for each line of `span`, with all its space.
    fn verbatim(&mut self, span: Span) {
        let mut start = span.start;
        for line in self.slice(&span).split_inclusive('\n') {
            self.push(start..start + line.len(), None);
            start += line.len();
        }
        self.done = span.end;
    }

    /// One token for each line of `span` that is not blank, as written or as respelt.
    fn lines(&mut self, span: Span, respell: impl Fn(&str) -> Option<String>) {
        let mut start = span.start;
        for line in self.slice(&span).split('\n') {
            let spelling = respell(line);
            if !spelling.as_deref().unwrap_or(line).trim().is_empty() {
                self.push(start..start + line.len(), spelling);
            }
            start += line.len() + 1;
        }
        self.done = span.end;
    }

    fn push(&mut self, span: Span, spelling: Option<String>) {
        self.add(span, spelling.map(Cow::Owned));
    }

    fn mark(&mut self, at: usize, meaning: &'static str) {
        self.add(at..at, Some(Cow::Borrowed(meaning)));
    }

    fn add(&mut self, span: Span, spelling: Option<Cow<'static, str>>) {
        if span.start >= self.source.line_start(self.line + 1) {
            self.line = self.source.line_of(span.start);
        }
        let starts_statement = std::mem::take(&mut self.starts_statement);
        self.tokens.push(Token {
            span,
            line: self.line,
            starts_statement,
            is_comment: false,
            spelling,
        });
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
                // Whether `g -1` passes an argument depends on what `g` is, which no grammar knows.
                let is_ambiguous =
                    matches!(word, "-" | "+" | "*" | "**" | "&" | "/" | "%" | "[" | "<<" | "::");
                let is_tight = !self
                    .slice(&(span.end..self.source.as_str().len()))
                    .starts_with(char::is_whitespace);
                let follows_name = before.ends_with(|c: char| c.is_alphabetic() || c == '_');
                if is_ambiguous && is_tight && follows_name && !between.is_empty() && !starts_line {
                    self.mark(span.start, " ");
                }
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
        self.push(at..at, Some(format!("\n{}", "\t".repeat(self.indents.len()))));
    }
}

fn holds_statements(kind: &str) -> bool {
    holds_script_statements(kind)
        || matches!(kind, "module" | "source_file" | "translation_unit" | "compilation_unit")
        || matches!(kind, "block" | "compound_statement" | "statement_list" | "body_statement")
        || matches!(kind, "declaration_list" | "field_declaration_list" | "constructor_body")
        || matches!(kind, "enum_variant_list" | "enumerator_list" | "enum_body")
        || matches!(kind, "match_block" | "switch_body" | "switch_block" | "switch_section")
        || matches!(kind, "case_statement" | "switch_block_statement_group" | "case_item")
        || matches!(kind, "then" | "else" | "do" | "do_group" | "begin")
        || matches!(kind, "preproc_if" | "preproc_ifdef" | "preproc_else" | "preproc_elif")
}

fn has_parentheses(arguments: Node<'_>) -> bool {
    arguments.child(0).is_some_and(|first| first.kind() == "(")
}

fn is_function_body(kind: &str, parent: &str) -> bool {
    matches!(kind, "block" | "compound_statement" | "statement_block" | "body_statement")
        && (parent.contains("function") || parent.contains("method"))
}
