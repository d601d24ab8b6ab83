//! Valid files mean what they say.

mod common;

use common::{HEAD, control, parse, value};
use retrograde_core_types::{Control, Law, Model, Noise, Objective, Parameter, State};
use retrograde_expr::{Expr, Shape};
use retrograde_model_file::{MAX_NAMES, ModelFile, built_in, parse_law};

#[test]
fn a_file_gives_the_model_that_rust_would_build() {
    let file = control(
        r#"
        parameters.capacity = 10
        define.left = "max(stock + order - demand, 0)"
        noise.demand.law = "poisson(4)"
        state.stock = { initial = 0, next = "left", range = [0, "capacity"], integer = true }
        control.order.values = [0, 5]
        payoff.running = "2*order + left"
        "#,
    );
    let [stock, order, demand, capacity] =
        ["stock", "order", "demand", "capacity"].map(|name| Expr::variable(name, Shape::Scalar));
    let left = (&stock + &order - &demand).max(0.0);
    let expected = Model {
        parameters: vec![Parameter::new(&capacity, vec![10.0])],
        noises: vec![Noise::new(&demand, Law::Poisson { mean: 4.0.into() })],
        states: vec![State::new(&stock, 0.0, &left).within(0.0, &capacity).whole()],
        controls: vec![Control::among(&order, &[0.0, 5.0])],
        running: 2.0 * &order + &left,
        ..Model::new(Objective::Minimize, 4)
    };
    assert_eq!(file.unwrap().model(), &expected);
}

#[test]
fn built_in_models_compile_and_are_described() {
    for model in built_in() {
        let file = ModelFile::open(model.name, &[]).unwrap();
        let compiled = match (file.bsde(), file.plant()) {
            (Some(_), _) => file.compile_bsde().map(drop),
            (_, Some(_)) => file.compile_plant().map(drop),
            _ if file.market().is_some() => file.compile_market().map(drop),
            _ => file.compile().map(drop),
        };
        compiled.unwrap_or_else(|error| panic!("{error}"));
        assert!(!model.description().is_empty());
    }
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/models")).unwrap();
    assert_eq!(files.count(), built_in().len());
}

#[test]
fn names_may_come_in_any_order() {
    let text = r#"
        kind = "stopping"
        steps = "years/0.1"
        horizon = "years"
        payoff.stop = "late + t"
        define = { late = "2*early", early = "per_step + n" }
        parameters = { per_step = "rate*dt", rate = 5, years = 0.7 }
    "#;
    let file = parse(text, &[]).unwrap();
    let model = file.model();
    assert_eq!((model.steps, model.horizon, model.objective), (7, 0.7, Objective::Maximize));
    let stop = value(&file, &model.stopping.as_ref().unwrap().payoff, &[("n", 3.0)]);
    assert!((stop[0] - (2.0 * (0.5 + 3.0) + 0.3)).abs() < 1e-12);
    assert_eq!(
        model.parameters.iter().map(|each| each.variable.name().unwrap()).collect::<Vec<_>>(),
        ["years", "rate"]
    );
}

#[test]
fn variables_keep_their_order_and_take_their_shapes() {
    let file = control(
        r#"
        parameters = { d = 1, days = [[1, 2, 3], [4, 5, 6]] }
        state.z = { initial = [1, "d"], next = "z" }
        state.a = { initial = 0, next = "a", size = "d" }
        state.m = { initial = "days[0]", next = "m" }
        control.v.range = [0, "z"]
        control.u = {}
        noise.y.law = "empirical(days)"
        noise.x = { law = "brownian", correlation = [[1, 0.5], [0.5, 1]] }
        "#,
    );
    let file = file.unwrap();
    let Model { states, controls, noises, .. } = file.model();
    let found = states.iter().map(|each| &each.variable);
    let found = found.chain(controls.iter().map(|each| &each.variable)).chain(noises.iter().map(|each| &each.variable));
    let vector = |name, len| Expr::variable(name, Shape::Vector(len));
    let scalar = Expr::variable("u", Shape::Scalar);
    let expected =
        [vector("z", 2), vector("a", 1), vector("m", 3), vector("v", 2), scalar, vector("y", 3), vector("x", 2)];
    assert_eq!(found.cloned().collect::<Vec<_>>(), expected);
}

#[test]
fn overrides_replace_values_and_all_else_follows() {
    let text = format!("{HEAD}parameters = {{ a = 1, b = \"2*a*dt\" }}\npayoff.terminal = \"sum(b*[1, 1])\"");
    for (overrides, expected) in [
        (&[][..], 4.0),
        (&["a=3"], 12.0),
        (&["a=3", " a = 1e1 "], 40.0),
        (&["a=[1, 2]"], 6.0),
        (&["a=[1/2, .5]"], 2.0),
        (&["a=steps/2"], 8.0),
        (&["a=\"steps\"", "steps=5"], 20.0),
        (&["horizon=1"], 1.0),
        (&["b=7"], 14.0),
    ] {
        let file = parse(&text, overrides).unwrap();
        assert_eq!(value(&file, &file.model().terminal, &[]), [expected], "{overrides:?}");
    }
}

#[test]
fn the_solver_table_is_passed_on_as_text() {
    let file =
        control("[solver]\nmethod = \"qknn\"\npoints = 1_000\nsize = \"2*steps\"\norder = \"cubic\"\nfast = true");
    let options = file.unwrap().solver_options().into_iter().map(|(key, value)| format!("{key}={value}"));
    assert_eq!(options.collect::<Vec<_>>(), ["fast=true", "method=qknn", "order=cubic", "points=1000", "size=8"]);
}

#[test]
fn a_long_chain_of_definitions_needs_no_stack() {
    let last = MAX_NAMES - 1;
    let chain: String = (0..last).map(|link| format!("d{link} = \"d{} + n\"\n", link + 1)).collect();
    let file = control(&format!("payoff.running = \"d0\"\n[define]\n{chain}d{last} = 0")).unwrap();
    assert_eq!(value(&file, &file.model().running, &[("n", 1.0)]), [last as f64]);
    let error = control(&format!("[define]\n{chain}d{last} = \"d0\"")).unwrap_err();
    assert!(error.message().ends_with("d10 -> ... -> d9999 -> d0"), "{error}");
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    for model in built_in() {
        let saved = format!("\u{feff}{}", model.text.replace('\n', "\r\n"));
        assert_eq!(parse(&saved, &[]).unwrap().model(), parse(model.text, &[]).unwrap().model());
    }
}

#[test]
fn a_law_parses_alone() {
    assert_eq!(parse_law("uniform(-1, 2*3)").unwrap(), Law::Uniform { lo: (-1.0).into(), hi: 6.0.into() });
    assert_eq!(parse_law("normal(0, sigma)").unwrap_err().underlined(), Some("sigma"));
}
