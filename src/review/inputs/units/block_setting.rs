//! The part of a key that says where a block stands among the statements of its owner.
//!
//! Its place is given in the base's text, which no typing changes. Only among blocks that were
//! added at one place does it name a neighbour, and then by that block's first words.

use std::collections::HashMap;

use super::blocks::Part;
use super::owners::{self, Owner, Words};
use super::statements;

/// The labels of each changed block. `registered` are the definitions among them whose order counts.
pub fn labels(
    old: &Words<'_>,
    new: &Words<'_>,
    blocks: &[(Part, Part)],
    registered: &[&Owner<'_>],
) -> Vec<Vec<String>> {
    let landmarks: Vec<Part> = statements::unique(old).into_iter().map(|(_, part)| part).collect();
    let heads: Vec<String> = blocks.iter().map(|(_, part)| head(&new[part.clone()])).collect();
    let mut namesakes: HashMap<(usize, &str), usize> = HashMap::new();
    for ((old_part, _), head) in blocks.iter().zip(&heads) {
        *namesakes.entry((old_part.start, head)).or_default() += 1;
    }

    let mut all = Vec::new();
    // Of the blocks added at the current place: the last one, and the last that is no import.
    let (mut place, mut last, mut last_statement) = (0, None, None);
    for ((old_part, new_part), head) in blocks.iter().zip(&heads) {
        let (removed, added) = (&old[old_part.clone()], &new[new_part.clone()]);
        let mut labels = Vec::new();
        if statements::is_comment(removed) && statements::is_comment(added) {
            all.push(labels);
            continue;
        }
        // Old text that stands only once says where it is. Any other is placed by what is below it.
        let landmark = landmarks.get(landmarks.partition_point(|part| part.start < old_part.start));
        if landmark.is_none_or(|part| part.end > old_part.end) && !old.is_empty() {
            let below = landmark.cloned().unwrap_or(old.len()..old.len());
            let between = statements::code(&old[old_part.start..below.start]).count();
            labels.push(format!("{between} above {}", owners::digest(&old[below])));
        }
        if let Some(first) = added.first() {
            let above = registered.partition_point(|owner| owner.lines.start < first.line);
            labels.extend(registered[..above].last().map(|owner| format!("below {}", owner.name)));
        }
        if old_part.start != place {
            (place, last, last_statement) = (old_part.start, None, None);
        }
        if removed.is_empty() {
            let is_import = statements::is_import(added);
            labels.extend(if is_import { last.clone() } else { last_statement.clone() });
            let is_distinct = namesakes[&(place, head.as_str())] == 1;
            let name = if is_distinct { head.clone() } else { owners::digest(added).to_string() };
            last = Some(format!("follows {name}"));
            if !is_import {
                last_statement.clone_from(&last);
            }
        }
        all.push(labels);
    }
    all
}

fn head(block: &Words<'_>) -> String {
    let code = block.iter().position(|word| !word.is_comment).unwrap_or(0);
    owners::terms(&block[code..]).take(4).collect::<Vec<_>>().join(" ")
}
