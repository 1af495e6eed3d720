use proptest::prelude::*;
use proptest::sample::select;

use super::Sameness::{Different, Same, Unclear};
use super::*;
use crate::finding::{Anchor, Location, Severity};
use crate::text::RepoPath;

const LINE: &str = "return user.name";
const NULL: &str = "Null dereference when the user is missing";
const REWORDED: &str = "Crashes with AttributeError if user is None";
const XSS: &str = "The name is not escaped, which allows XSS";

fn anchor(quote: &str) -> Anchor {
    Anchor { quote: quote.into(), place: Default::default() }
}

fn on(quote: &str, title: &str) -> Finding {
    let path = RepoPath::new("a.py").unwrap();
    let finding = Finding::new(&path, Severity::High, "correctness", title.into(), String::new());
    Finding { location: Location::Present(anchor(quote)), ..finding }
}

fn on_one_line(quote: &str, a: &str, b: &str) -> Sameness {
    compare(&on(quote, a), &on(quote, b))
}

#[test]
fn a_rewording_is_the_same() {
    assert_eq!(compare(&on(LINE, NULL), &on("user.name", REWORDED)), Same);
    for (quote, a, b) in [
        ("total / len(values)", "Divides by zero for an empty list", "ZeroDivisionError if empty"),
        ("f = open(path)", "The file is never closed", "Leaks the file handle"),
        ("run(sql + name)", "SQL injection through `name`", "`name` is concatenated into the SQL"),
        ("page * size", "Page 1 skips the first rows", "The first rows are skipped on page 1"),
        ("send(body)", "`retryCount` is never reset", "Nothing resets the retry count"),
    ] {
        assert_eq!(on_one_line(quote, a, b), Same, "{a}");
    }
}

#[test]
fn an_equal_title_is_the_same_whatever_the_detail() {
    let a = Finding { detail: "See line 4.".into(), ..on(LINE, "Wrong  field") };
    let b = Finding { detail: "See line 9.".into(), ..on(LINE, "wrong field.") };
    assert_eq!(compare(&a, &b), Same);
}

#[test]
fn another_problem_on_the_line_is_left_to_the_verifier() {
    for (quote, a, b) in [
        (LINE, NULL, XSS),
        ("total / len(values)", "Divides by zero for an empty list", "Integer division truncates"),
        ("user.id == order.id", "user may be null", "order may be null"),
        ("save(user_record)", "user_record is saved twice", "user_record is saved unencrypted"),
    ] {
        assert_eq!(on_one_line(quote, a, b), Unclear, "{a}");
    }
}

#[test]
fn one_kind_of_mistake_with_other_numbers_or_names_is_not_the_same() {
    for (a, b) in [
        ("The retry limit went from 3 to 5", "The retry limit went from 3 to 9"),
        ("The retry limit went from 3 to 5", "The retry limit went from 5 to 3"),
        ("The header `accept` is sent twice", "The header `cookie` is sent twice"),
        ("The header 'accept' is sent twice", "The header 'cookie' is sent twice"),
        ("Stale cache entry in loadUser", "Stale cache entry in loadOrder"),
        ("Stale cache entry after reset()", "Stale cache entry after close()"),
    ] {
        assert_eq!(on_one_line("send(request)", a, b), Unclear, "{b}");
        let unplaced = |title| Finding { location: Location::Unknown, ..on("", title) };
        assert_eq!(compare(&unplaced(a), &unplaced(b)), Different, "{b}");
    }
}

#[test]
fn the_verifiers_word_settles_it() {
    let dismissed = Finding { id: "0a1b2c3d".into(), ..on(LINE, NULL) };
    let ruled = |id: &str| Finding { rewords: Some(id.into()), ..on(LINE, "Guests get a 500") };
    assert_eq!(compare(&dismissed, &ruled("0a1b2c3d")), Same);
    assert_eq!(compare(&dismissed, &ruled("ffffffff")), Unclear);
}

#[test]
fn the_same_words_on_other_code_are_different() {
    assert_eq!(compare(&on(LINE, NULL), &on("return owner.email", NULL)), Different);
    let removed = Finding { location: Location::Removed(anchor(LINE)), ..on(LINE, NULL) };
    assert_eq!(compare(&on(LINE, NULL), &removed), Different);
}

#[test]
fn a_formatted_or_overlapping_quote_is_the_same_code() {
    for (a, b) in [
        ("log('a', user.name);", "log(\n  \"a\",\n  user.name,\n)"),
        ("start()\nuser = lookup(identifier)", "user = lookup(identifier)\nreturn user.name"),
    ] {
        assert_eq!(compare(&on(a, NULL), &on(b, NULL)), Same, "{a}");
    }
    assert_eq!(compare(&on("first()\n}", NULL), &on("}\nsecond()", NULL)), Different);
}

#[test]
fn a_finding_with_no_quote_needs_the_same_function() {
    let unplaced = |symbol: &str| Finding {
        location: Location::Unknown,
        symbol: symbol.into(),
        ..on("", NULL)
    };
    assert_eq!(compare(&unplaced("greet"), &unplaced("greet")), Same);
    assert_eq!(compare(&unplaced("greet"), &unplaced("bill")), Different);
}

#[test]
fn a_check_is_only_ever_itself() {
    let check = |quote, title| Finding { origin: Origin::Check, ..on(quote, title) };
    let debug = check("dbg!('a');", "Debug call left in");
    assert_eq!(compare(&debug, &check("dbg!(\"a\")", "Debug call left in")), Same);
    assert_eq!(compare(&debug, &check("dbg!('b');", "Debug call left in")), Different);
    assert_eq!(compare(&debug, &check("dbg!('a');", "A debug call was left in")), Different);
    assert_eq!(compare(&debug, &on("dbg!('a');", "Debug call left in")), Different);
}

#[test]
fn threads_are_told_apart_by_their_ids() {
    let thread = |id: &str| Finding { origin: Origin::Thread, id: id.into(), ..on(LINE, NULL) };
    assert_eq!(compare(&thread("a"), &thread("a")), Same);
    assert_eq!(compare(&thread("a"), &thread("b")), Different);
}

fn any_finding() -> impl Strategy<Value = Finding> {
    const WORDS: &[&str] = &[
        "null", "user", "name", "cache", "stale", "twice", "race", "`id`", "loadUser", "a.b", "3",
        "5", "_", "É", "'", "`",
    ];
    const QUOTES: &[&str] = &["", "}", LINE, "user.name", "cache.load(user)\nreturn user.name"];
    let text = || prop::collection::vec(select(WORDS), 0..5).prop_map(|words| words.join(" "));
    let kinds = (select(&["correctness", "security", "performance"][..]), any::<bool>());
    let symbol = select(&["", "cache", "load_user"][..]);
    (select(QUOTES), text(), text(), kinds, symbol).prop_map(
        |(quote, title, detail, (category, is_check), symbol)| {
            let mut finding = on(quote, &title);
            (finding.detail, finding.category) = (detail, category.into());
            finding.symbol = symbol.into();
            if quote.is_empty() {
                finding.location = Location::Unknown;
            } else if is_check && title.len() < 8 {
                finding.origin = Origin::Check;
            }
            finding
        },
    )
}

proptest! {
    #![proptest_config(crate::text::seeded(2000))]

    #[test]
    fn order_does_not_matter_and_a_finding_is_itself(a in any_finding(), b in any_finding()) {
        prop_assert_eq!(compare(&a, &b), compare(&b, &a));
        prop_assert_eq!(compare(&a, &a), Same);
    }
}
