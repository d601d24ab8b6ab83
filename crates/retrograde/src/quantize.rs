//! The quantizer of a law as a model writes it.

use std::cmp::Ordering;

use ndarray::Array2;
use retrograde_core_types::{Distribution, Law};
use retrograde_expr::{Shape, evaluate};
use retrograde_model_file::Error;
use retrograde_numerics::Rule;
use retrograde_quantization::{Quantizer, QuantizerError, Sampler};

/// There is no step here, so `brownian` is the standard normal.
const STEP_LENGTH: f64 = 1.0;

/// At most `points` weighted points for a law with constant arguments, or for `size` independent copies of it.
pub fn quantize(law: &Law, points: usize, size: Option<usize>, seed: u64) -> Result<Quantizer, Error> {
    let arguments = law.arguments().into_iter().map(|argument| evaluate(argument, &[]));
    let arguments = arguments.collect::<Result<Vec<_>, _>>().map_err(|error| Error::new(error.to_string()))?;
    let shape = law.shape().map_err(Error::from)?;
    let size = size.unwrap_or(shape.len());
    if shape != Shape::Scalar && size != shape.len() {
        return Err(Error::new(format!("this law draws {shape}, so its size cannot be {size}")));
    }
    let component = |index| law.distribution(&arguments, index, STEP_LENGTH).map_err(Error::from);
    let quantizer = if law.is_tabular() {
        of_table(&component(0)?, &arguments[0].chunks(shape.len()).collect::<Vec<_>>(), size, points, seed)
    } else if shape.len() == 1 {
        Quantizer::of_copies(&component(0)?, size, points, seed)
    } else {
        let laws = (0..size).map(component).collect::<Result<Vec<_>, _>>()?;
        Quantizer::trained(
            &|rng, draw| laws.iter().zip(draw.chunks_mut(1)).for_each(|(law, entry)| law.fill(rng, entry)),
            size,
            points,
            seed,
        )
    };
    quantizer.map_err(|error| Error::new(error.to_string()))
}

/// A quantizer of a law that picks one of `rows` by the distribution of its `index`, repeatedly up to `size` entries.
fn of_table(
    index: &Distribution,
    rows: &[&[f64]],
    size: usize,
    points: usize,
    seed: u64,
) -> Result<Quantizer, QuantizerError> {
    if !rows.iter().copied().flatten().all(|value| value.is_finite()) {
        return Err(QuantizerError::BadDraw);
    }
    let mut outcomes: Vec<_> =
        index.atoms(0.0).iter().flat_map(Rule::iter).map(|(at, chance)| (rows[at as usize], chance)).collect();
    outcomes.sort_by(|a, b| a.0.partial_cmp(b.0).unwrap_or(Ordering::Equal));
    let merged = outcomes.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.iter().map(|each| each.1).sum::<f64>()));
    let (rows, weights): (Vec<_>, Vec<_>) = merged.unzip();
    let (index, width) = (Distribution::Categorical { weights: weights.into() }, rows[0].len());

    let picks = size / width;
    let count = u32::try_from(picks).ok().and_then(|picks| rows.len().checked_pow(picks));
    if count.is_some_and(|count| count <= points) {
        // Every outcome has a point of its own, so the quantizer of the indices only needs their values.
        let exact = Quantizer::of_copies(&index, picks, points, seed)?;
        let value = |(point, axis): (usize, usize)| rows[exact.points[[point, axis / width]] as usize][axis % width];
        return Ok(Quantizer { points: Array2::from_shape_fn((exact.len(), size), value), ..exact });
    }
    let sampler: &Sampler = &|rng, draw| {
        for pick in draw.chunks_mut(width) {
            index.fill(rng, &mut pick[..1]);
            pick.copy_from_slice(rows[pick[0] as usize]);
        }
    };
    Quantizer::trained(sampler, size, points, seed)
}
