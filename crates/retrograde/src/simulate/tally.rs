//! What is noted of paths as they go.

use retrograde_core_types::{Block, Ends, Horizon, Model, Readout};
use retrograde_expr::Expr;

use crate::act::region::strays;
use crate::world::{Moment, Walker, component_names, readable_noises};
use crate::{Error, Solved};

/// The long-run law is sampled at this many steps of each path.
const SNAPSHOTS: usize = 50;

/// What all blocks of paths share.
pub(super) struct Notebook<'a> {
    pub walker: Walker<'a>,
    pub columns: Vec<String>,
    /// The noises and the definitions.
    readout: Option<Readout>,
    dt: f64,
    /// By the policy's step.
    regions: Vec<Ends>,
    /// Whether the model is stationary, and this is a sample of its paths.
    pub is_long_run: bool,
}

/// What is noted of some paths.
#[derive(Default)]
pub(super) struct Tally {
    pub payoffs: Vec<f64>,
    /// By step, for each state and control: the sum and the count of its values.
    pub sums: Vec<Vec<[f64; 2]>>,
    pub reached: Vec<usize>,
    /// For each state and control, its values in the long run.
    pub late: Vec<Vec<f64>>,
    /// For the first few paths, their rows end to end.
    pub rows: Vec<Vec<f64>>,
    pub decisions: usize,
    pub outside: usize,
    pub adjusted: usize,
    /// The paths that were still going at the last step.
    pub unfinished: usize,
}

impl<'a> Notebook<'a> {
    /// `definitions` are in the variables of the walker's world.
    pub fn new(solved: &Solved, walker: Walker<'a>, definitions: Vec<(String, Expr)>) -> Result<Self, Error> {
        let (world, own) = (walker.world, walker.player.world.spec());
        let model = world.compiled.as_ref().map(|compiled| compiled.model());
        let is_drawn = |noise: &&Expr| model.is_some_and(|model| !model.terms.observed.contains(noise));
        let noises = model.into_iter().flat_map(readable_noises).filter(is_drawn);
        let named: Vec<_> = noises.map(|noise| (noise.to_string(), noise.clone())).chain(definitions).collect();
        let exprs: Vec<_> = named.iter().map(|(_, expr)| expr.clone()).collect();
        let readout = world.compiled.as_ref().map(|compiled| compiled.readout(&exprs)).transpose();

        let mut columns = [&["n".into(), "t".into()], &world.states[..], &world.controls].concat();
        columns.extend(named.iter().flat_map(|(name, expr)| component_names(name, expr.shape())));
        for own in ["payoff", "discount"] {
            columns.push(super::unused_name(own, &columns));
        }
        let steps = if solved.steps().is_some() { own.steps().unwrap_or(1) } else { 1 };
        Ok(Self {
            columns,
            readout: readout.map_err(|fault| solved.file().locate(&fault))?,
            dt: model.map_or(1.0, Model::dt),
            regions: (0..steps).map(|step| solved.own_region(walker.player, step)).collect(),
            is_long_run: matches!(world.spec().horizon, Horizon::Average | Horizon::Discounted),
            walker,
        })
    }

    pub fn note(&self, moment: &Moment, tally: &mut Tally) {
        let (world, spec, lanes) = (self.walker.world, self.walker.world.spec(), moment.paths.len());
        if !spec.clock.decides_at(moment.step) {
            return;
        }
        let step = if spec.steps().is_some() { moment.step } else { 0 };
        let declared = match moment.moves {
            None if spec.steps().is_none() => Block::filled(world.controls.len(), lanes, f64::NAN),
            moves => world.declared(step, moment.states, moves.map(|(controls, ..)| controls)),
        };
        let seen = Block::stacked(&[&moment.states.part(0..world.states.len()), &declared]);
        let sum = |row: usize| {
            let known = seen.row(row).iter().filter(|value| !value.is_nan());
            known.fold([0.0; 2], |[sum, count], value| [sum + value, count + 1.0])
        };
        tally.sums.push((0..seen.rows()).map(sum).collect());
        tally.reached.push(lanes);
        if moment.moves.is_some() {
            self.note_decisions(moment, &seen, tally);
        } else {
            tally.unfinished += lanes;
        }
        if moment.paths[0] < tally.rows.len() {
            let unknown = [spec.controls.len(), spec.sources.len()].map(|rows| Block::filled(rows, lanes, f64::NAN));
            let (controls, draws) = moment.moves.map_or((&unknown[0], &unknown[1]), |moves| (moves.0, moves.1));
            let read = |readout: &Readout| readout.at(step, moment.states, controls, draws);
            let (read, date) =
                (self.readout.as_ref().map_or(Block::scratch(0, lanes), read), spec.clock.date_of(moment.step) as f64);
            for (lane, &path) in moment.paths.iter().enumerate() {
                let Some(row) = tally.rows.get_mut(path) else { break };
                row.extend([date, date * self.dt]);
                row.extend(seen.view().column(lane).iter().chain(read.view().column(lane)));
                row.extend([moment.payoffs[lane], moment.weights[path]]);
            }
        }
    }

    fn note_decisions(&self, moment: &Moment, seen: &Block, tally: &mut Tally) {
        let own = self.walker.policy_step(moment.step).unwrap_or(0);
        let ends = &self.regions[own.min(self.regions.len() - 1)][..self.walker.world.states.len()];
        tally.outside += strays(ends, seen).len();
        (tally.decisions, tally.adjusted) = (tally.decisions + seen.lanes(), tally.adjusted + moment.adjusted);

        let (first, steps) = (self.walker.steps / 2, self.walker.steps - self.walker.steps / 2);
        let Some(since) = moment.step.checked_sub(first).filter(|_| self.is_long_run) else { return };
        // Each lane has its own steps, so that a cycle is seen in all its phases.
        let stride = (steps / SNAPSHOTS).max(1);
        let stride = if seen.lanes() >= stride { stride } else { 1 };
        tally.late.resize(seen.rows(), Vec::new());
        for (row, late) in tally.late.iter_mut().enumerate() {
            late.extend(seen.row(row).iter().skip(since % stride).step_by(stride).filter(|value| !value.is_nan()));
        }
    }
}

impl Tally {
    /// Adds later paths, but for their rows.
    pub fn merge(&mut self, other: Self) {
        self.payoffs.extend(other.payoffs);
        for (step, (sums, reached)) in other.sums.into_iter().zip(other.reached).enumerate() {
            if let Some(own) = self.sums.get_mut(step) {
                own.as_flattened_mut().iter_mut().zip(sums.as_flattened()).for_each(|(own, other)| *own += other);
                self.reached[step] += reached;
            } else {
                self.sums.push(sums);
                self.reached.push(reached);
            }
        }
        self.late.resize(self.late.len().max(other.late.len()), Vec::new());
        // A million values tell a law well enough.
        self.late
            .iter_mut()
            .zip(other.late)
            .filter(|(own, _)| own.len() < 1 << 20)
            .for_each(|(own, other)| own.extend(other));
        self.decisions += other.decisions;
        self.outside += other.outside;
        self.adjusted += other.adjusted;
        self.unfinished += other.unfinished;
    }
}
