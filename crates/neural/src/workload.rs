//! A standard piece of training, by which back ends are compared.

use std::time::{Duration, Instant};

use retrograde_core_types::{Block, Distribution, Purpose, SolveError, Stream, Watch, stream};
use retrograde_expr::{Expr, Shape};

use crate::{Activation, Architecture, Engine, Feed, Inputs, Network, Samples, Schedule, Slot, Trainer};

/// Steps of Adam on the loss of DBDP1, with two hidden layers of `dimension + 10` tanh units and stored samples.
pub struct Workload {
    trainer: Trainer,
    networks: [Network; 1],
    samples: Samples,
    stream: Stream,
}

impl Workload {
    /// Compiles the loss and uploads one batch, whose size is a multiple of [`Schedule::BATCH_MULTIPLE`].
    pub fn new(engine: &Engine, dimension: usize, batch: usize) -> Result<Self, SolveError> {
        let architecture = Architecture::new(dimension, &[dimension + 10; 2], 1 + dimension, Activation::Tanh);
        let slot = Slot::new("both", &architecture);
        let [x, dw] = ["x", "dw"].map(|name| Expr::variable(name, Shape::Vector(dimension)));
        let (output, target) = (slot.apply(&x), Expr::variable("target", Shape::Scalar));
        let loss = (output.entry(0) + output.slice(1, 1 + dimension).dot(&dw) - &target).pow(2.0);
        let inputs = Inputs { data: vec![x, dw, target], ..Inputs::default() };
        let mut stream = stream(0, Purpose::Training, 0);
        let mut samples = Block::scratch(2 * dimension + 1, batch);
        Distribution::Uniform { lo: -1.0, hi: 1.0 }.fill(&mut stream, samples.as_mut_slice());
        Ok(Self {
            trainer: engine.trainer(&[slot], &inputs, &loss)?,
            networks: [Network::new(&architecture, &mut stream)],
            samples: engine.upload(&samples),
            stream,
        })
    }

    /// The floating-point operations of one step's matrix products: forward, for the weights' gradient and, after the
    /// first layer, for the input's.
    pub fn operations(dimension: usize, batch: usize) -> usize {
        let width = dimension + 10;
        2 * batch * width * (2 * dimension + 3 * width + 3 * (1 + dimension))
    }

    /// Takes `iterations` steps, and waits for the device to finish them.
    pub fn run(&mut self, iterations: usize) -> Result<(), SolveError> {
        let feed = Feed { data: &[&self.samples], ..Feed::default() };
        let schedule = Schedule { batch: self.samples.lanes(), ..Schedule::new(iterations, 1e-3) };
        self.trainer.minimise(&mut self.networks, &feed, &schedule, &mut self.stream, &Watch::default()).map(drop)
    }

    /// The time of one step, from the first run that lasts `least`. A step before it lets the device compile its kernels.
    pub fn time(&mut self, least: Duration) -> Result<Duration, SolveError> {
        self.run(1)?;
        let mut iterations = 1;
        loop {
            let started = Instant::now();
            self.run(iterations as usize)?;
            match started.elapsed() {
                elapsed if elapsed >= least => return Ok(elapsed / iterations),
                _ => iterations *= 4,
            }
        }
    }
}
