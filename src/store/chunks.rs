//! The conventions index of one working tree, in a file of its own.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::{Row, Transaction, params};

use super::{Database, Store, create_private_dir, schema};
use crate::text::{Digest, RepoPath};

pub struct Chunks(Database);

/// Enough to find a chunk again in its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChunkRef {
    pub id: i64,
    pub path: String,
    pub digest: u32,
    pub symbol: String,
}

pub struct IndexedFile {
    pub path: RepoPath,
    /// `None` removes the file.
    pub blob: Option<String>,
    /// Each chunk with the words of its name and of its body.
    pub chunks: Vec<(ChunkRef, String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IndexCounts {
    pub files: u32,
    pub chunks: u32,
    pub embedded: u32,
}

impl Store {
    pub fn chunks(&self, work_tree: &str) -> Result<Chunks> {
        let Some(dir) = self.dir() else { return Ok(Chunks(Database::in_memory(&schema::INDEX))) };
        let dir = dir.join("index").join(Digest::of([work_tree]).to_string());
        create_private_dir(&dir)?;
        Database::open(&dir, &schema::INDEX).map(Chunks)
    }
}

const COLUMNS: &str = "id, path, digest, symbol";

fn chunk_ref(row: &Row) -> rusqlite::Result<ChunkRef> {
    Ok(ChunkRef { id: row.get(0)?, path: row.get(1)?, digest: row.get(2)?, symbol: row.get(3)? })
}

impl Chunks {
    /// The blob id of each indexed file.
    pub fn blobs(&self) -> Result<HashMap<String, String>> {
        self.0.read(|tx| {
            let mut statement = tx.prepare("SELECT path, blob FROM files")?;
            Ok(statement.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
        })
    }

    pub fn put(&self, files: &[IndexedFile]) -> Result<()> {
        self.0.write(|tx| files.iter().try_for_each(|file| put_file(tx, file)))
    }

    /// The best by BM25 of the chunks that hold any of `words`.
    pub fn matching(&self, words: &[String], most: u32) -> Result<Vec<ChunkRef>> {
        let quoted: Vec<_> =
            words.iter().map(|word| format!("\"{}\"", word.replace('"', ""))).collect();
        if quoted.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT {COLUMNS} FROM (SELECT rowid AS id, bm25(words, 3.0, 1.0) AS score FROM words
             WHERE words MATCH ? ORDER BY score LIMIT ?) JOIN chunks USING (id) ORDER BY score"
        );
        self.0.read(|tx| {
            let mut statement = tx.prepare_cached(&sql)?;
            let rows = statement.query_map(params![quoted.join(" OR "), most], chunk_ref)?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// The chunks whose unit vectors are nearest to `query`.
    pub fn nearest(&self, query: &[f32], most: usize) -> Result<Vec<ChunkRef>> {
        let sql = format!("SELECT {COLUMNS}, vector FROM chunks WHERE length(vector) > 0");
        self.0.read(|tx| {
            let mut statement = tx.prepare_cached(&sql)?;
            let (mut rows, mut best) = (statement.query([])?, Vec::<(f32, ChunkRef)>::new());
            while let Some(row) = rows.next()? {
                let vector = row.get_ref(4)?.as_blob()?.as_chunks::<4>().0;
                let score = vector.iter().zip(query).map(|(a, b)| f32::from_le_bytes(*a) * b).sum();
                let place = best.partition_point(|(other, _)| *other >= score);
                if place < most {
                    best.insert(place, (score, chunk_ref(row)?));
                    best.truncate(most);
                }
            }
            Ok(best.into_iter().map(|(_, chunk)| chunk).collect())
        })
    }

    pub fn without_vector(&self) -> Result<Vec<ChunkRef>> {
        let sql = format!("SELECT {COLUMNS} FROM chunks WHERE vector IS NULL ORDER BY path");
        self.0
            .read(|tx| Ok(tx.prepare(&sql)?.query_map([], chunk_ref)?.collect::<Result<_, _>>()?))
    }

    pub fn put_vector(&self, id: i64, vector: &[f32]) -> Result<()> {
        let bytes: Vec<u8> = vector.iter().flat_map(|part| part.to_le_bytes()).collect();
        let sql = "UPDATE chunks SET vector = ? WHERE id = ?";
        self.0.write(|tx| Ok(tx.execute(sql, params![bytes, id]).map(drop)?))
    }

    pub fn counts(&self) -> Result<IndexCounts> {
        let sql = "SELECT (SELECT count(*) FROM files), count(*), count(vector) FROM chunks";
        let (files, chunks, embedded) =
            self.0.read(|tx| Ok(tx.query_row(sql, [], |row| row.try_into())?))?;
        Ok(IndexCounts { files, chunks, embedded })
    }
}

/// A chunk whose text is unchanged keeps its row, and so its vector.
fn put_file(tx: &Transaction, file: &IndexedFile) -> Result<()> {
    let path = file.path.as_str();
    let mut select = tx.prepare_cached("SELECT digest, id FROM chunks WHERE path = ?")?;
    let mut old: Vec<(u32, i64)> =
        select.query_map([path], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (chunk, name, body) in &file.chunks {
        if let Some(kept) = old.iter().position(|(digest, _)| *digest == chunk.digest) {
            old.swap_remove(kept);
            continue;
        }
        tx.prepare_cached("INSERT INTO chunks (path, digest, symbol) VALUES (?, ?, ?)")?
            .execute(params![path, chunk.digest, chunk.symbol])?;
        tx.prepare_cached("INSERT INTO words (rowid, name, body) VALUES (?, ?, ?)")?
            .execute(params![tx.last_insert_rowid(), name, body])?;
    }
    for (_, id) in old {
        tx.prepare_cached("DELETE FROM chunks WHERE id = ?")?.execute([id])?;
        tx.prepare_cached("DELETE FROM words WHERE rowid = ?")?.execute([id])?;
    }
    match &file.blob {
        Some(blob) => tx
            .prepare_cached("INSERT OR REPLACE INTO files VALUES (?, ?)")?
            .execute([path, blob])?,
        None => tx.execute("DELETE FROM files WHERE path = ?", [path])?,
    };
    Ok(())
}
