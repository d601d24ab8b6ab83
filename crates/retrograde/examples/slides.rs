//! Measures what a fluid start does for value iteration, and where Q-learning over a small basis is accurate.

use std::error::Error;
use std::sync::Arc;

use retrograde::core_types::Watch;
use retrograde::evaluation::exact_value;
use retrograde::expr::evaluate;
use retrograde::tabular::{Bellman, Iteration, Method, Table};
use retrograde::td_learning::FluidValue;
use retrograde::{ModelFile, Problem, Settings, Silent};

const MEGABYTES: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    sweeps("speed-scaling", "buffer=720")?;
    sweeps("queue-network", "buffer=20")?;
    cubic(0)?;
    cubic(3)
}

/// The sweeps until the greedy policy is nearly optimal, and until the bounds are narrow.
fn sweeps(model: &str, size: &str) -> Result<(), Box<dyn Error>> {
    let problem: Arc<dyn Problem> = Arc::new(ModelFile::open(model, &[size.parse()?])?.compile()?);
    let watch = Watch::default();
    let table = || Table::explore(problem.clone(), MEGABYTES, &watch);
    let optimum = -Iteration::new(table()?, Method::PolicyIteration).narrow(1e-8, &watch)?.middle();
    let fluid = FluidValue::solve(&problem, None, 0, &watch)?;
    println!(
        "{model}: optimum {optimum:.6}, steady state {:?}, bounds {:?}",
        fluid.steady_state,
        fluid.bounds(MEGABYTES, &watch)?
    );
    let starts = [
        ("zero", None),
        ("fluid", Some(fluid.surface.clone())),
        ("diffusion", Some(fluid.with_diffusion(&watch)?.surface)),
    ];
    for (name, start) in starts {
        let table = table()?;
        let values = start.map_or(vec![0.0; table.size()], |start| table.read(start.as_ref()));
        let mut iteration = Iteration::starting_from(table, Method::ValueIteration, values);
        let mut found = [None; 3];
        while found.contains(&None) {
            let (radius, sweeps) = (iteration.step(&watch)?.radius() / optimum, iteration.sweeps());
            let mut excess = f64::INFINITY;
            if found[0].is_none() && (sweeps < 20 || sweeps % 10 == 0) {
                let policy = iteration.bellman.policy(iteration.values().iter().copied());
                excess = exact_value(&problem, &policy, None, MEGABYTES, &watch)? / optimum - 1.0;
            }
            for (found, reached) in found.iter_mut().zip([excess < 0.01, radius < 1.0, radius < 0.002]) {
                *found = found.or(reached.then_some(sweeps));
            }
        }
        let [policy, rough, narrow] = found.map(Option::unwrap_or_default);
        println!(
            "  from {name}: policy within 1% at sweep {policy}; bounds within 100% at {rough}, and 0.2% at {narrow}"
        );
    }
    Ok(())
}

/// The learned control at four states, for probes of several sizes.
fn cubic(degree: usize) -> Result<(), Box<dyn Error>> {
    let settings = Settings { options: [("degree".into(), degree.to_string())].into(), ..Settings::default() };
    for amplitude in [0.02, 0.3, 3.0] {
        let changes = ["start=0".parse()?, format!("amplitude={amplitude}").parse()?];
        let plant = ModelFile::open("cubic", &changes)?.compile_plant()?;
        let reach = plant.observe(&plant.probes, 4096)?.states.row(0).iter().fold(0.0, |most, x| x.abs().max(most));
        let feedback = &retrograde::solve(plant.clone(), &settings, &Silent)?.answer.fit.feedback[0];
        let control = |x: f64| evaluate(feedback, &[(plant.states[0].clone(), vec![x])]).map(|control| control[0]);
        let controls = [control(0.05)?, control(0.5)?, control(1.0)?, control(2.0)?];
        println!(
            "cubic, degree {degree}, amplitude {amplitude}: reaches {reach:.2}; at 0.05, 0.5, 1, 2: {controls:.4?}"
        );
    }
    Ok(())
}
