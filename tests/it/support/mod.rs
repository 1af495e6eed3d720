//! What the tests share: a sandbox, a scripted model and an editor.

pub mod editor;
pub mod model;
pub mod sandbox;

use std::time::{Duration, Instant};

pub use serde_json::{Value, json};

pub use editor::Editor;
pub use model::{Hold, Reply, ScriptedModel, Seen, Wire, finding};
pub use sandbox::Sandbox;

pub const SAFE: &str = "def mean(values):\n    total = sum(values)\n    count = len(values)\n    \
                        return total / count if count else 0\n\n\ndef first(values):\n    return values[0]\n";
pub const QUOTE: &str = "return total / len(values)";
pub const TITLE: &str = "Divides by zero for an empty list";
pub const MENDED: &str = "return total / max(count, 1)";

/// `SAFE` with the defect that `division` finds.
pub fn flawed() -> String {
    SAFE.replace("return total / count if count else 0", QUOTE)
}

pub fn division() -> Value {
    with(finding("stats.py", QUOTE, TITLE), json!({"replacement": MENDED}))
}

pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// `stats.py` is `SAFE`, and unchanged.
pub fn stats(model: &ScriptedModel) -> Sandbox {
    let mut sandbox = Sandbox::with_base(&[("stats.py", SAFE)]);
    model.connect(&mut sandbox);
    sandbox
}

/// `stats.py` is `flawed()`, and not committed.
pub fn flawed_stats(model: &ScriptedModel) -> Sandbox {
    let sandbox = stats(model);
    sandbox.write("stats.py", flawed());
    sandbox
}

/// One field of each entry of a list.
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap_or("")).collect()
}

pub fn states(report: &Value) -> Vec<&str> {
    column(&report["findings"], "state")
}

pub fn first_id(report: &Value) -> String {
    report["findings"][0]["id"].as_str().expect("a finding").into()
}

/// In the format of a GitHub token. Put together here so that no scanner finds one in this file.
pub fn token() -> String {
    ["ghp", "_", "q7Zr4LmN8vKp2WxY5tBc9", "HdJ3sFg6AeU1oRi"].concat()
}

/// The product survives a panic, so only its output tells of one.
pub fn assert_no_panic(stderr: &str) {
    assert!(!stderr.contains("panicked at"), "sidelong panicked:\n{stderr}");
}

#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Every file below `dir` with its content.
pub fn files_below(dir: &std::path::Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let mut paths: Vec<_> = dir.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: std::path::PathBuf| {
        if path.is_dir() {
            files_below(&path)
        } else {
            vec![(path.clone(), std::fs::read(path).unwrap_or_default())]
        }
    };
    paths.into_iter().flat_map(read).collect()
}
