//! The lines of PEM, OpenSSH and PGP private keys, wherever they stand: in string literals, behind
//! line numbers or diff marks, JSON-escaped, or with one end cut off.

use std::sync::LazyLock;

use regex::Regex;

use super::{PRIVATE_KEY, Secret, Span, is_fake};

/// Lines without key material that may follow the opening line (headers) or the body (its short
/// last line, a checksum).
const MAX_GAP: usize = 5;

/// The body of the smallest real key, an Ed25519 one.
const MIN_BODY: usize = 64;

static PIECES: LazyLock<Regex> = LazyLock::new(|| {
    let armour = r"-----(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";
    Regex::new(&format!(r"{armour}|\n|\\+[nrt]|(?:[A-Za-z0-9+/=]|\\/)+")).expect("a tested pattern")
});

#[derive(Default)]
struct Block {
    opened: bool,
    body: Vec<Span>,
    /// The last word of the line after the body: the key's end, if the closing line follows.
    tail: Option<Span>,
    /// Line ends since the opening line or the last piece of body.
    gap: usize,
}

pub(super) fn may_be_in(text: &str) -> bool {
    text.contains("PRIVATE KEY")
}

pub(super) fn scan(text: &str) -> Vec<Secret> {
    let mut found = Vec::new();
    if !may_be_in(text) {
        return found;
    }
    let mut block = Block::default();
    let mut last_word = None;
    for piece in PIECES.find_iter(text) {
        let word = piece.as_str();
        if word.starts_with("-----") {
            let opened = word.starts_with("-----BEGIN");
            // A key squeezed onto one line has no line end before its closing mark.
            block.tail = block.tail.or(last_word.take().filter(|_| block.gap == 0));
            let ended = std::mem::replace(&mut block, Block { opened, ..Block::default() });
            ended.finish(text, !opened, &mut found);
        } else if word.trim_start_matches('\\').len() == 1 && word.starts_with(['\n', '\\']) {
            block.tail = block.tail.or(last_word.take());
            block.gap += usize::from(word.ends_with(['\n', 'n']));
            if block.gap > MAX_GAP {
                std::mem::take(&mut block).finish(text, false, &mut found);
            }
        } else {
            // A leading `+` may be a diff's, and the line must get the same mask with and without.
            let word = word.trim_start_matches('+');
            let span = piece.end() - word.len()..piece.end();
            if is_path(&text[span.end..]) {
                continue;
            }
            if word.len() >= 32 || block.opened && word.len() >= 16 && has_digit(word) {
                block.body.push(span);
                (block.tail, block.gap, last_word) = (None, 0, None);
            } else if word.len() >= 3 && !word.bytes().all(|byte| byte.is_ascii_digit()) {
                last_word = Some(span).filter(|_| !block.body.is_empty());
            }
        }
    }
    block.finish(text, false, &mut found);
    found
}

/// Search results put the file's path before each line.
fn is_path(after: &str) -> bool {
    matches!(after.as_bytes(), [b'.' | b'_' | b'-', next, ..] if next.is_ascii_alphanumeric())
}

fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}

impl Block {
    fn finish(self, text: &str, closed: bool, found: &mut Vec<Secret>) {
        if self.body.is_empty() || !(self.opened || closed) {
            return;
        }
        let lines = || self.body.iter().map(|span| &text[span.clone()]);
        // Real keys have runs of `A`, which are zero bytes, and now and then spell a word.
        let real = self.opened
            && closed
            && lines().map(str::len).sum::<usize>() >= MIN_BODY
            && lines().any(|line| has_digit(line) && (line.len() > 200 || !is_fake(line)));
        let spans = self.body.iter().cloned().chain(self.tail.filter(|_| closed));
        found.extend(spans.enumerate().map(|(index, span)| Secret {
            span,
            kind: PRIVATE_KEY,
            well_known: real && index == 0,
        }));
    }
}
