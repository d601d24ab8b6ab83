//! States from names and tables, and decisions as a table.

use ndarray::{Array1, Array2, ArrayView2};
use retrograde_model_file::{self as model_file, Columns};

use super::Actions;
use crate::simulate::{states_in, unused_name};
use crate::{Error, Solved};

impl Solved {
    /// The states that the columns of a table name, in the order of [`Solved::state_names`]. A column may also name a
    /// definition that is monotone in one state.
    pub fn states_from(&self, step: usize, table: &Columns) -> Result<Array2<f64>, Error> {
        let (player, own, known) = (self.player()?, self.own_step(step)?, self.column_names()?);
        if let Some(name) = table.names.iter().find(|name| !known.contains(name)) {
            return Err(model_file::Error::unknown("state", name, known.iter().map(String::as_str)).into());
        }
        let names = &player.world.states;
        let mut states = Array2::zeros((table.rows(), names.len()));
        for ((name, column), mut out) in names.iter().zip(states_in(self, table, step)?).zip(states.columns_mut()) {
            let missing = || model_file::Error::new(format!("{} gives no value for the state `{name}`", table.source));
            let needed = || format!("the policy needs `{}`", names[..names.len().min(20)].join("`, `"));
            out.assign(&Array1::from(column.ok_or_else(|| missing().help(needed()))?));
        }
        player.misfit(own, states.view()).map_or(Ok(states), |(row, problem)| Err(table.error(row, problem).into()))
    }

    /// One state, from the values of its parts by name. A vector takes a value for each component, or one for all.
    /// If nothing is named, it is the initial state.
    pub fn state_from(&self, step: usize, values: &[(String, Vec<f64>)]) -> Result<Array1<f64>, Error> {
        if values.is_empty() {
            return Ok(self.initial_state()?.into());
        }
        let (known, mut names, mut entries) = (self.column_names()?, Vec::<String>::new(), Vec::new());
        for (name, numbers) in values {
            let is_part = |own: &&String| own.strip_prefix(name).is_some_and(|rest| rest.starts_with('['));
            let mut parts: Vec<_> = known.iter().filter(is_part).collect();
            parts.extend(parts.is_empty().then_some(name));
            if ![1, parts.len()].contains(&numbers.len()) {
                let wanted = if parts.len() == 1 { "one number".into() } else { format!("{} numbers", parts.len()) };
                return Err(Error::input(format!("`{name}` takes {wanted}, not {}", numbers.len())));
            } else if parts.iter().any(|part| names.contains(part)) {
                return Err(Error::input(format!("`{name}` is given twice")));
            }
            entries.extend(numbers.iter().cycle().take(parts.len()));
            names.extend(parts.into_iter().cloned());
        }
        let table = Columns { lines: vec![0], ..Columns::new("the request", names, entries) };
        Ok(self.states_from(step, &table)?.remove_axis(ndarray::Axis(0)))
    }

    /// A CSV text with a row for each state: the state, its controls, its value, the slopes, and 1 if it is outside the
    /// region where the policy was trained.
    pub fn actions_as_csv(&self, states: ArrayView2<f64>, actions: &Actions) -> Result<String, Error> {
        let mut header = [self.state_names()?, self.control_names()?].concat();
        let slopes = self.state_names()?.iter().map(|name| format!("slope_{name}"));
        for own in ["value".into()].into_iter().chain(slopes).chain(["outside".into()]) {
            header.push(unused_name(&own, &header));
        }
        let (mut table, failed) =
            (csv::Writer::from_writer(Vec::new()), |error: csv::Error| Error::input(error.to_string()));
        table.write_record(&header).map_err(failed)?;
        for (row, state) in states.rows().into_iter().enumerate() {
            let (controls, slopes) = (actions.controls.row(row), actions.slopes.row(row));
            let numbers = state.iter().chain(&controls).chain([&actions.values[row]]).chain(&slopes);
            let cells: Vec<_> = numbers.map(|&cell| (!cell.is_nan()).then_some(cell + 0.0)).collect();
            table.serialize((cells, u8::from(actions.outside.row(row).iter().any(|&own| own)))).map_err(failed)?;
        }
        table.flush().map_err(|error| failed(error.into()))?;
        Ok(String::from_utf8_lossy(table.get_ref()).into())
    }
}
