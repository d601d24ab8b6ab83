//! Deep backward dynamic programming (Huré, Pham and Warin, 2020), of first order in the step.
//!
//! Each step minimises `E|U' - (y - f dt + z dW)|²`, where `U'` is the next step's network, kept above any obstacle.
//! Over mirrored increments that splits into a term for `y` and a term for `z`. DBDP1 and RDBDP take `z` from further
//! outputs of the network, and DBDP2 from its derivative.

use retrograde_core_types::{Block, SolveError, Stream, Watch};
use retrograde_expr::{Expr, Shape};
use retrograde_neural::{Engine, Feed, Function, Inputs, Network, Samples, Trainer};

use super::ansatz::Ansatz;
use super::backward::{Scheme, Step};
use super::equation::Equation;
use super::target::targets;

pub(super) struct Dbdp {
    targets: Function,
    trainer: Trainer,
    residuals: Function,
}

impl Dbdp {
    pub fn new(equation: &Equation, ansatz: &Ansatz, engine: &Engine) -> Result<Self, SolveError> {
        let (graph, features) = (&equation.graph, &ansatz.features);
        let [mean, swing] = ["mean#", "swing#"].map(|name| Expr::variable(name, Shape::Scalar));
        let moves = Expr::variable("moves#", features.variable.shape());
        let gain = equation.given(&graph.driver, &ansatz.y, &features.z(&ansatz.slopes)) * &graph.dt;
        let (of_y, of_z) = (&mean + gain - &ansatz.y, &swing - ansatz.slopes.dot(&moves));
        let loss = (&of_y / ansatz.unit()).pow(2.0) + (of_z / ansatz.unit()).pow(2.0);

        let data = vec![graph.state.clone(), features.variable.clone(), mean, swing, moves];
        let inputs = Inputs { settings: equation.clock(), data, ..Inputs::default() };
        let slots = vec![ansatz.slot.clone()];
        Ok(Self {
            targets: targets(equation, ansatz, &equation.reflected(&ansatz.y_z()[0]), true, engine)?,
            trainer: engine.trainer(&slots, &inputs, &loss)?,
            residuals: engine.function(&Inputs { networks: slots, ..inputs }, &[of_y])?,
        })
    }
}

fn data(step: &Step) -> Vec<&Samples> {
    [&step.states].into_iter().chain(&step.targets).collect()
}

impl Scheme for Dbdp {
    fn targets(&self) -> &Function {
        &self.targets
    }

    fn fit(&mut self, network: &mut Network, step: &Step, rng: &mut Stream, watch: &Watch) -> Result<(), SolveError> {
        let feed = Feed { networks: &[], settings: &step.clock, data: &data(step) };
        self.trainer.minimise(std::slice::from_mut(network), &feed, &step.schedule, rng, watch).map(drop)
    }

    fn residuals(&self, network: &Network, step: &Step, rng: &mut Stream) -> Block {
        let feed = Feed { networks: &[network], settings: &step.clock, data: &data(step) };
        self.residuals.run(&feed, step.states.lanes(), rng)[0].to_block()
    }
}
