//! The manual's links lead somewhere, its models are valid, and its commands run.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const BINARY: &str = env!("CARGO_BIN_EXE_retrograde");

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let folders = ["", "docs", "docs/models"].into_iter().flat_map(|folder| root().join(folder).read_dir().unwrap());
    let paths =
        folders.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn anchors(text: &str) -> Vec<String> {
    let kept = |each: &char| each.is_alphanumeric() || "-_ ".contains(*each);
    let anchor = |line: &str| line.trim_start_matches(['#', ' ']).chars().filter(kept).collect::<String>();
    text.lines()
        .filter(|line| line.starts_with('#'))
        .map(|line| anchor(line).to_lowercase().replace(' ', "-"))
        .collect()
}

fn shell(line: &str, folder: &Path) -> Output {
    let script = format!("retrograde() {{ \"$0\" \"$@\" $LIMIT; }}; {line}");
    let is_long = ["solve", "compare", "crowd"].contains(&line.split(' ').nth(1).unwrap_or_default());
    let is_cut = is_long && !line.contains("--save") && !line.contains("--time-limit");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, BINARY]).env("LIMIT", if is_cut { "--time-limit 0.1" } else { "" });
    shell.current_dir(folder).output().unwrap()
}

#[test]
fn links_lead_somewhere() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|own| own == anchor);
            if !(link.starts_with("https:") || target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn whole_models_are_valid() {
    let (folder, mut count) = (tempfile::tempdir().unwrap(), 0);
    for (page, text) in pages() {
        for model in blocks(&text, "toml").filter(|block| block.starts_with("kind") && !block.contains(".csv")) {
            fs::write(folder.path().join("model.toml"), model).unwrap();
            let output = shell("retrograde check model.toml", folder.path());
            assert!(output.status.success(), "{}: {}", page.display(), String::from_utf8_lossy(&output.stderr));
            count += 1;
        }
    }
    assert!(count >= 5);
}

/// A page's commands run in turn in one folder. Long solves are cut short, and a command that needs a file of the
/// reader's own may fail only for the lack of it.
#[test]
fn commands_run() {
    let (mut failures, mut count) = (Vec::new(), 0);
    for (page, text) in pages() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(root().join("crates"), folder.path().join("crates")).unwrap();
        let lines = blocks(&text, "sh").map(|block| block.replace("\\\n", "")).collect::<String>();
        for line in lines.lines().filter(|line| line.starts_with("retrograde ")) {
            let output = shell(line, folder.path());
            let message = String::from_utf8_lossy(&output.stderr);
            let lacks = ["No such file", "no file", "is not in this build"].iter().any(|cause| message.contains(cause));
            match output.status.code() {
                Some(0 | 3) => count += 1,
                Some(1) if message.contains("time limit") => count += 1,
                Some(2) if lacks => {}
                _ => failures.push(format!("{}: {line}\n{message}", page.display())),
            }
        }
    }
    assert!(failures.is_empty() && count >= 25, "{count} ran\n{}", failures.join("\n"));
}
