//! Turns a reviewer's sentence into weighted terms.

use std::collections::{BTreeMap, BTreeSet};

use super::concepts;

/// Grammar, and what reviewers say about any problem at all.
const STOP_WORDS: &str = "a about after all also an and another any are as at be because been before \
    being both but by can cannot could did do does doesn don due e each eg either etc even for from g \
    had has have here how i if in inside instead into is isn it its just like may might more must no \
    non not now of on one only or other rather s same should since so some still such t than that the \
    their them then there these they this those through to under up via was were when whenever where \
    whether which while who will with within without would \
    actual actually add allow always break bug call case cause change check code consider correct \
    correctly critical current currently ensure error exception fail failure fix function get give \
    handle happen improper incorrect incorrectly introduce issue lack lead likely line logic make mean \
    method missing need never new occur possible possibly potential potentially problem proper \
    properly raise result return risk run throw use used using value variable vulnerability \
    vulnerable wrong crash panic unexpected behavior behaviour";

const WORD: f32 = 1.0;
/// A whole identifier, beside its parts.
const IDENTIFIER: f32 = 1.5;
const CONCEPT: f32 = 2.0;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    Word(String),
    Concept(usize),
}

pub struct Terms(BTreeMap<Term, f32>);

impl Terms {
    pub fn of(text: &str) -> Self {
        static STOP: std::sync::LazyLock<BTreeSet<String>> =
            std::sync::LazyLock::new(|| STOP_WORDS.split_whitespace().map(stem).collect());
        let mut terms = BTreeMap::new();
        let mut plain = Vec::new();
        for name in names(text) {
            let parts = parts(name);
            if parts.len() > 1 {
                terms.insert(Term::Word(parts.join("_")), IDENTIFIER);
            }
            let stems = parts.iter().map(|part| stem(part)).filter(|stem| !STOP.contains(stem));
            terms.extend(stems.map(|stem| (Term::Word(stem), WORD)));
            plain.extend(parts);
        }
        let concepts = concepts::named_in(&plain.join(" "));
        terms.extend(concepts.into_iter().map(|kind| (Term::Concept(kind), CONCEPT)));
        Self(terms)
    }

    pub fn without_words_of(mut self, code: &Self) -> Self {
        self.0.retain(|term, _| matches!(term, Term::Concept(_)) || !code.0.contains_key(term));
        self
    }

    /// The cosine of the two, from 0 to 1. One shared word alone is chance.
    pub fn likeness(&self, other: &Self) -> f32 {
        let shared: f32 = self
            .0
            .iter()
            .filter(|(term, _)| other.0.contains_key(term))
            .map(|(_, weight)| weight)
            .sum();
        let total = |terms: &Self| terms.0.values().sum::<f32>();
        if shared <= WORD && self.0 != other.0 || shared == 0.0 {
            return 0.0;
        }
        shared / (total(self) * total(other)).sqrt()
    }

    /// Both name a known kind of defect, and not the same.
    pub fn names_other_defect_than(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.concepts(), other.concepts());
        !ours.is_empty() && !theirs.is_empty() && ours.is_disjoint(&theirs)
    }

    fn concepts(&self) -> BTreeSet<&Term> {
        self.0.keys().filter(|term| matches!(term, Term::Concept(_))).collect()
    }
}

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}

/// The lower-case words of `parseHTTPHeader` or `max_len`.
pub fn parts(name: &str) -> Vec<String> {
    let chars: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let ends_acronym = chars.get(at + 1).is_some_and(|next| next.is_lowercase());
        if at > 0 && c.is_uppercase() && (!chars[at - 1].is_uppercase() || ends_acronym) {
            spaced.push('_');
        }
        spaced.extend(c.to_lowercase());
    }
    spaced.split('_').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// Strips common English endings: "validates", "validated" and "validation" become one.
fn stem(word: &str) -> String {
    const ENDINGS: [&str; 16] = [
        "ations", "ation", "ating", "ated", "ates", "ate", "ions", "ion", "ing", "ies", "ied",
        "ed", "ly", "es", "s", "y",
    ];
    let is_stem = |rest: &&str| rest.len() >= 3 && !(word.ends_with("ss") && rest.ends_with('s'));
    let rest =
        ENDINGS.iter().find_map(|end| word.strip_suffix(end).filter(is_stem)).unwrap_or(word);
    let mut stem: Vec<char> =
        rest.strip_suffix('e').filter(is_stem).unwrap_or(rest).chars().collect();
    stem.dedup();
    stem.into_iter().collect()
}
