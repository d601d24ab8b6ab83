//! The tables and main plots of Huré's thesis (2019), beside the reference values and ours.

use anyhow::{Result, ensure};
use serde_json::json;

use super::page::Section;
use super::product::{Product, Run};
use super::references::{self, Reference};
use super::tables::{table, three_digits};
use super::{Results, scratch};
use crate::process::output;

/// The method behind each column that we implement. The others are closed forms, or other people's figures.
const METHODS: [(&str, &str); 12] = [
    ("Q", "qknn"),
    ("Qknn", "qknn"),
    ("RLMC", "regress-later"),
    ("CR", "control-randomization"),
    ("Hybrid-Now", "hybrid-now"),
    ("Hybrid-LaterQ", "hybrid-later-q"),
    ("ClassifPI", "classif-pi"),
    ("ClassifHybrid", "classif-hybrid"),
    ("DBDP1", "dbdp1"),
    ("DBDP2", "dbdp2"),
    ("HJE17", "deep-bsde"),
    ("RDBDP", "rdbdp"),
];

/// Solves whose reports hold the plots: profit against the naive strategy, convergence, and decisions.
const PLOTS: [(&str, &str); 5] = [
    ("3-queue-reactive", "book-queue-reactive"),
    ("3-asymmetric", "book-asymmetric --set depth=2"),
    ("6-hjb-100", "hjb-100 --method hybrid-now --tolerance 0.0003"),
    ("6-gas-storage", "gas-storage"),
    ("6-microgrid", "microgrid"),
];

/// A row for each column that the thesis prints, and one for the method that we choose.
fn rows(product: &Product, reference: &Reference, time_limit: f64) -> Vec<[String; 7]> {
    let ours = |method: Option<&str>| {
        eprintln!("solving {} by {}", reference.label(), method.unwrap_or("default"));
        let method = method.map(|method| format!("--method={method}"));
        match product.solve(reference.arguments(time_limit).into_iter().chain(method), 0) {
            Ok(Run { value, value_error, seconds, .. }) => {
                [format!("{value:.5} ± {:.0e}", value_error.unwrap_or(f64::INFINITY)), three_digits(seconds)]
            }
            Err(error) => {
                [format!("no answer: {}", error.to_string().lines().nth(1).unwrap_or_default()), String::new()]
            }
        }
    };
    let printed = reference.thesis.iter().flatten().map(|(column, figure)| {
        let method = METHODS.iter().find(|(name, _)| name == column);
        (column.as_str(), figure.to_string(), method.map(|(_, method)| ours(Some(method))).unwrap_or_default())
    });
    let row = |(column, figure, [value, seconds]): (&str, String, [String; 2])| {
        let (table, truth) = (reference.table.clone().unwrap_or_default(), format!("{:.5}", reference.reference));
        [table, reference.label(), column.into(), figure, truth, value, seconds]
    };
    printed.chain([("our default", String::new(), ours(None))]).map(row).collect()
}

fn plot(product: &Product, name: &str, solve: &str, time_limit: f64) -> Result<String> {
    eprintln!("drawing {name}");
    let [saved, page] = ["solution", "html"].map(|extension| scratch().join(format!("thesis-{name}.{extension}")));
    let more = [format!("--time-limit={time_limit}"), format!("--save={}", saved.display())];
    product.solve(solve.split(' ').map(String::from).chain(more), 0)?;
    output(product.command().arg("report").arg(&saved).arg("--output").arg(&page), &[0])?;
    Ok(page.display().to_string())
}

pub(super) fn reproduce(product: &Product, filter: &str, time_limit: f64) -> Result<Results> {
    let mut references = references::all()?;
    let is_wanted = |each: &Reference| each.table.as_deref() == Some(filter) || each.model.contains(filter);
    references.retain(|reference| reference.table.is_some() && is_wanted(reference));
    let number = |table: &String| Vec::from_iter(table.split('.').map(|part| part.parse::<u8>().ok()));
    references.sort_by_key(|reference| reference.table.as_ref().map(number));
    let rows: Vec<_> = references.iter().flat_map(|reference| rows(product, reference, time_limit)).collect();
    let plots = PLOTS.iter().filter(|(_, solve)| solve.split(' ').next().is_some_and(|model| model.contains(filter)));
    let plots: Vec<_> = plots.map(|(name, solve)| plot(product, name, solve, time_limit)).collect::<Result<_>>()?;
    ensure!(!rows.is_empty() || !plots.is_empty(), "the thesis has no table or model `{filter}`");

    let headings = ["table", "case", "column", "printed", "reference", "ours", "seconds"];
    let text = table(headings, rows.iter().cloned()).unwrap_or_default();
    let text = plots.iter().fold(text, |text, plot| format!("{text}\nplots: {plot}"));
    std::fs::write(scratch().join("thesis.md"), &text)?;
    Ok(Results {
        sections: vec![Section::new("thesis", false, text)],
        holds: !rows.iter().any(|row| row[5].starts_with("no answer")),
        json: json!({ "columns": headings, "rows": rows, "plots": plots }),
    })
}
