//! How a command ends: what it prints, and its exit status.

use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

pub use retrograde::aligned;
use retrograde::model_file::Error;
use retrograde::{ModelFile, SolveError};

#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    NoAnswer = 1,
    WrongInput = 2,
    Inaccurate = 3,
}

/// A result, for people and for programs.
pub struct Report {
    pub text: String,
    pub json: serde_json::Value,
    /// Why the result is less accurate than was asked, if it is.
    pub shortfall: Option<String>,
}

impl Report {
    pub fn new(text: String, json: serde_json::Value) -> Self {
        Self { text, json, shortfall: None }
    }

    pub fn print(self, as_json: bool) -> ExitCode {
        let text = if as_json { self.json.to_string() } else { self.text };
        let mut stdout = std::io::stdout().lock();
        match writeln!(stdout, "{}", text.trim_end()).and_then(|()| stdout.flush()) {
            // A reader that has seen enough, such as `head`, is not a failure.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                return Failure::no_answer(format!("cannot write the result: {error}")).print();
            }
            _ => {}
        }
        let Some(shortfall) = self.shortfall else {
            return ExitCode::from(Status::Done as u8);
        };
        tell(&format!("warning: {shortfall}"));
        ExitCode::from(Status::Inaccurate as u8)
    }
}

/// Why there is no result.
pub struct Failure {
    error: Error,
    status: Status,
}

impl Failure {
    pub fn no_answer(message: impl ToString) -> Self {
        Self { error: Error::new(message.to_string()), status: Status::NoAnswer }
    }

    pub fn wrong_input(message: impl ToString) -> Self {
        Error::new(message.to_string()).into()
    }

    pub fn of_solve(error: SolveError, file: &ModelFile) -> Self {
        retrograde::Error::of_solve(error, file).into()
    }

    pub fn message(&self) -> &str {
        self.error.message()
    }

    pub fn print(self) -> ExitCode {
        let in_colour =
            std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
        tell(&if in_colour { self.error.styled() } else { self.error.to_string() });
        ExitCode::from(self.status as u8)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, status: Status::WrongInput }
    }
}

impl From<retrograde::Error> for Failure {
    fn from(error: retrograde::Error) -> Self {
        match error {
            retrograde::Error::Input(error) => error.into(),
            retrograde::Error::NoAnswer(error) => Self::no_answer(error),
        }
    }
}

/// Writes to standard error. If that is closed there is nobody to tell, and the exit status still speaks.
pub fn tell(message: &str) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
