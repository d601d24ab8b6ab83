//! A multistep scheme (after Germain, Pham and Warin, 2022), of second order in the step for the driver.
//!
//! Each network is fitted to what many later steps of a path pay, so it makes up for the errors of the later fits. Those
//! networks serve as a control variate: the target is the mean of the next one, plus what they missed along the path.
//! The driver is integrated by the trapezoidal rule, and `z` is the network's derivative.

use retrograde_core_types::{Block, SolveError, Stream, Watch};
use retrograde_expr::{Expr, Shape};
use retrograde_neural::{Engine, Feed, Function, Inputs, Network, Samples, Schedule, Trainer};

use super::ansatz::Ansatz;
use super::backward::{Scheme, Step};
use super::equation::{Equation, derivative};
use super::target::targets;

/// What a network missed counts this much less with each step back. Diffusion smooths most of it away, and carrying it
/// all would only add noise.
const MEMORY: f64 = 0.8;

pub(super) struct Multistep {
    targets: Function,
    /// Gives the target with this end's half of the driver in it, and how far the network is from that.
    completion: Function,
    trainer: Trainer,
    /// What the later networks missed on each path.
    missed: Samples,
}

impl Multistep {
    pub fn new(equation: &Equation, ansatz: &Ansatz, paths: usize, engine: &Engine) -> Result<Self, SolveError> {
        let (graph, features) = (&equation.graph, &ansatz.features);
        let half_step = 0.5 * &graph.dt * &graph.driver;
        let [y, z] = ansatz.y_z();
        let later = &y + equation.given(&half_step, &y, &z);

        // The equation for `y` is implicit. A step of Newton's method keeps a stiff driver stable.
        let [mean, missed, target] = ["mean#", "missed#", "target#"].map(|name| Expr::variable(name, Shape::Scalar));
        let stiffness = (1.0 - derivative(&half_step, &graph.y)).max(0.5);
        let shortfall = (&mean + MEMORY * &missed + half_step - &graph.y) / stiffness;
        let shortfall = equation.given(&shortfall, &ansatz.y, &features.z(&ansatz.slopes));
        let slots = vec![ansatz.slot.clone()];
        let data = vec![graph.state.clone(), features.variable.clone(), mean, missed];
        let inputs = Inputs { networks: slots.clone(), settings: equation.clock(), data, ..Inputs::default() };

        let loss = ((&target - &ansatz.y) / ansatz.unit()).pow(2.0);
        let regression = Inputs { data: vec![features.variable.clone(), target], ..Inputs::default() };
        Ok(Self {
            targets: targets(equation, ansatz, &later, false, engine)?,
            completion: engine.function(&inputs, &[&ansatz.y + &shortfall, shortfall])?,
            trainer: engine.trainer(&slots, &regression, &loss)?,
            missed: engine.upload(&Block::filled(1, paths, 0.0)),
        })
    }

    fn complete(&self, network: &Network, step: &Step, rng: &mut Stream) -> Vec<Samples> {
        let data = [&step.states, &step.targets[0], &step.targets[1], &self.missed];
        self.completion.run(
            &Feed { networks: &[network], settings: &step.clock, data: &data },
            step.states.lanes(),
            rng,
        )
    }
}

impl Scheme for Multistep {
    fn targets(&self) -> &Function {
        &self.targets
    }

    /// The driver is first taken from the later network, and halfway through from this one.
    fn fit(&mut self, network: &mut Network, step: &Step, rng: &mut Stream, watch: &Watch) -> Result<(), SolveError> {
        let Schedule { iterations, rate, final_rate, .. } = step.schedule;
        let middle = 0.5 * (rate + final_rate);
        for (rate, final_rate) in [(rate, middle), (middle, final_rate)] {
            let schedule = Schedule { iterations: iterations.div_ceil(2), rate, final_rate, ..step.schedule };
            let target = self.complete(network, step, rng).remove(0);
            let feed = Feed { data: &[&step.targets[0], &target], ..Feed::default() };
            self.trainer.minimise(std::slice::from_mut(network), &feed, &schedule, rng, watch)?;
        }
        self.missed = self.complete(network, step, rng).remove(1);
        Ok(())
    }

    fn residuals(&self, _: &Network, _: &Step, _: &mut Stream) -> Block {
        let mut missed = self.missed.to_block();
        missed.view_mut().mapv_inplace(|missed| missed * (1.0 - MEMORY));
        missed
    }
}
