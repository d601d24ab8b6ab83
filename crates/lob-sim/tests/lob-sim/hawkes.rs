//! Hawkes processes without a book.

use ndarray::array;
use retrograde_lob_sim::{Arrivals, Hawkes, Kernel};

use crate::mean;

fn pair() -> Hawkes {
    Hawkes {
        baseline: vec![0.5, 0.2],
        kernel: Kernel { children: array![[0.4, 0.0], [0.3, 0.5]], decays: vec![1.0, 6.0] },
    }
}

/// The definition, with a sum over all earlier events.
fn log_likelihood(Hawkes { baseline, kernel }: &Hawkes, arrivals: &Arrivals) -> f64 {
    let events = || arrivals.times.iter().zip(&arrivals.kinds).map(|(&time, &kind)| (time, usize::from(kind)));
    let rate = |time: f64, row: usize| {
        let push = |(then, column): (f64, usize)| {
            kernel.children[[row, column]] * kernel.decays[row] * (-kernel.decays[row] * (time - then)).exp()
        };
        baseline[row] + events().filter(|event| event.0 < time).map(push).sum::<f64>()
    };
    let integral = |row: usize| {
        let born = |(then, column): (f64, usize)| {
            kernel.children[[row, column]] * (1.0 - (-kernel.decays[row] * (arrivals.horizon - then)).exp())
        };
        baseline[row] * arrivals.horizon + events().map(born).sum::<f64>()
    };
    events().map(|(time, kind)| rate(time, kind).ln()).sum::<f64>() - (0..baseline.len()).map(integral).sum::<f64>()
}

#[test]
fn the_mean_count_from_a_quiet_start_is_its_closed_form() {
    let (base, children, decay, horizon) = (1.5, 0.6, 2.0, 3.0);
    let process = Hawkes { baseline: vec![base], kernel: Kernel { children: array![[children]], decays: vec![decay] } };
    let (count, stderr) =
        mean(&Vec::from_iter((0..20_000).map(|seed| process.simulate(horizon, seed).unwrap().times.len() as f64)));
    let (settled, speed): (f64, f64) = (base / (1.0 - children), decay * (1.0 - children));
    let exact = settled * horizon - (settled - base) * (1.0 - (-speed * horizon).exp()) / speed;
    assert!((count - exact).abs() < 4.0 * stderr, "{count} and {exact}");
}

#[test]
fn a_fit_recovers_the_kernel_and_each_row_s_decay() {
    let (found, _) = Hawkes::fit(&pair().simulate(3e5, 3).unwrap(), None).unwrap();
    assert!((&found.kernel.children - &pair().kernel.children).iter().all(|gap| gap.abs() < 0.015), "{found:?}");
    let ratios = found.baseline.iter().zip(pair().baseline).chain(found.kernel.decays.iter().zip(pair().kernel.decays));
    assert!(ratios.into_iter().all(|(found, truth)| (found / truth - 1.0).abs() < 0.05), "{found:?}");
}

#[test]
fn a_fit_is_the_maximum_of_the_likelihood_as_defined_even_with_tied_times() {
    let mut arrivals = pair().simulate(400.0, 1).unwrap();
    arrivals.times.iter_mut().for_each(|time| *time = (*time * 20.0).floor() / 20.0);
    let (found, claimed) = Hawkes::fit(&arrivals, Some(2.0)).unwrap();
    assert!((log_likelihood(&found, &arrivals) - claimed).abs() < 1e-3);
    for (entry, change) in (0..6).flat_map(|entry| [(entry, -0.02), (entry, 0.02)]) {
        let mut moved = found.clone();
        let own = moved.baseline.iter_mut().chain(&mut moved.kernel.children).nth(entry).unwrap();
        *own = f64::max(*own + change, 0.0);
        assert!(log_likelihood(&moved, &arrivals) < claimed + 2e-3);
    }
}

#[test]
fn stability_goes_by_the_spectral_radius() {
    let with = |children| Hawkes { kernel: Kernel { children, ..pair().kernel }, ..pair() };
    // A row may sum to more than one, and a kernel with no large entry may be unstable.
    assert!(with(array![[0.0, 4.0], [0.2, 0.0]]).simulate(10.0, 0).is_ok());
    assert!((with(array![[0.0, 4.0], [0.2, 0.0]]).kernel.radius() - 0.8f64.sqrt()).abs() < 1e-12);
    for (children, radius) in [(array![[0.6, 0.5], [0.5, 0.6]], "1.1"), (array![[0.5, 0.5], [0.5, 0.5]], "1")] {
        let message = with(children).simulate(10.0, 0).unwrap_err().message;
        assert!(message.contains("unstable") && message.ends_with(radius), "{message}");
    }
}
