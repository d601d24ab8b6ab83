//! Calibration recovers the rates of the market that wrote the files.

use retrograde_expr::{evaluate, parse};
use retrograde_lob_sim::{Calibration, CalibrationSettings, FlowKind, Kernel, Market, View};

use crate::{asymmetric, fitted, written};

/// Every rate at a book with a spread of one tick.
fn rates(market: &Market, ask: [f64; 2], bid: [f64; 2]) -> Vec<f64> {
    let values = [ask.to_vec(), bid.to_vec(), vec![0.0; 2], vec![0.0; 2], vec![1.0]];
    let bindings: Vec<_> = View::new(2).variables().into_iter().zip(values).collect();
    market.rates.iter().map(|rate| evaluate(rate, &bindings).unwrap()[0]).collect()
}

fn assert_rates(found: &Market, truth: &Market, share: f64) {
    for (ask, bid) in [([1.0, 5.0], [2.0, 6.0]), ([3.0, 6.0], [4.0, 5.0])] {
        let (found, truth) = (rates(found, ask, bid), rates(truth, ask, bid));
        assert!(
            found.iter().zip(&truth).all(|(found, truth)| (found / truth - 1.0).abs() < share),
            "{found:?}\n{truth:?}"
        );
    }
}

fn fits(fitted: &Calibration) -> bool {
    fitted.flows.iter().all(|flow| flow.distance.unwrap() < 1.4 * flow.threshold())
}

#[test]
fn queue_reactive_rates_are_recovered() {
    let mut market = asymmetric();
    market.rates[1] = parse("2 + 4/(1 + ask[0])", &mut View::new(2).variables()).unwrap();
    market.rates[5] = parse("if(concat(bid, 0)[spread - 1] > 2, 2, 4)", &mut View::new(2).variables()).unwrap();
    let found = fitted(&written(&market, 600_000), &CalibrationSettings::default()).unwrap();
    assert_rates(&found.market, &market, 0.15);
    assert_eq!((found.tick, found.lot, found.market.beyond, found.events.iter().sum()), (0.01, 100.0, 5, 600_000));
    assert!(fits(&found), "{:?}", found.flows);
    assert!(found.shapes.iter().all(|shape| shape.distance() < 0.03), "{:?}", found.shapes);
}

#[test]
fn a_hawkes_kernel_is_recovered_and_queue_reactive_rates_are_seen_not_to_fit() {
    let mut kernel = Kernel { decays: vec![8.0; 10], ..Kernel::none(10) };
    [[0, 0], [5, 5], [3, 0], [6, 0], [1, 1]].into_iter().for_each(|entry| kernel.children[entry] = 0.4);
    let market = Market { kernel: Some(kernel.clone()), ..Market::linear(5, [2.0, 2.0], &[2.5, 2.0], &[0.1, 0.3]) };
    let files = written(&market, 200_000);
    let found = fitted(&files, &CalibrationSettings { flows: FlowKind::Hawkes, ..Default::default() }).unwrap();
    let own = found.market.kernel.as_ref().unwrap();
    for row in [0, 1, 3, 5, 6] {
        assert!((&own.children.row(row) - &kernel.children.row(row)).iter().all(|gap| gap.abs() < 0.03), "{own:?}");
        assert!((own.decays[row] / 8.0 - 1.0).abs() < 0.1, "{own:?}");
    }
    assert_rates(&found.market, &market, 0.2);
    assert!(fits(&found), "{:?}", found.flows);
    assert!(!fits(&fitted(&files, &CalibrationSettings::default()).unwrap()));
}

#[test]
fn rates_are_counted_in_lots() {
    let files = written(&asymmetric(), 50_000);
    let found = fitted(&files, &CalibrationSettings { lot: Some(50.0), ..Default::default() }).unwrap();
    assert!((rates(&found.market, [8.0, 10.0], [8.0, 10.0])[0] / 8.0 - 1.0).abs() < 0.2);
    assert_eq!((found.market.beyond, found.flows[0].lots, found.maker.tick_value), (10, 2.0, 0.5));
}
