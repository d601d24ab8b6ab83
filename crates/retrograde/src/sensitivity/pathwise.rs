//! Derivatives along paths, with the controls held as the policy chose them: one backward pass serves every entry.
//!
//! The parts of the model that use the parameter and no more than time, such as `curve[n]`, each get a nudge: a state
//! that is always zero. The pass finds the slopes in the nudges, and the chain rule takes those to the entries.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use retrograde_core_types::{Block, Graph, Model, Noise, Observer, Problem, State, Stream, Watch, dependents};
use retrograde_expr::{Binary, Expr, Op, Shape, Tape, Unary, evaluate, substitute, topological};

use super::{Dial, sampling};
use crate::world::{Moment, Walker};
use crate::{Settings, Solved};

/// The entries of the parameter that something depends on, each with its slope.
type Slopes = Vec<(usize, f64)>;

/// `None` if this would be wrong: where the parameter moves a limit, a law's chances or the place of a jump.
pub(super) fn derivatives(
    solved: &Solved,
    dial: &Dial,
    settings: &Settings,
    observer: &dyn Observer,
) -> Option<Vec<[f64; 3]>> {
    let player = solved.player().ok()?;
    player.world.compiled.as_ref().and(solved.steps())?;
    // What the reader works out at once, such as the horizon, does not show in the expressions.
    let nearby: Vec<_> = dial.entries.iter().map(|entry| entry * 1.001 + 1e-9).collect();
    let [model, other] = [dial.at(&dial.entries).ok()?, dial.at(&nearby).ok()?].map(|file| file.model().clone());
    (Model { parameters: model.parameters.clone(), ..other } == model).then_some(())?;
    let pass = Pass::new(&model, &Expr::variable(dial.name, dial.shape), player.world.problem.as_ref())?;

    let (walker, entries) = (Walker::new(player, &player.world, 0), dial.entries.len());
    let sample = |lanes: usize, rng: &Stream, watch: &Watch| {
        let mut trail = Vec::new();
        walker.run(lanes, &mut rng.clone(), watch, |moment| trail.push(Footprint::of(moment)))?;
        Ok(pass.backward(&trail, entries, lanes))
    };
    let means = sampling::means(&walker, (entries, 1.0), settings, observer, sample).ok()?;
    Some(means.into_iter().map(|[value, stderr]| [value, stderr, 0.0]).collect())
}

/// What the backward pass needs of a [`Moment`].
struct Footprint {
    paths: Vec<usize>,
    /// The states, then the controls and the draws unless it is the end.
    inputs: Block,
    payoffs: Vec<f64>,
    discounts: Option<Vec<f64>>,
    weights: Vec<f64>,
}

impl Footprint {
    fn of(&Moment { paths, states, moves, payoffs, weights, .. }: &Moment) -> Self {
        Self {
            paths: paths.to_vec(),
            inputs: moves
                .map_or_else(|| states.clone(), |(controls, draws, _)| Block::stacked(&[states, controls, draws])),
            payoffs: payoffs.to_vec(),
            discounts: moves.map(|(.., transition)| transition.discount.row(0).to_vec()),
            weights: paths.iter().map(|&path| weights[path]).collect(),
        }
    }
}

struct Pass {
    /// The slopes in the moved states and then in the nudges: of a step, and of the terminal payoff.
    step: Tape<f64>,
    end: Tape<f64>,
    /// For each state that the parameter moves, the slopes of its initial value.
    initial: Vec<Slopes>,
    /// By the problem's step, the slopes of each nudged component.
    chains: Vec<Vec<Arc<Slopes>>>,
}

impl Pass {
    fn new(model: &Model, parameter: &Expr, original: &dyn Problem) -> Option<Self> {
        let (nudged, parts) = nudged(model, parameter)?;
        let problem = nudged.compile().ok()?;
        let (graph, spec) = (problem.graph()?, original.spec());
        (problem.spec().sources == spec.sources && problem.spec().clock == spec.clock).then_some(())?;
        let starts: Vec<_> =
            model.states.iter().flat_map(|own| own.initial.broadcast(own.variable.shape()).components()).collect();
        let mut states = graph.states.clone();
        let nudges: Vec<_> = states.drain(starts.len()..starts.len() + parts.len()).collect();
        let next = |state: &Expr| &graph.next[graph.states.iter().position(|own| own == state).unwrap_or_default()];

        let uses = |expr: &Expr| expr.depends_on(std::slice::from_ref(parameter));
        let mut moved: Vec<_> =
            states.iter().zip(&starts).filter(|(_, start)| uses(start)).map(|(state, _)| state.clone()).collect();
        // A step that draws what is observed sets the initial state again, as a constant.
        (moved.is_empty() || spec.clock.lead == 0).then_some(())?;
        loop {
            let reached = dependents(&graph.next, &[&moved[..], &nudges].concat());
            let more: Vec<_> = states
                .iter()
                .filter(|state| !moved.contains(state) && reached.contains(next(state)))
                .cloned()
                .collect();
            if more.is_empty() {
                break;
            }
            moved.extend(more);
        }
        let wanted = [&moved[..], &nudges].concat();
        let later = Expr::variable("later#", Shape::Scalar);
        let costates: Vec<_> =
            (0..moved.len()).map(|index| Expr::variable(&format!("costate#{index}"), Shape::Scalar)).collect();
        let carried: Expr = moved.iter().zip(&costates).map(|(state, costate)| costate.strong_mul(next(state))).sum();
        let worth = graph.alive.select(&graph.running + &graph.discount * &later + carried, &graph.exit);
        let totals = unguarded(vec![worth, graph.terminal.clone()]);
        is_smooth(graph, &totals, &wanted).then_some(())?;

        let zeros: Vec<_> = nudges.iter().map(|nudge| (nudge.clone(), 0.0.into())).collect();
        let tape = |total: &Expr, inputs: &[Expr]| {
            Tape::compile(&[Model::step()], inputs, &substitute(&total.gradient(&wanted), &zeros)).ok()
        };
        let mut chain = Chain::new(model, parameter);
        let start = |state: &Expr| starts.get(states.iter().position(|own| own == state)?);
        let date = |step: usize| spec.clock.date_of(step).min(model.steps);
        Some(Self {
            step: tape(&totals[0], &[&states[..], &graph.controls, &graph.sources, &[later], &costates].concat())?,
            end: tape(&totals[1], &states)?,
            initial: moved
                .iter()
                .map(|state| start(state).map_or(Vec::new(), |start| chain.slopes(start, 0).to_vec()))
                .collect(),
            chains: (0..=spec.steps()?)
                .map(|step| parts.iter().map(|part| chain.slopes(part, date(step))).collect())
                .collect(),
        })
    }

    /// A row for each entry: the derivative of each path's payoff.
    fn backward(&self, trail: &[Footprint], entries: usize, lanes: usize) -> Block {
        let (moved, mut derivatives) = (self.initial.len(), Block::filled(entries, lanes, 0.0));
        // By path: what is paid from the next step on, and then its slope in each moved state.
        let mut later = Block::filled(1 + moved, lanes, 0.0);
        for (step, Footprint { paths, inputs, payoffs, discounts, weights }) in trail.iter().enumerate().rev() {
            let (mut slopes, mut carried) = (Block::scratch(self.step.output_rows(), paths.len()), later.gather(paths));
            if let Some(discounts) = discounts {
                let mut costates = carried.view_mut().slice_move(ndarray::s![1.., ..]);
                costates *= &ndarray::aview1(discounts);
                self.step.run(
                    paths.len(),
                    &[step as f64],
                    &[inputs.as_slice(), carried.as_slice()],
                    &mut [slopes.as_mut_slice()],
                );
            } else {
                self.end.run(paths.len(), &[step as f64], &[inputs.as_slice()], &mut [slopes.as_mut_slice()]);
            }
            for (lane, &path) in paths.iter().enumerate() {
                later.row_mut(0)[path] =
                    payoffs[lane] + discounts.as_ref().map_or(0.0, |own| own[lane] * carried.row(0)[lane]);
                (0..moved).for_each(|state| later.row_mut(1 + state)[path] = slopes.row(state)[lane]);
            }
            for (nudge, chain) in self.chains[step].iter().enumerate() {
                let own = slopes.row(moved + nudge);
                // A part that has no value at this step, such as a table past its end, is not used at it.
                for &(entry, slope) in chain.iter().filter(|_| own.iter().any(|own| *own != 0.0)) {
                    let row = derivatives.row_mut(entry);
                    paths
                        .iter()
                        .zip(own)
                        .zip(weights)
                        .for_each(|((&path, own), weight)| row[path] += weight * own * slope);
                }
            }
        }
        for (state, &(entry, slope)) in
            self.initial.iter().enumerate().flat_map(|(state, all)| all.iter().map(move |own| (state, own)))
        {
            derivatives.view_mut().row_mut(entry).scaled_add(slope, &later.view().row(1 + state));
        }
        derivatives
    }
}

/// The model with its nudges as further states, and the component that each stands for.
fn nudged(model: &Model, parameter: &Expr) -> Option<(Model, Vec<Expr>)> {
    let (mut nudged, parameter) = (model.clone(), std::slice::from_ref(parameter));
    let mut fixed: Vec<&Expr> = model.constraints.iter().map(|own| &own.condition).collect();
    fixed.extend(model.states.iter().flat_map(|own| own.range.iter().flatten().chain(&own.values)));
    fixed.extend(model.controls.iter().flat_map(|own| own.range.iter().flatten().chain(&own.values)));
    fixed.extend(model.noises.iter().flat_map(|own| &own.correlation));
    // An observed noise whose law used a nudge would be drawn in a phase of its own, which the policy does not have.
    let is_fixed = |noise: &&Noise| noise.law.is_tabular() || model.terms.observed.contains(&noise.variable);
    fixed.extend(model.noises.iter().filter(is_fixed).flat_map(|own| own.law.arguments()));
    fixed.extend(model.stopping.iter().map(|own| &own.allowed).chain(model.terms.exit.iter().map(|own| &own.until)));
    fixed.extend(model.terms.sums.iter().map(|(_, total)| total));
    (!fixed.iter().any(|expr| expr.depends_on(parameter))).then_some(())?;

    let Model { discount, running, terminal, states, noises, stopping, terms, .. } = &mut nudged;
    let mut now = vec![discount, running, terminal];
    now.extend(states.iter_mut().map(|own| &mut own.next).chain(stopping.iter_mut().map(|own| &mut own.payoff)));
    now.extend(terms.exit.iter_mut().map(|own| &mut own.payoff));
    now.extend(noises.iter_mut().flat_map(|noise| noise.law.arguments_mut()));
    let roots: Vec<_> = now.iter().map(|expr| (**expr).clone()).collect();
    let (mut parts, mut nudges, mut replacements) = (Vec::new(), Vec::new(), Vec::new());
    for part in known_ahead(model, &roots, parameter) {
        (parts.len() + part.shape().len() <= retrograde_core_types::MOST_COMPONENTS).then_some(())?;
        let nudge = Expr::variable(&format!("nudge#{}", nudges.len()), Shape::Vector(part.shape().len()));
        parts.extend(part.components());
        replacements.push((part.clone(), &part + Expr::from_components(part.shape(), &nudge.components())));
        nudges.push(State::new(&nudge, 0.0, &nudge));
    }
    now.iter_mut().zip(substitute(&roots, &replacements)).for_each(|(expr, new)| **expr = new);
    nudged.states.extend(nudges);
    Some((nudged, parts))
}

/// The largest parts of `roots` that use `parameter`, and otherwise only parameters and the step.
fn known_ahead(model: &Model, roots: &[Expr], parameter: &[Expr]) -> Vec<Expr> {
    let is_varying = |node: &Expr| {
        node.name().is_some() && *node != Model::step() && model.parameters.iter().all(|own| own.variable != *node)
    };
    let (nodes, used) = (topological(roots), dependents(roots, parameter));
    let varying = dependents(roots, &nodes.iter().filter(|node| is_varying(node)).cloned().collect::<Vec<_>>());
    let edge = nodes.iter().filter(|node| varying.contains(*node)).flat_map(Expr::operands).chain(roots);
    let mut seen = HashSet::new();
    edge.filter(|node| used.contains(*node) && !varying.contains(*node) && seen.insert(*node)).cloned().collect()
}

/// `exprs` without the tests that only turn what is not valid into NaN.
fn unguarded(mut exprs: Vec<Expr>) -> Vec<Expr> {
    loop {
        let is_guard =
            |node: &Expr| *node.op() == Op::Select && node.operands()[2].as_scalar().is_some_and(f64::is_nan);
        let guards: Vec<_> = topological(&exprs)
            .into_iter()
            .filter(is_guard)
            .map(|node| (node.clone(), node.operands()[1].clone()))
            .collect();
        if guards.is_empty() {
            return exprs;
        }
        exprs = substitute(&exprs, &guards);
    }
}

/// Whether `moved` variables reach no limit and no law's chances, and nothing in `totals` that may jump.
fn is_smooth(graph: &Graph, totals: &[Expr], moved: &[Expr]) -> bool {
    let reached = dependents(totals, moved);
    let jumps = |node: &Expr| match node.op() {
        Op::Unary(Unary::Floor | Unary::Ceil) | Op::Binary(Binary::Mod) | Op::Locate => true,
        Op::Index => node.operands()[1..].iter().any(|index| reached.contains(index)),
        Op::Select => reached.contains(&node.operands()[0]),
        op => op.is_condition(),
    };
    let fixed = [&graph.limits[..], &graph.domain, &graph.law_arguments.concat()].concat();
    !reached.iter().any(jumps) && !Expr::concat(&fixed).depends_on(moved)
}

/// Works out the slopes of scalars in the parameter, once for each step at which they differ.
struct Chain<'a> {
    parameter: &'a Expr,
    /// The parameters, then the step.
    bindings: Vec<(Expr, Vec<f64>)>,
    gradients: HashMap<Expr, Expr>,
    known: HashMap<(Expr, usize), Arc<Slopes>>,
}

impl<'a> Chain<'a> {
    fn new(model: &Model, parameter: &'a Expr) -> Self {
        let bindings = model.parameters.iter().map(|own| (own.variable.clone(), own.value.clone()));
        Self {
            parameter,
            bindings: bindings.chain([(Model::step(), vec![0.0])]).collect(),
            gradients: HashMap::new(),
            known: HashMap::new(),
        }
    }

    fn slopes(&mut self, scalar: &Expr, date: usize) -> Arc<Slopes> {
        let Self { parameter, bindings, gradients, known } = self;
        let date = if scalar.depends_on(&[Model::step()]) { date } else { 0 };
        let work_out = || {
            let gradient = gradients
                .entry(scalar.clone())
                .or_insert_with(|| scalar.gradient(std::slice::from_ref(parameter)).remove(0));
            let last = bindings.len() - 1;
            bindings[last].1[0] = date as f64;
            let slopes = evaluate(gradient, bindings).unwrap_or_else(|_| vec![f64::NAN]);
            slopes.into_iter().enumerate().filter(|(_, slope)| *slope != 0.0).collect::<Slopes>().into()
        };
        known.entry((scalar.clone(), date)).or_insert_with(work_out).clone()
    }
}
