//! Paths on the device: to find where to train, and to add up what a policy earns.

use std::cmp::Ordering;

use retrograde_core_types::{SolveError, Stream, Watch};
use retrograde_expr::Expr;
use retrograde_neural::{Samples, Scaling};

use crate::compiler::{Dials, Function, Given, normal, uniform};
use crate::kit::{Kit, Stage, view};
use crate::model::{Move, vector};

/// The paths on which exploring moves are sized.
const TRIAL_LANES: usize = 256;
/// With few sources, training states come from noise stretched this much, so that the tails are learned too.
const STRETCH: f64 = 1.15;
/// The paths of a value that are simulated together.
const VALUED_LANES: usize = 1024;

pub(crate) struct Paths {
    steps: usize,
    has_amounts: bool,
    /// The initial state, an empty account, and a habit of exploring.
    start: Function<3>,
    /// An empty account, and the total of one.
    open: Function<1>,
    close: Function<1>,
    /// An exploring step: the next state and account.
    wander: Function<2>,
    /// The noise of a step of the policy, which is drawn apart so that it does not depend on the networks.
    draw: Function<2>,
    /// That step: the next state and account.
    walk: Function<2>,
}

impl Paths {
    pub fn new(kit: &Kit) -> Result<Self, SolveError> {
        let (dynamics, heads, dials) = (&kit.dynamics, kit.heads.all(), Dials::variables());
        let (state, noise) = (&dynamics.state, &dynamics.noise);
        // What a path has earned, and the factor on what it earns next.
        let account = vector("account", 2);
        let book = |moved: &Move, correction: Expr| {
            let earned = moved.worth(kit.terminal_or(&moved.next, 0.0)) - correction;
            let (total, factor) = (account.entry(0), account.entry(1));
            [moved.next.clone(), Expr::concat(&[total + factor.strong_mul(earned), factor * &moved.discount])]
        };

        // Moves drawn afresh at each step would cancel out, so each path also has a boldness and a leaning of its own.
        let (amounts, scores) = (kit.heads.amounts.size(), kit.heads.scores.size());
        let habit = vector("habit", 1 + amounts + scores);
        let (boldness, leanings) =
            (habit.entry(0), [habit.slice(1, 1 + amounts), habit.slice(1 + amounts, 1 + amounts + scores)]);
        let shift = (1.4 * &leanings[0] + normal("shift", amounts)) * kit.reach() * &boldness;
        let picks = kit.capricious_scores(&(dials.caprice * &boldness * &boldness), &leanings[1]);
        let exploring = dynamics.rule.decide(&(&kit.heads.amounts.output + shift), &picks, false);
        let stretch = if dynamics.spec().sources.len() <= 8 { STRETCH } else { 1.0 };
        let wander = book(&kit.advance(&exploring, &noise.sample(stretch)), 0.0.into());

        // The value's surprise has mean zero whatever the value, and cancels most of the noise.
        let decision = kit.decision(false);
        let moved = kit.advance(&decision, &noise.sample(1.0));
        let walk = book(&moved, moved.worth(kit.later(&moved.next)) - kit.worth(&decision, &noise.sampled_rule()));

        let initial = Expr::vector(dynamics.spec().initial(1).lane(0));
        let empty = Expr::vector(vec![0.0, 1.0]);
        let fresh_habit = Expr::concat(&[uniform("boldness", 1), normal("leanings", amounts + scores)]);
        Ok(Self {
            steps: dynamics.steps,
            has_amounts: amounts > 0,
            start: Function::new(&kit.engine, &[], &[], [initial, empty.clone(), fresh_habit])?,
            open: Function::new(&kit.engine, &[], &[], [empty])?,
            close: Function::new(&kit.engine, &[], std::slice::from_ref(&account), [account.entry(0)])?,
            wander: Function::new(&kit.engine, &heads, &[state.clone(), account.clone(), habit], wander)?,
            draw: Function::new(&kit.engine, &[], &[], noise.variables())?,
            walk: Function::new(
                &kit.engine,
                &heads,
                &[&[state.clone(), account][..], &noise.variables()].concat(),
                walk,
            )?,
        })
    }

    fn start(&self, lanes: usize, stream: &mut Stream) -> [Samples; 3] {
        self.start.run_on(lanes, Given { dials: Dials::default(), learned: &[], data: &[] }, stream)
    }

    /// The states of exploring paths at each step and at the end, and their accounts. `shake` moves each state.
    pub fn wander(
        &self,
        stages: &[Stage],
        dials: Dials,
        lanes: usize,
        shake: Option<&Function<1>>,
        stream: &mut Stream,
    ) -> (Vec<Samples>, Samples) {
        let [mut state, mut account, habit] = self.start(lanes, stream);
        let mut states = Vec::new();
        for step in 0..self.steps {
            if let Some(shake) = shake {
                [state] = shake.run(Given { dials: dials.at(step), learned: &[], data: &[&state] }, stream);
            }
            states.push(state.clone());
            let given =
                Given { dials: dials.at(step), learned: &view(stages, step), data: &[&state, &account, &habit] };
            [state, account] = self.wander.run(given, stream);
        }
        states.push(state);
        (states, account)
    }

    /// The usual size of a path's payoff, and the largest exploring moves, up to `most`, that change payoffs by no more
    /// than `share` of it.
    pub fn calibrate(&self, stages: &[Stage], most: f64, share: f64, stream: &Stream) -> Dials {
        let payoffs = |amplitude| {
            let dials = Dials { amplitude, ..Dials::default() };
            self.wander(stages, dials, TRIAL_LANES, None, &mut stream.clone()).1.to_block()
        };
        let plain = payoffs(0.0);
        let Scaling { centre, spread } = Scaling::of(&plain);
        let change = |amplitude| {
            let moved = payoffs(amplitude);
            let pairs = plain.row(0).iter().zip(moved.row(0)).filter(|(plain, _)| plain.is_finite());
            pairs.map(|(plain, moved)| (moved - plain).abs()).sum::<f64>() / TRIAL_LANES as f64
        };
        // A policy that earns nothing at all gives no unit, but the boldest moves do.
        let units = [spread[0].max(0.25 * centre[0].abs())].into_iter().chain(std::iter::once_with(|| change(most)));
        let unit = units.into_iter().find(|unit| unit.is_normal()).unwrap_or(1.0);
        let amplitudes: Vec<f64> = (0..15).map(|halvings| most / f64::from(1 << halvings)).collect();
        let is_too_bold = |&amplitude: &f64| {
            self.has_amounts && change(amplitude).partial_cmp(&(share * unit)).is_none_or(Ordering::is_gt)
        };
        let amplitude = amplitudes[amplitudes[..14].partition_point(is_too_bold)];
        Dials { amplitude, unit, ..Dials::default() }
    }

    /// What the policy earns from `states` on. An option is forced at the step of `dials` only.
    pub fn earnings(&self, stages: &[Stage], mut dials: Dials, states: &Samples, stream: &mut Stream) -> Samples {
        let [mut account] = self.open.run_on(states.lanes(), Given { dials, learned: &[], data: &[] }, stream);
        let mut states = states.clone();
        for step in dials.step as usize..self.steps {
            let [normals, uniforms] =
                self.draw.run_on(states.lanes(), Given { dials, learned: &[], data: &[] }, stream);
            let data = &[&states, &account, &normals, &uniforms];
            let given = Given { dials: dials.at(step), learned: &view(stages, step), data };
            [states, account] = self.walk.run(given, stream);
            dials.forced = 0.0;
        }
        let [total] = self.close.run(Given { dials, learned: &[], data: &[&account] }, stream);
        total
    }

    /// What the policy earns on each of `count` paths from the start. One stream gives the same noise to any policy.
    pub fn payoffs(
        &self,
        stages: &[Stage],
        dials: Dials,
        count: usize,
        stream: &mut Stream,
        watch: &Watch,
    ) -> Result<Payoffs, SolveError> {
        let [initial, ..] = self.start(VALUED_LANES, stream);
        let mut payoffs = Vec::new();
        while payoffs.len() < count {
            watch.working("estimating the value", payoffs.len(), count)?;
            payoffs.extend(self.earnings(stages, dials.at(0), &initial, stream).to_block().as_slice());
        }
        Ok(Payoffs(payoffs))
    }
}

/// The rewards of paths, which meet the same noise at every level.
#[derive(Clone, PartialEq)]
pub(crate) struct Payoffs(Vec<f64>);

impl Payoffs {
    /// The mean and its standard error.
    pub fn mean(&self) -> (f64, f64) {
        let count = self.0.len() as f64;
        let mean = self.0.iter().sum::<f64>() / count;
        (mean, self.0.iter().map(|payoff| (payoff - mean).powi(2)).sum::<f64>().sqrt() / count)
    }

    /// The mean by which these beat `others`, on the paths that both have, and its standard error.
    pub fn gain_on(&self, others: &Self) -> (f64, f64) {
        Self(self.0.iter().zip(&others.0).map(|(own, other)| own - other).collect()).mean()
    }
}
