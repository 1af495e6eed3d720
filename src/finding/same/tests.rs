use super::*;
use crate::finding::{Anchor, Severity};
use crate::text::RepoPath;

fn on(quote: &str, title: &str) -> Finding {
    let finding = Finding::new(
        &RepoPath::new("a.py").unwrap(),
        Severity::High,
        "correctness",
        title.into(),
        String::new(),
    );
    Finding { anchor: Some(Anchor { quote: quote.into(), place: Default::default() }), ..finding }
}

#[test]
fn other_words_match_but_another_problem_or_place_does_not() {
    let (line, first) = ("return user.name", "Null dereference when the user is missing");
    assert!(same_problem(
        &on(line, first),
        &on("user.name", "Crashes with AttributeError if user is None")
    ));
    assert!(!same_problem(
        &on(line, first),
        &on(line, "The name is not escaped, which allows XSS")
    ));
    assert!(!same_problem(&on(line, first), &on("return owner.email", first)));
}
