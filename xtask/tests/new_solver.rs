//! `cargo xtask new-solver`, as a user runs it.

use std::path::Path;
use std::process::{Command, Output};

fn new_solver(name: &str, folder: &Path) -> Output {
    Command::new(env!("CARGO_BIN_EXE_xtask")).args(["new-solver", name, "--at"]).arg(folder).output().unwrap()
}

#[test]
fn a_bad_name_or_a_used_folder_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    for (name, folder, says) in
        [("My_Method", "new", "lower-case"), ("a--b", "new", "lower-case"), ("fine", "", "exists")]
    {
        let output = new_solver(name, &scratch.path().join(folder));
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(says), "{output:?}");
    }
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "builds its dependencies afresh; .ci/run runs it"]
fn a_solver_outside_the_workspace_builds_and_conforms() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("mine");
    assert!(new_solver("tree-search", &folder).status.success());
    let mut test = Command::new(env!("CARGO"));
    test.arg("test")
        .current_dir(&folder)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside"));
    let output = test.env("CARGO_PROFILE_DEV_DEBUG", "false").output().unwrap();
    let conforms = String::from_utf8_lossy(&output.stdout).contains("it_conforms ... ok");
    assert!(output.status.success() && conforms, "{}", String::from_utf8_lossy(&output.stderr));
}
