//! Runs work on Rust's threads while the calling thread, without the GIL, waits for Ctrl-C and shows progress.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use retrograde::{Observer, Progress};

use crate::errors::wrong_input;

const TICK: Duration = Duration::from_millis(100);
const MAX_THREADS: usize = 1024;

/// The process that started a pool, and the threads that were asked for.
type Origin = (u32, Option<usize>);

/// Idle pools.
///
/// The threads of rayon's global pool would not survive a `fork`, and a child that used it would hang. A call also has
/// its pool to itself, so that calls from several Python threads do not wait inside each other's loops.
static IDLE: Mutex<Vec<(Origin, ThreadPool)>> = Mutex::new(Vec::new());

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The task, the units done and in all, and the latest estimate with its error.
type Status = (String, usize, usize, Option<f64>, Option<f64>);

/// What passes between the work and the thread that waits for it.
#[derive(Default)]
pub struct Relay {
    status: Mutex<Status>,
    cancelled: AtomicBool,
}

impl Observer for Relay {
    fn report(&self, progress: Progress) {
        let status = &mut *locked(&self.status);
        match progress {
            Progress::Working { task, done, total } => {
                task.clone_into(&mut status.0);
                (status.1, status.2) = (done, total);
            }
            Progress::Estimate { value, error } => (status.3, status.4) = (Some(value), error),
        }
    }

    fn cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

/// Lends `work` a pool. The GIL is held whenever the list is locked, so no `fork` can copy it locked.
fn with_pool<T>(_gil: Python, threads: Option<usize>, work: impl FnOnce(&ThreadPool) -> T) -> PyResult<T> {
    if threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
        return Err(wrong_input(format!("`threads` must be from 1 to {MAX_THREADS}")));
    }
    let key = (std::process::id(), threads);
    let idle = locked(&IDLE).extract_if(.., |(own, _)| *own == key).next();
    let pool = match idle {
        Some((_, pool)) => pool,
        None => ThreadPoolBuilder::new()
            .num_threads(threads.unwrap_or(0))
            .build()
            .map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?,
    };
    let result = work(&pool);
    locked(&IDLE).push((key, pool));
    Ok(result)
}

/// Runs `work`, which cannot be interrupted.
pub fn run<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    with_pool(py, None, |pool| py.detach(|| pool.install(work)))
}

/// Runs `work`, and cancels it if a signal handler or `progress` raises. That exception comes with the result.
pub fn watch<T: Send>(
    py: Python,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Relay) -> T + Send,
) -> PyResult<(T, Option<PyErr>)> {
    let relay = &Relay::default();
    let tick = |py: Python| -> PyResult<()> {
        py.check_signals()?;
        let status = locked(&relay.status).clone();
        progress.as_ref().map_or(Ok(()), |progress| progress.call1(py, status).map(drop))
    };
    let wait = |pool: &ThreadPool| {
        let ((sender, receiver), mut raised) = (channel(), None);
        let result = pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(relay))));
            loop {
                match receiver.recv_timeout(TICK) {
                    Err(RecvTimeoutError::Timeout) if raised.is_none() => {
                        raised = Python::try_attach(tick).and_then(Result::err);
                        relay.cancelled.store(raised.is_some(), Ordering::Relaxed);
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    ended => break ended,
                }
            }
        });
        (result.expect("the scope passes on a panic, so the work has sent its result"), raised)
    };
    with_pool(py, threads, |pool| py.detach(|| wait(pool)))
}
