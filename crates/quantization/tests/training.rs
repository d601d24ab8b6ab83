//! Trained quantizers, against known optima and bounds.

use retrograde_numerics::Distribution::{self, *};
use retrograde_quantization::{Quantizer, QuantizerError};

const NORMAL: Distribution = Distribution::STANDARD_NORMAL;

#[test]
fn training_on_the_line_nears_the_optimum() {
    for (points, slack) in [(10, 0.02), (100, 0.05)] {
        let trained = Quantizer::trained(&|rng, draw| NORMAL.fill(rng, draw), 1, points, 1).unwrap();
        let ratio = trained.distortion() / Quantizer::optimal(&NORMAL, points).unwrap().distortion();
        assert!((ratio - 1.0).abs() < slack, "{points}: {ratio}");
    }
}

#[test]
fn the_plane_is_covered_nearly_as_well_as_by_hexagons() {
    let hexagon = 5.0 / (18.0 * 3f64.sqrt());
    for (law, constant) in [(Distribution::STANDARD_UNIFORM, hexagon), (NORMAL, 8.0 * std::f64::consts::PI * hexagon)] {
        let quantizer = Quantizer::of_copies(&law, 2, 200, 1).unwrap();
        let ratio = 200.0 * quantizer.distortion() / constant;
        assert!(0.93 < ratio && ratio < 1.06, "{law}: {ratio}");
        assert!((quantizer.weights.sum() - 1.0).abs() < 1e-12);
        assert!((quantizer.expect(|x| x[1]) - law.mean()).abs() < 0.01);
    }
}

#[test]
fn many_dimensions_keep_every_point() {
    let quantizer = Quantizer::of_copies(&NORMAL, 40, 64, 1).unwrap();
    // No code of 6 bits beats Shannon's bound, and signs of 6 coordinates are an easy code to beat.
    let (bound, signs) = (40.0 * 64f64.powf(-2.0 / 40.0), 34.0 + 6.0 * 0.36338);
    assert!(quantizer.len() == 64 && (bound..signs).contains(&quantizer.distortion()), "{}", quantizer.distortion());
}

#[test]
fn the_seed_fixes_the_answer_at_any_thread_count() {
    let train = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Quantizer::of_copies(&NORMAL, 3, 20, seed).unwrap())
    };
    assert_eq!(train(1, 7), train(3, 7));
    assert_ne!(train(1, 7), train(1, 8));
}

#[test]
fn few_outcomes_are_found_exactly() {
    let coin = Binomial { trials: 1.0, p: 0.25 };
    let listed = Quantizer::of_copies(&coin, 3, 20, 0).unwrap();
    assert_eq!((listed.len(), listed.distortion()), (8, 0.0));
    assert!((listed.expect(|x| x.product()) - 0.25f64.powi(3)).abs() < 1e-15);
    let trained = Quantizer::trained(&|rng, draw| coin.fill(rng, draw), 3, 20, 0).unwrap();
    assert_eq!((trained.len(), trained.distortion()), (8, 0.0));
}

#[test]
fn limits_and_bad_draws_are_refused() {
    let refusal = |dimension, points| Quantizer::trained(&|_, x| x.fill(f64::NAN), dimension, points, 0).unwrap_err();
    assert_eq!(refusal(0, 5), QuantizerError::Dimension(0));
    assert_eq!(refusal(101, 5), QuantizerError::Dimension(101));
    assert_eq!(refusal(50, 5000), QuantizerError::Points { points: 5000, dimension: 50, limit: 1000 });
    assert_eq!(refusal(2, 5), QuantizerError::BadDraw);
}
