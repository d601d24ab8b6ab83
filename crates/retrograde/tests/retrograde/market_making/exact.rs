//! The maker's problem on the naive engine, in cash and with her orders as they are, solved by Runge-Kutta steps.

use std::collections::HashMap;

use super::engine::Engine;

/// The model that [`solve`] solves. The takers of the ask side see her order there, and come sooner for it.
pub const MODEL: &str = r#"
kind = "market-making"
horizon = 1.5
parameters.depth = 1
book = { levels = 2, beyond = 2, capacity = 2 }
maker = { depth = "depth", inventory_limit = 1, penalty = 0.05, running_penalty = 0.1 }
ask = { market = "3 + own_ask[0]", limit = [3.5, 2], cancel = "[0.1, 0.3]*ask" }
bid = { market = "1 + 2/(1 + bid[0])", limit = [3.5, 2], cancel = "[0.1, 0.3]*bid" }
"#;

type State = (Engine, i32);

/// A state with her orders set: what closing pays, and each jump's rate, cash and next state.
struct Held {
    inventory: i32,
    closing: f64,
    jumps: Vec<(f64, f64, usize)>,
}

#[derive(Default)]
struct Listing {
    numbers: HashMap<State, usize>,
    states: Vec<State>,
}

impl Listing {
    /// The number of a state once its best bid is at 0, and what her inventory gains by the price that it was at.
    fn enter(&mut self, (mut engine, inventory): State) -> (f64, usize) {
        let gain = f64::from(inventory * engine.centre());
        let number = *self.numbers.entry((engine, inventory)).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() - 1
        });
        (gain, number)
    }
}

/// Sets her orders by a bit for each side and price from the best. She leaves the best prices last, the ask first.
fn decided((before, inventory): &State, wanted: usize, depth: i32) -> State {
    let mut engine = before.clone();
    for (side, behind) in [1, 2, 0].into_iter().flat_map(|behind| [(0, behind), (1, behind)]) {
        let (price, has_room) = (before.best(side) + behind, *inventory != [-1, 1][side]);
        if behind >= depth || !has_room || wanted >> (2 * behind as usize + side) & 1 == 0 {
            engine.remove(side, price, true, 0);
        } else if !before.orders(side, price).contains(&true) && engine.is_in_frame(side, price) {
            engine.add(side, price, true);
        }
    }
    (engine, *inventory)
}

fn held((engine, inventory): &State, listing: &mut Listing) -> Held {
    let mut jumps = Vec::new();
    for side in 0..2 {
        let mut jump = |rate: f64, change: &dyn Fn(&mut Engine) -> Option<i32>| {
            let mut next = engine.clone();
            let price = change(&mut next);
            let (gain, number) = listing.enter((next, inventory + price.map_or(0, |_| [-1, 1][side])));
            jumps.push((rate, gain + f64::from(price.unwrap_or(0)), number));
        };
        let at = |level: i32| engine.orders(side, engine.price(side, level));
        let others = |level: i32| at(level).iter().filter(|is_hers| !**is_hers).count();
        jump([3.0 + f64::from(at(0).contains(&true)), 1.0 + 2.0 / (1.0 + others(0) as f64)][side], &|next| {
            next.take(side)
        });
        for (level, limit, cancel) in [(0, 3.5, 0.1), (1, 2.0, 0.3)] {
            let price = engine.price(side, level);
            if others(level) < 2 {
                jump(limit, &|next| (next.add(side, price, false), None).1);
            }
            (0..others(level)).for_each(|nth| jump(cancel, &|next| (next.remove(side, price, false, nth), None).1));
        }
    }
    let against = &engine.sides[usize::from(*inventory > 0)];
    let price = against.iter().find(|(_, orders)| orders.contains(&false)).unwrap().0;
    Held { inventory: *inventory, closing: -f64::from(inventory.abs()) * (f64::from(*price) + 0.05), jumps }
}

/// The optimal value, and that of the naive strategy.
pub fn solve(depth: i32) -> [f64; 2] {
    let (mut before, mut after) = (Listing::default(), Listing::default());
    let (mut choices, mut holds) = (Vec::new(), Vec::new());
    before.enter((Engine::new(2, 2), 0));
    while let Some(state) = before.states.get(choices.len()).cloned() {
        choices.push(Vec::from_iter((0..1 << (2 * depth)).map(|wanted| after.enter(decided(&state, wanted, depth)))));
        while let Some(state) = after.states.get(holds.len()) {
            holds.push(held(state, &mut before));
        }
    }
    [0..1 << (2 * depth), 3..4].map(|open| {
        let values = |worths: &[f64]| {
            let best = |choices: &Vec<(f64, usize)>| {
                choices[open.clone()].iter().map(|own| own.0 + worths[own.1]).fold(f64::MIN, f64::max)
            };
            Vec::from_iter(choices.iter().map(best))
        };
        let step = |from: &[f64], at: &[f64], time: f64| {
            let values = values(at);
            let slope = |held: &Held, own: f64| {
                held.jumps.iter().map(|(rate, cash, next)| rate * (cash + values[*next] - own)).sum::<f64>()
                    - 0.1 * f64::from(held.inventory.pow(2))
            };
            Vec::from_iter(holds.iter().zip(at).zip(from).map(|((held, &own), from)| from + time * slope(held, own)))
        };
        let closing = Vec::from_iter(holds.iter().map(|held| held.closing));
        values(&(0..150).fold(closing, |worths, _| step(&worths, &step(&worths, &worths, 0.005), 0.01)))[0]
    })
}
