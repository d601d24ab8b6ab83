//! What a run promises whatever the model: the seed fixes it, and an observer can follow it and stop it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use retrograde::{Answer, Ending, Observer, Progress, Settings, Silent, SolveError, Tolerance, solve};

use crate::common::{problem, settings};

const DAM: &str = "
    kind = 'control'
    objective = 'maximize'
    steps = 4
    noise.rain.law = 'gamma(2, 0.5)'
    noise.news.law = 'normal(0, 0.2)'
    state.price = { initial = 1, next = '0.3 + 0.7*price + news' }
    state.level = { initial = 2, range = [0, 4], next = 'min(level - flow + rain, 4)' }
    control.flow.range = [0, 'level']
    payoff.running = 'price*flow - 0.1*flow^2'
";

fn on_threads(threads: usize, settings: &Settings) -> Answer {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| solve(problem(DAM), settings, &Silent)).unwrap().answer
}

fn bits(answer: &Answer) -> Vec<u64> {
    let figures = [answer.value, answer.value_error, answer.policy_value, answer.policy_stderr];
    figures.iter().chain(&answer.levels).map(|figure| figure.to_bits()).collect()
}

#[test]
fn a_seed_fixes_every_bit_at_any_thread_count() {
    for options in ["", "method=qknn fast-paths=false points=12", "method=qknn grid=scattered points=24"] {
        let settings = Settings { seed: 11, tolerance: Tolerance::Relative(0.01), ..settings(options) };
        let alone = on_threads(1, &settings);
        assert_eq!(bits(&alone), bits(&on_threads(2, &settings)), "{options}");
        assert_ne!(alone.policy_value, on_threads(2, &Settings { seed: 12, ..settings }).policy_value, "{options}");
    }
}

/// Cancels once it has heard so many estimates.
#[derive(Default)]
struct Impatient {
    wanted: usize,
    estimates: Mutex<Vec<f64>>,
    /// Reports of any kind since then.
    late: AtomicUsize,
}

impl Observer for Impatient {
    fn report(&self, progress: Progress) {
        self.late.fetch_add(self.cancelled().into(), Ordering::Relaxed);
        match progress {
            Progress::Estimate { value, .. } => self.estimates.lock().unwrap().push(value),
            Progress::Working { task, done, total } => assert!(done <= total, "{task}: {done} of {total}"),
        }
    }

    fn cancelled(&self) -> bool {
        self.estimates.lock().unwrap().len() >= self.wanted
    }
}

#[test]
fn a_cancelled_solve_returns_what_it_has() {
    let finished = on_threads(2, &Settings::default());
    for wanted in 1..=3 {
        let observer = Impatient { wanted, ..Impatient::default() };
        let settings = Settings { tolerance: Tolerance::Relative(1e-12), ..Settings::default() };
        let answer = solve(problem(DAM), &settings, &observer).unwrap().answer;
        assert_eq!((answer.ending, answer.is_accurate()), (Ending::Cancelled, false));
        assert_eq!(answer.levels, *observer.estimates.lock().unwrap());
        assert!((answer.value - finished.value).abs() <= answer.value_error + finished.value_error, "{answer:?}");
        assert!(observer.late.into_inner() <= 2, "work went on after the request to stop");
    }
}

#[test]
fn a_solve_stopped_before_any_answer_says_why() {
    assert_eq!(solve(problem(DAM), &Settings::default(), &Impatient::default()).unwrap_err(), SolveError::Cancelled);
    let no_time = Settings { time_limit: std::time::Duration::ZERO, ..Settings::default() };
    assert_eq!(solve(problem(DAM), &no_time, &Silent).unwrap_err(), SolveError::OutOfTime);
}
