//! Reading the values of options.

use retrograde_core_types::SolveError;

/// The option `name`, if it is given: a whole number from `least` to `most`.
pub(crate) fn count(
    options: &[(&str, &str)],
    name: &str,
    least: usize,
    most: usize,
) -> Result<Option<usize>, SolveError> {
    let read = |(_, value): &(&str, &str)| {
        value.parse().ok().filter(|count| (least..=most).contains(count)).ok_or_else(|| {
            SolveError::Settings(format!("the option `{name}` is a whole number from {least} to {most}, not `{value}`"))
        })
    };
    options.iter().find(|option| option.0 == name).map(read).transpose()
}
