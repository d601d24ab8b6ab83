//! What a page holds. All of its text is shown as text, whatever it looks like.

use crate::Chart;

/// A whole report.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    /// The heading.
    pub title: String,
    /// A sentence or two below it.
    pub description: String,
    /// What the reader must know before trusting the figures.
    pub warnings: Vec<String>,
    /// The headline numbers, the chief one first.
    pub figures: Vec<Figure>,
    /// The plots.
    pub sections: Vec<Section>,
    /// Tables, below the plots.
    pub tables: Vec<Table>,
    /// The text of the model, folded away at the end.
    pub source: String,
    /// A last line, such as what made the page.
    pub footer: String,
}

/// A headline number.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// What it is.
    pub label: String,
    /// The number, with its error.
    pub value: String,
    /// How to read it.
    pub note: String,
}

impl Figure {
    /// A figure from its three texts.
    pub fn new(label: &str, value: impl Into<String>, note: impl Into<String>) -> Self {
        Self { label: label.into(), value: value.into(), note: note.into() }
    }
}

/// Panels under one heading. A section with nothing to show is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    /// The heading.
    pub title: String,
    /// The panels, two to a row.
    pub panels: Vec<Panel>,
}

impl Section {
    /// A section of `panels`.
    pub fn new(title: &str, panels: Vec<Panel>) -> Self {
        Self { title: title.into(), panels }
    }
}

/// A plot, or several that the reader switches between.
#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    /// What it shows.
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// Each chart, with the label of its tab.
    pub views: Vec<(String, Chart)>,
}

impl Panel {
    /// A panel of one chart.
    pub fn new(title: impl Into<String>, caption: impl Into<String>, chart: Chart) -> Self {
        Self::tabbed(title, caption, vec![(String::new(), chart)])
    }

    /// A panel with a tab for each of `views`.
    pub fn tabbed(title: impl Into<String>, caption: impl Into<String>, views: Vec<(String, Chart)>) -> Self {
        Self { title: title.into(), caption: caption.into(), views }
    }
}

/// Labels and their values.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The heading.
    pub title: String,
    /// The rows. A table with none is left out.
    pub rows: Vec<(String, String)>,
}
