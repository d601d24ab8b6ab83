//! Random small models, solved with no options and by a recursion that shares no code with the solver.

use rand::RngExt;
use retrograde::core_types::{Purpose, Stream, stream};

use crate::common::{answer, is_solved};

/// Solves `count` models from `draw`, which gives a text and its true value.
fn check(count: u64, draw: fn(&mut Stream) -> (String, f64)) {
    let mut uncovered = Vec::new();
    for seed in 0..count {
        let (text, truth) = draw(&mut stream(seed, Purpose::Training, 0));
        let answer = answer(&text, "");
        assert!(is_solved(&answer, truth), "seed {seed}: {truth} is not {answer:?}\n{text}");
        if (answer.value - truth).abs() > answer.value_error + 1e-9 * truth.abs() {
            uncovered.push(format!("seed {seed}: {truth} is not {answer:?}"));
        }
    }
    assert!(10 * uncovered.len() as u64 <= count, "the error is often too small:\n{}", uncovered.join("\n"));
}

fn table<const ROWS: usize, const COLUMNS: usize>(mut entry: impl FnMut() -> f64) -> [[f64; COLUMNS]; ROWS] {
    [[(); COLUMNS]; ROWS].map(|row| row.map(|()| entry()))
}

/// Five states and three actions, with random chances, rewards and bans.
fn finite(rng: &mut Stream) -> (String, f64) {
    let mut weights = table::<15, 5>(|| f64::from(rng.random_range(-2..5).max(0)));
    weights.iter_mut().for_each(|row| row[rng.random_range(0..5)] += 1.0);
    let rewards = table::<5, 3>(|| rng.random_range(-1.0..3.0));
    let banned = [(); 5].map(|()| rng.random_range(0..4));
    let (steps, discount) = (rng.random_range(1..7), rng.random_range(0.5..1.0));
    let mut values = [0.0, 1.0, 2.0, 3.0, 4.0];
    for _ in 0..steps {
        let worth = |state: usize, action: usize| {
            let row = weights[3 * state + action];
            let later = row.iter().zip(values).map(|(weight, value)| weight * value).sum::<f64>();
            rewards[state][action] + discount * later / row.iter().sum::<f64>()
        };
        let allowed = |state: usize| (0..3).filter(move |&action| action != banned[state]);
        values =
            std::array::from_fn(|state| allowed(state).map(|action| worth(state, action)).fold(f64::MIN, f64::max));
    }
    let states = if rng.random() { "values = [0, 1, 2, 3, 4]" } else { "range = [0, 4], integer = true" };
    let text = format!(
        "
        kind = 'control'
        objective = 'maximize'
        steps = {steps}
        discount = {discount}
        constraints = ['a != banned[s]']
        parameters = {{ weights = {weights:?}, rewards = {rewards:?}, banned = {banned:?} }}
        noise.move.law = 'discrete(arange(5), weights[3*s + a])'
        state.s = {{ initial = 2, next = 'move', {states} }}
        control.a = {{ range = [0, 2], integer = true }}
        payoff = {{ running = 'rewards[s, a]', terminal = 's' }}
        "
    );
    (text, values[2])
}

/// A real state with kinks and a clamp. Controls and outcomes are few, so the whole tree can be walked.
struct Tree {
    pushes: [f64; 3],
    shocks: [f64; 3],
    memory: f64,
    goal: f64,
}

impl Tree {
    fn cost(&self, steps: usize, x: f64) -> f64 {
        let Some(left) = steps.checked_sub(1) else { return x * x };
        let with = |push: f64| {
            let later = |shock: f64| self.cost(left, (self.memory * x + push + shock).clamp(-2.0, 2.0));
            (x - self.goal).abs() + 0.3 * push.abs() + self.shocks.map(later).iter().sum::<f64>() / 3.0
        };
        self.pushes.map(with).into_iter().fold(f64::MAX, f64::min)
    }
}

fn kinked(rng: &mut Stream) -> (String, f64) {
    let [pushes, shocks, [memory, goal, start]] = table(|| rng.random_range(-1.2..1.2));
    let steps = rng.random_range(2..7);
    let text = format!(
        "
        kind = 'control'
        objective = 'minimize'
        steps = {steps}
        noise.w.law = 'empirical({shocks:?})'
        state.x = {{ initial = {start}, next = 'clamp({memory}*x + push + w, -2, 2)' }}
        control.push.values = {pushes:?}
        payoff = {{ running = 'abs(x - {goal}) + 0.3*abs(push)', terminal = 'x^2' }}
        "
    );
    (text, Tree { pushes, shocks, memory, goal }.cost(steps, start))
}

/// A linear-quadratic problem with an unbounded control, in random units and with a random law of variance 1.
fn linear_quadratic(rng: &mut Stream) -> (String, f64) {
    let [unit, lever, money] = [(); 3].map(|()| 10f64.powi(rng.random_range(-4..7)));
    let [[memory, effort, sd, start]] = table(|| rng.random_range(0.2..1.3));
    let laws = [("normal(0, 1)", 0), ("uniform(-sqrt(3), sqrt(3))", 0), ("exponential(1)", 1), ("poisson(1)", 1)];
    let ((law, mean), steps) = (laws[rng.random_range(0..laws.len())], rng.random_range(1..9));
    let (curvature, constant) = (0..steps).fold((1.0, 0.0), |(later, constant), _| {
        (1.0 + memory * memory * later * effort / (later + effort), constant + later * sd * sd)
    });
    let text = format!(
        "
        kind = 'control'
        objective = 'minimize'
        steps = {steps}
        parameters = {{ unit = {unit:e}, lever = {lever:e}, money = {money:e} }}
        noise.w.law = '{law}'
        state.x = {{ initial = '{start}*unit', next = '{memory}*x + unit*(push/lever + {sd}*(w - {mean}))' }}
        control.push = {{}}
        payoff = {{ running = 'money*((x/unit)^2 + {effort}*(push/lever)^2)', terminal = 'money*(x/unit)^2' }}
        "
    );
    (text, money * (curvature * start * start + constant))
}

#[test]
fn finite_ones() {
    check(40, finite);
}

#[test]
fn kinked_ones() {
    check(40, kinked);
}

#[test]
fn linear_quadratic_ones_in_any_units() {
    check(40, linear_quadratic);
}
