//! The simulator in vector registers, against closed forms and against the one that goes order by order.

use retrograde_core_types::Watch;
use retrograde_expr::parse;
use retrograde_lob_sim::{Kernel, Market, Side, View};

use crate::{asymmetric, mean};

#[test]
fn a_queue_behind_a_firm_price_is_poisson() {
    // With nothing to take the first level away, the second has arrivals at 2 and each lot leaves at 0.5.
    let market = Market::linear(3, [0.0; 2], &[1.0, 2.0], &[0.0, 0.5]);
    let paths = market.simulate(2.0, 40_000, 1, &Watch::default()).unwrap();
    let (lots, stderr) = mean(&Vec::from_iter(paths.queues[1].iter().map(|&lots| f64::from(lots))));
    assert!((lots - (4.0 - (-1f64).exp())).abs() < 4.0 * stderr, "{lots}");
    assert!(paths.moves.iter().all(|&rise| rise == 0.0));
    let cancels = 0.5 * (8.0 - 2.0 * (1.0 - (-1f64).exp()));
    assert!((paths.events as f64 / 40_000.0 - 2.0 * (6.0 + cancels)).abs() < 0.1);
}

#[test]
fn both_simulators_give_the_same_law() {
    let mut reactive = Market::linear(2, [4.0, 3.0], &[2.0, 1.5, 1.0], &[0.4, 0.5, 0.6]);
    reactive.rates[0] = parse("2 + 6/(1 + sum(ask)) + spread", &mut View::new(3).variables()).unwrap();
    reactive.capacity = 3;
    let mut kernel = Kernel { decays: (1..=10).map(f64::from).collect(), ..Kernel::none(10) };
    [[0, 0], [3, 0], [6, 0], [1, 1], [9, 2]].into_iter().for_each(|entry| kernel.children[entry] = 0.5);
    for market in [asymmetric(), reactive, Market { kernel: Some(kernel), ..asymmetric() }] {
        let fast = market.simulate(3.0, 40_000, 0, &Watch::default()).unwrap();
        let last = |seed| {
            market
                .path(seed)
                .unwrap()
                .map(Result::unwrap)
                .take_while(|event| event.time < 3.0)
                .enumerate()
                .last()
                .unwrap()
        };
        let slow: Vec<_> = (0..3000).map(last).collect();
        let agree = |fast: Vec<f64>, slow: Vec<f64>| {
            for power in [1, 2] {
                let [fast, slow] =
                    [&fast, &slow].map(|sample| mean(&Vec::from_iter(sample.iter().map(|x| x.powi(power)))));
                assert!((fast.0 - slow.0).abs() < 4.0 * fast.1.hypot(slow.1), "{fast:?} and {slow:?}");
            }
        };
        agree(fast.moves, slow.iter().map(|(_, event)| 0.5 * event.rise as f64).collect());
        for (row, lots) in fast.queues.iter().enumerate() {
            let (side, level) = (Side::BOTH[row / market.levels()], row % market.levels());
            agree(
                lots.iter().map(|&lots| lots.into()).collect(),
                slow.iter().map(|(_, event)| event.book.lots(side, level).into()).collect(),
            );
        }
        let (events, stderr) = mean(&Vec::from_iter(slow.iter().map(|(index, _)| *index as f64 + 1.0)));
        assert!((fast.events as f64 / 40_000.0 - events).abs() < 4.2 * stderr);
    }
}

#[test]
fn a_seed_fixes_the_paths_at_any_thread_count() {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let run =
        |threads, seed| pool(threads).install(|| asymmetric().simulate(1.0, 1000, seed, &Watch::default()).unwrap());
    assert_eq!(run(1, 5), run(3, 5));
    assert_ne!(run(1, 5), run(1, 6));
}

#[test]
fn a_rate_that_goes_negative_is_named_with_its_book() {
    let mut market = asymmetric();
    market.rates[7] = parse("6.5 - bid[1]", &mut View::new(2).variables()).unwrap();
    market.rates[6] = parse("7.5 - ask[1]", &mut View::new(2).variables()).unwrap();
    let fast = market.simulate(10.0, 300, 0, &Watch::default()).unwrap_err().to_string();
    let slow = market.path(0).unwrap().find_map(Result::err).unwrap().to_string();
    for message in [fast, slow] {
        assert!(message.contains("`bid.limit[") && message.contains("is -0.5 where ask = ["), "{message}");
    }
}

#[test]
fn a_book_in_which_nothing_can_happen_stays_as_it_is() {
    let still = Market::linear(4, [0.0; 2], &[0.0], &[0.0]);
    assert_eq!(still.simulate(1.0, 10, 0, &Watch::default()).unwrap().events, 0);
    assert_eq!(still.path(0).unwrap().count(), 0);
}
