//! A fitted market as a model file.

use retrograde_core_types::readable;

use super::Calibration;
use crate::Side;

fn list(entries: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(entries).join(", "))
}

fn lines(entries: impl IntoIterator<Item = String>) -> String {
    format!("[\n{}]", entries.into_iter().map(|entry| format!("    {entry},\n")).collect::<String>())
}

/// `rates` has the text of each flow's rate.
pub(super) fn model(fitted: &Calibration, rates: &[String]) -> String {
    let (Calibration { market, maker, .. }, levels) = (fitted, fitted.market.levels());
    let flows = if market.kernel.is_some() { "Hawkes" } else { "Queue-reactive" };
    let [seconds, horizon, tick, lot, penalty] =
        [fitted.seconds, maker.horizon, fitted.tick, fitted.lot, maker.penalty].map(readable);
    let mut text = format!(
        "kind = \"market-making\"\n\
         description = \"{flows} flows fitted to {seconds} seconds of LOBSTER data. Time is in seconds, and money in dollars.\"\n\
         horizon = {horizon}\n\n\
         [parameters]\ndepth = 1\ninventory_limit = {}\npenalty = {penalty}\n\n\
         [maker]\ndepth = \"depth\"\ninventory_limit = \"inventory_limit\"\npenalty = \"penalty\"\n\n\
         [book]\nlevels = {levels}\nbeyond = {}\ncapacity = {}\ntick = {tick}\nlot = {lot}\n",
        maker.inventory_limit, market.beyond, market.capacity
    );
    for (side, rates) in Side::BOTH.into_iter().zip(rates.chunks(2 * levels + 1)) {
        let initial = list(market.initial[side as usize].iter().map(u16::to_string));
        let [limit, cancel] =
            [1, 1 + levels].map(|first| lines(rates[first..][..levels].iter().map(|rate| format!("\"{rate}\""))));
        text += &format!(
            "\n[{}]\ninitial = {initial}\nmarket = \"{}\"\nlimit = {limit}\ncancel = {cancel}\n",
            side.name(),
            rates[0]
        );
    }
    if let Some(kernel) = &market.kernel {
        let children = lines(kernel.children.rows().into_iter().map(|row| list(row.iter().map(|&own| readable(own)))));
        text += &format!(
            "\n[hawkes]\ndecay = {}\nchildren = {children}\n",
            list(kernel.decays.iter().map(|&own| readable(own)))
        );
    }
    text
}
