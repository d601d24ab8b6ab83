//! Simulation of the gas storage policy, by the step of a path.

use std::sync::Arc;

use criterion::Criterion;
use retrograde::core_types::Watch;
use retrograde::evaluation::Evaluator;
use retrograde::{ModelFile, Settings, Silent};

use crate::{LANES, time};

pub fn bench(criterion: &mut Criterion) {
    let file = ModelFile::open("gas-storage", &[]).unwrap();
    let problem = Arc::new(file.compile().unwrap());
    let answer = retrograde::solve(problem.clone(), &Settings::default(), &Silent).unwrap().answer;
    for (name, value_function) in [("plain", None), ("control-variate", answer.value_function.as_deref())] {
        time(criterion, &format!("evaluation/{name}"), LANES * file.model().steps, || {
            Evaluator::new(&*problem, &*answer.policy, value_function, 0).run_to(LANES, &Watch::default()).unwrap()
        });
    }
}
