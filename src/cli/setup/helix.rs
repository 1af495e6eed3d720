//! Helix has no wildcard language, and a list of servers replaces the default one. So each
//! language gets its present servers, as Helix itself reports them, and then ours.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures::StreamExt;
use regex::Regex;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value, value};

use super::{Editor, SetupStep, output_of, read_text};
use crate::text::{Source, encoding};

const NAME: &str = "sidelong";
const SERVERS: &str = "language-servers";
/// Follows each list that setup wrote whole, so that undoing removes it whole.
const MARK: &str = " # set up by sidelong";
/// Follows the name in a table that is there only for its place in the file.
const ORDER_MARK: &str = " # set up by sidelong: the last one named wins a shared file type";
/// By default these win a file type from a language later in the alphabet: `.pl` from Prolog.
const WINNERS: [&str; 1] = ["perl"];
/// Their default servers have features turned off, which Helix does not report.
const LEFT_ALONE: [&str; 3] = ["gjs", "gts", "pkgbuild"];

fn file() -> Result<PathBuf> {
    Ok(crate::config::user_config_dir()?.join("helix").join("languages.toml"))
}

pub fn is_set_up() -> bool {
    let text = file().and_then(|file| read_text(&file)).unwrap_or_default();
    let mut document: DocumentMut = Source::new(&text).as_str().parse().unwrap_or_default();
    languages(&mut document).is_ok_and(|all| all.iter().any(|it| servers_of(it).any(is_ours)))
}

pub async fn steps(is_undo: bool) -> Result<Vec<SetupStep>> {
    let file = file()?;
    let raw = read_text(&file)?;
    let invalid = || format!("{} is not valid, and is left as it is", file.display());
    let mut document: DocumentMut = Source::new(&raw).as_str().parse().with_context(invalid)?;
    if is_undo {
        remove(&mut document);
    } else {
        let program = Editor::Helix.program().context("`hx` is not on PATH")?;
        let own = languages(&mut document).with_context(invalid)?.iter().filter_map(name_of);
        let present = present_servers(&program, own.map(String::from).collect()).await?;
        add(&mut document, present).with_context(invalid)?;
    }
    let text = document.to_string().replace('\n', encoding::line_ending(&raw));
    Ok(match text.trim().is_empty() && !file.is_symlink() {
        _ if text == raw => Vec::new(),
        true => vec![SetupStep::Remove(file)],
        false => vec![SetupStep::Write(file, text.into())],
    })
}

async fn present_servers(
    program: &Path,
    mut names: BTreeSet<String>,
) -> Result<Vec<(String, Vec<String>)>> {
    let colours = Regex::new("\x1b\\[[0-9;]*m")?;
    let health = async |arguments: &[&str]| {
        let words: Vec<_> = [&*program.to_string_lossy(), "--health"]
            .iter()
            .chain(arguments)
            .map(|it| it.to_string())
            .collect();
        anyhow::Ok(colours.replace_all(&output_of(&words).await?, "").into_owned())
    };
    // Helix's own table of languages cuts long names short. Its folders of queries do not.
    let general = health(&[]).await?;
    let runtimes =
        general.lines().find_map(|line| line.strip_prefix("Runtime directories: ")).unwrap_or("");
    let folders =
        runtimes.split(';').filter_map(|dir| Path::new(dir.trim()).join("queries").read_dir().ok());
    let known = folders.flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    names.extend(known.filter(|name| !LEFT_ALONE.contains(&name.as_str())));
    // Commit messages and the like are not a repository's files.
    names.retain(|name| {
        !name.starts_with(['_', '-']) && !name.starts_with("git-") && name != "comment"
    });

    let reports = futures::stream::iter(names).map(async |name| {
        let report = health(&[&name])
            .await
            .ok()
            .filter(|report| report.starts_with("Configured language server"))?;
        let listed = report.lines().skip(1).take_while(|line| line.starts_with(' '));
        let servers = listed.filter_map(|line| {
            Some(line.split_whitespace().nth(1)?.strip_suffix(':')?.to_string())
        });
        Some((name, servers.collect()))
    });
    let present: Vec<_> = reports.buffered(8).filter_map(std::future::ready).collect().await;
    anyhow::ensure!(!present.is_empty(), "Helix lists no languages. `hx --health` says why");
    Ok(present)
}

fn languages(document: &mut DocumentMut) -> Result<&mut ArrayOfTables> {
    let item = document.entry("language").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    item.as_array_of_tables_mut().context("write its languages as [[language]] tables")
}

fn name_of(language: &Table) -> Option<&str> {
    language.get("name")?.as_str()
}

fn has_mark(language: &Table, key: &str, mark: &str) -> bool {
    language.get(key).and_then(|it| it.as_value()?.decor().suffix()?.as_str()) == Some(mark)
}

fn servers_of(language: &Table) -> impl Iterator<Item = &Value> {
    language.get(SERVERS).and_then(Item::as_array).into_iter().flatten()
}

/// Setup puts ours last, so one after it is the user's.
fn has_our_list(language: &Table) -> bool {
    has_mark(language, SERVERS, MARK) && servers_of(language).last().is_some_and(is_ours)
}

/// Whether setup wrote the table, and the user has added nothing to it.
fn is_all_ours(language: &Table) -> bool {
    let has_comment =
        language.decor().prefix().and_then(|it| it.as_str()).is_some_and(|it| it.contains('#'));
    let is_bare = match language.len() {
        1 => has_mark(language, "name", ORDER_MARK),
        2 => has_our_list(language),
        _ => false,
    };
    is_bare && !has_comment
}

fn is_ours(server: &Value) -> bool {
    server.as_str().or_else(|| server.as_inline_table()?.get("name")?.as_str()) == Some(NAME)
}

fn add(document: &mut DocumentMut, present: Vec<(String, Vec<String>)>) -> Result<()> {
    let mut holder = Table::new();
    holder.set_implicit(true);
    let servers =
        document.entry("language-server").or_insert(Item::Table(holder)).as_table_like_mut();
    let ours =
        Table::from_iter([("command", value(NAME)), ("args", value(Array::from_iter(["lsp"])))]);
    let servers = servers.context("`language-server` must be a table")?;
    if !servers.contains_key(NAME) {
        servers.insert(NAME, Item::Table(ours));
    }
    let languages = languages(document)?;
    let count = languages.len();
    let own = languages.iter().filter(|it| !is_all_ours(it)).filter_map(name_of);
    let winners = WINNERS.into_iter().filter(|name| present.iter().any(|(it, _)| it == name));
    let to_repeat: Vec<_> = winners.chain(own).map(String::from).collect();
    for (name, mut servers) in present {
        let is_it = |table: &Table| name_of(table) == Some(&name);
        if !languages.iter().any(is_it) {
            languages.push(Table::from_iter([("name", value(&name))]));
        }
        let Some(table) = languages.iter_mut().find(|table| is_it(table)) else { continue };
        match table.get_mut(SERVERS).and_then(Item::as_array_mut) {
            Some(list) if list.iter().any(is_ours) => {}
            Some(list) => list.push(NAME),
            None => {
                servers.push(NAME.into());
                table[SERVERS] = value(Value::from(Array::from_iter(servers)).decorated(" ", MARK));
            }
        }
    }
    // Naming a language moves it to the end of Helix's list, where it wins the file types it shares.
    if languages.len() > count {
        for name in to_repeat {
            let name = Value::from(name).decorated(" ", ORDER_MARK);
            languages.push(Table::from_iter([("name", value(name))]));
        }
    }
    Ok(())
}

fn remove(document: &mut DocumentMut) {
    let is_plain = |entry: &Item| {
        entry.as_table_like().is_some_and(|it| it.len() == 2)
            && entry.get("command").and_then(Item::as_str) == Some(NAME)
    };
    if let Some(servers) = document.get_mut("language-server").and_then(Item::as_table_like_mut)
        && servers.get(NAME).is_some_and(is_plain)
    {
        servers.remove(NAME);
    }
    let Some(languages) = document.get_mut("language").and_then(Item::as_array_of_tables_mut)
    else {
        return;
    };
    languages.retain(|table| !is_all_ours(table));
    for table in languages.iter_mut() {
        if has_our_list(table) {
            table.remove(SERVERS);
        }
        table
            .get_mut(SERVERS)
            .and_then(Item::as_array_mut)
            .into_iter()
            .for_each(|list| list.retain(|it| !is_ours(it)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undoing_keeps_what_the_user_wrote() {
        let own = "[language-server.sidelong]\ncommand = '/opt/sidelong'\nargs = ['lsp']\n";
        let mut document: DocumentMut = own.parse().unwrap();
        add(
            &mut document,
            ["c", "go"].map(|name| (name.into(), vec![format!("{name}-ls")])).into(),
        )
        .unwrap();
        let edited =
            document.to_string().replace(r#""c-ls", "sidelong""#, r#""c-ls", "sidelong", "mine""#);
        let mut document = edited.parse().unwrap();
        remove(&mut document);
        let text = document.to_string();
        assert!(
            text.starts_with(own)
                && text.contains(r#"["c-ls", "mine"]"#)
                && !text.contains("go-ls"),
            "{text}"
        );
    }
}
