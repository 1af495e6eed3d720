//! The findings that need no model.

use crate::support::*;

/// The titles found when `base` becomes `branch`. An empty text removes its file.
fn titles(base: &[(&str, &str)], branch: &[(&str, &str)]) -> Vec<String> {
    let sandbox = Sandbox::with_base(&[base, &[("README.md", "x\n")]].concat());
    for (path, text) in branch {
        if text.is_empty() { sandbox.remove(path) } else { sandbox.write(path, text) }
    }
    column(&sandbox.review_json(&[])["findings"], "title").into_iter().map(String::from).collect()
}

#[test]
fn each_check_finds_its_kind() {
    let key = format!("key = '{}'\n", token());
    let cases = [
        (
            "a.rs",
            "fn f() {\n<<<<<<< HEAD\n    1\n=======\n    2\n>>>>>>> other\n}\n",
            "Unresolved merge conflict",
        ),
        ("b.txt", "text\n>>>>>>> other\n", "Unresolved merge conflict"),
        ("c.py", &key, "Credential"),
        ("d.ts", "f();\ndebugger;\n", "debugger"),
        ("e.rb", "x = 1\nbinding.pry\n", "debugger"),
        ("f.rs", "fn f(x: u8) {\n    dbg!(x);\n}\n", "debugger"),
        ("m.js", "if (a) { debugger; }\n", "debugger"),
        ("n.py", "if x: breakpoint()\n", "debugger"),
        ("o.rs", "const fn f() -> u8 {\n    dbg!(1 + 2)\n}\n", "debugger"),
        ("g.spec.js", "describe.only('x', () => {});\n", "Focused"),
        ("h.c", "int a; /* \u{202e} } if (admin) */\n", "direction"),
        ("i.JSON", "{\"a\": 1 \"b\": 2}\n", "not valid JSON"),
        ("j.toml", "a = \n", "not valid TOML"),
        ("k.yml", "a: 1\n b: 2\n", "not valid YAML"),
        ("l.yml", "a: \"open\nb: 2\n", "not valid YAML"),
    ];
    for (path, text, title) in cases {
        let found = titles(&[], &[(path, text)]);
        assert!(found.len() == 1 && found[0].contains(title), "{path}: {found:?}");
    }
}

#[test]
fn lookalikes_and_old_lines_are_left_alone() {
    let base = [("old.py", "breakpoint()\nx = 1\n"), ("broken.json", "{a}\n")];
    let branch = [
        ("old.py", "x = 2\nbreakpoint()\n"),
        ("broken.json", "{b}\n"),
        ("a.md", "Title\n=======\n```\n<<<<<<< HEAD\n>>>>>>> b\n```\n"),
        (
            "b.py",
            "# breakpoint()\ntext = '''\nbreakpoint()\n<<<<<<< HEAD\n'''\nmodel.fit(x)\nkey = 'AKIAIOSFODNN7EXAMPLE'\n",
        ),
        ("c.js", "const s = `\ndebugger;\n`;\nfit(width);\n"),
        ("e.rs", "/// dbg!(x)\nconst A: &str = \" dbg!(x)\";\n"),
        ("f.js", "f(); // if (a) debugger;\nlet b = a.debugger;\n"),
        ("d.txt", "\u{2067}שלום\u{2069}\n"),
        ("tsconfig.json", "{\n  // why\n  \"a\": \"//\",\n}\n"),
        ("chart.yaml", "a: {{ .Values.a }}\n{{- if .b }}\n"),
        ("ci.yml", "on: push\njobs:\n  a: !Ref x\n  list: [\n    1,\n  ]\n"),
        ("tests/fixtures/bad.json", "{"),
    ];
    assert_eq!(titles(&base, &branch), [""; 0]);
}

#[test]
fn a_fix_never_leaves_a_branch_without_its_body() {
    let sandbox = Sandbox::new();
    sandbox.write("a.js", "if (x)\n  debugger;\nrun();\nit.only('a', f);\n");
    sandbox.write("b.py", "if x:\n    breakpoint()\nbreakpoint()\nbreakpoint()\n");
    sandbox.run(&["fix", "--all"]).exits(0);
    assert_eq!(
        [sandbox.read("a.js"), sandbox.read("b.py")],
        ["if (x)\n  debugger;\nrun();\nit('a', f);\n", "if x:\n    breakpoint()\n"]
    );
}

const PYTHON: (&str, &str) =
    ("pkg/util.py", "def helper():\n    pass\n\n\ndef other():\n    pass\n");
const SCRIPT: (&str, &str) =
    ("src/util.ts", "export function helper() {}\nexport function other() {}\n");
const GO: (&str, &str) = ("util/util.go", "package util\n\nfunc Helper() {}\n\nfunc Other() {}\n");
const RUST: (&str, &str) = ("src/util.rs", "pub fn helper() {}\n\npub fn other() {}\n");

fn dangles((path, text): (&str, &str), user: (&str, &str), also: &str) -> bool {
    let renamed = text.replace("elper", "elps") + also;
    let base = [
        (path, text),
        user,
        ("go.mod", "module example.com/m\n"),
        ("Cargo.toml", "[package]\nname = 'my-crate'\n"),
    ];
    titles(&base, &[(path, &renamed)]).iter().any(|title| title.contains("still uses it"))
}

#[test]
fn a_removed_function_that_another_file_uses_is_found() {
    let cases = [
        (PYTHON, ("app.py", "from pkg.util import other, helper as h\n")),
        (PYTHON, ("pkg/a.py", "from . import util\nutil.helper()\n")),
        (PYTHON, ("app.py", "import pkg.util as u\nu.helper()\n")),
        (SCRIPT, ("src/a.ts", "import { helper } from './util.js';\n")),
        (SCRIPT, ("src/deep/a.js", "const { helper } = require('../util');\n")),
        (SCRIPT, ("src/a.tsx", "import * as u from './util';\nu.helper();\n")),
        (GO, ("util/a.go", "package util\n\nfunc f() { Helper() }\n")),
        (
            GO,
            (
                "main.go",
                "package main\n\nimport \"example.com/m/util\"\n\nfunc main() { util.Helper() }\n",
            ),
        ),
        (RUST, ("src/a.rs", "use crate::{util::{helper, other}};\n")),
        (RUST, ("src/lib.rs", "mod util;\nfn f() { util::helper(); }\n")),
        (RUST, ("tests/a.rs", "use my_crate::util;\nfn f() { util::helper(); }\n")),
    ];
    cases.into_iter().for_each(|(file, user)| assert!(dangles(file, user, ""), "{user:?}"));
    assert_eq!(titles(&[PYTHON, cases[0].1], &[(PYTHON.0, "")]).len(), 2);
}

#[test]
fn a_name_that_still_resolves_or_is_another_is_not() {
    let cases = [
        (PYTHON, ("app.py", "from elsewhere import helper\nhelper()\nx.helper()\n"), ""),
        (
            PYTHON,
            ("app.py", "try:\n    from pkg.util import helper\nexcept ImportError:\n    pass\n"),
            "",
        ),
        (PYTHON, ("app.py", "from pkg.util import helper\n"), "helper = helps\n"),
        (PYTHON, ("app.py", "from pkg.util import helper\n"), "from .more import *\n"),
        (SCRIPT, ("src/a.ts", "import { helper } from 'util';\n"), ""),
        (SCRIPT, ("src/a.ts", "import { helper } from './util';\n"), "export * from './more';\n"),
        (GO, ("util/a.go", "package util\n\nfunc Helper() {}\nfunc f() { Helper() }\n"), ""),
        (
            GO,
            (
                "main.go",
                "package main\n\nimport \"other.org/util\"\n\nfunc main() { util.Helper() }\n",
            ),
            "",
        ),
        (RUST, ("src/a.rs", "use other::util::helper;\n"), ""),
        (RUST, ("src/a.rs", "use crate::util::helper;\n"), "pub use crate::more::*;\n"),
    ];
    cases
        .into_iter()
        .for_each(|(file, user, also)| assert!(!dangles(file, user, also), "{user:?} {also}"));
}
