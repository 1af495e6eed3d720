//! What was spent, and what running requests have reserved.

use anyhow::Result;
use jiff::{Timestamp, Zoned};
use rusqlite::{Params, Transaction, params};

use super::{Store, now};
use crate::finding::Usage;

/// Whom a request is charged to.
#[derive(Clone, Debug, Default)]
pub struct Payer {
    pub repo: String,
    pub branch: String,
    pub review: i64,
    pub lens: String,
}

/// Uncached input plus output tokens, and dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub tokens: u64,
    pub usd: f64,
}

/// Totals that count each running request at what it reserved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    pub today: Amount,
    pub review: Amount,
    /// Whether a request is running, which will give back part of what it reserved.
    pub has_running: bool,
    pub last_request: Option<Timestamp>,
    /// Runs of agent programs in the past hour, and when the first of them began.
    pub runs: (u32, Option<Timestamp>),
}

const USAGE: &str = "count(*), total(input), total(cached), total(output), sum(usd)";

fn today() -> String {
    Zoned::now().date().to_string()
}

fn usage_from(row: &rusqlite::Row) -> rusqlite::Result<Usage> {
    let count = |index| row.get::<_, f64>(index).map(|total| total as u64);
    Ok(Usage {
        requests: count(0)?,
        input_tokens: count(1)?,
        cached_tokens: count(2)?,
        output_tokens: count(3)?,
        cost_usd: row.get(4)?,
    })
}

fn usage_where(tx: &Transaction, condition: &str, values: impl Params) -> Result<Usage> {
    let sql = format!("SELECT {USAGE} FROM spend WHERE {condition}");
    Ok(tx.prepare_cached(&sql)?.query_row(values, usage_from)?)
}

fn standing(tx: &Transaction, review: i64) -> Result<Standing> {
    let amount = |usage: Usage| Amount {
        tokens: usage.uncached_tokens(),
        usd: usage.cost_usd.unwrap_or(0.0),
    };
    let time = |ms: Option<i64>| ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
    let sql =
        "SELECT max(open_until) > ?1, max(at_ms), total(is_run), min(iif(is_run, at_ms, NULL))
               FROM spend WHERE at_ms BETWEEN (?1 - 3600) * 1000 AND (?1 + 2) * 1000";
    let recent = tx.prepare_cached(sql)?.query_row([now()], |row| {
        Ok(Standing {
            has_running: row.get::<_, Option<bool>>(0)?.unwrap_or(false),
            last_request: time(row.get(1)?),
            runs: (row.get::<_, f64>(2)? as u32, time(row.get(3)?)),
            ..Standing::default()
        })
    })?;
    let today = amount(usage_where(tx, "day = ?", [today()])?);
    Ok(Standing { today, review: amount(usage_where(tx, "review = ?", [review])?), ..recent })
}

impl Store {
    /// Records what `decide` asks for, in the transaction that gave it the totals. Returns the row.
    ///
    /// If the process dies, the row stays as reserved; after `term_s` nobody waits for it.
    pub fn reserve<E>(
        &self,
        payer: &Payer,
        is_run: bool,
        term_s: u64,
        decide: impl Fn(Standing) -> Result<Usage, E>,
    ) -> Result<Result<(i64, Usage), E>> {
        self.durable(|tx| {
            let usage = match decide(standing(tx, payer.review)?) {
                Ok(usage) => usage,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let Payer { repo, branch, review, lens } = payer;
            let (at, until) = (Timestamp::now().as_millisecond(), now() + term_s as i64);
            let (input, output) = (usage.input_tokens as i64, usage.output_tokens as i64);
            let day = today();
            tx.execute(
                "INSERT INTO spend VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?)",
                params![
                    at,
                    day,
                    repo,
                    branch,
                    review,
                    lens,
                    is_run,
                    until,
                    input,
                    output,
                    usage.cost_usd
                ],
            )?;
            Ok(Ok((tx.last_insert_rowid(), usage)))
        })
    }

    /// Replaces a reservation with what the request cost.
    pub fn settle(&self, row: i64, usage: Usage) -> Result<()> {
        let [input, cached, output] =
            [usage.input_tokens, usage.cached_tokens, usage.output_tokens]
                .map(|count| count as i64);
        let sql = "UPDATE spend SET open_until = 0, input = ?, cached = ?, output = ?, usd = ?
                   WHERE id = ?";
        let values = params![input, cached, output, usage.cost_usd, row];
        self.durable(|tx| Ok(tx.execute(sql, values).map(drop)?))
    }

    pub fn spent_today(&self) -> Result<Usage> {
        let condition = "day = ? AND open_until <= ?";
        self.0.decisions.read(|tx| usage_where(tx, condition, params![today(), now()]))
    }

    /// By the lenses that each conversation ran.
    pub fn spent_on_branch(&self, repo: &str, branch: &str) -> Result<Vec<(String, Usage)>> {
        let sql = format!(
            "SELECT {USAGE}, lens FROM spend WHERE repo = ? AND branch = ? AND open_until <= ?
             GROUP BY lens ORDER BY lens"
        );
        self.0.decisions.read(|tx| {
            let mut statement = tx.prepare(&sql)?;
            let rows = statement.query_map(params![repo, branch, now()], |row| {
                Ok((row.get(5)?, usage_from(row)?))
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }
}
