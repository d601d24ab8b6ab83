//! What is wrong with a model file, shown on the line at fault.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use retrograde_core_types::Fault;
use retrograde_expr::nearest_name;

use crate::source::Span;

/// Something wrong with a model. It displays as the message, the line with the place underlined, and advice.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.render(&Renderer::plain()))]
pub struct Error {
    message: String,
    help: Option<String>,
    span: Option<Span>,
}

impl Error {
    /// An error with no place in a file.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, span: None }
    }

    /// Adds advice.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The error for a `name` that is none of `known`. It suggests the nearest, or else lists them.
    pub fn unknown<'a>(noun: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const MOST_LISTED: usize = 20;
        let known: Vec<_> = known.into_iter().collect();
        let error = Self::new(format!("unknown {noun} `{name}`"));
        match nearest_name(name, known.iter().copied()) {
            Some(nearest) => error.help(format!("did you mean `{nearest}`?")),
            None if known.is_empty() => error,
            None if known.len() <= MOST_LISTED => error.help(format!("choose from `{}`", known.join("`, `"))),
            None => error.help(format!("choose from `{}` and others", known[..MOST_LISTED].join("`, `"))),
        }
    }

    pub(crate) fn at(self, span: &Span) -> Self {
        Self { span: Some(span.clone()), ..self }
    }

    pub(crate) fn with_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }

    pub(crate) fn saying(self, message: String) -> Self {
        Self { message, ..self }
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How to put it right.
    pub fn advice(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The line at fault, from 1.
    pub fn line(&self) -> Option<usize> {
        self.span.as_ref().map(Span::line)
    }

    /// The text at fault.
    pub fn underlined(&self) -> Option<&str> {
        self.span.as_ref().map(Span::text)
    }

    /// As it displays, in colour for a terminal.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let snippet = self.span.as_ref().map(|Span { source, range }| {
            Snippet::source(&source.text).path(&source.name).annotation(AnnotationKind::Primary.span(range.clone()))
        });
        let help = self.help.as_deref().map(|help| Level::HELP.message(printable(help)));
        renderer
            .render(&[Group::with_title(Level::ERROR.primary_title(&self.message)).elements(snippet).elements(help)])
    }
}

/// Advice may quote a file, and the renderer passes it to the terminal as it is.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(fault.message).with_help(fault.help)
    }
}
