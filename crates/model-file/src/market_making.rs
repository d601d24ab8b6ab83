//! The kind `market-making`: a book, the rates of its orders, and the maker's terms.

use ndarray::Array2;
use retrograde_core_types::readable;
use retrograde_expr::{Expr, Scope, Shape, substitute};
use retrograde_lob_sim::{Kernel, MOST_DEPTH, MOST_INVENTORY, MOST_LEVELS, MOST_LOTS, Maker, Market, Side, View};

use crate::Error;
use crate::declarations::{Declaration, Role};
use crate::document::{Entry, Item};
use crate::meanings::Meanings;
use crate::schema::Keys;

pub(crate) const KIND: &str = "market-making";

const TOP: Keys = Keys::only(&[
    "kind",
    "description",
    "objective",
    "horizon",
    "parameters",
    "define",
    "book",
    "ask",
    "bid",
    "hawkes",
    "maker",
    "solver",
]);
const SIDE: &[&str] = &["initial", "market", "limit", "cancel"];
const TABLES: [(&str, Keys); 5] = [
    ("book", Keys::only(&["levels", "beyond", "capacity", "tick", "lot"])),
    ("ask", Keys::only(SIDE)),
    ("bid", Keys::only(SIDE)),
    ("hawkes", Keys::only(&["children", "decay"])),
    ("maker", Keys::only(&["depth", "inventory", "inventory_limit", "penalty", "running_penalty"])),
];

/// Checks that every key belongs to the kind.
pub(crate) fn check(root: &Item) -> Result<(), Error> {
    let is_for_steps =
        |entry: &&Entry| ["steps", "discount", "noise", "state", "control", "payoff"].contains(&entry.key.as_str());
    if let Some(Entry { key, key_span, .. }) = root.table()?.iter().find(is_for_steps) {
        let error = Error::new(format!("`{key}` does not belong in a {KIND} model")).at(key_span);
        return Err(error.help(
            "orders arrive in continuous time, until `horizon`; `retrograde models book-symmetric` shows the keys",
        ));
    }
    TOP.check(root, KIND)?;
    if let Some(objective) = root.get("objective").filter(|objective| objective.text().ok() != Some("maximize")) {
        return Err(objective.error("the maker's objective can only be \"maximize\""));
    }
    TABLES.iter().try_for_each(|(name, keys)| root.get(name).map_or(Ok(()), |table| keys.check(table, KIND)))
}

fn levels(root: &Item) -> Result<&Item, Error> {
    root.require("book", "{ levels = 2, beyond = 5 }")?.require("levels", "2")
}

/// The built-in names, if the model is of this kind.
pub(crate) fn names(root: &Item) -> Result<Option<Vec<Declaration<'_>>>, Error> {
    if root.get("kind").is_none_or(|kind| kind.text().ok() != Some(KIND)) {
        return Ok(None);
    }
    // An override may have added `steps`.
    check(root)?;
    let mut declared = root.section("parameters")?.iter().chain(root.section("define")?);
    if let Some(Entry { key, key_span, .. }) = declared.find(|entry| View::NAMES.contains(&entry.key.as_str())) {
        return Err(Error::new(format!("the name `{key}` is reserved for the book"))
            .help("choose another name")
            .at(key_span));
    }
    let (horizon, levels) = (Role::Horizon(Some(root.require("horizon", "10")?)), levels(root)?);
    let view =
        View::NAMES.into_iter().enumerate().map(|(index, name)| Declaration { name, role: Role::Book(index, levels) });
    Ok(Some([Declaration { name: "horizon", role: horizon }].into_iter().chain(view).collect()))
}

/// One of the variables that rates may use.
pub(crate) fn variable(index: usize, levels: &Item, meanings: &mut Meanings) -> Result<Expr, Error> {
    Ok(View::new(meanings.count(levels, "levels", MOST_LEVELS)?).variables().swap_remove(index))
}

/// `size` entries, from as many or from one.
fn entries(expr: Expr, size: usize, key: &str, item: &Item) -> Result<Expr, Error> {
    match expr.shape() {
        Shape::Scalar => Ok(expr.broadcast(Shape::Vector(size))),
        Shape::Vector(len) if len == size => Ok(expr),
        shape => Err(item.error(format!("`{key}` must be one number or {size} of them, not {shape}"))),
    }
}

fn constants(item: &Item, key: &str, size: usize, meanings: &mut Meanings) -> Result<Vec<f64>, Error> {
    let expr = entries(meanings.fixed(item, &format!("`{key}`"))?, size, key, item)?;
    meanings.constant(&expr).ok_or_else(|| item.error(format!("`{key}` has no value")))
}

fn whole(number: f64, [least, most]: [i32; 2], key: &str, item: &Item) -> Result<i32, Error> {
    if (f64::from(least)..=f64::from(most)).contains(&number.round()) && (number - number.round()).abs() < 1e-9 {
        return Ok(number.round() as i32);
    }
    Err(item.error(format!("`{key}` must be a whole number from {least} to {most}, not {}", readable(number))))
}

fn kernel(table: &Item, flows: usize, meanings: &mut Meanings) -> Result<Kernel, Error> {
    let item = table.require("children", "[[0.3, 0, ...], ...]")?;
    let expr = meanings.fixed(item, "`children`")?;
    let children = meanings.constant(&expr).filter(|_| expr.shape() == Shape::Matrix(flows, flows));
    let children = children.and_then(|entries| Array2::from_shape_vec((flows, flows), entries).ok()).ok_or_else(|| {
        item.error(format!("`children` must have a row and a column for each of the {flows} flows, but is {}", expr.shape()))
            .help("the flows are the ask side's market orders, limit orders by level and cancels by level, then the bid side's")
    })?;
    Ok(Kernel { children, decays: constants(table.require("decay", "2")?, "decay", flows, meanings)? })
}

pub(crate) fn assemble(root: &Item, horizon: f64, meanings: &mut Meanings) -> Result<(Market, Maker), Error> {
    let (levels, book) = (meanings.count(levels(root)?, "levels", MOST_LEVELS)?, root.require("book", "")?);
    let lots = |item, key, meanings: &mut Meanings| meanings.count(item, key, MOST_LOTS.into()).map(|lots| lots as u16);
    let beyond = lots(book.require("beyond", "5")?, "beyond", meanings)?;
    let capacity = book.get("capacity").map_or(Ok(MOST_LOTS), |item| lots(item, "capacity", meanings))?;
    let (mut initial, mut rates) = (Side::BOTH.map(|_| vec![beyond; levels]), Vec::new());
    for (side, initial) in Side::BOTH.into_iter().zip(&mut initial) {
        let table = root.require(side.name(), "{ market = 3, limit = [3.5, 2], cancel = 0.5 }")?;
        if let Some(item) = table.get("initial") {
            let each = constants(item, "initial", levels, meanings)?.into_iter();
            *initial = each
                .map(|lots| Ok(whole(lots, [0, MOST_LOTS.into()], "initial", item)? as u16))
                .collect::<Result<_, Error>>()?;
        }
        for (key, size) in [("market", 1), ("limit", levels), ("cancel", levels)] {
            let item = table.require(key, "1")?;
            let expr = entries(meanings.expression(item)?, size, key, item)?;
            rates.extend((0..size).map(|level| expr.at(level as f64)));
        }
    }
    let values = meanings
        .parameters
        .iter()
        .map(|own| (own.variable.clone(), Expr::constant(own.variable.shape(), own.value.clone())));
    let rates = substitute(&rates, &values.collect::<Vec<_>>());
    let kernel = root.get("hawkes").map(|table| kernel(table, rates.len(), meanings)).transpose()?;

    let mut maker = Maker::new(horizon);
    for (key, item) in ["tick", "lot"].into_iter().filter_map(|key| Some((key, book.get(key)?))) {
        match meanings.number(item, key)? {
            size if size > 0.0 => maker.tick_value *= size,
            size => return Err(item.error(format!("`{key}` must be above 0, not {}", readable(size)))),
        }
    }
    for Entry { key, item, .. } in root.section("maker")? {
        let number = meanings.number(item, key)?;
        match key.as_str() {
            "depth" => maker.depth = whole(number, [1, MOST_DEPTH.min(levels) as i32], key, item)? as usize,
            "inventory" => maker.inventory = whole(number, [-MOST_INVENTORY, MOST_INVENTORY], key, item)?,
            "inventory_limit" => maker.inventory_limit = whole(number, [1, MOST_INVENTORY], key, item)?,
            "penalty" => maker.penalty = number,
            _ => maker.running_penalty = number,
        }
    }
    Ok((Market { initial, beyond, capacity, rates, kernel }, maker))
}
