//! Solving, and the questions that a solved model answers.

use std::path::PathBuf;
use std::time::Duration;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray2};
use pyo3::prelude::*;
use retrograde::{Columns, Error, Extras, Scenario, Settings, Tolerance};

use crate::background::{Relay, run, watch};
use crate::errors::{raised, wrong_input};
use crate::model::{ModelFile, overrides};

type Vector<'py> = Bound<'py, PyArray1<f64>>;
type Matrix<'py, T = f64> = Bound<'py, PyArray2<T>>;
type Paths<'py> = Bound<'py, PyArray3<f64>>;

#[pyclass(frozen, module = "retrograde._native")]
pub struct Solved(retrograde::Solved);

/// The keywords of Python's `solve`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    options: Vec<(String, String)>,
    tolerance: Option<f64>,
    absolute_tolerance: Option<f64>,
    time_limit: Option<f64>,
    seed: u64,
    backend: String,
    intrinsic: bool,
    sensitivities: Vec<String>,
    threads: Option<usize>,
}

/// An exception that interrupts the solve takes with it the best answer so far, if there is one.
#[pyfunction]
pub fn solve(py: Python, file: &ModelFile, request: Request, progress: Option<Py<PyAny>>) -> PyResult<Solved> {
    let mut settings = Settings::of_model(&file.0, request.options);
    let tolerance = request.absolute_tolerance.map(Tolerance::Absolute).or(request.tolerance.map(Tolerance::Relative));
    let time_limit = request.time_limit.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    settings.tolerance = tolerance.unwrap_or(settings.tolerance);
    settings.time_limit = time_limit.unwrap_or(settings.time_limit);
    (settings.seed, settings.backend) = (request.seed, request.backend.parse().map_err(wrong_input)?);
    let extras = Extras { intrinsic: request.intrinsic, sensitivities: request.sensitivities };
    let work = |relay: &Relay| retrograde::Solved::new(file.0.clone(), &settings, &extras, relay).map(Solved);
    match watch(py, request.threads, progress, work)? {
        (solved, None) => solved.map_err(raised),
        (solved, Some(interruption)) => {
            interruption.value(py).setattr("solution", solved.ok())?;
            Err(interruption)
        }
    }
}

/// A file, or columns: their names, their rows, the headings of other columns, and that of one with dates out of order.
#[derive(FromPyObject)]
enum Table<'py> {
    Columns(Vec<String>, PyReadonlyArray2<'py, f64>, Vec<String>, Option<String>),
    File(PathBuf),
}

impl Solved {
    fn columns(&self, table: Table, source: &str) -> PyResult<Columns> {
        match table {
            Table::File(path) => Columns::read(&path, &self.column_names()?).map_err(raised),
            Table::Columns(names, rows, others, disordered) => {
                let entries = rows.as_array().iter().copied().collect();
                Ok(Columns { others, disordered, ..Columns::new(source, names, entries) })
            }
        }
    }
}

/// Runs work that Ctrl-C can stop.
pub fn interruptible<T: Send>(py: Python, work: impl FnOnce(&Relay) -> Result<T, Error> + Send) -> PyResult<T> {
    let (result, interruption) = watch(py, None, None, work)?;
    interruption.map_or_else(|| result.map_err(raised), Err)
}

#[pymethods]
impl Solved {
    #[new]
    fn new(py: Python, bytes: &[u8]) -> PyResult<Self> {
        run(py, || retrograde::Solved::from_bytes(bytes))?.map(Self).map_err(raised)
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<(Vec<u8>,)> {
        Ok((run(py, || self.0.to_bytes())?.map_err(raised)?,))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        run(py, || retrograde::Solved::load(path))?.map(Self).map_err(raised)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, || self.0.save(path))?.map_err(raised)
    }

    fn figures(&self) -> String {
        self.0.figures().to_json().to_string()
    }

    fn text(&self) -> String {
        self.0.figures().to_string()
    }

    fn shortfall(&self) -> Option<String> {
        self.0.figures().shortfall()
    }

    fn file(&self) -> ModelFile {
        ModelFile(self.0.file().clone())
    }

    fn state_names(&self) -> PyResult<&[String]> {
        self.0.state_names().map_err(raised)
    }

    fn control_names(&self) -> PyResult<&[String]> {
        self.0.control_names().map_err(raised)
    }

    fn column_names(&self) -> PyResult<Vec<String>> {
        self.0.column_names().map_err(raised)
    }

    fn initial_state(&self) -> PyResult<Vec<f64>> {
        self.0.initial_state().map_err(raised)
    }

    fn first_step(&self) -> usize {
        self.0.steps().map_or(0, |steps| steps.start)
    }

    fn states_from<'py>(&self, py: Python<'py>, step: usize, table: Table) -> PyResult<Matrix<'py>> {
        let table = self.columns(table, "the states")?;
        Ok(run(py, || self.0.states_from(step, &table))?.map_err(raised)?.into_pyarray(py))
    }

    fn decide<'py>(&self, py: Python<'py>, step: usize, states: PyReadonlyArray2<f64>) -> PyResult<Matrix<'py>> {
        let states = states.as_array();
        Ok(run(py, || self.0.decide(step, states))?.map_err(raised)?.into_pyarray(py))
    }

    fn value<'py>(&self, py: Python<'py>, step: usize, states: PyReadonlyArray2<f64>) -> PyResult<Vector<'py>> {
        let states = states.as_array();
        Ok(run(py, || self.0.value(step, states))?.map_err(raised)?.into_pyarray(py))
    }

    fn act<'py>(
        &self,
        py: Python<'py>,
        step: usize,
        states: PyReadonlyArray2<f64>,
    ) -> PyResult<(Matrix<'py>, Vector<'py>, Matrix<'py>, Matrix<'py, bool>)> {
        let states = states.as_array();
        let found = run(py, || self.0.act(step, states))?.map_err(raised)?;
        let (controls, slopes) = (found.controls.into_pyarray(py), found.slopes.into_pyarray(py));
        Ok((controls, found.values.into_pyarray(py), slopes, found.outside.into_pyarray(py)))
    }

    /// The summary as JSON, the payoffs, and the columns and values of the kept paths.
    fn simulate<'py>(
        &self,
        py: Python<'py>,
        request: SimulationRequest,
    ) -> PyResult<(String, Vector<'py>, Vec<String>, Paths<'py>)> {
        let SimulationRequest { paths, steps, seed, set, history, keep, output } = request;
        let history = history.map(|table| self.columns(table, "the history")).transpose()?;
        let scenario = Scenario { paths, steps, seed, overrides: overrides(&set).map_err(raised)?, history, keep };
        let found = interruptible(py, |relay| match &output {
            Some(path) => self.0.simulate_to_csv(&scenario, path, relay),
            None => self.0.simulate(&scenario, relay),
        })?;
        let (summary, paths) = (found.summary.to_json().to_string(), found.paths);
        Ok((summary, found.payoffs.into_pyarray(py), paths.columns, paths.values.into_pyarray(py)))
    }

    fn report(&self, py: Python, seed: u64, path: Option<PathBuf>) -> PyResult<String> {
        interruptible(py, |relay| match &path {
            Some(path) => self.0.write_report(path, seed, relay),
            None => self.0.report(seed, relay),
        })
    }
}

/// The keywords of Python's `simulate`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SimulationRequest<'py> {
    paths: Option<usize>,
    steps: Option<usize>,
    seed: u64,
    set: Vec<String>,
    history: Option<Table<'py>>,
    keep: usize,
    output: Option<PathBuf>,
}
