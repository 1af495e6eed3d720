use super::*;
use crate::git::Repository;
use crate::syntax::Outline;
use crate::text::Source;
use crate::workspace::{Buffers, ChangeKind, Scope, Tree};

const UTIL: &str = "export function helper() {}\nexport function other() {}\n";
const USER: &str = "import { helper, other } from './util';\n";

fn path(name: &str) -> RepoPath {
    RepoPath::new(name).unwrap()
}

/// Saved files, one change among them, and what the check remembers.
struct Branch {
    folder: tempfile::TempDir,
    snapshot: Snapshot,
    change: Change,
    removed: Arc<Removed>,
    dangling: Dangling,
}

impl Branch {
    /// The first of `files` was `old`.
    fn new((old_path, old): (&str, &str), files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Repository::run_in(folder.path(), &["init", "--quiet"]).unwrap();
        for (name, text) in files {
            crate::workspace::write_file(folder.path(), &path(name), text.as_bytes()).unwrap();
        }
        let repository = Arc::new(Repository::discover(folder.path()).unwrap().unwrap());
        let change = Change {
            path: path(files[0].0),
            old_path: path(old_path),
            kind: if old_path == files[0].0 { ChangeKind::Modified } else { ChangeKind::Renamed },
            old: Source::new(old),
            new: Source::new(files[0].1),
            skipped: None,
        };
        let old = Outline::of(&change.old_path, &change.old);
        let new = Outline::of(&change.path, &change.new);
        let removed = Arc::new(Removed::of(&change, [&old, &new]).unwrap());
        let snapshot = Snapshot::new(repository, Tree::Disk, Scope::default());
        Self { folder, snapshot, change, removed, dangling: Dangling::default() }
    }

    fn check(&self, buffers: &[(&str, &str)]) -> Result<Option<DanglingFindings>> {
        let buffers: Buffers =
            buffers.iter().map(|(name, text)| (path(name), Source::new(text))).collect();
        let snapshot = self.snapshot.with_buffers(buffers);
        let mut found = self.dangling.check(&[(&self.change, &self.removed)], &snapshot)?;
        Ok(found.remove(&self.change.path))
    }

    fn titles(&self, buffers: &[(&str, &str)]) -> Vec<String> {
        let found = self.check(buffers).unwrap().unwrap_or_default();
        found.iter().map(|(finding, _)| finding.title.clone()).collect()
    }
}

fn without_helper() -> Branch {
    Branch::new(("util.ts", UTIL), &[("util.ts", "export function other() {}\n"), ("a.ts", USER)])
}

#[test]
fn findings_follow_the_buffers() {
    let branch = without_helper();
    let gone = ["`helper` is gone, but a.ts still uses it"];
    assert_eq!(branch.titles(&[]), gone);
    assert_eq!(branch.titles(&[("a.ts", "import { other } from './util';\n")]), [""; 0]);
    assert_eq!(branch.titles(&[("a.ts", USER)]), gone);
    assert_eq!(
        branch.titles(&[("a.ts", ""), ("new.ts", USER)]),
        ["`helper` is gone, but new.ts still uses it"]
    );
    assert_eq!(branch.titles(&[("util.js", "")]), [""; 0], "the import may mean this file");
    assert_eq!(branch.titles(&[]), gone);
}

#[test]
fn typing_reads_no_saved_file_again_and_keeps_the_answer() {
    let branch = without_helper();
    let first = branch.check(&[("util.ts", "export function other() {}\n")]).unwrap().unwrap();
    std::fs::remove_file(branch.folder.path().join("a.ts")).unwrap();
    let second = branch.check(&[("util.ts", "export function other() { 1 }\n")]).unwrap().unwrap();
    assert!(Arc::ptr_eq(&first, &second));
}

#[test]
fn a_renamed_file_has_one_finding_that_says_so() {
    let branch = Branch::new(("util.ts", UTIL), &[("tools.ts", UTIL), ("a.ts", USER)]);
    let moved = ["This file moved from util.ts, but a.ts still looks for it there"];
    assert_eq!(branch.titles(&[]), moved);
    assert_eq!(branch.titles(&[("a.ts", &USER.replace("util", "tools"))]), [""; 0]);
    for (shim, count) in [("*", 0), ("{ helper, other }", 0), ("{ other }", 1)] {
        let shim = format!("export {shim} from './tools';\n");
        assert_eq!(branch.titles(&[("util.ts", &shim)]).len(), count, "{shim}");
    }
}

#[test]
fn a_go_function_may_come_back_in_any_buffer_of_its_package() {
    let files =
        [("a.go", "package p\n"), ("b.go", "package p\n\nfunc g() { f() }\n"), ("c.go", "")];
    let branch = Branch::new(("a.go", "package p\n\nfunc f() {}\n"), &files);
    assert_eq!(branch.titles(&[]).len(), 1);
    assert_eq!(branch.titles(&[("c.go", "package p\n\nfunc f() {}\n")]), [""; 0]);
}

#[test]
fn a_listing_that_fails_is_an_error_and_is_not_remembered() {
    let branch = without_helper();
    let index = branch.folder.path().join(".git/index");
    std::fs::write(&index, "damaged").unwrap();
    assert!(branch.check(&[]).unwrap_err().to_string().contains("git failed"));
    std::fs::remove_file(index).unwrap();
    assert_eq!(branch.titles(&[]).len(), 1);
}
