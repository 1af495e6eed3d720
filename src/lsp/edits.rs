//! What happens to buffers and to files on disk. Nothing here waits for git or the disk.

use std::path::{Path, PathBuf};

use anyhow::Result;
use lsp_types::{DidChangeTextDocumentParams, MessageType, TextDocumentItem, Url};

use super::document::{Document, path_of};
use super::repo::Stale;
use super::server::Server;
use crate::agent::is_guidance;
use crate::git::Repository;
use crate::text::{RepoPath, Source};
use crate::workspace::Tree;

/// The repository of a file, and the file's real path. It need not have been saved yet.
fn locate(file: &Path) -> Result<Option<(Repository, PathBuf)>> {
    let mut existing =
        file.ancestors().filter_map(|part| Some((dunce::canonicalize(part).ok()?, part)));
    let Some((real, part)) = existing.next() else { return Ok(None) };
    let folder = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
    let rest = file.strip_prefix(part)?.components();
    Ok(Repository::discover(folder)?
        .map(|repository| (repository, real.components().chain(rest).collect())))
}

impl Server {
    pub fn open(&mut self, item: TextDocumentItem) {
        let Some(file) = path_of(&item.uri) else { return };
        self.revision += 1;
        self.documents
            .insert(file.clone(), Document::new(item.uri, item.version, &item.text, self.revision));
        let named = file.clone();
        self.queue.offload(
            move || locate(&file),
            move |server, located| match located {
                Ok(Some((repository, real))) => server.settle(&named, repository, &real),
                Ok(None) => {}
                Err(error) => server.tell_once(MessageType::WARNING, &format!("{error:#}")),
            },
        );
    }

    fn settle(&mut self, file: &Path, repository: Repository, real: &Path) {
        let (root, now) = (repository.root().to_path_buf(), self.now());
        let Some(path) = real.strip_prefix(&root).ok().and_then(RepoPath::from_relative) else {
            return;
        };
        self.add_repo(repository, real, file);
        let (Some(document), Some(repo)) =
            (self.documents.get_mut(file), self.repos.get_mut(&root))
        else {
            return;
        };
        document.home = Some((root.clone(), path.clone()));
        match document.edited_line.take() {
            Some(line) => repo.schedule.typed(&path, line, now),
            // Zed closes and opens a file for no reason, which must not cut a pause short.
            None if !repo.touched.contains(&path) => repo.schedule.opened(&path, now),
            None => {}
        }
        repo.touched.insert(path);
        repo.mark(Stale::View, now);
        self.active = Some(root);
        self.compare_with_disk(file.into());
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let (Some(file), now) = (path_of(&params.text_document.uri), self.now()) else { return };
        let Some(document) = self.documents.get_mut(&file) else { return };
        self.revision += 1;
        document.version = params.text_document.version;
        let lines = params
            .content_changes
            .iter()
            .filter_map(|it| document.apply(it, self.encoding, self.revision));
        let line = lines.reduce(|_, last| last);
        let Some(((root, path), repo)) = document
            .home
            .clone()
            .and_then(|home| Some((home.clone(), self.repos.get_mut(&home.0)?)))
        else {
            document.edited_line = line.or(document.edited_line);
            return document.forget_edits();
        };
        if let Some(line) = line {
            // The editor is loading what another program wrote.
            match std::mem::take(&mut document.is_behind) {
                true => repo.schedule.written(&path, now),
                false => repo.schedule.typed(&path, line, now),
            }
            document.is_saved = false;
            repo.mark_typed(now);
            // After a reload or an undo, it is as on disk again although it was not saved.
            self.unchecked.insert(file);
        }
        self.publish_edited(&root, &path);
        self.active = Some(root);
    }

    pub fn will_save(&mut self, uri: &Url, is_deliberate: bool) {
        if let Some(document) = path_of(uri).and_then(|file| self.documents.get_mut(&file)) {
            // Neovim and Helix call every save manual, those of an auto-save plugin too.
            let is_sure = !["Neovim", "helix"].contains(&&*self.editor);
            document.is_save_deliberate = (!is_deliberate || is_sure).then_some(is_deliberate);
        }
    }

    pub fn save(&mut self, uri: &Url) {
        let now = self.now();
        let Some(document) = path_of(uri).and_then(|file| self.documents.get_mut(&file)) else {
            return;
        };
        (document.is_saved, document.is_behind) = (true, false);
        let Some((root, path)) = &document.home else { return };
        let Some(repo) = self.repos.get_mut(root) else { return };
        if repo.schedule.saved(path, document.is_save_deliberate.take(), now) {
            repo.retry(path);
        }
        repo.edited_on = repo.view.as_ref().map(|view| view.basis.ledger.clone());
        repo.mark(stale_after(path).unwrap_or(Stale::View), now);
    }

    pub fn close(&mut self, uri: &Url) {
        if let Some((root, _)) = path_of(uri).and_then(|file| self.documents.remove(&file)?.home) {
            self.mark(&root, Stale::Basis);
        }
    }

    /// Files were written, by the editor or by another program.
    pub fn written(&mut self, root: &Path, paths: Vec<RepoPath>) {
        for path in paths {
            let home = Some((root.to_path_buf(), path.clone()));
            stale_after(&path).into_iter().for_each(|stale| self.mark(root, stale));
            match self.documents.iter().find(|(_, document)| document.home == home) {
                Some((file, _)) => self.compare_with_disk(file.clone()),
                None => self.written_outside(root, path),
            }
        }
    }

    fn written_outside(&mut self, root: &Path, path: RepoPath) {
        let now = self.now();
        if let Some(repo) = self.repos.get_mut(root) {
            repo.schedule.written(&path, now);
            repo.mark(Stale::Basis, now);
        }
    }

    /// A buffer that the user has not edited must not stand in for a file that has moved on.
    pub fn compare_with_disk(&mut self, file: PathBuf) {
        let Some(document) = self.documents.get(&file) else { return };
        let Some((root, path)) = document.home.clone() else { return };
        let Some(repository) = self.repos.get(&root).map(|repo| repo.repository.clone()) else {
            return;
        };
        let (revision, read) = (document.now.clone(), path.clone());
        let number = revision.number;
        let compare = move || {
            // Neovim ends every buffer with a line end, whether or not the file does.
            let (saved, text) =
                (Tree::Disk.read(&repository, &read), Source::new(&revision.rope.to_string()));
            saved.is_ok_and(|saved| saved.as_str().trim_end() == text.as_str().trim_end())
        };
        self.queue.offload(compare, move |server, is_same| {
            let Some(document) =
                server.documents.get_mut(&file).filter(|it| it.now.number == number)
            else {
                return;
            };
            let was_behind = document.is_behind;
            (document.is_behind, document.is_saved) =
                (document.is_saved && !is_same, document.is_saved || is_same);
            match (was_behind, document.is_behind) {
                (_, true) => server.written_outside(&root, path),
                (true, false) => server.mark(&root, Stale::Basis),
                (false, false) => {}
            }
        });
    }
}

/// For a file that says how others are reviewed.
fn stale_after(path: &RepoPath) -> Option<Stale> {
    match path.as_str().to_lowercase().as_str() {
        ".sidelong/suppressions.toml" => Some(Stale::Basis),
        own if own.starts_with(".sidelong") => Some(Stale::Project),
        _ => {
            (is_guidance(path) || path.extension() == "md" || path.file_name().starts_with(".git"))
                .then_some(Stale::Basis)
        }
    }
}
