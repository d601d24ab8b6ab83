//! Where the nodes of a grid go: evenly near where the policy spends its time, and ever further apart beyond.

use std::sync::Arc;

use retrograde_core_types::rollout::nearest;
use retrograde_core_types::{
    ControlSpec, Fault, Graph, Policy, Problem, Search, SolveError, Spec, Stages, StateKind, StateSpec, Watch, score,
};
use retrograde_numerics::{Axis, Grid, Order};

use super::survey::{Survey, Visits};
use crate::{Greedy, Lookahead, Quadrature};

/// An open end lies this many times as far out as any path went.
const MARGIN: f64 = 6.0;

/// A policy is followed for this many steps, and the first, which may be unstable, for a few.
const STEPS: usize = 400;
const FIRST_STEPS: usize = 12;

/// The region may shrink during this many moves.
const FREE_MOVES: usize = 4;

/// Nodes at `centre + scale * sinh(t)` for evenly spaced `t`.
#[derive(Clone, Debug)]
struct Span {
    centre: f64,
    scale: f64,
    /// How far below and above the centre the ends are.
    reach: [f64; 2],
    /// Whether the centre is a value that the state never gets to, such as no wealth, so that nodes crowd towards it.
    repelled: bool,
    whole: bool,
    seen: [f64; 2],
}

/// The region that grids cover, and the usual size of the controls.
#[derive(Clone)]
pub struct Layout {
    problem: Arc<dyn Problem>,
    shortsighted: Greedy,
    spans: Vec<Span>,
    scales: Vec<f64>,
    seed: u64,
    moves: usize,
    /// The first trouble that the last policy met.
    pub fault: Option<Fault>,
}

impl Layout {
    /// Covers where a few shortsighted steps go.
    pub fn new(stages: Arc<Stages>, quadrature: Quadrature, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let problem = stages.problem().clone();
        let size = problem.spec().states.iter().map(|state| state.initial.abs()).fold(0.0, f64::max);
        let scales = vec![if size > 0.0 { size } else { 1.0 }; problem.spec().controls.len()];
        let search = Search { scales: scales.clone(), scan: 5, precision: 1e-6 };
        let shortsighted = Greedy::shortsighted(Lookahead::new(stages, search, quadrature, 3)?);
        let survey = Survey::of(problem.as_ref(), &shortsighted, FIRST_STEPS, seed, watch)?;
        let mut layout = Self { problem, shortsighted, spans: Vec::new(), scales, seed, moves: 0, fault: None };
        layout.cover(survey);
        Ok(layout)
    }

    /// Moves to where `policy` goes, and says whether that is far enough to solve again.
    pub fn follow(&mut self, policy: &dyn Policy, watch: &Watch) -> Result<bool, SolveError> {
        let before = self.spans.clone();
        self.cover(Survey::of(self.problem.as_ref(), policy, STEPS, self.seed, watch)?);
        Ok(before.iter().zip(&self.spans).any(|(before, after)| !before.suits(after)))
    }

    fn cover(&mut self, survey: Survey) {
        self.spans = survey.states.iter().enumerate().map(|(state, visits)| self.span(state, visits)).collect();
        let sizes = self.scales.iter_mut().zip(survey.controls).filter(|(_, size)| size.is_normal());
        sizes.for_each(|(scale, size)| *scale = size);
        (self.fault, self.moves) = (survey.fault, self.moves + 1);
    }

    fn span(&self, state: usize, visits: &Visits) -> Span {
        let ([lo, hi], [mut least, mut most]) = (self.problem.state_ranges(0)[state], visits.ends());
        // A near end can lure a policy that a far one would not. Ends that only move outward cannot swing to and fro.
        if let Some(before) = self.spans.get(state).filter(|before| before.repelled || self.moves > FREE_MOVES) {
            // Below its grid a policy sees no reason to save, so how far it falls there says nothing.
            let lowest = if before.repelled { before.centre + before.scale } else { least };
            (least, most) = (least.max(lowest).min(before.seen[0]), most.max(before.seen[1]));
        }
        let seen = [least, most];
        let (centre, whole) = (visits.quantile(0.5), self.is_whole(state, visits));
        let furthest = (centre - least).max(most - centre);
        let unmoved = if (hi - lo).is_finite() { 0.25 * (hi - lo) } else { centre.abs() };
        let furthest = [furthest, unmoved].into_iter().find(|size| *size > 1e-9 * centre.abs()).unwrap_or(1.0);
        let scale = (visits.quantile(0.84) - visits.quantile(0.16)).max(0.2 * furthest);
        let reach = |room: f64| if room < 1e3 * furthest { room } else { MARGIN * furthest };
        let span =
            Span { centre, scale, reach: [reach(centre - lo), reach(hi - centre)], repelled: false, whole, seen };

        let floor = if lo.is_finite() { lo } else { 0.0 };
        let skewed = || most - floor > 4.0 * (centre - floor) && !lo.is_finite();
        if whole || least <= floor || !(skewed() || self.is_ruinous(state, floor)) {
            return span;
        }
        let (scale, top) =
            ((least - floor) / MARGIN.powi(2), if hi.is_finite() { hi - floor } else { MARGIN * (most - floor) });
        Span { centre: floor, scale, reach: [-scale, top], repelled: true, ..span }
    }

    /// Whether no control gives a finite payoff where one state has this value.
    fn is_ruinous(&self, state: usize, value: f64) -> bool {
        let mut point = self.problem.spec().initial(1);
        point.row_mut(state)[0] = value;
        score::is_trouble(self.shortsighted.lookahead.choose(&point, self.shortsighted.later.as_ref()).scores.row(0)[0])
    }

    fn is_whole(&self, state: usize, visits: &Visits) -> bool {
        let spec = self.problem.spec();
        let moves_freely = |(control, own): (usize, &ControlSpec)| {
            let moves = |graph: &Graph| graph.next[state].depends_on(&graph.controls[control..=control]);
            own.range.is_some() && !own.integer && self.problem.graph().is_none_or(moves)
        };
        spec.states[state].kind == StateKind::Integer
            || visits.are_whole() && !spec.controls.iter().enumerate().any(moves_freely)
    }

    /// The search over controls, at a given `precision`.
    pub fn search(&self, scan: usize, precision: f64) -> Search {
        Search { scales: self.scales.clone(), scan, precision }
    }

    /// The number of axes along which a grid must interpolate; at least one.
    pub fn dimensions(&self) -> usize {
        let few = |span: &Span| span.whole && span.reach[0] + span.reach[1] < 8.0;
        let spanned = self.problem.spec().states.iter().zip(&self.spans);
        spanned.filter(|(state, span)| !matches!(state.kind, StateKind::Values(_)) && !few(span)).count().max(1)
    }

    /// A grid of about `nodes` nodes an axis, whose open ends lie `widening` times as far out as usual.
    pub fn grid(&self, nodes: usize, widening: f64, order: Order) -> Grid {
        let states = self.problem.spec().states.iter().zip(self.problem.state_ranges(0)).zip(&self.spans);
        let axes = states.map(|((state, range), span)| match &state.kind {
            StateKind::Values(values) => Axis::new(values.clone(), Order::Linear),
            _ => Axis::new(span.nodes(nodes, widening, range), order),
        });
        Grid::new(axes.map(Arc::new).collect())
    }

    /// The node that is nearest to the initial state.
    pub fn node_at_start(grid: &Grid, spec: &Spec) -> usize {
        let offset = |((axis, stride), state): ((&Arc<Axis>, &usize), &StateSpec)| {
            let nearest = nearest(axis.nodes(), state.initial);
            stride * axis.nodes().partition_point(|&node| node < nearest)
        };
        grid.axes().iter().zip(grid.strides()).zip(&spec.states).map(offset).sum()
    }
}

impl Span {
    fn nodes(&self, count: usize, widening: f64, [lo, hi]: [f64; 2]) -> Vec<f64> {
        let scale = if self.repelled { self.scale / widening } else { self.scale };
        let first = if self.repelled { self.centre + scale } else { (self.centre - widening * self.reach[0]).max(lo) };
        let last = (self.centre + widening * self.reach[1]).min(hi);
        let [first, last] = if self.whole { [(first - 1e-7).ceil(), (last + 1e-7).floor()] } else { [first, last] };
        if self.whole && last - first < 2.0 * count as f64 {
            return (0..=(last - first) as usize).map(|offset| first + offset as f64).collect();
        }
        let [from, to] = [first, last].map(|end| ((end - self.centre) / scale).asinh());
        let inner = (1..count - 1)
            .map(|node| self.centre + scale * (from + (to - from) * node as f64 / (count - 1) as f64).sinh());
        inner.map(|node| if self.whole { node.round() } else { node }).chain([first, last]).collect()
    }

    /// Whether a grid laid by this span serves a policy that asks for `other`.
    fn suits(&self, other: &Self) -> bool {
        let place = |value: f64| ((value - self.centre) / self.scale).asinh();
        let stays = |end: usize| (place(other.seen[end]) - place(self.seen[end])).abs() < 0.7;
        let resolves = (0.3..3.0).contains(&(other.scale / self.scale));
        stays(0) && stays(1) && resolves && (self.repelled, self.whole) == (other.repelled, other.whole)
    }
}
