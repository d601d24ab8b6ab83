//! What the columns of a table tell of a model's states and noises, one component at a time.

use std::collections::HashMap;

use retrograde_core_types::{Model, readable};
use retrograde_expr::{Expr, Shape, substitute};
use retrograde_model_file::{Columns, Error};

use super::root::{Curve, Miss};
use crate::Solved;
use crate::world::{component_names, definitions};

pub(super) const ANYWHERE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// A scalar variable for each component of `variable`, named as a column would name it.
pub(super) fn parts(variable: &Expr) -> Vec<Expr> {
    let names = component_names(&variable.to_string(), variable.shape());
    names.iter().map(|name| Expr::variable(name, Shape::Scalar)).collect()
}

/// The values that are known, row by row.
pub(super) struct Record<'a> {
    model: &'a Model,
    pub table: &'a Columns,
    /// By scalar variable, the step among them.
    pub known: HashMap<Expr, Vec<f64>>,
    /// The columns that told nothing.
    pub idle: Vec<String>,
    /// The states whose last row could not be had from a definition, such as one that reads a curve past its end.
    pub open_ends: HashMap<Expr, Error>,
}

impl<'a> Record<'a> {
    /// Reads the columns that name states and noises, and inverts those that name definitions. Each row is at the step
    /// that `steps` gives for it.
    pub fn new(
        model: &'a Model,
        defined: &[(String, Expr)],
        table: &'a Columns,
        steps: Vec<f64>,
    ) -> Result<Self, Error> {
        let mut record = Self {
            model,
            table,
            known: [(Model::step(), steps)].into(),
            idle: table.names.clone(),
            open_ends: HashMap::new(),
        };
        let variables =
            model.states.iter().map(|state| &state.variable).chain(model.noises.iter().map(|noise| &noise.variable));
        for part in variables.flat_map(parts) {
            let name = part.to_string();
            record.idle.retain(|own| *own != name);
            record.known.extend(table.column(&name).map(|column| (part, column)));
        }
        let mut pending = Vec::new();
        for (name, meaning) in defined {
            let columns = component_names(name, meaning.shape()).into_iter().map(|name| (table.column(&name), name));
            let own = columns.zip(record.scalars(meaning));
            pending.extend(own.filter_map(|((column, name), meaning)| Some((name, meaning, column?))));
        }
        let states = record.state_parts();
        let lone = |record: &Self, meaning: &Expr| match &record.unknowns(meaning)[..] {
            [unknown] => states.iter().find(|(state, ..)| state == unknown).cloned(),
            _ => None,
        };
        while let Some((index, state)) =
            pending.iter().enumerate().find_map(|(index, own)| Some((index, lone(&record, &own.1)?)))
        {
            let (name, meaning, column) = pending.remove(index);
            record.invert(&name, &meaning, &column, state)?;
            record.idle.retain(|own| *own != name);
        }
        Ok(record)
    }

    /// Each component of the states, with its initial value and what it is sure to lie within.
    fn state_parts(&self) -> Vec<(Expr, f64, [f64; 2])> {
        let mut all = Vec::new();
        for state in &self.model.states {
            let numbers = |expr: &Expr, otherwise: f64| -> Vec<f64> {
                let entries = self.scalars(&expr.broadcast(state.variable.shape()));
                entries.iter().map(|entry| entry.as_scalar().unwrap_or(otherwise)).collect()
            };
            let ends = state.range.clone().unwrap_or(ANYWHERE.map(Expr::scalar));
            let ranges = numbers(&ends[0], ANYWHERE[0]).into_iter().zip(numbers(&ends[1], ANYWHERE[1]));
            let own = parts(&state.variable).into_iter().zip(numbers(&state.initial, 0.0)).zip(ranges);
            all.extend(own.map(|((part, initial), ends)| (part, initial, ends.into())));
        }
        all
    }

    /// The components of `expr`, with the parameters filled in and a variable for each component of the others.
    pub fn scalars(&self, expr: &Expr) -> Vec<Expr> {
        let meaning = |variable: Expr| match self.model.parameters.iter().find(|own| own.variable == variable) {
            Some(parameter) => (Expr::constant(variable.shape(), parameter.value.clone()), variable),
            None => (Expr::from_components(variable.shape(), &parts(&variable)), variable),
        };
        let meanings: Vec<_> = expr.variables().into_iter().map(meaning).map(|(new, old)| (old, new)).collect();
        substitute(std::slice::from_ref(expr), &meanings)[0].components()
    }

    /// The variables of a scalar that have no values yet.
    pub fn unknowns(&self, scalar: &Expr) -> Vec<Expr> {
        scalar.variables().into_iter().filter(|variable| !self.known.contains_key(variable)).collect()
    }

    /// Where `curve` is `target`, given the other variables in `row`.
    pub fn solve(&self, curve: &Curve, row: usize, target: f64, start: f64, ends: [f64; 2]) -> Result<f64, Miss> {
        curve.solve(
            &curve.given.iter().map(|variable| self.known[variable][row]).collect::<Vec<_>>(),
            target,
            start,
            ends,
        )
    }

    fn invert(
        &mut self,
        name: &str,
        meaning: &Expr,
        column: &[f64],
        (state, start, ends): (Expr, f64, [f64; 2]),
    ) -> Result<(), Error> {
        let curve = Curve::new(meaning, &state)?;
        let place = |(row, &target): (usize, &f64)| {
            if target.is_nan() {
                return Err(self.table.error(row, format!("`{name}` is empty")).help("fill it in"));
            }
            self.solve(&curve, row, target, start, ends).map_err(|miss| {
                let how = if miss == Miss::Unreached { "no value" } else { "no single value" };
                let error = self.table.error(row, format!("{how} of `{state}` makes `{name}` {}", readable(target)));
                if miss == Miss::Unreached { error } else { error.help(format!("give a column `{state}` instead")) }
            })
        };
        let mut places: Vec<_> = column.iter().enumerate().map(place).collect();
        if let [_, .., Err(error)] = &places[..]
            && self.known[&Model::step()][places.len() - 1] == self.model.steps as f64
            && !self.model.stationary
        {
            self.open_ends.insert(state.clone(), error.clone());
            places.splice(places.len() - 1.., [Ok(f64::NAN)]);
        }
        let places = places.into_iter().collect::<Result<_, _>>()?;
        self.known.insert(state, places);
        Ok(())
    }
}

impl Solved {
    /// The headings that a history or a table of states may have: the components of the states, the noises and the
    /// definitions. A definition must be monotone in the one state of its own that has no column.
    pub fn column_names(&self) -> Result<Vec<String>, crate::Error> {
        let world = &self.player()?.world;
        let mut names = world.states.clone();
        if let Some(model) = world.compiled.as_ref().map(|compiled| compiled.model()) {
            let drawn = model.noises.iter().filter(|noise| !model.terms.observed.contains(&noise.variable));
            let noises = drawn.map(|noise| (noise.variable.to_string(), noise.variable.clone()));
            let all = noises.chain(definitions(self.file(), model));
            names.extend(all.flat_map(|(name, meaning)| component_names(&name, meaning.shape())));
        }
        Ok(names)
    }
}

/// For each of [`Solved::state_names`], its value in each row of a table that is all at one `step`, if that is known.
pub(crate) fn states_in(solved: &Solved, table: &Columns, step: usize) -> Result<Vec<Option<Vec<f64>>>, crate::Error> {
    let world = &solved.player()?.world;
    let Some(model) = world.compiled.as_ref().map(|compiled| compiled.model()) else {
        return Ok(world.states.iter().map(|name| table.column(name)).collect());
    };
    let mut record = Record::new(model, &definitions(solved.file(), model), table, vec![step as f64; table.rows()])?;
    if let Some(error) =
        world.states.iter().find_map(|name| record.open_ends.remove(&Expr::variable(name, Shape::Scalar)))
    {
        return Err(error.into());
    }
    Ok(world.states.iter().map(|name| record.known.remove(&Expr::variable(name, Shape::Scalar))).collect())
}
