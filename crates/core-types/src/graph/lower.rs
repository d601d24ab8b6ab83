//! From a model to its graph and spec, checking as it goes.

use retrograde_expr::{Expr, Shape, evaluate, substitute};

use super::bind::{Binder, Role};
use super::interval::{ANY, hull};
use super::limits::Limits;
use super::noise::Sources;
use super::{Graph, MOST_STEPS, thresholds};
use crate::{
    Control, ControlSpec, Fault, Horizon, Law, Model, Noise, Place, Spec, State, StateKind, StateSpec, readable,
};

/// A `train` law is covered up to this chance in each tail.
const TRAINING_TAIL: f64 = 1e-4;

pub(super) struct Lowered {
    pub graph: Graph,
    pub spec: Spec,
    /// Each of the model's noises, in terms of the graph's variables.
    pub noises: Vec<Expr>,
}

pub(super) fn lower(model: &Model) -> Result<Lowered, Fault> {
    check_outline(model)?;
    let mut binder = Binder::new(model)?;
    let states = binder.declare_all("state", model.states.iter().map(|state| &state.variable), Role::State)?;
    let controls =
        binder.declare_all("control", model.controls.iter().map(|control| &control.variable), Role::Control)?;
    binder.declare_all("noise", model.noises.iter().map(|noise| &noise.variable), Role::Noise)?;
    let (mut sources, mut noises) = (Sources::default(), Vec::new());
    for noise in &model.noises {
        let components =
            sources.lower(&binder, noise, &key("noise", &noise.variable, "law"), Role::Control, model.dt())?;
        noises.push(Expr::from_components(noise.variable.shape(), &components));
        binder.replace(&noise.variable, noises[noises.len() - 1].clone());
    }
    let payoff = |name, expr, most| binder.scalar(expr, &Place::new(&["payoff", name]), most);
    let terminal = payoff("terminal", &model.terminal, Role::State)?;
    let graph = Graph {
        states,
        controls,
        sources: sources.variables.clone(),
        law_arguments: Vec::new(),
        domain: Vec::new(),
        limits: Vec::new(),
        next: Vec::new(),
        alive: 1.0.into(),
        running: payoff("running", &model.running, Role::Noise)?,
        exit: 0.0.into(),
        discount: binder.scalar(&model.discount, &Place::new(&["discount"]), Role::State)?,
        terminal,
        ranges: Vec::new(),
        training: Vec::new(),
        guards: Vec::new(),
    };
    if graph.discount.as_scalar().is_some_and(|discount| discount < 0.0 || discount.is_infinite()) {
        return Err(Fault::at(
            &Place::new(&["discount"]),
            "`discount` is a factor per step, so it is finite and not negative",
        ));
    }
    let spec = Spec::new(model.objective, horizon(model, &graph)?);
    let mut lowered = Lowered { graph, spec, noises };
    for state in &model.states {
        lowered.add_state(&binder, state, model.dt())?;
    }
    for control in &model.controls {
        lowered.add_control(&binder, control)?;
    }
    let mut conditions = Vec::new();
    for (index, constraint) in model.constraints.iter().enumerate() {
        let place = Place::new(&["constraints", &index.to_string()]);
        let breach = Fault::at(&place, format!("no control meets the constraint `{}`", constraint.text));
        let components = binder.bind(&constraint.condition, &place, Role::Control)?.components();
        conditions.extend(components.into_iter().map(|condition| (condition, breach.clone())));
    }
    if let Some(stopping) = &model.stopping {
        let allowed = payoff("allowed", &stopping.allowed, Role::State)?;
        conditions.push(lowered.add_stopping(payoff("stop", &stopping.payoff, Role::State)?, &allowed));
    }
    if let Some(exit) = &model.terms.exit {
        lowered.add_exit(&payoff("until", &exit.until, Role::State)?, &payoff("exit", &exit.payoff, Role::State)?);
    }
    let last = [(Model::step(), Expr::scalar(model.steps as f64))];
    lowered.graph.terminal = substitute(std::slice::from_ref(&lowered.graph.terminal), &last).remove(0);
    lowered.add_sources(sources);
    lowered.add_limits(&conditions);
    Ok(lowered)
}

fn key(table: &str, variable: &Expr, key: &str) -> Place {
    Place::new(&[table, &variable.to_string(), key])
}

fn horizon(model: &Model, graph: &Graph) -> Result<Horizon, Fault> {
    match graph.discount.as_scalar() {
        _ if !model.stationary => Ok(Horizon::Steps(model.steps)),
        _ if graph.terminal.as_scalar() != Some(0.0) => {
            Err(Fault::at(&Place::new(&["payoff", "terminal"]), "a stationary model has no terminal payoff"))
        }
        Some(1.0) => Ok(if model.stopping.is_some() || model.terms.exit.is_some() {
            Horizon::Absorption
        } else {
            Horizon::Average
        }),
        Some(1.0..) => Err(Fault::at(&Place::new(&["discount"]), "with no horizon, `discount` cannot be above 1")),
        _ => Ok(Horizon::Discounted),
    }
}

fn check_outline(model: &Model) -> Result<(), Fault> {
    if !(1..=MOST_STEPS).contains(&model.steps) {
        return Err(Fault::at(&Place::new(&["steps"]), format!("`steps` must be from 1 to {MOST_STEPS}")));
    }
    if !(model.horizon > 0.0 && model.horizon.is_finite()) {
        return Err(Fault::at(&Place::new(&["horizon"]), "`horizon` must be finite and above 0"));
    }
    match model.controls.first() {
        Some(control) if model.stopping.is_some() => Err(Fault::at(
            &Place::new(&["control", &control.variable.to_string()]),
            "a stopping problem has no controls",
        )),
        _ => Ok(()),
    }
}

impl Lowered {
    /// The value of an expression of time and state at the start.
    fn at_start(&self, expr: &Expr) -> f64 {
        let states = self
            .graph
            .states
            .iter()
            .zip(&self.spec.states)
            .map(|(variable, state)| (variable.clone(), vec![state.initial]));
        let bindings = || states.chain([(Model::step(), vec![0.0])]).collect::<Vec<_>>();
        expr.as_scalar().unwrap_or_else(|| evaluate(expr, &bindings()).map_or(f64::NAN, |value| value[0]))
    }

    fn add_state(&mut self, binder: &Binder, state: &State, dt: f64) -> Result<(), Fault> {
        let (shape, place) = (state.variable.shape(), |name| key("state", &state.variable, name));
        binder.components(&state.initial, shape, &place("initial"), Role::Parameter)?;
        let initial = binder.numbers(&state.initial, &place("initial"))?;
        self.graph.next.extend(binder.components(&state.next, shape, &place("next"), Role::Noise)?);
        let (mut kind, mut ends) = (if state.integer { StateKind::Integer } else { StateKind::Real }, ANY);
        if let Some(values) = &state.values {
            let mut values = binder.numbers(values, &place("values"))?;
            values.sort_by(f64::total_cmp);
            values.dedup();
            if values.is_empty() || state.range.is_some() || !values.iter().all(|value| value.is_finite()) {
                return Err(Fault::at(&place("values"), "a state has either a `range` or a list of finite `values`"));
            }
            (ends, kind) = (hull(values.iter().copied()), StateKind::Values(values));
        }
        let [lo, hi] = state.range.clone().unwrap_or(ends.map(Expr::scalar));
        let lows = binder.components(&lo, shape, &place("range"), Role::Time)?;
        let highs = binder.components(&hi, shape, &place("range"), Role::Time)?;
        for (component, range) in lows.into_iter().zip(highs).map(<[Expr; 2]>::from).enumerate() {
            let name = self.graph.states[self.spec.states.len()].to_string();
            let spec = StateSpec { name, initial: initial[component.min(initial.len() - 1)], kind: kind.clone() };
            let [lo, hi] = range.each_ref().map(|end| self.at_start(end));
            if lo > hi {
                return Err(Fault::at(
                    &place("range"),
                    format!("the range of `{}` is empty: {}", spec.name, span(lo, hi)),
                ));
            }
            if let Some(problem) = misfit(&spec, lo, hi) {
                let message = format!("`{}` starts at {}, which is {problem}", spec.name, readable(spec.initial));
                return Err(Fault::at(&place("initial"), message));
            }
            self.graph.ranges.push(range);
            self.spec.states.push(spec);
        }
        self.graph.training.extend(match &state.train {
            Some(law) => training_ends(binder, state, law, dt)?,
            None => vec![[f64::NAN; 2].map(Expr::scalar); shape.len()],
        });
        Ok(())
    }

    fn add_control(&mut self, binder: &Binder, control: &Control) -> Result<(), Fault> {
        let (shape, place) = (control.variable.shape(), |name| key("control", &control.variable, name));
        let values =
            control.values.as_ref().map(|values| binder.bind(values, &place("values"), Role::State)).transpose()?;
        let values = values.map_or_else(Vec::new, |values| values.components());
        if control.values.is_some() && values.is_empty() {
            return Err(Fault::at(&place("values"), "`values` is empty"));
        }
        let [lo, hi] = control.range.clone().unwrap_or(ANY.map(Expr::scalar));
        let lows = binder.components(&lo, shape, &place("range"), Role::State)?;
        let highs = binder.components(&hi, shape, &place("range"), Role::State)?;
        for range in lows.into_iter().zip(highs).map(<[Expr; 2]>::from) {
            let name = self.graph.controls[self.spec.controls.len()].to_string();
            let [lo, hi] = range.each_ref().map(|end| self.at_start(end));
            if lo > hi && values.is_empty() {
                return Err(Fault::at(&place("range"), format!("the range of `{name}` is empty: {}", span(lo, hi))));
            }
            self.spec.controls.push(ControlSpec {
                range: (control.range.is_some() || values.is_empty()).then_some([lo, hi]),
                integer: control.integer,
                ..ControlSpec::among(&name, values.iter().map(|value| self.at_start(value)).collect())
            });
            self.graph.domain.extend(range.into_iter().chain(values.iter().cloned()));
        }
        Ok(())
    }

    /// Stopping is a control that ends the path. Gives the constraint that keeps it to where it is allowed.
    fn add_stopping(&mut self, payoff: Expr, allowed: &Expr) -> (Expr, Fault) {
        let stop = Expr::variable("stop#", Shape::Scalar);
        self.graph.terminal = allowed.select(&payoff, &self.graph.terminal);
        (self.graph.alive, self.graph.exit) = (stop.not(), payoff);
        self.graph.controls.push(stop.clone());
        self.graph.domain.extend([0.0, 1.0, 0.0, 1.0].map(Expr::scalar));
        self.spec.controls.push(ControlSpec::among("stop", vec![0.0, 1.0]));
        self.spec.stopping = true;
        (allowed.or(stop.less_equal(0.0)), Fault::at(&Place::new(&["payoff", "allowed"]), "stopping is not allowed"))
    }

    /// Where `until` holds the path ends, whatever is decided.
    fn add_exit(&mut self, until: &Expr, payoff: &Expr) {
        let graph = &mut self.graph;
        graph.alive = graph.alive.and(until.not());
        (graph.exit, graph.terminal) = (until.select(payoff, &graph.exit), until.select(payoff, &graph.terminal));
    }

    fn add_sources(&mut self, mut sources: Sources) {
        let graph = &mut self.graph;
        let mut uses = [graph.next.as_slice(), std::slice::from_ref(&graph.running)].concat();
        let replacements = thresholds::make_categorical(&mut sources, &uses);
        uses = substitute(&uses, &replacements);
        graph.running = uses.remove(graph.next.len());
        graph.next = uses;
        self.noises = substitute(&self.noises, &replacements);
        graph.guards = sources.guards(None);
        (self.spec.sources, graph.law_arguments) = (sources.kinds, sources.arguments);
        for (control, smoothness) in self.spec.controls.iter_mut().zip(graph.smoothness()) {
            control.smoothness = smoothness;
        }
    }

    fn add_limits(&mut self, conditions: &[(Expr, Fault)]) {
        let (mut limits, structure) = (Limits::new(&self.graph, &self.spec), self.graph.structure());
        for (condition, breach) in conditions {
            limits.add_constraint(condition, breach);
        }
        for state in (0..self.spec.states.len()).filter(|&state| !structure.exogenous[state]) {
            let (name, place) = (&self.spec.states[state].name, self.spec.state_place(state, "next"));
            let breach = if structure.noisy[state] {
                Fault::at(&place, format!("noise can take `{name}` out of its range whatever the control"))
                    .help("clamp `next` to the range")
            } else {
                Fault::at(&place, format!("no control keeps `{name}` in its range"))
            };
            limits.add_range(state, &breach);
        }
        (self.graph.limits, self.spec.limits) = limits.rows.into_iter().unzip();
    }
}

fn span(lo: f64, hi: f64) -> String {
    format!("[{}, {}]", readable(lo), readable(hi))
}

/// What is wrong with a state's initial value, if anything.
fn misfit(state: &StateSpec, lo: f64, hi: f64) -> Option<String> {
    let (value, slack) = (state.initial, 1e-9 * state.initial.abs());
    match &state.kind {
        _ if !value.is_finite() => Some("not finite".into()),
        StateKind::Integer if (value - value.round()).abs() > slack => Some("not a whole number".into()),
        StateKind::Values(values) if values.iter().all(|known| (known - value).abs() > slack) => {
            Some("not one of its `values`".into())
        }
        _ => (value < lo - slack || value > hi + slack).then(|| format!("outside its range {}", span(lo, hi))),
    }
}

/// The low and high ends of a training law, for each component in turn.
fn training_ends(binder: &Binder, state: &State, law: &Law, dt: f64) -> Result<Vec<[Expr; 2]>, Fault> {
    let (mut sources, noise) = (Sources::default(), Noise::new(&state.variable, law.clone()));
    let components = sources.lower(binder, &noise, &key("state", &state.variable, "train"), Role::Time, dt)?;
    let guards = sources.guards(Some(TRAINING_TAIL));
    let ends = |component: &Expr| {
        let own = |&source: &usize| component.depends_on(std::slice::from_ref(&sources.variables[source]));
        let Some(source) = (0..guards.len()).find(own) else { return [component.clone(), component.clone()] };
        let at = |value: &Expr| {
            substitute(std::slice::from_ref(component), &[(sources.variables[source].clone(), value.clone())]).remove(0)
        };
        guards[source]
            .iter()
            .map(|guard| at(&guard.value))
            .fold([ANY[1].into(), ANY[0].into()], |[lo, hi]: [Expr; 2], value| [lo.min(&value), hi.max(value)])
    };
    Ok(components.iter().map(ends).collect())
}
