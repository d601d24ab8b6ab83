//! Races the order book and Hawkes processes against their peers. They are no solves, so an example runs them.

use std::process::Stdio;

use anyhow::{Context, Result};
use serde::Serialize;

use super::median;
use super::page::Section;
use super::peers::{PeerRun, Peers};
use super::tables::{table, three_digits};
use crate::process::{cargo, output};

const GROUP: &str = "simulators";

/// A job that both sides do.
pub struct Job {
    name: &'static str,
    peer: &'static str,
    /// The parts that each side times apart; with none, the whole is timed.
    parts: &'static [&'static str],
    /// How far the two values may differ, as each side draws its own sample.
    leeway: f64,
}

const JOBS: [Job; 2] = [
    Job { name: "order-book", peer: "book_numba.py", parts: &[], leeway: 0.02 },
    Job { name: "hawkes", peer: "hawkes_tick.py", parts: &["simulate", "fit"], leeway: 0.01 },
];

/// Times are medians over the runs.
#[derive(Serialize)]
pub struct Lap {
    name: String,
    script: &'static str,
    seconds: f64,
    peer_seconds: f64,
    /// The peer's time over ours.
    speedup: f64,
    /// Whether the two found the same value.
    pub agree: bool,
}

pub fn matching(filter: &str) -> Vec<&'static Job> {
    JOBS.iter().filter(|job| format!("{GROUP}/{}", job.name).contains(filter)).collect()
}

pub fn race(job: &Job, peers: &Peers, runs: u64) -> Result<Vec<Lap>> {
    eprintln!("timing {GROUP}/{}", job.name);
    let turn = |_| -> Result<[PeerRun; 2]> {
        let example = ["run", "--quiet", "--release", "--package", "retrograde-lob-sim", "--example", "race", job.name];
        let printed = output(cargo().args(example).stderr(Stdio::inherit()), &[0])?.stdout;
        Ok([serde_json::from_slice(&printed).context("the example gave no result")?, peers.run(job.peer)?])
    };
    let turns = (0..runs).map(turn).collect::<Result<Vec<_>>>()?;
    let lap = |part: Option<&&str>| {
        let time = |run: &PeerRun| {
            part.map_or(run.seconds, |part| run.settings[format!("seconds_{part}")].as_f64().unwrap_or(f64::NAN))
        };
        Lap {
            name: format!("{GROUP}/{}{}", job.name, part.map_or(String::new(), |part| format!("/{part}"))),
            script: job.peer,
            seconds: median(turns.iter().map(|[ours, _]| time(ours))),
            peer_seconds: median(turns.iter().map(|[_, theirs]| time(theirs))),
            speedup: median(turns.iter().map(|[ours, theirs]| time(theirs) / time(ours))),
            agree: turns.iter().all(|[ours, theirs]| (ours.value - theirs.value).abs() <= job.leeway),
        }
    };
    Ok(if job.parts.is_empty() { vec![lap(None)] } else { job.parts.iter().map(Some).map(lap).collect() })
}

pub fn section(laps: &[Lap], filter: &str) -> Option<Section> {
    let row = |lap: &Lap| {
        let speedup = format!("{:.1}{}", lap.speedup, if lap.agree { "" } else { " VALUES DIFFER" });
        [lap.name.clone(), three_digits(lap.seconds), lap.script.into(), three_digits(lap.peer_seconds), speedup]
    };
    let text = table(["job", "seconds", "peer", "its seconds", "speedup"], laps.iter().map(row))?;
    Some(Section::new(GROUP, matching(filter).len() == JOBS.len(), text))
}
