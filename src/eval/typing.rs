//! Replays a recorded typing session through the real schedule and prompts, on a simulated clock.
//!
//! Each review is one request that finds nothing and answers at once. Tool calls would add to that.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ropey::Rope;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{repository_of, share};
use crate::model::estimate_tokens;
use crate::review::{Basis, Candidate, Coverage, Engine, Schedule, Subject, UnitId, View};
use crate::store::Store;
use crate::text::{RepoPath, Source};

const FILE: &str = "typed.rs";
const LONGEST_PAUSE: i64 = 300;
/// A unit that parses and is then left alone for this long was finished.
const FINISHED: Duration = Duration::from_secs(60);
const AUTO_SAVE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Trace {
    txns: Vec<Transaction>,
}

#[derive(Deserialize)]
struct Transaction {
    time: String,
    /// Position, characters deleted and text inserted.
    patches: Vec<(usize, usize, String)>,
}

/// Returns the line of the last patch.
fn apply(rope: &mut Rope, transactions: &[Transaction]) -> Result<usize> {
    let mut line = 0;
    for (at, deleted, inserted) in transactions.iter().flat_map(|it| &it.patches) {
        ensure!(at.saturating_add(*deleted) <= rope.len_chars(), "a patch lies outside the text");
        rope.remove(*at..at + deleted);
        rope.insert(*at, inserted);
        line = rope.char_to_line(*at);
    }
    Ok(line)
}

struct Session {
    schedule: Schedule,
    requests: usize,
    tokens: usize,
    /// When each unit's text came about, and when it was sent.
    units: HashMap<UnitId, (Duration, Option<Duration>)>,
    /// Of the finished units. `None` for one that was not sent.
    waits: Vec<Option<Duration>>,
}

impl Session {
    fn observe(&mut self, view: &View, now: Duration) {
        for (_, (since, sent)) in self.units.extract_if(|id, _| view.unit(id).is_none()) {
            self.waits.extend((now - since > FINISHED).then_some(sent.map(|sent| sent - since)));
        }
        let pending: Vec<_> = view
            .units()
            .filter(|it| it.coverage == Coverage::Pending)
            .map(|it| Candidate::of(view, it))
            .collect();
        for candidate in pending.iter().filter(|it| it.is_finished) {
            self.units.entry(candidate.id.clone()).or_insert((now, None));
        }
        self.schedule.observe(pending, now);
    }

    /// Sends what is due between `now` and `end`.
    fn wait(&mut self, view: &View, now: Duration, end: Duration) -> Result<()> {
        let agent = view.project().require_agent()?;
        while let Some(due) =
            self.schedule.next_due().map(|due| due.max(now)).filter(|due| *due < end)
        {
            let ids = self.schedule.take_due(due);
            for batch in view.batches(&ids) {
                let units: Vec<_> = batch.iter().filter_map(|id| view.unit(id)).collect();
                self.requests += 1;
                self.tokens += view.assignment(&units, false).map_or(0, |it| agent.estimate(&it));
                view.take_as_clean(&units)?;
            }
            for id in &ids {
                self.units.entry(id.clone()).and_modify(|(_, sent)| *sent = Some(due));
            }
            self.schedule.finished(&ids);
        }
        Ok(())
    }
}

pub fn typing(engine: &Engine, file: &Path, has_auto_save: bool) -> Result<Value> {
    let opened =
        std::fs::File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let trace: Trace =
        serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(opened)))
            .context("it is not a gzipped editing trace")?;
    let (first, rest) = trace.txns.split_at_checked(1).context("the trace is empty")?;
    let mut rope = Rope::new();
    apply(&mut rope, first)?;
    let folder = repository_of([(FILE, &*rope.to_string())])?;
    // With a provider, units are pending. With no store on disk, nothing can be sent to it.
    let mut engine = Engine { store: Store::in_memory(), ..engine.clone() };
    engine.overrides.flags.insert("provider".into(), "anthropic".into());
    let project = engine.project(folder.path())?;
    let (basis, path) =
        (Basis::new(&project, Subject::default())?, RepoPath::new(FILE).context("a fixed path")?);

    let (units, waits) = Default::default();
    let mut session = Session {
        schedule: Schedule::new(&project.settings),
        requests: 0,
        tokens: 0,
        units,
        waits,
    };
    let seconds: Vec<_> = rest.chunk_by(|a, b| a.time == b.time).collect();
    let (mut now, mut whole_file_tokens) = (Duration::ZERO, 0);
    for (index, second) in seconds.iter().enumerate() {
        let time = |second: &[Transaction]| {
            second[0].time.parse::<jiff::Timestamp>().map(|it| it.as_second())
        };
        let pause = seconds
            .get(index + 1)
            .map_or(Ok(LONGEST_PAUSE), |next| anyhow::Ok(time(next)? - time(second)?))?;
        let next = now + Duration::from_secs(pause.clamp(0, LONGEST_PAUSE) as u64);
        session.schedule.typed(&path, apply(&mut rope, second)?, now);
        let text = Source::new(&rope.to_string());
        whole_file_tokens += if pause > 1 { estimate_tokens(text.as_str()) } else { 0 };
        let view: Arc<View> = View::new(&basis, &[(path.clone(), text)].into())?;
        session.observe(&view, now);
        if has_auto_save && pause > 1 {
            session.wait(&view, now, now + AUTO_SAVE)?;
            session.schedule.saved(&path, None, now + AUTO_SAVE);
        }
        session.wait(&view, now, next)?;
        now = next;
    }
    session.observe(&*View::new(&basis, &Default::default())?, now);

    let mut sent: Vec<_> = session.waits.iter().flatten().collect();
    sent.sort();
    Ok(json!({
        "hours": now.as_secs() / 3600,
        "requests": session.requests,
        "input_tokens": session.tokens,
        "whole_file_input_tokens": whole_file_tokens,
        "times_fewer": share(whole_file_tokens, session.tokens),
        "finished_units": session.waits.len(),
        "sent_within_60_s": share(sent.iter().filter(|wait| ***wait <= FINISHED).count(), session.waits.len()),
        "median_wait_s": sent.get(sent.len() / 2).map(|wait| wait.as_secs()),
    }))
}
