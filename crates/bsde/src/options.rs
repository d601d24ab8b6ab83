//! Reading the values of options.

use retrograde_core_types::SolveError;

/// The most that the option `steps` may be, for any method.
pub(crate) const MOST_STEPS: usize = 10_000;

/// The option `name`, if it is given: a whole number from 1 to `most`.
pub(crate) fn count(options: &[(&str, &str)], name: &str, most: usize) -> Result<Option<usize>, SolveError> {
    let read = |(_, value): &(&str, &str)| {
        value.parse().ok().filter(|count| (1..=most).contains(count)).ok_or_else(|| {
            SolveError::Settings(format!("the option `{name}` is a whole number from 1 to {most}, not `{value}`"))
        })
    };
    options.iter().find(|option| option.0 == name).map(read).transpose()
}
