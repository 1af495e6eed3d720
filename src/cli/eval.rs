//! `eval`.

use anyhow::Result;
use serde_json::Value;

use super::Context;
use super::args::EvalArgs;
use super::terminal::table;
use crate::{eval, report};

pub async fn eval(context: &Context, args: &EvalArgs) -> Result<()> {
    let figures = match (&args.pairs, &args.retrieval, &args.typing) {
        (Some(file), ..) => eval::pairs(file)?,
        (_, Some(file), _) => eval::retrieval(&*context.project()?, file)?,
        (.., Some(file)) => eval::typing(&context.engine(), file, args.auto_save)?,
        _ => {
            let (limit, progress) =
                (args.limit.unwrap_or(usize::MAX), |line: &str| context.terminal.note(line));
            eval::quality(
                &context.engine(),
                args.set.as_deref(),
                args.clones.as_deref(),
                limit,
                &progress,
            )
            .await?
        }
    };
    let row = |(name, value): (&String, &Value)| {
        (name.replace('_', " "), if value.is_null() { "-".into() } else { value.to_string() })
    };
    let rows: Vec<_> = figures.as_object().into_iter().flatten().map(row).collect();
    context.terminal.print(&if args.format == "json" {
        report::json_text(&figures)
    } else {
        table(&rows)
    });
    Ok(())
}
