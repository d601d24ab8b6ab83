//! Every back end's loss and gradient against the reference evaluator, finite differences and the other back ends.

use rand::RngExt;
use retrograde_core_types::{Block, Purpose, Stream, stream};
use retrograde_expr::{Expr, Shape, Tape};
use retrograde_neural::{Backend, Engine, Feed, Inputs, Network, Scaling, Slot};

use crate::losses::{self, Case, SIZE};

const LANES: usize = 128;
const DT: f64 = 0.25;

/// The back ends in this build. One that is built must open.
pub fn engines() -> Vec<(Backend, Engine)> {
    let built = Backend::ALL.into_iter().filter(|&backend| Engine::is_built(backend));
    built.map(|backend| (backend, Engine::new(backend).unwrap())).collect()
}

pub fn random_block(rows: usize, lanes: usize, stream: &mut Stream) -> Block {
    let mut block = Block::scratch(rows, lanes);
    block.as_mut_slice().fill_with(|| stream.random_range(-1.5_f32..1.5).into());
    block
}

pub fn random_network(slot: &Slot, stream: &mut Stream) -> Network {
    let mut network = Network::new(slot.architecture(), stream);
    network.weights_mut().iter_mut().for_each(|weight| *weight += stream.random_range(-0.2..0.2));
    network.input = Scaling::uniform(slot.architecture().inputs, 0.25, 2.0);
    network.output = Scaling::uniform(slot.architecture().outputs, -0.125, 0.5);
    network
}

/// The mean loss in `f64`, by the tape, as a function of the trained weights.
fn reference(case: &Case, trained: &[Network], frozen: &Network, data: &Block) -> impl Fn(&[f64]) -> f64 {
    let weights = case.trained.iter().flat_map(Slot::weights);
    let scalings = case.trained.iter().chain(&case.inputs.networks).flat_map(Slot::scalings);
    let uniform: Vec<Expr> = weights
        .chain(case.inputs.networks[0].weights())
        .chain(scalings)
        .chain(&case.inputs.settings)
        .cloned()
        .collect();
    let tape = Tape::<f64>::compile(&uniform, &case.inputs.data, std::slice::from_ref(&case.loss)).unwrap();
    let frozen_weights = frozen.weights().iter().map(|&weight| f64::from(weight));
    let fixed: Vec<f64> =
        frozen_weights.chain(trained.iter().chain([frozen]).flat_map(Network::scalings)).chain([DT]).collect();
    move |weights| tape.run_array(&[weights, &fixed].concat(), data.view()).mean().unwrap()
}

fn assert_close(found: &[f32], expected: &[f64], what: &str) {
    let size = expected.iter().fold(0.0_f64, |most, value| most.max(value.abs()));
    assert!(size > 0.0 && found.len() == expected.len(), "{what}");
    for (index, (&found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((f64::from(found) - expected).abs() <= 1e-4 * size, "{what}, entry {index}: {found} for {expected}");
    }
}

#[test]
fn losses_and_gradients_agree() {
    let stream = &mut stream(1, Purpose::Training, 0);
    for case in losses::all() {
        let trained: Vec<Network> = case.trained.iter().map(|slot| random_network(slot, stream)).collect();
        let frozen = random_network(&case.inputs.networks[0], stream);
        let data = random_block(2 * SIZE, LANES, stream);
        let loss_at = reference(&case, &trained, &frozen, &data);
        let weights: Vec<f64> = trained.iter().flat_map(Network::weights).map(|&weight| weight.into()).collect();
        let difference = |index: usize| {
            let [up, down] = [1e-7, -1e-7].map(|step| {
                let mut moved = weights.clone();
                moved[index] += step;
                loss_at(&moved)
            });
            (up - down) / 2e-7
        };
        let differences: Vec<f64> = (0..weights.len()).map(difference).collect();

        let mut first: Option<Vec<f64>> = None;
        for (backend, engine) in engines() {
            let what = format!("{} on {backend}", case.name);
            let feed = Feed { networks: &[&frozen], settings: &[DT], data: &[&engine.upload(&data)] };
            let mut trainer = engine.trainer(&case.trained, &case.inputs, &case.loss).unwrap();
            let (loss, gradient) = trainer.gradient(&trained, &feed, LANES, stream);
            assert_close(&[loss as f32], &[loss_at(&weights)], &what);
            assert_close(&gradient, &differences, &what);
            assert_close(&gradient, first.get_or_insert_with(|| gradient.iter().map(|&x| x.into()).collect()), &what);
        }
    }
}

#[test]
fn functions_take_any_number_of_lanes() {
    let stream = &mut stream(2, Purpose::Training, 0);
    let (x, rate) = (Expr::variable("x", Shape::Vector(2)), Expr::variable("rate", Shape::Scalar));
    let outputs = [(&x * rate.exp()).sin(), x.prod(), x.clone(), rate.sqrt(), x.prod()];
    let inputs = Inputs { settings: vec![rate.clone()], data: vec![x.clone()], ..Inputs::default() };
    let tape = Tape::<f64>::compile(&[rate], &[x], &outputs).unwrap();
    for (backend, engine) in engines() {
        let function = engine.function(&inputs, &outputs).unwrap();
        for lanes in [1, 65, 40_000] {
            let longer = random_block(2, lanes + 3, stream);
            let data = longer.gather(&(2..lanes + 2).collect::<Vec<_>>());
            let feed =
                Feed { settings: &[0.5], data: &[&engine.upload(&longer).part(2..lanes + 3)], ..Feed::default() };
            let found = function.run(&feed, lanes, stream).iter().map(|samples| samples.to_block()).collect::<Vec<_>>();
            let found: Vec<f32> = found.iter().flat_map(Block::as_slice).map(|&value| value as f32).collect();
            assert_close(&found, tape.run_array(&[0.5], data.view()).as_slice().unwrap(), backend.name());
        }
    }
}

#[test]
fn draws_have_their_laws() {
    const DRAWS: usize = 200_000;
    let [w, u] = ["w", "u"].map(|name| Expr::variable(name, Shape::Vector(2)));
    let inputs = Inputs { normal: vec![w.clone()], uniform: vec![u.clone()], ..Inputs::default() };
    let (first, level) = (w.entry(0), u.entry(1));
    let statistics = [
        (first.clone(), 0.0),
        (first.pow(2.0), 1.0),
        (first.pow(4.0), 3.0),
        (first.greater(2.0), 0.022_750),
        (w.prod(), 0.0),
        (w.prod().pow(2.0), 1.0),
        (&first * &level, 0.0),
        (level.clone(), 0.5),
        (u.prod(), 0.25),
        (level.log(), -1.0),
    ];
    for (backend, engine) in engines() {
        let outputs: Vec<Expr> = statistics.iter().map(|(statistic, _)| statistic.clone()).collect();
        let function = engine.function(&inputs, &outputs).unwrap();
        let run = |seed| function.run(&Feed::default(), DRAWS, &mut stream(seed, Purpose::Training, 0));
        for (samples, (statistic, mean)) in run(3).iter().zip(&statistics) {
            let found = Scaling::of(&samples.to_block());
            let error = found.spread[0] / (DRAWS as f64).sqrt();
            assert!((found.centre[0] - mean).abs() < 4.0 * error, "{statistic} on {backend}: {found:?}");
        }
        let draws = |seed| run(seed)[0].to_block().as_slice().to_vec();
        assert!(draws(3) == draws(3) && draws(3) != draws(4), "a seed fixes the draws on {backend}");
    }
}

#[test]
fn a_back_end_that_is_not_built_says_how_to_get_it() {
    for backend in Backend::ALL.into_iter().filter(|&backend| !Engine::is_built(backend)) {
        let message = Engine::new(backend).err().unwrap().to_string();
        assert!(message.contains(&format!("--features {backend}")), "{message}");
    }
    assert!("cuda".parse::<Backend>().unwrap_err().contains("cpu, ndarray and wgpu"));
}
