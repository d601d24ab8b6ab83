//! The progress bar, and Ctrl-C.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use retrograde::core_types::readable;
use retrograde::digits::with_error;
use retrograde::{Observer, Progress};

use crate::outcome::tell;

/// A solve that is over by then would only make the bar flicker.
const QUIET_START: Duration = Duration::from_millis(200);
/// What shells report for a program that Ctrl-C ended.
const INTERRUPTED_STATUS: i32 = 130;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Whether Ctrl-C has been pressed.
pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Shows a solve on the terminal, and stops it at the first Ctrl-C.
pub struct Console {
    /// When to start drawing, if there is a terminal.
    visible_from: Option<Instant>,
    bar: ProgressBar,
}

impl Console {
    pub fn start() -> Self {
        // Without the handler, Ctrl-C still ends the program, so a failure here is no reason not to solve.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED_STATUS);
            }
            tell("\nstopping with the best answer so far; press Ctrl-C again to quit");
        });
        let visible_from = std::io::stderr().is_terminal().then(|| Instant::now() + QUIET_START);
        let style = ProgressStyle::with_template("{elapsed:>4} [{bar:20}] {prefix}{wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        Self { visible_from, bar: ProgressBar::hidden().with_style(style) }
    }
}

impl Observer for Console {
    fn report(&self, progress: Progress) {
        let Self { visible_from: Some(visible_from), bar } = self else {
            return;
        };
        if bar.is_hidden() && Instant::now() >= *visible_from {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        match progress {
            Progress::Working { task, done, total } => {
                bar.update(|state| {
                    state.set_len(total as u64);
                    state.set_pos(done as u64);
                });
                bar.set_message(task.to_string());
            }
            Progress::Estimate { value, error } => {
                let estimate = error.map_or_else(|| readable(value), |error| with_error(value, error));
                bar.set_prefix(format!("{estimate}  "));
            }
        }
    }

    fn cancelled(&self) -> bool {
        was_interrupted()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
