//! Opens a file in Zed, which has no `window/showDocument` but shows the lines that an edit touched.

use std::path::{Path, PathBuf};

use lsp_types::request::ApplyWorkspaceEdit;
use lsp_types::*;

use super::outbox::Outbox;
use crate::text::Digest;

/// Zed does not load a file outside the workspace again, so each text gets a file of its own.
pub fn file_for(file: &Path, text: &str) -> PathBuf {
    let extension = file.extension().unwrap_or_default().display();
    file.with_extension(format!("{:08x}.{extension}", Digest::of([text]).short()))
}

/// Puts spaces in and takes them out, which leaves the buffer clean. Returns whether Zed did.
pub async fn open(outbox: &Outbox, file: &Path, text: &str) -> bool {
    let Ok(uri) = Url::from_file_path(file) else { return false };
    let pass = |replaced: u32, new: &str| {
        // Zed would merge edits on neighbouring lines. It shows the lines between as context.
        let edits = (0..=text.matches('\n').count() as u32).step_by(2).map(|line| {
            let range = Range::new(Position::new(line, 0), Position::new(line, replaced));
            OneOf::Left(TextEdit::new(range, new.into()))
        });
        let text_document =
            OptionalVersionedTextDocumentIdentifier { uri: uri.clone(), version: None };
        TextDocumentEdit { text_document, edits: edits.collect() }
    };
    let apply = |document_changes| {
        let edit = WorkspaceEdit { document_changes, ..WorkspaceEdit::default() };
        outbox.request::<ApplyWorkspaceEdit>(ApplyWorkspaceEditParams { label: None, edit })
    };
    let answer = apply(Some(DocumentChanges::Edits(vec![pass(0, " "), pass(1, "")]))).await;
    // When the command ends, Zed opens its last edit once more. That one is now empty.
    apply(None).await;
    answer.is_some_and(|it| it.applied)
}
