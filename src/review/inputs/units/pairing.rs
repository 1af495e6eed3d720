//! Decides which old owner became which new one.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::owners::{self, Owner};
use crate::finding::UnitKind;
use crate::text::quote::skeleton;

/// Where more symbols than this were replaced at one spot, none is taken for a rename.
const MAX_RIVALS: usize = 12;

pub struct Pairs {
    /// By the index of a new owner.
    pub old_of: Vec<Option<usize>>,
    /// By the index of an old owner.
    pub new_of: Vec<Option<usize>>,
    /// For an old owner, the nearest one before it, with the same parent, that has a pair.
    survivor_before: Vec<Option<usize>>,
}

/// An owner as a rule of pairing sees it.
struct Contender<'a> {
    index: usize,
    owner: &'a Owner<'a>,
    /// The old index of its parent, and its name within that parent.
    home: Option<(usize, &'a str)>,
}

pub fn pair(olds: &[Owner<'_>], news: &[Owner<'_>]) -> Pairs {
    let (old_of, new_of) = (vec![None; news.len()], vec![None; olds.len()]);
    let mut pairs = Pairs { old_of, new_of, survivor_before: Vec::new() };
    pairs.join(0, 0);
    // Parents first, so that `fmt` of `impl Debug` never pairs with `fmt` of `impl Display`,
    // and the methods of a renamed class find each other.
    for depth in 1..=olds.iter().map(|owner| owner.depth).max().unwrap_or(0) {
        let old = candidates(olds, depth, Some);
        let new = candidates(news, depth, |parent| pairs.old_of[parent]);
        let is_type = |it: &Contender<'_>| it.owner.kind == UnitKind::Type;
        pairs.by(&old, &new, |it| Some((it.home?, it.owner.digest)));
        pairs.by(&old, &new, |it| Some((it.home?, skeleton(it.owner.signature))));
        pairs.by(&old, &new, |it| Some((it.owner.name, it.owner.digest)));
        pairs.by_likeness(&old, &new, |it, _| Some((it.home?, is_type(it))));
        pairs.by_likeness(&old, &new, |it, _| Some((it.owner.name, is_type(it))));
        pairs.by(&old, &new, |it| Some((it.home?, is_type(it))));

        let old_before = survivors_before(olds, |it| pairs.new_of[it].map(|_| it));
        let new_before = survivors_before(news, |it| pairs.old_of[it]);
        pairs.by_likeness(&old, &new, |it, is_old| {
            let before = if is_old { &old_before } else { &new_before };
            Some((it.home?.0, before[it.index], is_type(it)))
        });
    }
    pairs.survivor_before = survivors_before(olds, |it| pairs.new_of[it].map(|_| it));
    pairs
}

fn candidates<'a>(
    owners: &'a [Owner<'a>],
    depth: usize,
    old_index: impl Fn(usize) -> Option<usize>,
) -> Vec<Contender<'a>> {
    let at_depth = owners.iter().enumerate().filter(|(_, owner)| owner.depth == depth);
    at_depth
        .map(|(index, owner)| {
            let local_name = owner.name.strip_prefix(owners[owner.parent].name);
            Contender { index, owner, home: old_index(owner.parent).zip(local_name) }
        })
        .collect()
}

/// For each owner, the old index of the nearest paired sibling before it.
fn survivors_before(
    owners: &[Owner<'_>],
    old_index: impl Fn(usize) -> Option<usize>,
) -> Vec<Option<usize>> {
    let mut before: Vec<Option<usize>> = Vec::with_capacity(owners.len());
    for owner in owners {
        before.push(owner.previous.and_then(|it| old_index(it).or(before[it])));
    }
    before
}

impl Pairs {
    /// The line of the new text at which a deleted owner stood.
    pub fn place_of_deleted(
        &self,
        mut index: usize,
        olds: &[Owner<'_>],
        news: &[Owner<'_>],
    ) -> usize {
        let parent = loop {
            match self.new_of[olds[index].parent] {
                Some(parent) => break parent,
                None => index = olds[index].parent,
            }
        };
        let (deleted, old_parent) = (&olds[index], &olds[olds[index].parent]);
        let survivor = self.survivor_before[index].and_then(|it| Some((it, self.new_of[it]?)));
        let (old_from, new_from) = match survivor {
            Some((old, new)) => (olds[old].lines.end, news[new].lines.end),
            None => (old_parent.lines.start, news[parent].lines.start),
        };
        // Past as many of the parent's own words as stood between the two.
        let count = |owner: &Owner<'_>, line| owner.words.partition_point(|word| word.line < line);
        let between =
            count(old_parent, deleted.lines.start).saturating_sub(count(old_parent, old_from));
        let mut after = news[parent].words[count(&news[parent], new_from)..].iter().take(between);
        after.next_back().map_or(new_from, |word| word.line + 1)
    }

    fn join(&mut self, old: usize, new: usize) {
        self.new_of[old] = Some(new);
        self.old_of[new] = Some(old);
    }

    /// Pairs owners with equal keys, in order.
    fn by<'a, K: Hash + Eq>(
        &mut self,
        old: &[Contender<'a>],
        new: &[Contender<'a>],
        key: impl Fn(&Contender<'a>) -> Option<K>,
    ) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for it in old.iter().filter(|it| self.new_of[it.index].is_none()) {
            if let Some(key) = key(it) {
                waiting.entry(key).or_default().push_back(it.index);
            }
        }
        for it in new {
            if self.old_of[it.index].is_none()
                && let Some(old) = key(it).and_then(|key| waiting.get_mut(&key)?.pop_front())
            {
                self.join(old, it.index);
            }
        }
    }

    /// Pairs owners with equal keys, the most alike first, so that a new neighbour steals no pair.
    fn by_likeness<'a, K: Hash + Eq>(
        &mut self,
        old: &[Contender<'a>],
        new: &[Contender<'a>],
        key: impl Fn(&Contender<'a>, bool) -> Option<K>,
    ) {
        let mut groups: HashMap<K, [Vec<&Contender<'a>>; 2]> = HashMap::new();
        for (side, (candidates, paired)) in
            [(old, &self.new_of), (new, &self.old_of)].into_iter().enumerate()
        {
            for it in candidates.iter().filter(|it| paired[it.index].is_none()) {
                if let Some(key) = key(it, side == 0) {
                    groups.entry(key).or_default()[side].push(it);
                }
            }
        }
        for [old, new] in groups.into_values() {
            if old.is_empty() || old.len().min(new.len()) > MAX_RIVALS {
                continue;
            }
            let terms = |it: &&Contender<'a>| (it.index, owners::terms(&it.owner.words).collect());
            let new: Vec<(usize, HashSet<&str>)> = new.iter().map(terms).collect();
            let mut ranked = Vec::new();
            for (old, old_terms) in old.iter().map(terms) {
                for (new, new_terms) in &new {
                    let shared = new_terms.intersection(&old_terms).count();
                    let all = new_terms.len() + old_terms.len() - shared;
                    ranked.push((std::cmp::Reverse(shared * 1000 / all.max(1)), old, *new));
                }
            }
            ranked.sort_unstable();
            for (_, old, new) in ranked {
                if self.new_of[old].is_none() && self.old_of[new].is_none() {
                    self.join(old, new);
                }
            }
        }
    }
}
