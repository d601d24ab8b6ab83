//! A model rewritten so that its one path is a recorded history.
//!
//! A recorded state moves as it was recorded, unless controls move it and the noise that it takes is known. A noise
//! that has no column is worked out from the states where they show it.

use retrograde_core_types::{Law, MOST_STEPS, Model, Noise, State, Terms, readable};
use retrograde_expr::{Expr, Shape};
use retrograde_model_file::{Columns, Error};

use super::record::{ANYWHERE, Record, parts};
use super::root::Curve;

/// `defined` loses the definitions that the history leaves open.
pub(super) fn replay(
    model: &Model,
    defined: &mut Vec<(String, Expr)>,
    table: &Columns,
    notes: &mut Vec<String>,
) -> Result<Model, Error> {
    if let Some(column) = &table.disordered {
        let error = Error::new(format!("the rows of {} are not in the order of its column `{column}`", table.source));
        return Err(error.help("sort them with the oldest first"));
    }
    let start = model.terms.start;
    let mut record =
        Record::new(model, defined, table, (start..start + table.rows()).map(|step| step as f64).collect())?;
    let history = History::new(model, &record)?;
    let steered = steered_states(model);
    if model.terms.substeps == 1 {
        infer_noises(model, &mut record, &steered)?;
    }
    close_ends(model, &mut record)?;
    let mut replay =
        Model { stationary: false, steps: history.end, horizon: history.end as f64 * model.dt(), ..model.clone() };
    for (state, is_steered) in replay.states.iter_mut().zip(steered) {
        history.follow(state, is_steered, &record, notes)?;
    }
    let unknown: Vec<_> =
        replay.noises.extract_if(.., |noise| !is_whole(&record, &noise.variable)).map(|noise| noise.variable).collect();
    check_closed(&replay, &unknown, &record)?;
    defined.retain(|(_, meaning)| !meaning.depends_on(&unknown));
    for noise in &mut replay.noises {
        history.fix(noise, &record)?;
    }
    let unused = record.idle.iter().chain(&table.others);
    let strange: Vec<_> = unused.filter_map(|heading| misspelt(heading, model, defined)).collect();
    notes.extend(strange);
    Ok(replay)
}

/// Holds a state still over the last step if its end is not known, and nothing is paid on it there.
fn close_ends(model: &Model, record: &mut Record) -> Result<(), Error> {
    let stop = model.stopping.iter().flat_map(|own| [&own.payoff, &own.allowed]);
    let exit = model.terms.exit.iter().flat_map(|own| [&own.until, &own.payoff]);
    let paid: Vec<_> = stop.chain(exit).chain([&model.terminal]).flat_map(|expr| record.scalars(expr)).collect();
    for state in model.states.iter().flat_map(|state| parts(&state.variable)) {
        match (record.open_ends.remove(&state), record.known.get_mut(&state).map(Vec::as_mut_slice)) {
            (Some(error), _) if Expr::concat(&paid).depends_on(&[state]) => return Err(error),
            (Some(_), Some([.., before, last])) => *last = *before,
            _ => {}
        }
    }
    Ok(())
}

/// A note on a heading that is nearly one of the model's names.
fn misspelt(heading: &str, model: &Model, defined: &[(String, Expr)]) -> Option<String> {
    let variables =
        model.states.iter().map(|state| &state.variable).chain(model.noises.iter().map(|noise| &noise.variable));
    let names: Vec<_> = variables.map(Expr::to_string).chain(defined.iter().map(|own| own.0.clone())).collect();
    let nearest = retrograde_expr::nearest_name(heading, names.iter().map(String::as_str))?;
    (heading.len() > 2
        && !["path", "date", "time", "step", "payoff", "discount"].contains(&heading)
        && !heading.starts_with(nearest))
    .then(|| format!("the column `{heading}` was not used; did you mean `{nearest}`?"))
}

fn is_whole(record: &Record, variable: &Expr) -> bool {
    parts(variable).iter().all(|part| record.known.contains_key(part))
}

/// For each state, whether a control moves it, at once or through other states or a law.
fn steered_states(model: &Model) -> Vec<bool> {
    let mut moved: Vec<_> = model.controls.iter().map(|control| control.variable.clone()).collect();
    loop {
        let is_new = |state: &&State| !moved.contains(&state.variable) && state.next.depends_on(&moved);
        let Some(state) = model.states.iter().find(is_new) else {
            return model.states.iter().map(|state| moved.contains(&state.variable)).collect();
        };
        moved.push(state.variable.clone());
    }
}

/// Solves the recorded move of each state for the one noise in it that is not known.
fn infer_noises(model: &Model, record: &mut Record, steered: &[bool]) -> Result<(), Error> {
    let noises: Vec<_> = model.noises.iter().flat_map(|noise| parts(&noise.variable)).collect();
    let free = model.states.iter().zip(steered).filter(|(_, is_steered)| !**is_steered);
    let mut moves: Vec<_> = free
        .flat_map(|(state, _)| {
            parts(&state.variable).into_iter().zip(record.scalars(&state.next.broadcast(state.variable.shape())))
        })
        .collect();
    moves.retain(|(state, _)| record.known.contains_key(state));
    let lone = |record: &Record, next: &Expr| {
        Some(record.unknowns(next)).filter(|all| all.len() == 1 && noises.contains(&all[0]))
    };
    while let Some((index, mut unknown)) =
        moves.iter().enumerate().find_map(|(index, own)| Some((index, lone(record, &own.1)?)))
    {
        let ((state, next), noise) = (moves.remove(index), unknown.remove(0));
        let curve = Curve::new(&next, &noise)?;
        let draw = |(row, &target): (usize, &f64)| record.solve(&curve, row, target, 0.0, ANYWHERE).ok();
        let draws: Option<Vec<_>> = record.known[&state][1..].iter().enumerate().map(draw).collect();
        record.known.extend(draws.map(|draws| (noise, draws)));
    }
    Ok(())
}

/// Fails if the path still needs a noise that the history does not tell.
fn check_closed(replay: &Model, unknown: &[Expr], record: &Record) -> Result<(), Error> {
    let moves = replay.states.iter().map(|state| (format!("the state `{}`", state.variable), &state.next));
    let users: Vec<_> = moves.chain([("the running payoff".into(), &replay.running)]).collect();
    for noise in unknown {
        let user = users.iter().find(|(_, expr)| expr.depends_on(std::slice::from_ref(noise))).map(|(user, _)| &**user);
        if let Some(user) = user.or(replay.terms.observed.contains(noise).then_some("the policy")) {
            let missing =
                parts(noise).into_iter().find(|part| !record.known.contains_key(part)).unwrap_or(noise.clone());
            let error =
                Error::new(format!("{} does not tell the noise `{missing}`, which {user} needs", record.table.source));
            return Err(error.help(format!("add a column `{missing}`, or one for each state that it moves")));
        }
    }
    Ok(())
}

/// The steps that a history covers.
struct History<'a> {
    model: &'a Model,
    /// The last step.
    end: usize,
    /// The rows for each step: one for each substep if the history is of noises alone.
    stride: usize,
}

impl<'a> History<'a> {
    fn new(model: &'a Model, record: &Record) -> Result<Self, Error> {
        let (rows, source, start) = (record.table.rows(), &record.table.source, model.terms.start);
        let has_states =
            model.states.iter().flat_map(|state| parts(&state.variable)).any(|part| record.known.contains_key(&part));
        if record.known.len() == 1 {
            let error = Error::new(format!("no column of {source} tells a state or a noise"));
            return Err(error.help("a definition must be monotone in one state, and use no other that has no column"));
        }
        let stride = if has_states || !model.terms.observed.is_empty() { 1 } else { model.terms.substeps };
        let end = if model.stationary { rows - usize::from(has_states) } else { model.steps };
        let wanted = (end - start) * stride + usize::from(has_states);
        if !(1..=MOST_STEPS).contains(&end) {
            return Err(Error::new(format!("{source} must cover from 1 to {MOST_STEPS} steps")));
        } else if rows != wanted && (has_states || rows != wanted + 1) {
            let each = if has_states { format!("step from {start} to {end}") } else { "draw".into() };
            let error = Error::new(format!("{source} has {rows} rows of numbers, but the model needs {wanted}"));
            return Err(error.help(format!("give one row for each {each}")));
        }
        Ok(Self { model, end, stride })
    }

    /// The first `rows` of each component of `variable`, by row.
    fn rows(&self, variable: &Expr, rows: usize, record: &Record) -> Result<Expr, Error> {
        let (parts, mut entries) = (parts(variable), Vec::new());
        for (row, part) in (0..rows).flat_map(|row| parts.iter().map(move |part| (row, part))) {
            match record.known[part][row] {
                entry if entry.is_finite() => entries.push(entry),
                entry => {
                    let problem = if entry.is_nan() { "empty" } else { "infinite" };
                    return Err(record.table.error(row, format!("`{part}` is {problem}")).help("fill in a number"));
                }
            }
        }
        Ok(if variable.shape() == Shape::Scalar {
            Expr::vector(entries)
        } else {
            Expr::matrix(rows, parts.len(), entries)
        })
    }

    fn row(&self) -> Expr {
        Model::step() - self.model.terms.start as f64
    }

    /// Makes `state` start, and perhaps move, as it was recorded.
    fn follow(
        &self,
        state: &mut State,
        is_steered: bool,
        record: &Record,
        notes: &mut Vec<String>,
    ) -> Result<(), Error> {
        let variable = state.variable.clone();
        if !is_whole(record, &variable) {
            let (given, missing): (Vec<_>, Vec<_>) =
                parts(&variable).into_iter().partition(|part| record.known.contains_key(part));
            let partial = |given| Error::new(format!("{} has `{given}` but no `{}`", record.table.source, missing[0]));
            return given.first().map_or(Ok(()), |given| Err(partial(given).help("give every component of a vector")));
        }
        let is_untold = |noise: &Noise| {
            state.next.depends_on(std::slice::from_ref(&noise.variable)) && !is_whole(record, &noise.variable)
        };
        let is_forced = !is_steered || self.model.noises.iter().any(is_untold);
        let count = if is_forced { record.table.rows() } else { 1 };
        let rows = self.rows(&variable, count, record)?;
        self.check(state, count, record)?;
        state.initial = rows.at(0.0);
        if is_forced {
            let has_arrived = Terms::substep().equal(self.model.terms.substeps as f64 - 1.0);
            state.next = rows.at(self.row() + has_arrived);
            let reads = |other: &&State| {
                other.next.depends_on(std::slice::from_ref(&variable)) && !is_whole(record, &other.variable)
            };
            if let Some(other) = self.model.states.iter().find(reads).filter(|_| self.model.terms.substeps > 1) {
                let error = Error::new(format!(
                    "`{}` needs `{variable}` at each substep, which the history lacks",
                    other.variable
                ));
                return Err(error.help(format!("add a column `{}`", other.variable)));
            }
        } else {
            notes.push(format!("the policy moves `{variable}`, so only its first row was used"));
        }
        Ok(())
    }

    /// Fails at the first of so many `rows` that has no value which the state can take.
    fn check(&self, state: &State, rows: usize, record: &Record) -> Result<(), Error> {
        let shaped = |end: &Expr| record.scalars(&end.broadcast(state.variable.shape()));
        let [lows, highs] = state.range.clone().unwrap_or(ANYWHERE.map(Expr::scalar)).each_ref().map(shaped);
        let values: Option<Vec<_>> =
            state.values.as_ref().map(|values| record.scalars(values).iter().filter_map(Expr::as_scalar).collect());
        for ((part, lo), hi) in parts(&state.variable).iter().zip(lows).zip(highs) {
            for (row, &value) in record.known[part][..rows].iter().enumerate() {
                let step = [(Model::step(), vec![record.known[&Model::step()][row]])];
                let [lo, hi] =
                    [&lo, &hi].map(|end| retrograde_expr::evaluate(end, &step).map_or(f64::NAN, |end| end[0]));
                let slack = 1e-9 * value.abs();
                let problem = match &values {
                    Some(values) if values.iter().all(|own| (own - value).abs() > slack) => {
                        "not one of its `values`".into()
                    }
                    _ if state.integer && (value - value.round()).abs() > slack => "not a whole number".into(),
                    _ if value < lo - slack || value > hi + slack => {
                        format!("outside its range [{}, {}]", readable(lo), readable(hi))
                    }
                    _ => continue,
                };
                return Err(record.table.error(row, format!("`{part}` is {}, which is {problem}", readable(value))));
            }
        }
        Ok(())
    }

    /// Gives `noise` a law with one outcome: the recorded one.
    fn fix(&self, noise: &mut Noise, record: &Record) -> Result<(), Error> {
        let (Terms { start, substeps, observed, .. }, variable) = (&self.model.terms, &noise.variable);
        let (steps, is_observed) = (self.end - start, observed.contains(variable));
        if !is_observed && self.stride != *substeps {
            let error = Error::new(format!(
                "`{variable}` is drawn {substeps} times a step, but {} has one row a step",
                record.table.source
            ));
            return Err(error.help("give states alone, or noises alone with a row for each substep"));
        }
        // An observed noise may have a last row, for the end.
        let has_last = is_observed
            && parts(variable).iter().all(|part| record.known[part].get(steps).is_some_and(|last| last.is_finite()));
        let rows = self.rows(variable, steps * self.stride + usize::from(has_last), record)?;
        let row = if self.stride > 1 { self.row() * self.stride as f64 + Terms::substep() } else { self.row() };
        (noise.law, noise.correlation) = (Law::Normal { mean: rows.at(row), sd: 0.0.into() }, None);
        Ok(())
    }
}
