//! A solved model of any kind: what front ends hold, save and ask questions of.

mod figures;
mod readers;
mod storage;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use retrograde_core_types::saved::Restored;
use retrograde_core_types::{Ends, Observer, Plant, Policy, Problem, ValueFunction, Watch};
use retrograde_evaluation::{Ending, Surface, Tolerance};
use retrograde_expr::Expr;
use retrograde_model_file::ModelFile;

pub use self::figures::{Figures, LearnedAgent};
pub use self::readers::Readers;
pub use self::storage::FORMAT_VERSION;
use crate::world::{Player, World};
use crate::{Assessment, Error, Settings, Solution, Statistics, assess, sensitivity, solve};

/// The most paths behind the law of a market maker's profit.
const PROFIT_PATHS: usize = 4096;

/// What to work out besides the value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extras {
    /// The value with the noise switched off.
    pub intrinsic: bool,
    /// The derivatives of the value in these parameters.
    pub sensitivities: Vec<String>,
}

/// What a solver found, by the kind of model.
#[derive(Clone)]
pub(crate) enum Rule {
    Decisions(World, Restored),
    Field(Surface),
    /// Each control and then the value, as expressions of the plant's states.
    Feedback(Arc<Plant>, Vec<Expr>),
}

/// A model, its figures, its policy and its value function.
///
/// ```
/// use ndarray::array;
/// use retrograde::{Extras, ModelFile, Scenario, Settings, Silent, Solved};
///
/// let file = ModelFile::open("gas-storage", &["steps=10".parse()?])?;
/// let solved = Solved::new(file, &Settings::default(), &Extras::default(), &Silent)?;
///
/// // A row for each state, with a column for each of `state_names`.
/// let (price, stock) = (4.0, 4.0);
/// assert!(solved.decide(0, array![[price, stock]].view())?[[0, 0]] > 0.0);
///
/// let summary = solved.simulate(&Scenario::default(), &Silent)?.summary;
/// assert!((summary.policy_value - solved.figures().value).abs() < 4.0 * summary.policy_stderr);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Solved {
    file: ModelFile,
    figures: Figures,
    pub(crate) rule: Rule,
    player: OnceLock<Result<Player, Error>>,
    /// Where paths go at each step, for a policy that does not say where it was trained.
    pub(crate) visited: OnceLock<Vec<Ends>>,
}

impl Settings {
    /// The defaults, with the `[solver]` table of `file` as `options` change it. One of them may be `method`.
    pub fn of_model(file: &ModelFile, options: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut all = file.solver_options();
        all.extend(options);
        Self { method: all.remove("method"), options: all, ..Self::default() }
    }
}

impl Solved {
    /// Solves a model of any kind, on the threads of the current `rayon` pool. The time limit covers the extras too.
    pub fn new(file: ModelFile, settings: &Settings, extras: &Extras, observer: &dyn Observer) -> Result<Self, Error> {
        let started = Instant::now();
        let quiet = extras.intrinsic.then(|| file.clone().without_noise()).transpose()?;
        quiet.iter().try_for_each(|quiet| quiet.compile().map(drop))?;
        extras.sensitivities.iter().try_for_each(|name| sensitivity::check(&file, name))?;
        let mut solved = Self::plain(file, settings, observer)?;
        let is_wanted = solved.figures.ending != Ending::Cancelled;
        if let Some(quiet) = quiet.filter(|_| is_wanted) {
            // The method that suits the noise need not suit its absence, and the two values are wanted equally exact.
            let amount = solved.figures.tolerance;
            let tolerance = if amount > 0.0 { Tolerance::Absolute(amount) } else { settings.tolerance };
            let settings = Settings { tolerance, method: None, options: Default::default(), ..settings.clone() };
            solved.figures.add_intrinsic(&Self::plain(quiet, &settings, observer)?.figures);
        }
        for (done, name) in extras.sensitivities.iter().enumerate().filter(|_| is_wanted) {
            let share =
                settings.time_limit.saturating_sub(started.elapsed()) / (extras.sensitivities.len() - done) as u32;
            let found =
                sensitivity::find(&solved, name, &Settings { time_limit: share, ..settings.clone() }, observer)?;
            solved.figures.sensitivities.insert(name.clone(), found);
        }
        solved.figures.seconds = started.elapsed().as_secs_f64();
        Ok(solved)
    }

    pub(crate) fn plain(file: ModelFile, settings: &Settings, observer: &dyn Observer) -> Result<Self, Error> {
        let failed = |error| Error::of_solve(error, &file);
        let (figures, rule) = if file.bsde().is_some() {
            let solution = solve(file.compile_bsde()?, settings, observer).map_err(failed)?;
            (Figures::of_bsde(&solution, settings.seed), Rule::Field(solution.answer.surface))
        } else if file.plant().is_some() {
            let plant = file.compile_plant()?;
            let solution = solve(plant.clone(), settings, observer).map_err(failed)?;
            let fit = &solution.answer.fit;
            let costs: Expr = fit.agents.iter().map(|agent| agent.cost_to_go.clone()).sum();
            let value = -plant.objective.sign() / fit.agents.len() as f64 * costs;
            let rule = Rule::Feedback(Arc::new(plant), [&fit.feedback[..], &[value]].concat());
            (Figures::of_plant(&solution, settings.seed), rule)
        } else {
            let world = World::of(&file)?;
            let solution = solve(world.problem.clone(), settings, observer).map_err(failed)?;
            let mut figures = Figures::of_decisions(&solution, settings.seed);
            if file.market().is_some() {
                let (policy, paths) = (solution.answer.policy.as_ref(), figures.paths.min(PROFIT_PATHS));
                let mut profits =
                    file.compile_market()?.profits(policy, paths, settings.seed, &Watch::default()).map_err(failed)?;
                figures.policy_profit = Some(Statistics::of(&mut profits.policy));
                figures.baseline_profit = Some(Statistics::of(&mut profits.naive));
            }
            (figures, Rule::of_solution(world, solution))
        };
        Ok(Self::assembled(file, figures, rule))
    }

    /// Takes in the work of a solver from another crate on `file.compile()`. It can be saved if its policy can, and
    /// read back through [`Readers`].
    pub fn from_solution(file: ModelFile, solution: Solution, seed: u64) -> Result<Self, Error> {
        let (figures, world) = (Figures::of_decisions(&solution, seed), World::of(&file)?);
        Ok(Self::assembled(file, figures, Rule::of_solution(world, solution)))
    }

    fn assembled(file: ModelFile, figures: Figures, rule: Rule) -> Self {
        Self { file, figures, rule, player: OnceLock::new(), visited: OnceLock::new() }
    }

    /// Says which methods fit a model of any kind, without solving it.
    pub fn assess(file: &ModelFile, settings: &Settings) -> Result<Vec<Assessment>, Error> {
        let verdicts = if file.bsde().is_some() {
            assess(&file.compile_bsde()?, settings)
        } else if file.plant().is_some() {
            assess(&file.compile_plant()?, settings)
        } else {
            assess(&World::of(file)?.problem, settings)
        };
        verdicts.map_err(|error| Error::of_solve(error, file))
    }

    /// The model.
    pub fn file(&self) -> &ModelFile {
        &self.file
    }

    /// The figures.
    pub fn figures(&self) -> &Figures {
        &self.figures
    }

    /// The problem that the policy works on. A BSDE is one whose controls are `y` and `z`, and a plant is cut into steps.
    pub fn problem(&self) -> Result<&Arc<dyn Problem>, Error> {
        Ok(&self.player()?.world.problem)
    }

    /// The policy, in the steps and controls of [`Solved::problem`]. [`Solved::decide`] speaks the model's own.
    pub fn policy(&self) -> Result<&Arc<dyn Policy>, Error> {
        Ok(&self.player()?.policy)
    }

    /// The value function, likewise, if the method has one.
    pub fn value_function(&self) -> Result<Option<&Arc<dyn ValueFunction>>, Error> {
        Ok(self.player()?.value_function.as_ref())
    }

    /// For a BSDE, its solution at any time.
    pub fn surface(&self) -> Option<&Surface> {
        if let Rule::Field(surface) = &self.rule { Some(surface) } else { None }
    }

    pub(crate) fn player(&self) -> Result<&Player, Error> {
        self.player.get_or_init(|| Player::new(&self.file, &self.rule, &self.figures)).as_ref().map_err(Error::clone)
    }
}

impl Rule {
    fn of_solution(world: World, Solution { answer, .. }: Solution) -> Self {
        Self::Decisions(world, Restored { policy: answer.policy, value_function: answer.value_function })
    }
}

impl fmt::Debug for Solved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solved").field("model", &self.file.name()).field("figures", &self.figures).finish()
    }
}
