//! The binary, run as a user runs it.

use std::f64::consts::PI;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Sell at one of three uniform offers. The values go 1/2, 5/8, 89/128 as offers are added.
const OFFERS: &str = r#"
kind = "stopping"
steps = 3
parameters.top = 1
noise.draw.law = "uniform(0, top)"
state.offer = { initial = 0, next = "draw" }
payoff.stop = "offer"
"#;

/// A folder to run in, which holds `model.toml`.
fn folder(model: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model.toml"), model).unwrap();
    folder
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_retrograde"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

fn run(model: &str, arguments: &str) -> Output {
    command(&folder(model), arguments).output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

#[track_caller]
fn parsed(output: &Output, status: i32) -> Value {
    assert_eq!(output.status.code(), Some(status), "{}", text(&output.stderr));
    assert_eq!(output.stderr.is_empty(), status == 0);
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn result(model: &str, arguments: &str) -> Value {
    parsed(&run(model, &format!("{arguments} --json")), 0)
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= tolerance, "{found} is not {expected}");
}

#[test]
fn solve_finds_a_known_value() {
    let answer = result(OFFERS, "solve model.toml --seed 7");
    assert_near(&answer["value"], 89.0 / 128.0, 0.002);
    assert_near(&answer["policy_value"], 89.0 / 128.0, 0.004);
    assert!(answer["value_error"].as_f64().unwrap() <= answer["tolerance"].as_f64().unwrap());
    assert_near(&answer["bound"], 89.0 / 128.0, 0.004);
    assert_eq!(result(OFFERS, "solve model.toml --option bound=false").get("bound"), Some(&Value::Null));
    for (key, expected) in [("seed", json!(7)), ("backend", json!("cpu")), ("ending", json!("met"))] {
        assert_eq!(answer.get(key), Some(&expected));
    }
    let output = run(OFFERS, "solve model.toml");
    assert!(text(&output.stdout).starts_with("value   0.69"), "{}", text(&output.stdout));
}

#[test]
fn compare_runs_every_method_that_fits_with_its_own_options() {
    let model = format!("{OFFERS}solver = {{ method = \"qknn\", degree = 3 }}");
    let report = result(&model, "compare model.toml --tolerance 0.01");
    for method in ["qknn", "regress-now", "regress-later"] {
        let found = report["results"].as_array().unwrap().iter().find(|result| result["method"] == method).unwrap();
        assert_near(&found["value"], 89.0 / 128.0, 0.01);
    }
    let table = run(OFFERS, "compare model.toml --tolerance 0.01 --method regress-now");
    let words: Vec<_> = text(&table.stdout).lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(words, ["method", "regress-now"]);
    assert_eq!(run(OFFERS, "compare model.toml --option degre=3").status.code(), Some(2));
}

#[test]
fn set_changes_the_model() {
    let answer = result(OFFERS, "solve model.toml --set steps=2 --set top=2*4 --absolute-tolerance 0.01");
    assert_near(&answer["value"], 5.0, 0.01);
    assert_eq!(answer["tolerance"], 0.01);
}

#[test]
fn a_table_is_found_from_the_model_or_from_the_working_directory() {
    let folder = folder("");
    let model = OFFERS.replace("top = 1", "top = { csv = \"top.csv\", column = \"top\" }").replace("top)", "top[0])");
    std::fs::create_dir(folder.path().join("inner")).unwrap();
    for (path, content) in [("inner/model.toml", &*model), ("inner/top.csv", "top\n128"), ("top.csv", "top\n256")] {
        std::fs::write(folder.path().join(path), content).unwrap();
    }
    for (set, expected) in [("", 89.0), (" --set top={csv='top.csv',column='top'}", 178.0)] {
        let output = command(&folder, &format!("solve inner/model.toml --json{set}")).output().unwrap();
        assert_near(&parsed(&output, 0)["value"], expected, 0.5);
    }
}

#[test]
fn a_seed_fixes_the_answer_at_any_thread_count() {
    let [one, three] = [1, 3].map(|threads| {
        let mut answer = result(OFFERS, &format!("solve model.toml --seed 5 --threads {threads}"));
        answer["seconds"].take();
        answer
    });
    assert_eq!(one, three);
}

#[test]
fn the_arguments_override_the_solver_table() {
    let model = format!("{OFFERS}solver.method = \"guess\"");
    assert_eq!(run(&model, "solve model.toml").status.code(), Some(2));
    for choice in ["--method qknn", "--option method=qknn", "--method qknn --option method=guess"] {
        assert_eq!(result(&model, &format!("solve model.toml {choice}"))["method"], "qknn");
    }
}

#[test]
fn time_limits_give_status_3_with_an_answer_and_1_without() {
    let answer = parsed(&run("", "solve vanilla-option --set steps=5 --tolerance 1e-13 --time-limit 2 --json"), 3);
    assert_near(&answer["value"], 4.4, 0.1);
    let output = run("", "solve vanilla-option --time-limit 1e-9");
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(1), ""));
}

#[cfg(unix)]
#[test]
fn ctrl_c_prints_the_best_answer_so_far() {
    let folder = folder("");
    let mut solve = command(&folder, "solve vanilla-option --tolerance 1e-13 --json");
    solve.stdout(Stdio::piped()).stderr(Stdio::piped());
    let interrupted_after = |milliseconds| {
        let mut child = solve.spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        // A background job ignores a signal that comes before its handler, and would solve on for minutes.
        let sent = Instant::now();
        while child.try_wait().unwrap().is_none() && sent.elapsed() < Duration::from_millis(500 + 10 * milliseconds) {
            std::thread::sleep(Duration::from_millis(5));
        }
        child.kill().unwrap();
        child.wait_with_output().unwrap()
    };
    // The first answer comes early in the solve, so on a machine of any speed some doubling lands after it.
    let output = (0..16).map(|power| 1 << power).map(interrupted_after).find(|output| output.status.code() == Some(3));
    let answer = parsed(&output.unwrap(), 3);
    assert_eq!(answer["ending"], "cancelled");
    assert_near(&answer["value"], 4.478, answer["value_error"].as_f64().unwrap().max(0.1));
}

#[test]
fn wrong_input_gives_status_2_and_says_why() {
    let misspelt = OFFERS.replace("0, top", "0, tpo");
    let undefined = OFFERS.replace("stop = \"offer\"", "stop = \"sqrt(0.5 - offer)\"");
    for (model, arguments, says) in [
        (&*misspelt, "check model.toml", "model.toml:5:30"),
        (&undefined, "solve model.toml --json", "payoff.stop = \"sqrt(0.5 - offer)\""),
        (OFFERS, "solve absent.toml", "no file or built-in model"),
        (OFFERS, "solve model.toml --set tpo=1", "did you mean `top`?"),
        (OFFERS, "solve model.toml --option points", "NAME=VALUE"),
        (OFFERS, "solve model.toml --option colour=red", "colour"),
        (OFFERS, "solve model.toml --tolerance -1", "above 0"),
        (OFFERS, "solve model.toml --time-limit nan", "above 0"),
        (OFFERS, "solve model.toml --tolerance 1 --absolute-tolerance 1", "cannot be used with"),
        (OFFERS, "solve model.toml --threads 0", "1..=1024"),
        (OFFERS, "solve model.toml --backend wgpu", "not in this build"),
        ("", "models microgird", "did you mean `microgrid`?"),
        ("", "quantize normal(0,-1) --points 2", "sd"),
        ("", "quantize brownian --points 0", "number of points"),
        ("", "quantize discrete([1],[1]) --points 2 --size 0", "dimension"),
        ("", "quantize normal([0,1],1) --points 2 --size 3", "a vector of 2"),
    ] {
        let output = run(model, arguments);
        assert_eq!((output.status.code(), text(&output.stdout)), (Some(2), ""), "{arguments}");
        assert!(text(&output.stderr).contains(says), "{arguments}: {}", text(&output.stderr));
    }
}

#[test]
fn check_reports_the_structure_and_the_methods() {
    let report = result("", "check gas-storage");
    assert_eq!(report["states"], json!([{ "name": "price", "size": 1 }, { "name": "stock", "size": 1 }]));
    assert_eq!((&report["uncontrolled_states"], &report["noiseless_states"]), (&json!(["price"]), &json!(["stock"])));
    assert!(report["methods"].as_array().unwrap().contains(&json!("qknn")));
    let report = result("", "check hjb-100");
    assert!(!report["methods"].as_array().unwrap().contains(&json!("qknn")) && report["reasons"]["qknn"].is_string());
}

#[test]
fn every_listed_model_can_be_saved_and_checked() {
    for model in result("", "models")["models"].as_array().unwrap() {
        let printed = run("", &format!("models {}", model["name"].as_str().unwrap()));
        assert_eq!(result(text(&printed.stdout), "check model.toml")["description"], model["description"]);
    }
}

#[test]
fn quantize_matches_the_two_point_normal_grid() {
    let grid = result("", "quantize normal(0,1) --points 2");
    assert_near(&grid["points"][1][0], (2.0 / PI).sqrt(), 1e-9);
    assert_near(&grid["distortion"], 1.0 - 2.0 / PI, 1e-9);
    let printed = run("", "quantize brownian --points 2");
    let printed = retrograde::quantization::Quantizer::read_grid(text(&printed.stdout)).unwrap();
    assert_near(&grid["distortion"], printed.distortion(), 1e-12);
    assert_near(&result("", "quantize uniform(0,[1,2]) --points 2")["distortion"], 2.0 / 12.0, 0.002);
}

#[test]
fn quantize_gives_the_values_of_a_table() {
    let exact = |points, weights| json!({ "points": points, "weights": weights, "distortion": 0.0 });
    let merged = result("", "quantize discrete([7,-3,7,9],[1,1,2,0]) --points 2");
    assert_eq!(merged, exact(json!([[-3.0], [7.0]]), json!([0.25, 0.75])));
    let rows = result("", "quantize empirical([[5,6],[1,2]]) --points 9");
    assert_eq!(rows, exact(json!([[1.0, 2.0], [5.0, 6.0]]), json!([0.5, 0.5])));
    assert_eq!(result("", "quantize empirical([2,4]) --points 4 --size 2")["points"][1], json!([2.0, 4.0]));
    assert_near(&result("", "quantize empirical([0,2,100,102]) --points 2")["distortion"], 1.0, 0.01);
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(&folder(""), "models").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), ""));
}

/// Pays the spread about the crowd's mean, which is 1 after a step, less one particle's share in a finite crowd.
const SWARM: &str = r#"
kind = "mean-field"
objective = "minimize"
steps = 1
noise.own.law = "normal(0, 1)"
noise.shared = { law = "normal(0, 1)", common = true }
state.x = { initial = 0, next = "x + push + own + shared" }
control.push.range = [-1, 1]
payoff = { running = "(push - 0.5)^2", terminal = "(x - E(x))^2" }
"#;

#[test]
fn check_prints_the_derived_system() {
    let output = run("", "check systemic-risk");
    assert!(text(&output.stdout).contains("next = mean(reserve) + 0.05*mean(reserve)*common_shock"));
    let found = result("", "check systemic-risk");
    assert_eq!(found["kind"], "mean-field");
    assert_eq!(found["derived"]["states"], json!(["mean(reserve)", "sd(reserve)"]));
    assert_eq!(found["derived"]["system"][1]["name"], "var(reserve)");
}

#[test]
fn crowd_shows_the_effect_of_its_size() {
    let found = result(SWARM, "crowd model.toml --particles 2,100");
    assert_near(&found["value"], 1.0, 0.002);
    for (crowd, expected) in found["crowds"].as_array().unwrap().iter().zip([0.5, 0.99]) {
        assert_near(&crowd["value"], expected, 4.0 * crowd["stderr"].as_f64().unwrap());
    }
    assert_eq!(found["crowds"][1]["particles"], 100);
    assert_eq!(run(SWARM, "crowd model.toml --particles 0").status.code(), Some(2));
    assert_eq!(run(OFFERS, "crowd model.toml").status.code(), Some(2));
}

#[test]
fn a_bsde_has_a_value_and_no_policy() {
    let answer = parsed(&run("", "solve cosine --json"), 0);
    assert!((answer["value"].as_f64().unwrap() - 0.5f64.exp() * 5f64.cos()).abs() < 0.0014, "{answer}");
    assert!(answer["method"] == "multistep" && answer["policy_value"].is_null() && answer["policy_stderr"].is_null());
    parsed(&run("", "solve hjb-bsde --set strength=40 --option steps=2 --option iterations=1 --json"), 3);

    let report = parsed(&run("", "check cosine --json"), 0);
    assert!(report["kind"] == "bsde" && report["methods"].as_array().unwrap().contains(&json!("dbdp1")));
}

#[test]
fn solve_splits_off_the_intrinsic_value_from_a_later_start() {
    let answer = parsed(&run(OFFERS, "solve model.toml --json --intrinsic --start-step 1"), 0);
    for (key, truth) in [("value", 0.625), ("intrinsic_value", 0.5), ("extrinsic_value", 0.125)] {
        assert!((answer[key].as_f64().unwrap() - truth).abs() < 2e-3, "{key} in {answer}");
    }
    let late = run(OFFERS, "solve model.toml --start-step 3");
    assert!(late.status.code() == Some(2) && text(&late.stderr).contains("must be below 3"));
}
