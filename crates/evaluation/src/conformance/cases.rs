//! Random small problems, each with the answer of a recursion that shares no code with any solver.

use std::sync::Arc;

use rand::RngExt;
use retrograde_core_types::{
    Block, Control, ControlSpec, Distribution, Horizon, Law, Model, Noise, Objective, Problem, Purpose, Source, Spec,
    State, StateKind, StateSpec, Stopping, Transition, stream,
};
use retrograde_expr::{Expr, Shape};

pub(super) struct Case {
    pub name: &'static str,
    pub problem: Arc<dyn Problem>,
    pub truth: f64,
}

/// Each case is made from four numbers between 0.5 and 1.
pub(super) fn all(seed: u64) -> Vec<Case> {
    let mut rng = stream(seed, Purpose::Pilot, u64::MAX);
    let makers: [fn([f64; 4]) -> Case; 8] = [inventory, sale, option, kinked, regulator, pair, machine, simulator];
    makers.map(|make| make([(); 4].map(|()| rng.random_range(0.5..1.0)))).into()
}

fn case(name: &'static str, model: Model, truth: f64) -> Case {
    Case { name, problem: Arc::new(model.compile().expect("the kit's models are valid")), truth }
}

fn scalars<const N: usize>(names: [&str; N]) -> [Expr; N] {
    names.map(|name| Expr::variable(name, Shape::Scalar))
}

fn one_of(variable: &Expr, outcomes: &[f64]) -> Noise {
    Noise::new(variable, Law::Empirical { rows: Expr::vector(outcomes.to_vec()) })
}

fn mean<const N: usize>(numbers: [f64; N]) -> f64 {
    numbers.iter().sum::<f64>() / N as f64
}

fn least(numbers: impl IntoIterator<Item = f64>) -> f64 {
    numbers.into_iter().fold(f64::INFINITY, f64::min)
}

/// Whole orders under a capacity, with a fixed cost and a discount.
fn inventory([fixed, holding, lost, patience]: [f64; 4]) -> Case {
    const DEMANDS: [f64; 3] = [0.0, 1.0, 3.0];
    let (steps, discount) = (4, 0.5 + 0.5 * patience);
    let mut costs = [0.0; 5];
    for _ in 0..steps {
        let with = |stock: usize, order: usize| {
            let after = |demand: f64| {
                let left = (stock + order) as f64 - demand;
                holding * left.max(0.0) + 4.0 * lost * (-left).max(0.0) + discount * costs[left.max(0.0) as usize]
            };
            mean(DEMANDS.map(after)) + if order > 0 { fixed } else { 0.0 }
        };
        costs = std::array::from_fn(|stock| least((0..=3.min(4 - stock)).map(|order| with(stock, order))));
    }
    let [stock, order, demand] = scalars(["stock", "order", "demand"]);
    let left = &stock + &order - &demand;
    let model = Model {
        noises: vec![one_of(&demand, &DEMANDS)],
        states: vec![State::new(&stock, 1.0, left.max(0.0)).within(0.0, 4.0).whole()],
        controls: vec![Control::among(&order, &[0.0, 1.0, 2.0, 3.0])],
        constraints: vec![(&stock + &order).less_equal(4.0).into()],
        running: fixed * order.greater(0.0) + holding * left.max(0.0) + 4.0 * lost * (-&left).max(0.0),
        discount: discount.into(),
        ..Model::new(Objective::Minimize, steps)
    };
    case("inventory", model, costs[1])
}

/// When to take an offer that reverts to its mean, at a cost for each wait.
fn sale([memory, spread, fee, start]: [f64; 4]) -> Case {
    fn best(steps: usize, offer: f64, terms @ (memory, shocks, fee): (f64, [f64; 3], f64)) -> f64 {
        let Some(left) = steps.checked_sub(1) else { return offer };
        offer.max(mean(shocks.map(|shock| best(left, 2.0 + memory * (offer - 2.0) + shock, terms))) - fee)
    }
    let (steps, memory, shocks, fee) = (5, 0.8 * memory, [-spread, 0.1, spread], 0.05 * fee);
    let [offer, shock] = scalars(["offer", "shock"]);
    let model = Model {
        noises: vec![one_of(&shock, &shocks)],
        states: vec![State::new(&offer, 1.0 + start, 2.0 + memory * (&offer - 2.0) + &shock)],
        stopping: Some(Stopping { payoff: offer, allowed: 1.0.into() }),
        running: (-fee).into(),
        ..Model::new(Objective::Maximize, steps)
    };
    case("sale", model, best(steps, 1.0 + start, (memory, shocks, fee)))
}

/// A real state with a kinked cost, and three pushes.
fn kinked([memory, spread, push, start]: [f64; 4]) -> Case {
    fn cost(steps: usize, x: f64, terms @ (memory, shocks, pushes): (f64, [f64; 2], [f64; 3])) -> f64 {
        let Some(left) = steps.checked_sub(1) else { return x * x };
        let with =
            |push: f64| 0.3 * push.abs() + mean(shocks.map(|shock| cost(left, memory * x + push + shock, terms)));
        x.abs() + least(pushes.map(with))
    }
    let (steps, shocks, pushes) = (3, [-0.5 * spread, 0.4], [-push, 0.0, 0.6]);
    let [x, push, shock] = scalars(["x", "push", "shock"]);
    let model = Model {
        noises: vec![one_of(&shock, &shocks)],
        states: vec![State::new(&x, 1.0 + start, memory * &x + &push + &shock)],
        controls: vec![Control::among(&push, &pushes)],
        running: x.abs() + 0.3 * push.abs(),
        terminal: &x * &x,
        ..Model::new(Objective::Minimize, steps)
    };
    case("kinked", model, cost(steps, 1.0 + start, (memory, shocks, pushes)))
}

/// The right to a normal walk's height, if that is positive, where waiting is free: so it is held to the end.
fn option([spread, start, ..]: [f64; 4]) -> Case {
    let (steps, start, normal) = (3, start - 0.5, Distribution::STANDARD_NORMAL);
    let [x, shock] = scalars(["x", "shock"]);
    let model = Model {
        noises: vec![Noise::new(&shock, Law::Normal { mean: 0.0.into(), sd: spread.into() })],
        states: vec![State::new(&x, start, &x + &shock)],
        stopping: Some(Stopping { payoff: x.max(0.0), allowed: 1.0.into() }),
        ..Model::new(Objective::Maximize, steps)
    };
    let sd = spread * (steps as f64).sqrt();
    case("option", model, start * normal.cdf(start / sd) + sd * normal.density(start / sd))
}

/// Adds a linear plant with normal noise, an unbounded control and a quadratic cost. Gives its least cost, by Riccati's
/// recursion.
fn regulate(model: &mut Model, [memory, effort, spread, start]: [f64; 4]) -> f64 {
    let variable = |name| Expr::variable(&format!("{name}{}", model.states.len()), Shape::Scalar);
    let ([x, push, shock], sd) = (["x", "push", "shock"].map(variable), 0.5 * spread);
    model.noises.push(Noise::new(&shock, Law::Normal { mean: 0.0.into(), sd: sd.into() }));
    model.states.push(State::new(&x, start, memory * &x + &push + &shock));
    model.controls.push(Control::real(&push));
    model.running = &model.running + &x * &x + effort * &push * &push;
    model.terminal = &model.terminal + &x * &x;
    let (curvature, constant) = (0..model.steps).fold((1.0, 0.0), |(later, constant), _| {
        (1.0 + memory * memory * later * effort / (later + effort), constant + later * sd * sd)
    });
    curvature * start * start + constant
}

fn regulator(numbers: [f64; 4]) -> Case {
    let mut model = Model::new(Objective::Minimize, 3);
    let truth = regulate(&mut model, numbers);
    case("regulator", model, truth)
}

/// Two regulators that have nothing to do with each other.
fn pair([a, b, c, d]: [f64; 4]) -> Case {
    let mut model = Model::new(Objective::Minimize, 2);
    let truth = regulate(&mut model, [a, b, c, d]) + regulate(&mut model, [d, c, b, a]);
    case("pair", model, truth)
}

/// When to renew a machine that wears, for ever.
fn machine([price, upkeep, chance, patience]: [f64; 4]) -> Case {
    let (price, chance, discount) = (4.0 * price, 0.7 * chance, 0.7 + 0.2 * patience);
    let mut costs = [0.0; 7];
    for _ in 0..1000 {
        let from = |wear: usize| {
            upkeep * wear as f64 + discount * (chance * costs[6.min(wear + 1)] + (1.0 - chance) * costs[wear])
        };
        costs = std::array::from_fn(|wear| from(wear).min(price + from(0)));
    }
    let [wear, renew, worn] = scalars(["wear", "renew", "worn"]);
    let kept = (1.0 - &renew) * &wear;
    let model = Model {
        noises: vec![Noise::new(&worn, Law::Bernoulli { p: chance.into() })],
        states: vec![State::new(&wear, 2.0, (&kept + &worn).min(6.0)).within(0.0, 6.0).whole()],
        controls: vec![Control::among(&renew, &[0.0, 1.0])],
        running: price * &renew + upkeep * &kept,
        discount: discount.into(),
        ..Model::stationary(Objective::Minimize)
    };
    case("machine", model, costs[2])
}

/// Earns its state at each step, and may pay a fee for a toss that raises it. It offers no expressions.
struct Gamble {
    spec: Spec,
    fee: f64,
}

impl Problem for Gamble {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn transition(&self, _: usize, level: &Block, plays: &Block, toss: &Block) -> Transition {
        let next = (&level.view() + &plays.view() * &toss.view()).mapv(|level| level.min(5.0));
        let payoff = &level.view() - self.fee * &plays.view();
        let discount = Block::filled(1, level.lanes(), 1.0);
        Transition { next: next.view().into(), payoff: payoff.view().into(), discount }
    }

    fn state_ranges(&self, _: usize) -> Vec<[f64; 2]> {
        vec![[0.0, 5.0]]
    }
}

fn simulator([fee, chance, ..]: [f64; 4]) -> Case {
    let (steps, p) = (4, 0.8 * chance);
    let spec = Spec {
        states: vec![StateSpec { kind: StateKind::Integer, ..StateSpec::new("level", 1.0) }],
        controls: vec![ControlSpec::among("plays", vec![0.0, 1.0])],
        sources: vec![Source::Fixed(Distribution::Binomial { trials: 1.0, p })],
        ..Spec::new(Objective::Maximize, Horizon::Steps(steps))
    };
    // The cap is out of reach, so a toss is worth its chance for each later step.
    let truth = (0..steps).map(|later| 1.0 + (p * later as f64 - fee).max(0.0)).sum();
    Case { name: "simulator", problem: Arc::new(Gamble { spec, fee }), truth }
}
