//! Networks as data.

use retrograde_core_types::{Block, Purpose, stream};
use retrograde_neural::{Activation, Architecture, Scaling, Slot};

use crate::backends::{random_block, random_network};

fn architectures() -> [Architecture; 3] {
    let plain = Architecture::new(2, &[6, 4], 3, Activation::Tanh);
    [Architecture { shortcut: true, ..plain.clone() }, Architecture { hidden: vec![], ..plain.clone() }, plain]
}

fn distance(a: &Block, b: &Block) -> f64 {
    a.as_slice().iter().zip(b.as_slice()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

#[test]
fn evaluation_follows_the_documented_layout() {
    let stream = &mut stream(1, Purpose::Training, 0);
    let slot = Slot::new("network", &Architecture::new(1, &[2], 1, Activation::Tanh));
    let mut network = random_network(&slot, stream);
    network.weights_mut().copy_from_slice(&[1.0, 2.0, 0.5, -0.5, 3.0, -1.0, 0.25]);
    let x: f64 = (1.0 - 0.25) / 2.0;
    let (first, second) = ((x + 0.5).tanh(), (2.0 * x - 0.5).tanh());
    let input = Block::repeated(&[1.0], 1);
    assert!((network.evaluate(&input).row(0)[0] - (0.5 * (3.0 * first - second + 0.25) - 0.125)).abs() < 1e-6);
    let slope = 0.25 * (3.0 * (1.0 - first * first) - 2.0 * (1.0 - second * second));
    assert!((network.slope(&input).row(0)[0] - slope).abs() < 1e-6);
}

#[test]
fn rescaling_keeps_the_function() {
    let stream = &mut stream(2, Purpose::Training, 0);
    for architecture in architectures() {
        let mut network = random_network(&Slot::new("network", &architecture), stream);
        let inputs = random_block(2, 50, stream);
        let before = network.evaluate(&inputs);
        network.rescale(Scaling { centre: vec![1.0, -2.0], spread: vec![0.3, 4.0] }, Scaling::uniform(3, 2.0, 7.0));
        assert!(distance(&before, &network.evaluate(&inputs)) < 1e-5, "{architecture:?}");
    }
}

#[test]
fn least_squares_recovers_a_last_layer() {
    let stream = &mut stream(3, Purpose::Training, 0);
    for architecture in architectures() {
        let original = random_network(&Slot::new("network", &architecture), stream);
        let inputs = random_block(2, 5000, stream);
        let mut targets = original.evaluate(&inputs);
        targets.row_mut(1)[7] = f64::INFINITY;
        let mut network = original.clone();
        network.last_layer_mut().fill(0.0);
        network.fit_last_layer(&inputs, &targets).unwrap();
        assert!(distance(&original.evaluate(&inputs), &network.evaluate(&inputs)) < 1e-3, "{architecture:?}");
    }
}
