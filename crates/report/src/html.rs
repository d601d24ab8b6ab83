//! A page as HTML.

use maud::{DOCTYPE, Html, html};

use crate::draw::svg;
use crate::palette::{Scale, css};
use crate::{Chart, DrawError, Layer, Mark, Page, Panel};

/// Tells the browser to run nothing and to fetch nothing.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

impl Page {
    /// The whole document.
    pub fn html(&self) -> Result<String, DrawError> {
        let (mut sections, mut number) = (Vec::new(), 0);
        for section in &self.sections {
            let mut panels = Vec::new();
            for each in &section.panels {
                number += 1;
                panels.extend(panel(each, number)?);
            }
            if !panels.is_empty() {
                sections.push(html! { section { h2 { (section.title) } .grid { @for each in panels { (each) } } } });
            }
        }
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (self.title) }
                    style { (Html::from_already_escaped_const(include_str!("style.css"))) }
                }
                body { main {
                    (self.headline())
                    @for section in sections { (section) }
                    (self.details())
                    footer { (self.footer) }
                } }
            }
        };
        Ok(page.into_string())
    }

    fn headline(&self) -> Html {
        html! {
            header {
                h1 { (self.title) }
                @if !self.description.is_empty() { p.description { (self.description) } }
            }
            @for warning in &self.warnings { p.warning { (warning) } }
            dl.figures {
                @for figure in &self.figures {
                    div { dt { (figure.label) } dd.number { (figure.value) } dd.note { (figure.note) } }
                }
            }
        }
    }

    fn details(&self) -> Html {
        html! {
            section {
                h2 { "Details" }
                .grid {
                    @for table in self.tables.iter().filter(|table| !table.rows.is_empty()) {
                        .card {
                            h3 { (table.title) }
                            table { @for (label, value) in &table.rows { tr { th { (label) } td { (value) } } } }
                        }
                    }
                }
                @if !self.source.is_empty() { details.card { summary { "The model file" } pre { (self.source) } } }
            }
        }
    }
}

/// Tabs are radio buttons, each followed by its label and its chart, so they need no script.
fn panel(panel: &Panel, number: usize) -> Result<Option<Html>, DrawError> {
    let mut views = Vec::new();
    for (tab, chart) in &panel.views {
        if let Some(extent) = chart.extent() {
            let alternative = format!("{}: {} against {}", panel.title, chart.y, chart.x);
            let plot = Html::from_already_escaped(svg(chart, extent)?);
            views.push((tab, html! { .view { div role="img" aria-label=(alternative) { (plot) } (legend(chart)) } }));
        }
    }
    let figure = html! {
        figure.card {
            figcaption { h3 { (panel.title) } p { (panel.caption) } }
            .views {
                @for (index, (tab, view)) in views.iter().enumerate() {
                    @if views.len() > 1 || !tab.is_empty() {
                        @let id = format!("view-{number}-{index}");
                        input type="radio" name={ "panel-" (number) } id=(id) checked[index == 0];
                        label for=(id) { (tab) }
                    }
                    (view)
                }
            }
        }
    };
    Ok((!views.is_empty()).then_some(figure))
}

fn legend(chart: &Chart) -> Html {
    let mut named: Vec<_> = chart.layers.iter().filter(|layer| !layer.name.is_empty()).collect();
    named.dedup_by_key(|layer| &layer.name);
    html! { ul.legend { @for layer in named { (entries(layer)) } } }
}

fn entries(layer: &Layer) -> Html {
    let (class, opacity) = match &layer.mark {
        Mark::Cells(cells) => return scale(&layer.name, &Scale::of(cells)),
        Mark::Line(_) | Mark::Dots(_) => ("line", 1.0),
        Mark::Trace(_) => ("trace", 0.6),
        Mark::Level(_) | Mark::Post(_) => ("dashes", 1.0),
        Mark::Band(_, opacity) => ("area", 1.4 * opacity),
        Mark::Bars(_) => ("area", 0.6),
    };
    html! { li { i class=(class) style=(format!("color:{};opacity:{opacity:.2}", css(layer.ink.colour()))) {} (layer.name) } }
}

fn scale(name: &str, scale: &Scale) -> Html {
    html! {
        li { b { (name) } }
        @for (value, name) in &scale.listed { li { i.area style={ "color:" (css(scale.colour(*value))) } {} (name) } }
        @if scale.listed.is_empty() {
            @let ([low, high], colours) = scale.bar();
            @let stops = colours.into_iter().map(css).collect::<Vec<_>>().join(",");
            li { (low) i.bar style={ "background:linear-gradient(90deg," (stops) ")" } {} (high) }
        }
    }
}
