//! Controls of any shape as choices among options, each of which may have continuous amounts.

use std::ops::Range;

use retrograde_core_types::{ControlSpec, Graph, Smoothness, Spec};
use retrograde_expr::Expr;

/// The most options of one group. Controls are chosen together while their combinations are no more than this.
const MOST_OPTIONS: usize = 32;

/// What an option does with one control.
#[derive(Clone, Debug)]
pub(crate) enum Pick {
    /// One of its `values`.
    Listed(Expr),
    /// A point that counts only where it is in the range.
    Point(Expr),
    /// A point of the range, which this output of a network gives.
    Amount(usize),
}

/// Controls that are chosen together.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub controls: Vec<usize>,
    /// A pick for each control.
    pub options: Vec<Vec<Pick>>,
    /// The outputs of the classifier that score the options; none if there is no choice.
    pub scores: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Choices {
    /// In the order in which they are decided.
    pub groups: Vec<Group>,
    /// The control that each amount sets.
    pub amounts: Vec<usize>,
    pub scores: usize,
    /// The ends of each control's range.
    pub ranges: Vec<[Expr; 2]>,
}

impl Choices {
    pub fn new(spec: &Spec, graph: &Graph) -> Self {
        let domain = |control: usize| &graph.domain[spec.domain_row(control)..][..spec.controls[control].domain_rows()];
        let picks: Vec<Vec<Pick>> =
            spec.controls.iter().zip(0..).map(|(own, index)| picks_of(own, domain(index))).collect();
        let (chosen, free): (Vec<usize>, Vec<usize>) = (0..picks.len()).partition(|&control| picks[control].len() > 1);
        let combinations: f64 = picks.iter().map(|picks| picks.len() as f64).product();
        let groups =
            if combinations <= MOST_OPTIONS as f64 && combinations * free.len() as f64 <= 4.0 * MOST_OPTIONS as f64 {
                vec![(0..picks.len()).collect()]
            } else {
                chosen.into_iter().map(|control| vec![control]).chain([free]).collect::<Vec<_>>()
            };
        let ranges = (0..picks.len()).map(|control| [0, 1].map(|end| domain(control)[end].clone())).collect();
        let mut choices = Self { groups: Vec::new(), amounts: Vec::new(), scores: 0, ranges };
        groups.into_iter().filter(|controls| !controls.is_empty()).for_each(|controls| choices.add(controls, &picks));
        choices
    }

    fn add(&mut self, controls: Vec<usize>, picks: &[Vec<Pick>]) {
        let mut options = vec![Vec::new()];
        for &control in &controls {
            let extended = |option: &Vec<Pick>| {
                picks[control].iter().map(|pick| [&option[..], std::slice::from_ref(pick)].concat()).collect::<Vec<_>>()
            };
            options = options.iter().flat_map(extended).collect();
        }
        for (pick, &control) in options.iter_mut().flat_map(|option| option.iter_mut().zip(&controls)) {
            if let Pick::Amount(output) = pick {
                *output = self.amounts.len();
                self.amounts.push(control);
            }
        }
        let scores = self.scores..self.scores + if options.len() > 1 { options.len() } else { 0 };
        self.scores = scores.end;
        self.groups.push(Group { controls, options, scores });
    }

    /// The groups that have a choice to make.
    pub fn contests(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| !group.scores.is_empty())
    }
}

/// The picks of one control, given its rows of the domain.
fn picks_of(control: &ControlSpec, domain: &[Expr]) -> Vec<Pick> {
    let mut picks: Vec<Pick> = domain[2..].iter().cloned().map(Pick::Listed).collect();
    let Some([start, end]) = control.range else { return picks };
    let (lo, hi) = (&domain[0], &domain[1]);
    let count = end.floor() - start.ceil() + 1.0;
    if control.integer && lo.as_scalar().and(hi.as_scalar()).is_some() && count <= MOST_OPTIONS as f64 {
        picks.extend((0..count as usize).map(|offset| Pick::Point(lo.ceil() + offset as f64)));
        return picks;
    }
    // A gradient cannot see a fixed cost, so doing nothing must be an option of its own.
    if control.smoothness == Smoothness::Jumping && picks.is_empty() && (start..=end).contains(&0.0) {
        picks.push(Pick::Point(0.0.into()));
    }
    picks.push(Pick::Amount(0));
    picks
}
