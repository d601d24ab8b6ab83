//! Training paths, made on the device and read from the last step to the first.

use retrograde_core_types::{Block, Distribution, Purpose, SolveError, Watch, stream};
use retrograde_expr::{Expr, Shape};
use retrograde_neural::{Engine, Feed, Function, Inputs, Samples};

use super::equation::{Equation, derivative};
use super::field::NetworkField;

/// Paths with more entries than this are kept at some steps only, and the rest are made again when they are needed.
const MOST_KEPT_WHOLE: usize = 1 << 25;

/// Steering adds at most this many standard deviations to an increment, whatever a poor guide says.
const HARDEST_STEERING: f64 = 3.0;

pub(super) struct Paths<'a> {
    mover: Function,
    guide: Option<&'a NetworkField>,
    /// How closely each path follows the guide.
    obedience: Samples,
    dt: f64,
    seed: u64,
    stride: usize,
    /// The states at some steps, in order.
    kept: Vec<(usize, Samples)>,
}

impl<'a> Paths<'a> {
    /// The answer depends on where the driver's slope in `z` steers the state, so paths follow that of a `guide`.
    pub fn new(
        equation: &Equation,
        engine: &Engine,
        start: &Block,
        steps: usize,
        guide: Option<&'a NetworkField>,
        seed: u64,
    ) -> Result<Self, SolveError> {
        let graph = &equation.graph;
        let guide = guide.filter(|_| graph.driver.depends_on(std::slice::from_ref(&graph.z)));
        let (noise, obedience) = (equation.noise("step"), Expr::variable("obedience#", Shape::Scalar));
        let mut increment = equation.increment(&noise);
        if let Some(NetworkField { y_z: [y, z], .. }) = guide {
            let (slope, limit) = (derivative(&graph.driver, &graph.z), HARDEST_STEERING * graph.dt.sqrt());
            increment = increment + (equation.given(&slope, y, z) * (&obedience * &graph.dt)).clamp(-&limit, &limit);
        }
        let inputs = Inputs {
            networks: guide.map_or(Vec::new(), |guide| guide.slots.clone()),
            settings: equation.clock(),
            data: vec![graph.state.clone(), obedience],
            normal: vec![noise],
            ..Inputs::default()
        };
        let mut shares = Block::scratch(1, start.lanes());
        Distribution::STANDARD_UNIFORM.fill(&mut stream(seed, Purpose::Pilot, 0), shares.as_mut_slice());
        shares.view_mut().mapv_inplace(|uniform| 1.3 * uniform.sqrt());
        Ok(Self {
            mover: engine.function(&inputs, &[equation.driven_by(&graph.next, &increment)])?,
            guide,
            obedience: engine.upload(&shares),
            dt: equation.horizon / steps as f64,
            seed,
            stride: stride(steps, start.as_slice().len()),
            kept: vec![(0, engine.upload(start))],
        })
    }

    /// The states at `step`. Later steps are forgotten.
    pub fn at(&mut self, step: usize, watch: &Watch) -> Result<Samples, SolveError> {
        self.kept.retain(|(kept, _)| *kept <= step);
        let (first, mut states) = self.kept[self.kept.len() - 1].clone();
        for from in first..step {
            watch.check()?;
            let time = from as f64 * self.dt;
            let networks = self.guide.map_or(Vec::new(), |guide| guide.networks_near(time));
            let feed = Feed { networks: &networks, settings: &[time, self.dt], data: &[&states, &self.obedience] };
            let mut rng = stream(self.seed, Purpose::Pilot, 1 + from as u64);
            states = self.mover.run(&feed, states.lanes(), &mut rng).remove(0);
            if (from + 1).is_multiple_of(self.stride) || step - from <= self.stride {
                self.kept.push((from + 1, states.clone()));
            }
        }
        Ok(states)
    }
}

fn stride(steps: usize, entries_per_step: usize) -> usize {
    if steps * entries_per_step <= MOST_KEPT_WHOLE { 1 } else { steps.isqrt() }
}

/// The memory that paths take.
pub(super) fn bytes(steps: usize, entries_per_step: usize) -> usize {
    let stride = stride(steps, entries_per_step);
    (steps / stride + stride + 4) * entries_per_step * size_of::<f32>()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use retrograde_core_types::{Bsde, Law, Model, Noise, Objective, State};

    use super::*;

    #[test]
    fn paths_that_are_made_again_are_the_same() {
        let [x, dw] = ["x", "dW"].map(|name| Expr::variable(name, Shape::Scalar));
        let forward = Model {
            noises: vec![Noise::new(&dw, Law::Brownian)],
            states: vec![State::new(&x, 1.0, &x + x.cos() * &dw)],
            ..Model::new(Objective::Maximize, 1)
        };
        let problem = Arc::new(Bsde { forward, driver: 0.0.into(), obstacle: None }.compile().unwrap());
        let (start, equation) = (problem.initial(64), Equation::of_bsde(problem));
        let new = || Paths::new(&equation, &Engine::default(), &start, 50, None, 3).unwrap();
        let (mut whole, mut thinned) = (new(), Paths { stride: 7, ..new() });
        for step in (0..=50).rev() {
            let [kept, made] = [&mut whole, &mut thinned].map(|paths| paths.at(step, &Watch::default()).unwrap());
            assert_eq!(kept.to_block().as_slice(), made.to_block().as_slice());
            assert!(thinned.kept.len() <= 16);
        }
    }
}
