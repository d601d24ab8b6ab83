//! Models from text, and plain ways to run them.

use retrograde_core_types::{
    Block, Control, Law, Laws, Model, Noise, Objective, Policy, Problem, Purpose, State, Watch, stream,
};
use retrograde_expr::{Expr, Scope, Shape, evaluate, parse, parse_call};
use retrograde_mkv_embedding::{CrowdValue, Embedding, MeanField, expectation};

/// Builds a model with one control, `u`. Any other name is a scalar, unless it is declared a vector first.
pub struct Text {
    pub field: MeanField,
    vectors: Vec<Expr>,
}

impl Scope for Text {
    fn resolve(&mut self, name: &str) -> Option<Expr> {
        self.vectors.resolve(name).or(Some(Expr::variable(name, Shape::Scalar)))
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Option<Result<Expr, String>> {
        (name == "E").then(|| Ok(expectation(&arguments[0])))
    }
}

impl Text {
    pub fn new(steps: usize) -> Self {
        let controls = vec![Control::real(&Expr::variable("u", Shape::Scalar))];
        Self {
            field: MeanField::new(Model { controls, ..Model::new(Objective::Minimize, steps) }),
            vectors: Vec::new(),
        }
    }

    pub fn vectors(mut self, names: &[&str], size: usize) -> Self {
        self.vectors.extend(names.iter().map(|name| Expr::variable(name, Shape::Vector(size))));
        self
    }

    pub fn expr(&mut self, text: &str) -> Expr {
        parse(text, self).unwrap()
    }

    fn law(&mut self, name: &str, law: &str) -> Noise {
        let call = parse_call(law, self).unwrap();
        let arguments: Vec<_> = call.arguments.into_iter().map(|(argument, _)| argument).collect();
        Noise::new(&self.expr(name), Law::named(&call.name, &arguments).unwrap())
    }

    pub fn own(mut self, name: &str, law: &str) -> Self {
        let noise = self.law(name, law);
        self.field.particle.noises.push(noise);
        self
    }

    pub fn common(mut self, name: &str, law: &str) -> Self {
        let variable = self.expr(name);
        self.field.common.push(variable);
        self.own(name, law)
    }

    pub fn unknown(mut self, name: &str, prior: &str) -> Self {
        let unknown = self.law(name, prior);
        self.field.unknowns.push(unknown);
        self
    }

    pub fn state(mut self, name: &str, initial: f64, next: &str) -> Self {
        let state = State::new(&self.expr(name), initial, self.expr(next));
        self.field.particle.states.push(state);
        self
    }

    pub fn spread_state(mut self, name: &str, law: &str, next: &str) -> Self {
        let law = self.law(name, law);
        self.field.initial_laws.push(law);
        self.state(name, 0.0, next)
    }

    pub fn paying(mut self, running: &str, terminal: &str) -> Self {
        (self.field.particle.running, self.field.particle.terminal) = (self.expr(running), self.expr(terminal));
        self
    }

    pub fn embed(&self) -> Embedding {
        self.field.embed().unwrap()
    }
}

pub fn names(embedding: &Embedding) -> Vec<String> {
    embedding.system().iter().map(|quantity| quantity.name.to_string()).collect()
}

pub fn states(embedding: &Embedding) -> Vec<String> {
    embedding.model().states.iter().map(|state| state.variable.to_string()).collect()
}

/// The quantities of the derived system one step from the start, given the control and the common noises.
pub fn first_step(embedding: &Embedding, given: &[(&str, f64)]) -> Vec<f64> {
    let given = given.iter().map(|&(name, value)| (Expr::variable(name, Shape::Scalar), vec![value]));
    let start = embedding.system().iter().map(|each| (each.name.clone(), vec![each.initial.as_scalar().unwrap()]));
    let bindings: Vec<_> = start.chain(given).chain([(Model::step(), vec![0.0])]).collect();
    embedding.system().iter().map(|quantity| evaluate(&quantity.next, &bindings).unwrap()[0]).collect()
}

/// The control, from the step and the derived state.
pub struct Rule<F>(pub F);

impl<F: Fn(usize, &[f64]) -> f64 + Send + Sync> Policy for Rule<F> {
    fn decide(&self, step: usize, states: &Block) -> Block {
        let mut controls = Block::scratch(1, states.lanes());
        for (lane, control) in controls.row_mut(0).iter_mut().enumerate() {
            *control = self.0(step, &states.lane(lane));
        }
        controls
    }
}

pub fn constant(control: f64) -> impl Policy {
    Rule(move |_, _: &[f64]| control)
}

/// What `policy` earns in the derived problem.
pub fn derived_value(embedding: &Embedding, policy: &dyn Policy, paths: usize) -> CrowdValue {
    let problem = embedding.model().compile().unwrap();
    let (mut states, mut rng) = (problem.spec().initial(paths), stream(1, Purpose::Evaluation, 0));
    let (mut payoffs, mut discounts) = (ndarray::Array2::zeros((1, paths)), ndarray::Array2::<f64>::ones((1, paths)));
    for step in 0..embedding.model().steps {
        let controls = policy.decide(step, &states);
        let laws = Laws::resolve(&problem.spec().sources, &problem.law_arguments(step, &states, &controls));
        let moved = problem.transition(step, &states, &controls, &Laws::draw(&laws, paths, &mut rng));
        payoffs += &(&discounts * &moved.payoff.view());
        discounts *= &moved.discount.view();
        states = moved.next;
    }
    payoffs += &(&discounts * &problem.terminal(&states).view());
    CrowdValue { mean: payoffs.mean().unwrap(), stderr: payoffs.std(0.0) / (paths as f64).sqrt(), paths }
}

pub fn crowd_value(embedding: &Embedding, policy: &dyn Policy, particles: usize, paths: usize) -> CrowdValue {
    embedding.crowd(particles).unwrap().simulate(policy, paths, 0, &Watch::default()).unwrap()
}

/// They agree within four standard errors, which are below `resolution` as a share of the value.
#[track_caller]
pub fn assert_agree(left: CrowdValue, right: CrowdValue, resolution: f64) {
    let stderr = left.stderr.hypot(right.stderr);
    assert!((left.mean - right.mean).abs() <= 4.0 * stderr, "{left:?} and {right:?} disagree");
    assert!(stderr < resolution * left.mean.abs(), "{left:?} and {right:?} are too noisy to compare");
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}
