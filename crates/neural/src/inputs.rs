//! What a graph reads: its variables when it is compiled, and their values when it runs.

use std::collections::HashSet;

use retrograde_core_types::SolveError;
use retrograde_expr::{Expr, Shape, topological};

use crate::{Network, Samples, Slot};

/// The variables of a graph, by where their values come from.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Networks that are not trained. A gradient still passes through their inputs.
    pub networks: Vec<Slot>,
    /// Variables with one value for all lanes, such as the time. What depends on nothing else is worked out in `f64`.
    pub settings: Vec<Expr>,
    /// Variables read from [`Samples`].
    pub data: Vec<Expr>,
    /// Variables drawn afresh on the device, each entry a standard normal.
    pub normal: Vec<Expr>,
    /// The same, uniform between 0 and 1.
    pub uniform: Vec<Expr>,
}

/// Values for [`Inputs`], in the same order.
#[derive(Clone, Copy, Default)]
pub struct Feed<'a> {
    /// A network for each slot.
    pub networks: &'a [&'a Network],
    /// The entries of the settings, end to end.
    pub settings: &'a [f64],
    /// Samples with equally many lanes. Their rows, end to end, are the entries of the data variables.
    pub data: &'a [&'a Samples],
}

/// All the variables of a graph, as back ends see them.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub trained: Vec<Expr>,
    pub fixed: Vec<Expr>,
    pub inputs: Inputs,
}

pub(crate) fn entries(variables: &[Expr]) -> usize {
    variables.iter().map(|variable| variable.shape().len()).sum()
}

/// Each variable with the position of its first entry, when all lie end to end.
pub(crate) fn starts(variables: &[Expr]) -> impl Iterator<Item = (&Expr, usize)> {
    variables.iter().scan(0, |end, variable| Some((variable, std::mem::replace(end, *end + variable.shape().len()))))
}

/// The first entry of `table[index]`, if the index is constant and names entries that lie side by side.
pub(crate) fn run_start(table: Shape, index: &Expr) -> Option<usize> {
    let (rows, width) = if let Shape::Matrix(rows, width) = table { (rows, width) } else { (table.len(), 1) };
    let indices = index.as_constant()?;
    let first = *indices.first()? as usize;
    let is_run = indices.iter().enumerate().all(|(k, &index)| index == (first + k) as f64);
    (is_run && first + indices.len() <= rows).then_some(first * width)
}

impl Signature {
    /// Checks that `roots` are well formed, and that each of their variables is listed once.
    pub fn new(trained: &[Slot], inputs: &Inputs, roots: &[Expr]) -> Result<Self, SolveError> {
        let frozen = inputs.networks.iter().flat_map(|slot| [slot.weights(), slot.scalings()]);
        let fixed = trained.iter().map(Slot::scalings).chain(frozen).chain([&inputs.settings[..]]);
        let signature = Self {
            trained: trained.iter().flat_map(Slot::weights).cloned().collect(),
            fixed: fixed.flatten().cloned().collect(),
            inputs: inputs.clone(),
        };
        let malformed = |message: String| Err(SolveError::Settings(format!("a graph is malformed: {message}")));
        if let Err(error) = roots.iter().try_for_each(Expr::check) {
            return malformed(error.message);
        }
        let lists = [&signature.trained, &signature.fixed, &inputs.data, &inputs.normal, &inputs.uniform];
        let mut listed = HashSet::new();
        if let Some(input) = lists.into_iter().flatten().find(|&input| input.name().is_none() || !listed.insert(input))
        {
            return malformed(format!("the input `{input}` is not a variable, or is listed twice"));
        }
        match topological(roots).iter().find(|&node| node.name().is_some() && !listed.contains(node)) {
            Some(variable) => malformed(format!("`{variable}` is used, but is not an input")),
            None => Ok(signature),
        }
    }

    /// The entries of the fixed variables, end to end.
    ///
    /// # Panics
    /// If `trained` and `feed` do not fit the inputs.
    pub fn fixed_values(&self, trained: &[Network], feed: &Feed) -> Vec<f64> {
        let expected = self.inputs.networks.iter().map(Slot::architecture);
        assert!(expected.eq(feed.networks.iter().map(|network| network.architecture())), "wrong frozen networks");
        let rows: usize = feed.data.iter().map(|samples| samples.rows()).sum();
        assert_eq!(rows, entries(&self.inputs.data), "wrong number of rows of data");
        assert!(feed.data.windows(2).all(|pair| pair[0].lanes() == pair[1].lanes()), "data of unequal lengths");

        let mut values: Vec<f64> = trained.iter().flat_map(Network::scalings).collect();
        for network in feed.networks {
            values.extend(network.weights().iter().map(|&weight| f64::from(weight)));
            values.extend(network.scalings());
        }
        values.extend(feed.settings);
        assert_eq!(values.len(), entries(&self.fixed), "wrong number of settings, or of entries in a scaling");
        values
    }
}
