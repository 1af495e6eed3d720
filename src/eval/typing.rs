//! Replays a recorded typing session through the real autopilot and prompts, on a simulated clock.
//!
//! Each review is one request that finds nothing and answers at once. Tool calls would add to that.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ropey::Rope;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{repository_of, share};
use crate::model::estimate_tokens;
use crate::review::autopilot::{Autopilot, Circumstances, Freshness, PilotAction, PilotEvent};
use crate::review::run::Runner;
use crate::review::{Baseline, Changeset, Coverage, Engine, Subject, UnitId};
use crate::store::Store;
use crate::text::{RepoPath, Source};
use crate::workspace::Buffers;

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

struct Replay {
    pilot: Autopilot,
    changeset: Changeset,
    requests: usize,
    tokens: usize,
    /// When each unit's text came about, and when it was sent.
    units: HashMap<UnitId, (Duration, Option<Duration>)>,
    /// Of the finished units. `None` for one that was not sent.
    waits: Vec<Option<Duration>>,
}

impl Replay {
    fn refresh(&mut self, buffers: &Buffers, now: Duration) -> Result<()> {
        self.changeset = Changeset::new(&self.changeset.baseline, buffers, Some(&self.changeset))?;
        let view = self.changeset.view.clone();
        for (_, (since, sent)) in self.units.extract_if(|id, _| view.unit(id).is_none()) {
            self.waits.extend((now - since > FINISHED).then_some(sent.map(|sent| sent - since)));
        }
        for unit in
            view.units().filter(|unit| unit.coverage == Coverage::Pending && unit.unit.parses)
        {
            self.units.entry(unit.id()).or_insert((now, None));
        }
        let (circumstances, freshness) = (Circumstances::default(), Freshness::Current);
        self.steer(PilotEvent::Refreshed { view: Some(view), circumstances, freshness }, now)
    }

    fn steer(&mut self, event: PilotEvent, now: Duration) -> Result<()> {
        let mut has_sent = false;
        for action in self.pilot.on(event, now) {
            let PilotAction::Start { jobs, .. } = action else { continue };
            let runner = Runner::new(&self.changeset, self.changeset.meter(true), false);
            for (job, window) in jobs {
                self.requests += 1;
                self.tokens += runner.estimate(&window).unwrap_or(0);
                runner.take_as_clean(&window)?;
                for id in window {
                    self.units.entry(id).and_modify(|(_, sent)| *sent = Some(now));
                }
                let wall_clock = jiff::Timestamp::UNIX_EPOCH;
                self.pilot.on(PilotEvent::Ended { job, failed: Vec::new(), wall_clock }, now);
                has_sent = true;
            }
        }
        if has_sent { self.refresh(&self.changeset.snapshot.buffers.clone(), now) } else { Ok(()) }
    }

    /// Sends what is due between `now` and `end`.
    fn wait(&mut self, now: Duration, end: Duration) -> Result<()> {
        while let Some(due) =
            self.pilot.next_tick().map(|due| due.max(now)).filter(|due| *due < end)
        {
            self.steer(PilotEvent::Tick, due)?;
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
    let path = RepoPath::new(FILE).context("a fixed path")?;
    let mut replay = Replay {
        pilot: Autopilot::new(&project.settings),
        changeset: Changeset::new(
            &Baseline::new(&project, Subject::default())?,
            &Buffers::new(),
            None,
        )?,
        requests: 0,
        tokens: 0,
        units: HashMap::new(),
        waits: Vec::new(),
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
        replay.steer(
            PilotEvent::Typed { path: path.clone(), line: apply(&mut rope, second)? },
            now,
        )?;
        let text = Source::new(&rope.to_string());
        whole_file_tokens += if pause > 1 { estimate_tokens(text.as_str()) } else { 0 };
        replay.refresh(&[(path.clone(), text)].into(), now)?;
        if has_auto_save && pause > 1 {
            replay.wait(now, now + AUTO_SAVE)?;
            replay.steer(
                PilotEvent::Saved { path: path.clone(), is_deliberate: None },
                now + AUTO_SAVE,
            )?;
        }
        replay.wait(now, next)?;
        now = next;
    }
    replay.refresh(&Buffers::new(), now)?;

    let mut sent: Vec<_> = replay.waits.iter().flatten().collect();
    sent.sort();
    Ok(json!({
        "hours": now.as_secs() / 3600,
        "requests": replay.requests,
        "input_tokens": replay.tokens,
        "whole_file_input_tokens": whole_file_tokens,
        "times_fewer": share(whole_file_tokens, replay.tokens),
        "finished_units": replay.waits.len(),
        "sent_within_60_s": share(sent.iter().filter(|wait| ***wait <= FINISHED).count(), replay.waits.len()),
        "median_wait_s": sent.get(sent.len() / 2).map(|wait| wait.as_secs()),
    }))
}
