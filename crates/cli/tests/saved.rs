//! The commands that save a solution and put it to work.

use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Sell at one of three uniform offers. With one offer to come the seller waits for 1/2, and with two for 5/8.
const OFFERS: &str = r#"
kind = "stopping"
steps = 3
parameters = { top = 1, weights = { csv = "weights.csv", column = "weight" } }
define.cents = "100*offer"
noise.draw.law = "uniform(0, top)"
state.offer = { initial = 0, next = "draw" }
payoff.stop = "weights[n]*offer"
"#;

struct Desk(TempDir);

impl Desk {
    /// A folder with the model and its solution, which is called `saved`.
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("model.toml", OFFERS);
        desk.write("weights.csv", "weight\n1\n1\n1\n1\n");
        desk.json("solve model.toml --save saved");
        desk
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, arguments: &str) -> Output {
        Command::new(env!("CARGO_BIN_EXE_retrograde")).current_dir(&self.0).args(arguments.split(' ')).output().unwrap()
    }

    #[track_caller]
    fn text(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= tolerance, "{found} is not {expected}");
}

#[test]
fn act_decides_without_the_files_of_the_model() {
    let desk = Desk::new();
    ["model.toml", "weights.csv"].iter().for_each(|name| std::fs::remove_file(desk.0.path().join(name)).unwrap());
    let (waits, sells) =
        (desk.json("act saved --step 1 --state offer=0.6"), desk.json("act saved --step 2 --state cents=60"));
    assert_eq!((&waits["control"], &sells["control"]), (&json!({ "stop": 0.0 }), &json!({ "stop": 1.0 })));
    assert_near(&waits["value"], 0.625, 0.002);
    assert_near(&sells["slope"]["offer"], 1.0, 0.01);
    assert_eq!(
        (&sells["outside"], &desk.json("act saved --step 2 --state offer=7")["outside"]),
        (&json!(false), &json!(true))
    );

    desk.write("states.csv", "name;Offer\nlow;0,25\nhigh;0,75\n");
    assert_eq!(desk.json("act saved --step 2 --states states.csv")["control"]["stop"], json!([0.0, 1.0]));
    assert!(
        desk.text("act saved --step 2 --states states.csv").starts_with("offer,stop,value,slope_offer,outside\n0.25,0")
    );
}

#[test]
fn simulate_runs_fresh_paths_other_worlds_and_histories() {
    let desk = Desk::new();
    let fresh = desk.json("simulate saved --paths 20000");
    assert_near(&fresh["policy_value"], 89.0 / 128.0, 0.006);
    assert_near(&fresh["exercise_probabilities"][1], 3.0 / 8.0, 0.015);
    // Offers that never reach 1/2 are all turned down but the last.
    assert_near(&desk.json("simulate saved --set top=0.4")["policy_value"], 0.2, 0.005);

    desk.write("past.csv", "cents\n0\n60\n55\n90\n");
    assert_near(&desk.json("simulate saved --history past.csv --output path.csv")["policy_value"], 0.55, 1e-9);
    let path = desk.read("path.csv");
    assert!(
        path.starts_with("path,n,t,offer,stop,draw,cents,payoff,discount\n") && path.lines().count() == 4,
        "{path}"
    );
}

#[test]
fn a_sensitivity_has_the_shape_of_its_parameter() {
    let found = &Desk::new().json("solve model.toml --sensitivity top,weights")["sensitivities"];
    assert_near(&found["top"]["value"], 89.0 / 128.0, 0.01);
    // The first offer is taken 3 times in 8, and is then 13/16 on average.
    assert_near(&found["weights"]["value"][1], 3.0 / 8.0 * 13.0 / 16.0, 0.01);
}

#[test]
fn report_writes_a_page() {
    let desk = Desk::new();
    let bytes = desk.json("report saved --output page.html")["bytes"].clone();
    let page = desk.read("page.html");
    assert!(bytes == page.len() && page.contains("When paths stop") && page.contains("<svg"));
}

#[test]
fn slips_are_named_and_no_input_is_written_over() {
    let desk = Desk::new();
    desk.write("past.csv", "offer\n0\n0.6\n0.5\n0.9\n");
    for (arguments, words) in [
        ("solve model.toml --save model.toml", "also an input"),
        ("solve model.toml --save weights.csv", "also an input"),
        ("solve model.toml --save nowhere/saved", "nowhere/saved: its folder does not exist"),
        ("solve model.toml --sensitivity tip", "did you mean `top`"),
        ("simulate saved --output saved", "also an input"),
        ("simulate saved --history past.csv --output past.csv", "also an input"),
        ("simulate saved --set steps=2", "the number of steps"),
        ("report saved --output saved", "also an input"),
        ("act model.toml", "not a saved solution"),
        ("act saved --step 9", "no step 9"),
        ("act saved --state ofer=1", "did you mean `offer`"),
    ] {
        let output = desk.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(words), "{arguments}: {message}");
    }
    assert_eq!(desk.read("model.toml"), OFFERS);
    assert_near(&desk.json("simulate saved --history past.csv")["policy_stderr"], 0.0, 0.0);
}
