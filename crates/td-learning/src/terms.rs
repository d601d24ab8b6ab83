//! Lists of basis functions.

use retrograde_expr::{Expr, Scope, parse};

/// The products of `variables` of degrees from one up to `degree`, as far as whole degrees number at most `most`.
pub(crate) fn monomials(variables: &[Expr], degree: usize, most: usize) -> Vec<Expr> {
    let (mut all, mut highest) = (Vec::new(), vec![(Expr::scalar(1.0), 0)]);
    for _ in 0..degree {
        let longer = |(product, first): (Expr, usize)| {
            (first..variables.len()).map(move |next| (&product * &variables[next], next))
        };
        highest = highest.into_iter().flat_map(longer).collect();
        if all.len() + highest.len() > most {
            break;
        }
        all.extend(highest.iter().map(|(product, _)| product.clone()));
    }
    all
}

/// Scalar variables, in which those named `x[0]`, `x[1]`, ... also form the vector `x`.
struct Components<'a>(&'a [Expr]);

fn stem(variable: &Expr) -> &str {
    variable.name().and_then(|name| name.split('[').next()).unwrap_or_default()
}

impl Scope for Components<'_> {
    fn resolve(&mut self, name: &str) -> Option<Expr> {
        let parts: Vec<_> = self.0.iter().filter(|variable| stem(variable) == name).cloned().collect();
        parts.first().map(|first| if first.name() == Some(name) { first.clone() } else { Expr::concat(&parts) })
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|variable| stem(variable).into()).collect()
    }
}

/// Reads expressions that are parted by commas, with or without the brackets and quotes of a TOML list.
/// A vector gives a term for each entry.
pub(crate) fn parse_list(text: &str, variables: &[Expr]) -> Result<Vec<Expr>, String> {
    let bare = text.trim().replace(['"', '\''], "");
    let inner = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(&bare);
    match parse(&format!("concat([1], {})", inner.trim_end().trim_end_matches(',')), &mut Components(variables)) {
        Ok(list) => Ok(list.components().split_off(1)),
        Err(error) => Err(error.help.into_iter().fold(error.message, |message, help| format!("{message}; {help}"))),
    }
}
