//! Times whole solves through the command line, and holds them to their references.

use anyhow::Result;
use serde::Serialize;

use super::cases::{Case, LUCK};
use super::median;
use super::peers::{PeerRun, Peers};
use super::product::{Product, Run};

#[derive(Serialize)]
pub struct Outcome {
    pub name: String,
    pub tolerance: f64,
    #[serde(flatten)]
    pub figures: Option<Figures>,
    /// Why there are no figures.
    pub failure: Option<String>,
}

/// Times are medians over the runs, and errors are the largest.
#[derive(Serialize)]
pub struct Figures {
    pub method: String,
    pub seconds: f64,
    pub error: f64,
    pub accurate: bool,
    pub runs: usize,
    /// The runs whose `value_error` reached the reference.
    pub covered: usize,
    pub peer: Option<Race>,
}

#[derive(Serialize)]
pub struct Race {
    pub script: String,
    pub seconds: f64,
    pub error: f64,
    /// The peer's time over ours.
    pub speedup: f64,
    /// Whether our policy's value is known about as closely as the peer's.
    pub as_precise: bool,
}

impl Outcome {
    pub fn holds(&self) -> bool {
        self.figures.as_ref().is_some_and(|ours| ours.accurate && ours.peer.as_ref().is_none_or(|race| race.as_precise))
    }
}

fn solve(case: &Case, product: &Product, seed: u64) -> Result<Run> {
    product.solve(case.solve.split_whitespace().chain(["--tolerance", &case.tolerance.to_string()]), seed)
}

/// The two sides take turns, so that a change in the machine's load falls on both.
pub fn measure(case: &Case, product: &Product, peers: Option<&Peers>, runs: u64) -> Outcome {
    eprintln!("timing {}", case.name);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let done = (0..runs).try_for_each(|seed| {
        ours.push(solve(case, product, seed)?);
        theirs.extend(peers.zip(case.peer.as_ref()).map(|(peers, line)| peers.run(line)).transpose()?);
        anyhow::Ok(())
    });
    Outcome {
        name: case.name.clone(),
        tolerance: case.tolerance,
        figures: done.is_ok().then(|| judge(case, &ours, &theirs)),
        failure: done.err().map(|error| format!("{error:#}")),
    }
}

fn judge(case: &Case, ours: &[Run], theirs: &[PeerRun]) -> Figures {
    let allowed = LUCK * case.tolerance * case.reference.abs();
    let covers = |run: &&Run| run.value_error.is_some_and(|error| case.is_within(run.value, error));
    Figures {
        method: ours[0].method.clone(),
        seconds: median(ours.iter().map(|run| run.seconds)),
        error: ours.iter().map(|run| case.error(run.value)).fold(0.0, f64::max),
        accurate: ours.iter().all(|run| run.met && case.is_within(run.value, allowed)),
        runs: ours.len(),
        covered: ours.iter().filter(covers).count(),
        peer: (!theirs.is_empty()).then(|| race(case, ours, theirs)),
    }
}

fn race(case: &Case, ours: &[Run], theirs: &[PeerRun]) -> Race {
    let seconds = |run: &PeerRun| run.seconds + run.seconds_compile.filter(|_| case.peer_compile_counts).unwrap_or(0.0);
    let as_precise = |(ours, theirs): (&Run, &PeerRun)| {
        theirs.stderr.is_none_or(|theirs| ours.policy_stderr.is_some_and(|ours| ours <= LUCK * theirs))
    };
    Race {
        script: case.peer.clone().unwrap_or_default(),
        seconds: median(theirs.iter().map(seconds)),
        error: theirs.iter().map(|run| case.error(run.value)).fold(0.0, f64::max),
        speedup: median(ours.iter().zip(theirs).map(|(ours, theirs)| seconds(theirs) / ours.seconds)),
        as_precise: ours.iter().zip(theirs).all(as_precise),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case(more: &str) -> Case {
        toml::from_str(&format!("name = 'a'\nsolve = 'a'\nreference = -100\ntolerance = 0.01\n{more}")).unwrap()
    }

    fn run(value: f64, seconds: f64) -> Run {
        Run { method: "m".into(), value, value_error: Some(1.0), policy_stderr: Some(0.2), seconds, met: true }
    }

    #[test]
    fn every_run_must_be_accurate() {
        let figures = judge(&case(""), &[run(-100.5, 9.0), run(-98.75, 1.0), run(-100.0, 2.0)], &[]);
        assert_eq!((figures.seconds, figures.accurate, figures.covered), (2.0, true, 2));
        assert!((figures.error - 0.0125).abs() < 1e-12);
        assert!(!judge(&case(""), &[run(-100.0, 1.0), run(-102.0, 1.0)], &[]).accurate);
        assert!(judge(&case("reference_error = 0.6"), &[run(-102.0, 1.0)], &[]).accurate);
        assert!(!judge(&case(""), &[Run { met: false, ..run(-100.0, 1.0) }], &[]).accurate);
    }

    #[test]
    fn a_race_counts_compilation_only_if_told_to_and_compares_precision() {
        let against = |more, stderr| {
            let peer = PeerRun { value: -100.0, stderr, seconds: 4.0, seconds_compile: Some(6.0), settings: ().into() };
            let race = race(&case(more), &[run(-100.0, 2.0)], &[peer]);
            (race.speedup, race.as_precise)
        };
        assert_eq!(against("", Some(0.2)), (2.0, true));
        assert_eq!(against("", Some(0.1)), (2.0, false));
        assert_eq!(against("peer_compile_counts = true", None), (5.0, true));
    }
}
