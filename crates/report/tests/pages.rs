//! Pages from plain data.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use retrograde_report::{Cells, Chart, Fan, Figure, Ink, Layer, Mark, Page, Panel, Section, Table};

fn page_of(layers: Vec<Layer>) -> String {
    let sections = vec![Section::new("Plots", vec![Panel::new("Plot", "", Chart::new("x", "y", layers))])];
    Page { sections, ..Page::default() }.html().unwrap()
}

fn bars(layer: &Layer) -> &[[f64; 3]] {
    let Mark::Bars(bars) = &layer.mark else { panic!("{layer:?} is not a histogram") };
    bars
}

#[test]
fn text_stays_text_in_every_place() {
    let text = "</title></text><b id=\"x\">P&L";
    let cells = Cells { xs: vec![0.0], ys: vec![0.0], values: vec![0.0], names: vec![text.into()] };
    let layers = vec![Layer::new(text, Ink::Main, Mark::Cells(cells))];
    let panel = Panel::tabbed(text, text, vec![(text.into(), Chart::new(text, text, layers))]);
    let page = Page {
        title: text.into(),
        description: text.into(),
        warnings: vec![text.into()],
        figures: vec![Figure::new(text, text, text)],
        sections: vec![Section::new(text, vec![panel])],
        tables: vec![Table { title: text.into(), rows: vec![(text.into(), text.into())] }],
        source: text.into(),
        footer: text.into(),
    };
    let html = page.html().unwrap();
    assert!(!html.contains("<b id"));
    assert_eq!(html.matches("&lt;/title&gt;&lt;/text&gt;&lt;b id=&quot;x&quot;&gt;P&amp;L").count(), 23);
}

#[test]
fn a_chart_of_nothing_takes_its_section_with_it() {
    let html = page_of(vec![Layer::new("", Ink::Main, Mark::Line(vec![[0.0, f64::NAN]]))]);
    assert!(!html.contains("<svg") && !html.contains("Plots"));
}

#[test]
fn a_fan_has_the_quantiles_of_the_paths_that_go_on() {
    let mut fan = Fan::default();
    fan.push(3.0, &(0..=100).rev().map(f64::from).chain([f64::NAN; 50]).collect::<Vec<_>>());
    let layers = fan.layers();
    assert!(matches!(&layers[0].mark, Mark::Band(band, _) if band == &[[3.0, 5.0, 95.0]]));
    assert!(matches!(&layers[1].mark, Mark::Band(band, _) if band == &[[3.0, 25.0, 75.0]]));
    assert_eq!(layers.last().unwrap().mark, Mark::Line(vec![[3.0, 50.0]]));
}

#[test]
fn whole_numbers_get_bins_of_their_own() {
    let layers = Layer::histograms(&[("dice", &[1.0, 2.0, 2.0, 4.0])]);
    assert_eq!(bars(&layers[0]), [[0.5, 1.5, 25.0], [1.5, 2.5, 50.0], [2.5, 3.5, 0.0], [3.5, 4.5, 25.0]]);
}

#[test]
fn an_outlier_counts_without_squeezing_the_rest() {
    let sample: Vec<_> = (0..9999).map(|index| (index as f64 + 0.5) / 9999.0).chain([1e9]).collect();
    let layers = Layer::histograms(&[("payoff", &sample)]);
    assert!(bars(&layers[0]).iter().all(|&[_, right, share]| right < 1.01 && (2.0..2.4).contains(&share)));
    assert!((bars(&layers[0]).iter().map(|bar| bar[2]).sum::<f64>() - 100.0).abs() < 1e-9);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_numbers_make_a_small_page_with_no_nonsense(
        centre in prop_oneof![Just(0.0), -1e3..1e3, prop::num::f64::ANY],
        offsets in prop::collection::vec(prop_oneof![Just(0.0), -1e-12..1e-12, -1.0..1.0, prop::num::f64::ANY], 1..6),
    ) {
        let numbers: Vec<f64> = offsets.iter().map(|offset| centre + offset).collect();
        let mut fan = Fan::default();
        numbers.iter().for_each(|&time| fan.push(time, &numbers));
        let mut layers = fan.layers();
        layers.extend([Mark::Level(centre), Mark::Post(centre)].map(|mark| Layer::new("guide", Ink::Guide, mark)));
        let xs = (0..numbers.len()).map(|index| index as f64).collect();
        let cells = Mark::Cells(Cells { xs, ys: vec![centre], values: numbers.clone(), names: Vec::new() });
        for layers in [layers, Layer::histograms(&[("sample", &numbers)]), vec![Layer::new("map", Ink::Main, cells)]] {
            let html = page_of(layers);
            prop_assert!(html.len() < 100_000 && !html.contains("NaN") && !html.contains("inf"));
        }
    }
}
