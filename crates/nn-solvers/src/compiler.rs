//! Compiling and running the graphs of this crate, all of which read the same few settings.

use retrograde_core_types::{Model, SolveError, Stream, Watch};
use retrograde_expr::{Expr, topological};
use retrograde_neural::{Engine, Feed, Inputs, Samples, Schedule};

use crate::learning::{Head, Learned};
use crate::model::{scalar, vector};

/// Standard normal draws, fresh at each run unless they are listed as data.
pub(crate) fn normal(name: &str, len: usize) -> Expr {
    vector(&format!("normal#{name}"), len)
}

/// Uniform draws between 0 and 1, fresh at each run.
pub(crate) fn uniform(name: &str, len: usize) -> Expr {
    vector(&format!("uniform#{name}"), len)
}

/// The settings: numbers when a graph runs, and [variables](Dials::variables) while it is built.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dials<T = f64> {
    pub step: T,
    /// The option that is taken whatever its score, counting from 1; none at 0.
    pub forced: T,
    /// The size of exploring moves in the amounts, as a share of each control's scale.
    pub amplitude: T,
    /// How often options are picked at random.
    pub caprice: T,
    /// The usual size of a path's payoff, or of a regression's targets.
    pub unit: T,
}

impl Dials<Expr> {
    pub fn variables() -> Self {
        let [forced, amplitude, caprice, unit] = ["forced", "amplitude", "caprice", "unit"].map(scalar);
        Self { step: Model::step(), forced, amplitude, caprice, unit }
    }
}

impl<T> Dials<T> {
    fn into_vec(self) -> Vec<T> {
        vec![self.step, self.forced, self.amplitude, self.caprice, self.unit]
    }
}

impl Dials {
    pub fn at(self, step: usize) -> Self {
        Self { step: step as f64, ..self }
    }
}

/// What a run reads.
#[derive(Clone, Copy)]
pub(crate) struct Given<'a> {
    pub dials: Dials,
    /// One for each frozen head.
    pub learned: &'a [&'a Learned],
    pub data: &'a [&'a Samples],
}

impl Given<'_> {
    fn feed<T>(&self, trained: &[Vec<f64>], run: impl FnOnce(&Feed) -> T) -> T {
        let mut settings = self.dials.into_vec();
        let numbers = trained.iter().chain(self.learned.iter().flat_map(|learned| &learned.numbers));
        numbers.for_each(|numbers| settings.extend(numbers));
        let networks: Vec<_> = self.learned.iter().map(|learned| &learned.network).collect();
        run(&Feed { networks: &networks, settings: &settings, data: self.data })
    }
}

fn inputs(trained: Option<&Head>, frozen: &[&Head], data: &[Expr], roots: &[Expr]) -> Inputs {
    let mut nodes = topological(roots);
    nodes.retain(|node| node.name().is_some() && !data.contains(node));
    let drawn = |law: &str| {
        nodes.iter().filter(|node| node.name().is_some_and(|name| name.starts_with(law))).cloned().collect()
    };
    let numbers = trained.iter().chain(frozen).flat_map(|head| head.numbers());
    Inputs {
        networks: frozen.iter().map(|head| head.slot.clone()).collect(),
        settings: Dials::variables().into_vec().into_iter().chain(numbers).collect(),
        data: data.to_vec(),
        normal: drawn("normal#"),
        uniform: drawn("uniform#"),
    }
}

/// A graph with `N` outputs.
pub(crate) struct Function<const N: usize>(retrograde_neural::Function);

impl<const N: usize> Function<N> {
    pub fn new(engine: &Engine, heads: &[&Head], data: &[Expr], outputs: [Expr; N]) -> Result<Self, SolveError> {
        engine.function(&inputs(None, heads, data, &outputs), &outputs).map(Self)
    }

    /// Runs on all lanes of the data.
    pub fn run(&self, given: Given, stream: &mut Stream) -> [Samples; N] {
        self.run_on(given.data[0].lanes(), given, stream)
    }

    pub fn run_on(&self, lanes: usize, given: Given, stream: &mut Stream) -> [Samples; N] {
        let outputs = given.feed(&[], |feed| self.0.run(feed, lanes, stream));
        outputs.try_into().unwrap_or_else(|_| unreachable!("there are {N} outputs"))
    }
}

/// A loss in the network of one head.
pub(crate) struct Trainer(retrograde_neural::Trainer);

impl Trainer {
    pub fn new(
        engine: &Engine,
        trained: &Head,
        frozen: &[&Head],
        data: &[Expr],
        loss: &Expr,
    ) -> Result<Self, SolveError> {
        let inputs = inputs(Some(trained), frozen, data, std::slice::from_ref(loss));
        engine.trainer(std::slice::from_ref(&trained.slot), &inputs, loss).map(Self)
    }

    pub fn minimise(
        &mut self,
        trained: &mut Learned,
        given: Given,
        schedule: &Schedule,
        stream: &mut Stream,
        watch: &Watch,
    ) -> Result<(), SolveError> {
        let networks = std::slice::from_mut(&mut trained.network);
        given.feed(&trained.numbers, |feed| self.0.minimise(networks, feed, schedule, stream, watch)).map(drop)
    }
}
