//! Random branches in every parsed language. After a review, a change of meaning must leave
//! a unit unreviewed, and a change of style must give the same keys and move no finding.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::tests::{keys, units};
use crate::review::tests::world::World;
use crate::syntax::Outline;
use crate::text::quote::{self, Place};
use crate::text::{RepoPath, Source};

/// How a language writes things. `@` stands for a name or a condition.
struct Notation {
    path: &'static str,
    file: [&'static str; 2],
    function: [&'static str; 2],
    branch: [&'static str; 2],
    /// Around a function, to change what it means.
    guard: [&'static str; 2],
    /// Written before a call that stands outside any function.
    outer_call: Option<&'static str>,
    end: &'static str,
}

const BRACES: Notation = Notation {
    path: "",
    file: ["", ""],
    function: ["function @() {", "}"],
    branch: ["if (@) {", "}"],
    guard: ["if (debug) {", "}"],
    outer_call: Some(""),
    end: ";",
};
const C: Notation = Notation {
    function: ["void @() {", "}"],
    guard: ["#ifdef DEBUG", "#endif"],
    outer_call: None,
    ..BRACES
};
const CLASS: Notation = Notation { file: ["class A {", "}"], outer_call: Some("int v@ = "), ..C };

const NOTATIONS: [Notation; 13] = [
    Notation { path: "a.js", ..BRACES },
    Notation { path: "a.ts", ..BRACES },
    Notation { path: "a.tsx", function: ["const @ = () => {", "}"], ..BRACES },
    Notation { path: "a.php", file: ["<?php", ""], ..BRACES },
    Notation { path: "a.c", ..C },
    Notation { path: "a.cpp", outer_call: Some("int v@ = "), ..C },
    Notation { path: "a.cs", ..CLASS },
    Notation { path: "A.java", guard: ["static class Inner {", "}"], ..CLASS },
    Notation {
        path: "a.rs",
        function: ["fn @() {", "}"],
        branch: ["if @ {", "}"],
        guard: ["#[cfg(test)] mod tests {", "}"],
        ..C
    },
    Notation {
        path: "a.go",
        file: ["package a", ""],
        function: ["func @() {", "}"],
        branch: ["if @ {", "}"],
        guard: ["", ""],
        end: "",
        ..C
    },
    Notation {
        path: "a.py",
        function: ["def @():", ""],
        branch: ["if @:", ""],
        guard: ["if debug:", ""],
        end: "",
        ..BRACES
    },
    Notation {
        path: "a.rb",
        file: ["class A", "end"],
        function: ["def @", "end"],
        branch: ["if @", "end"],
        guard: ["private", "public"],
        end: "",
        ..BRACES
    },
    Notation {
        path: "a.sh",
        function: ["@() {", "}"],
        branch: ["if @; then", "fi"],
        guard: ["if debug; then", "fi"],
        end: "",
        ..BRACES
    },
];

#[derive(Clone, PartialEq)]
struct Function {
    number: usize,
    /// Each call's argument. The first `in_branch` calls stand inside an `if`.
    calls: Vec<usize>,
    in_branch: usize,
}

#[derive(Clone, PartialEq)]
enum Member {
    Function(Function),
    Call(usize),
}

#[derive(Clone, PartialEq)]
struct SampleProgram {
    parts: Vec<Member>,
    guarded: Vec<Function>,
}

#[derive(Clone, Copy)]
struct CodeStyle {
    indent: &'static str,
    is_other: bool,
    /// Calls whose argument is a multiple of this are wrapped.
    wraps: usize,
}

const PLAIN: CodeStyle = CodeStyle { indent: "    ", is_other: false, wraps: usize::MAX };

impl Notation {
    fn is(&self, extensions: &[&str]) -> bool {
        extensions.iter().any(|extension| self.path.ends_with(extension))
    }

    fn call(&self, argument: usize, style: CodeStyle) -> String {
        let is_script = self.is(&[".js", ".ts", ".tsx"]);
        let has_two_quotes = is_script || self.is(&[".py", ".rb", ".php"]);
        let text = if has_two_quotes && !style.is_other { "'k'" } else { "\"k\"" };
        let end = if is_script && style.is_other { "" } else { self.end };
        let comma = if self.is(&[".c", ".cpp", ".cs", ".java"]) { "" } else { "," };
        let indent = style.indent;
        match (self.is(&[".sh"]), (argument + 1).is_multiple_of(style.wraps)) {
            (true, false) => format!("log {text} {argument}"),
            (true, true) => format!("log {text} \\\n{indent}{argument}"),
            (false, false) => format!("log({text}, {argument}){end}"),
            (false, true) => format!("log(\n{indent}{text},\n{indent}{argument}{comma}\n){end}"),
        }
    }

    fn function(&self, function: &Function, style: CodeStyle) -> String {
        let calls = |calls: &[usize]| -> String {
            let gap = |call: usize| if call % 10 == 9 { "\n" } else { "" };
            calls.iter().map(|&call| format!("{}\n{}", self.call(call, style), gap(call))).collect()
        };
        let (inside, after) = function.calls.split_at(function.in_branch);
        let body = around(self.branch, "ready", &calls(inside), style) + &calls(after);
        around(self.function, &format!("f{}", function.number), &body, style)
    }

    fn write(&self, program: &SampleProgram, style: CodeStyle) -> String {
        let mut parts = Vec::new();
        for part in &program.parts {
            match (part, self.outer_call) {
                (Member::Function(function), _) => parts.push(self.function(function, style)),
                (Member::Call(call), Some(before)) => {
                    parts.push(
                        before.replace('@', &call.to_string()) + &self.call(*call, style) + "\n",
                    );
                }
                (Member::Call(_), None) => {}
            }
        }
        let guarded: String =
            program.guarded.iter().map(|function| self.function(function, style)).collect();
        parts.push(around(self.guard, "", &guarded, style));
        around(self.file, "", &parts.join(if style.is_other { "\n\n" } else { "\n" }), style)
    }
}

fn around([open, close]: [&str; 2], name: &str, body: &str, style: CodeStyle) -> String {
    if open.is_empty() {
        return body.to_owned();
    }
    let body: String =
        body.trim_end().lines().map(|line| format!("{}{line}\n", style.indent)).collect();
    format!("{}\n{body}{close}\n", open.replace('@', name))
}

/// A base, and a branch that adds to it.
fn branch(rng: &mut Rng, has_long_function: bool) -> (SampleProgram, SampleProgram) {
    let mut next = 10;
    let mut fresh = || {
        next += 1;
        next
    };
    let mut function = |length: usize| {
        // The calls with 0 are equal quotes.
        let calls = (0..length).map(|at| if at % 4 == 2 { 0 } else { fresh() }).collect();
        Function { number: fresh(), calls, in_branch: 2 }
    };
    let mut base = SampleProgram { parts: Vec::new(), guarded: vec![function(4), function(4)] };
    for at in 0..3 {
        let length = if has_long_function && at == 0 { 160 } else { rng.usize(4..9) };
        base.parts.extend([Member::Function(function(length)), Member::Call(1000 + at)]);
    }
    let mut branch = base.clone();
    for (at, part) in branch.parts.iter_mut().enumerate() {
        if let Member::Function(function) = part
            && at < 4
        {
            let place = rng.usize(3..function.calls.len());
            function.calls.splice(place..place, [2000 + 10 * at, 2001 + 10 * at]);
        }
    }
    let place = rng.usize(..=branch.parts.len());
    branch.parts.splice(place..place, [Member::Call(3000), Member::Call(3001)]);
    branch.parts.insert(rng.usize(..=branch.parts.len()), Member::Function(function(7)));
    (base, branch)
}

/// One change of meaning and its name, or `None` where the language has no such change.
fn mutated(
    notation: &Notation,
    branch: &SampleProgram,
    kind: usize,
    rng: &mut Rng,
) -> Option<(&'static str, SampleProgram)> {
    let mut program = branch.clone();
    let places = |wants_call: bool| -> Vec<usize> {
        (0..branch.parts.len())
            .filter(|&at| matches!(branch.parts[at], Member::Call(_)) == wants_call)
            .collect()
    };
    let (at, call) = (rng.choice(places(false))?, rng.choice(places(true))?);
    let Member::Function(function) = &mut program.parts[at] else { return None };
    let (one, other) = (rng.usize(..function.calls.len()), rng.usize(..function.calls.len()));
    let name = match kind {
        0 => {
            function.calls.swap(one, other);
            "swap two statements"
        }
        1 => {
            function.calls.insert(other, function.calls[one]);
            "duplicate a statement"
        }
        2 => {
            function.in_branch += 1;
            "indent a statement into a branch"
        }
        3 => {
            let added = function.calls.iter().position(|call| *call >= 2000)?;
            function.calls.remove(added);
            "revert a part"
        }
        4 if !notation.guard[0].is_empty() => {
            program.guarded.push(function.clone());
            program.parts.remove(at);
            "move a function under a guard"
        }
        5 if !notation.guard[0].is_empty() => {
            program.parts.insert(at, Member::Function(program.guarded.remove(0)));
            "move a function out of a guard"
        }
        6 => {
            let copy = Member::Function(function.clone());
            program.parts.insert(at, copy);
            "duplicate a function"
        }
        7 => {
            program.parts.swap(call, rng.choice(places(true))?);
            "swap two blocks"
        }
        8 => {
            let added: Vec<usize> = places(true)
                .into_iter()
                .filter(|&at| matches!(branch.parts[at], Member::Call(3000..)))
                .collect();
            program.parts.swap(added[0], added[1]);
            "swap two added blocks"
        }
        9 => {
            program.parts.insert(rng.usize(..=branch.parts.len()), branch.parts[call].clone());
            "duplicate a block"
        }
        _ => return None,
    };
    (notation.write(&program, PLAIN) != notation.write(branch, PLAIN)).then_some((name, program))
}

fn each_branch(mut check: impl FnMut(&Notation, &str, &SampleProgram, &mut Rng)) {
    for notation in &NOTATIONS {
        for seed in 0..4 {
            let mut rng = Rng::with_seed(seed);
            let (base, branch) = branch(&mut rng, seed == 0);
            let base = notation.write(&base, PLAIN);
            let outline = Outline::of(&RepoPath::new(notation.path).unwrap(), &Source::new(&base));
            assert_eq!(outline.error_count(), 0, "{base}");
            check(notation, &base, &branch, &mut rng);
        }
    }
}

#[test]
fn a_change_of_meaning_is_never_taken_for_reviewed() {
    let mut tried = BTreeSet::new();
    each_branch(|notation, base, branch, rng| {
        let text = notation.write(branch, PLAIN);
        let mut world = World::with_base(&[(notation.path, base)]);
        world.write(notation.path, &text);
        world.review();
        assert_eq!(world.unreviewed(), [""; 0]);
        for kind in 0..10 {
            let mutation = (0..8).find_map(|_| mutated(notation, branch, kind, rng));
            let Some((name, program)) = mutation else { continue };
            let changed = notation.write(&program, PLAIN);
            world.write(notation.path, &changed);
            let is_unreviewed = !world.unreviewed().is_empty();
            assert!(is_unreviewed, "{}: {name}\n{text}\nbecame\n{changed}", notation.path);
            tried.insert((notation.path, name));
        }
    });
    // Go has no guard, and C, Go and Rust have no statements outside functions.
    assert_eq!(tried.len(), 13 * 10 - 2 - 3 * 3);
}

#[test]
fn a_change_of_style_keeps_every_key_and_every_quote() {
    each_branch(|notation, base, branch, rng| {
        let style = CodeStyle {
            indent: rng.choice(["  ", "\t"]).unwrap(),
            is_other: true,
            wraps: rng.usize(1..4),
        };
        let (text, styled) = (notation.write(branch, PLAIN), notation.write(branch, style));
        assert_eq!(
            keys(notation.path, base, &text),
            keys(notation.path, base, &styled),
            "{styled}"
        );
        let mut world = World::with_base(&[(notation.path, base)]);
        world.flaws = vec!["log"];
        world.write(notation.path, &text);
        world.review();
        let findings = world.findings_by_skeleton();
        assert!(!findings.is_empty());
        world.write(notation.path, &styled);
        assert_eq!((world.unreviewed(), world.findings_by_skeleton()), (vec![], findings));

        let (before, after) =
            (units(notation.path, base, &text), units(notation.path, base, &styled));
        for (before, after) in before.iter().zip(&after) {
            let within = before.new.span_of(before.new_lines);
            for line in
                before.new_lines.iter().filter(|&line| before.new.line(line).contains("log"))
            {
                let span = before.new.trimmed(line);
                let (place, written) =
                    (Place::of(&before.new, within.clone(), &span), &text[span.clone()]);
                let found =
                    place.locate_loosely(&after.new, after.new.span_of(after.new_lines), written);
                let found = found.unwrap_or_else(|| panic!("{written} is lost in\n{styled}"));
                assert_eq!(quote::skeleton(&styled[found.clone()]), quote::skeleton(written));
                assert_eq!(
                    quote::skeleton(&styled[..found.start]),
                    quote::skeleton(&text[..span.start])
                );
            }
        }
    });
}

#[test]
fn a_key_outlives_a_function_above_it_typing_beside_it_and_a_rebase() {
    let other =
        |calls: Vec<usize>| Member::Function(Function { number: 9000, calls, in_branch: 1 });
    for notation in &NOTATIONS {
        let (mut base, mut branch) = branch(&mut Rng::with_seed(7), false);
        let keys_of = |base: &SampleProgram, branch: &SampleProgram| {
            keys(notation.path, &notation.write(base, PLAIN), &notation.write(branch, PLAIN))
        };
        let reviewed = keys_of(&base, &branch);
        for calls in [vec![1], vec![1, 2]] {
            let mut typed = branch.clone();
            typed.parts.insert(0, other(calls));
            assert!(keys_of(&base, &typed).is_superset(&reviewed), "{}", notation.path);
        }
        for program in [&mut base, &mut branch] {
            program.parts.splice(0..0, [Member::Call(9001), other(vec![1])]);
        }
        assert_eq!(keys_of(&base, &branch), reviewed, "{}", notation.path);
    }
}
