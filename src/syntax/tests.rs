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
