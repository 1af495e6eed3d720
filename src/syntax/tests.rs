use super::*;

#[test]
fn each_language_gives_its_functions_by_qualified_name() {
    let cases = [
        ("a.rs", "impl A {\n    fn f() {}\n}\n", "A.f"),
        ("a.py", "class A:\n    def f(self):\n        pass\n", "A.f"),
        ("a.js", "class A {\n  f() {}\n}\n", "A.f"),
        ("a.ts", "const f = (x: number) => {\n  return x;\n};\n", "f"),
        ("a.tsx", "function F() {\n  return <p />;\n}\n", "F"),
        ("a.go", "package a\nfunc (a *A) F() {}\n", "A.F"),
        ("A.java", "class A {\n  void f() {}\n}\n", "A.f"),
        ("a.c", "static int *f(void) {\n  return 0;\n}\n", "f"),
        ("a.cpp", "void A::f() {\n  g();\n}\n", "A.f"),
        ("a.cs", "class A {\n  void F() {}\n}\n", "A.F"),
        ("a.rb", "class A\n  def f\n  end\nend\n", "A.f"),
        ("a.php", "<?php\nfunction f() {}\n", "f"),
        ("run", "#!/bin/bash\nf() { :; }\n", "f"),
    ];
    for (path, text, name) in cases {
        let outline = Outline::of(&RepoPath::new(path).unwrap(), &Source::new(text));
        assert_eq!(
            (outline.symbol_at(1).map(|it| &*it.name), outline.error_count()),
            (Some(name), 0),
            "{path}"
        );
    }
}

#[test]
fn an_edit_that_python_or_a_data_reader_would_refuse_breaks_the_file() {
    let others: String = (0..30).map(|n| format!("def g{n}():\n    return {n}\n\n")).collect();
    let python = format!("{others}def f(x):\n    if x:\n        a()\n    b()\n\n{others}");
    for (path, text, from, to, is_broken) in [
        ("a.py", python.as_str(), "    b()", "      b()", true),
        ("a.py", &python, "    b()", "          b()", true),
        ("a.py", &python, "        a()", "    a()", true),
        ("a.py", &python, "        a()", "        # a()", true),
        ("a.py", &python, "    b()", "\tb()", true),
        ("a.py", &python, "def f(x)", " def f(x)", true),
        ("a.py", &python, "b()", "b(", true),
        ("a.py", &python, "    b()", "        b()", false),
        ("a.py", &python, "b()", "b(\n  ''':\n x''',  # why:\n)", false),
        ("a.py", &python, "def f(x):\n", "    c()\ndef f(x):\n", false),
        ("a.json", "{\"a\": 1}", "1", "1,", true),
        ("a.json", "{\"a\": 1}", "1", "2", false),
        ("a.json", "// note\n{\"a\": 1}", "1", "", true),
        ("a.toml", "a = 1", "1", "", true),
        ("a.yml", "a: [1]", "]", "", true),
    ] {
        let outline = Outline::of(&RepoPath::new(path).unwrap(), &Source::new(text));
        assert_eq!(outline.is_broken_by(&Source::new(&text.replace(from, to))), is_broken, "{to}");
    }
}

proptest::proptest! {
    #![proptest_config(crate::text::seeded(200))]

    #[test]
    fn a_parse_after_an_edit_equals_a_fresh_one_where_there_is_no_error(
        is_python: bool,
        lines in proptest::collection::vec(0..6_usize, 0..12),
        (at, removed, added) in (0..12_usize, 0..3_usize, 0..6_usize),
    ) {
        let (path, pieces) = match is_python {
            true => ("a.py", ["def f():\n  a\n", "  b = 'é'\n", "class C:\n  c\n", "\n", "# è\n", "x = 1\n"]),
            false => ("a.rs", ["fn f() {}\n", "/* é */\n", "mod m { fn g() {} }\n", "\n", "// è\n", "struct S;\n"]),
        };
        let (path, mut edited) = (RepoPath::new(path).unwrap(), lines.clone());
        edited.splice(at.min(lines.len())..(at + removed).min(lines.len()), [added]);
        let [old, new] = [lines, edited].map(|it| Source::new(&it.iter().map(|n| pieces[*n]).collect::<String>()));
        let earlier = Outline::of(&path, &old);
        assert!(earlier.tokens().is_some());
        let (fresh, quick) = (Outline::of(&path, &new), earlier.after_edit(&path, &new));
        assert_eq!(fresh.error_count() == 0, quick.error_count() == 0);
        if fresh.error_count() == 0 {
            let words = |it: &Outline| it.tokens().unwrap().iter().map(|it| (it.text(&new).to_string(), it.line, it.starts_statement)).collect::<Vec<_>>();
            assert_eq!((fresh.symbols(), words(&fresh)), (quick.symbols(), words(&quick)));
        }
    }
}
