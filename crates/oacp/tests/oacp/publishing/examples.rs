//! Everything under `examples/`, run as its README says.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::*;

fn example(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(path)
}

fn running(name: &str) -> Setup {
    Setup::new().env("OACP_CONFIG", example(name).join("oacp.toml").to_str().unwrap())
}

fn path_with(folder: &Path) -> String {
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

#[tokio::test]
async fn one_liner() {
    let words = running("one-liner").start().await.cli(&["send", "words", "to be or not to be"]).await.ok();
    assert_eq!(words.split_whitespace().collect::<Vec<_>>(), ["2", "be", "2", "to", "1", "not", "1", "or"]);
}

#[tokio::test]
#[ignore = "needs python3"]
async fn invite() {
    let oacp = running("invite").start().await;
    let task = oacp.send("own:invite", "Team lunch").await;
    assert_eq!(task["state"], "input-required");
    let said = oacp.cli(&["send", "--task-id", task["id"].str(), "2030-05-17"]).await.ok();
    assert_has(said, "Team lunch: Friday 17 May 2030");
    let transcript = oacp.panel().get(&task_path(&task, "/transcript")).await.is(200);
    let href = transcript["blocks"].list().last().unwrap()["parts"][1]["href"].str().replace("/api/panel", "");
    assert_has(oacp.panel().get(&href).await.text(), "DTSTART;VALUE=DATE:20300517\r\nSUMMARY:Team lunch\r\n");
}

#[tokio::test]
async fn coding_agent() {
    let setup =
        running("coding-agent").file("bin/claude", "#!/bin/sh\ncat > seen; ! grep -q fail seen && grep -c User: seen");
    std::fs::set_permissions(setup.path("bin/claude"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = path_with(&setup.path("bin"));
    let oacp = setup.env("PATH", &path).start().await;
    let first = oacp.send("own:coder", "one").await;
    oacp.cli(&["send", "--task-id", first["id"].str(), "fail"]).await.exits(6);
    assert_eq!(oacp.cli(&["send", "--task-id", first["id"].str(), "two"]).await.ok(), "2\n");
    assert_eq!(oacp.cli(&["send", "coder", "afresh"]).await.ok(), "1\n");
}

#[tokio::test]
async fn skills() {
    let oacp = running("skills").start().await;
    let skills =
        json!([{"id": "release-notes", "tags": ["release", "changelog", "docs", "writing"]}, {"id": "commit-message"}]);
    card(&oacp, "editor")
        .await
        .assert(json!({"description": "Writes release notes and commit messages.", "skills": skills}));
    assert_eq!(oacp.panel().get("/published").await.is(200)["warnings"], json!([]));
}

#[tokio::test]
#[ignore = "needs python3"]
async fn on_call() {
    let mut command = std::process::Command::new("sh");
    let path = path_with(Path::new(env!("CARGO_BIN_EXE_oacp")).parent().unwrap());
    command.arg(example("on-call/run.sh")).env_clear().env("PATH", path).env("HOME", env!("CARGO_TARGET_TMPDIR"));
    let mut run = Process::spawn(command);
    run.stdin().write_all(b"y\n\n").unwrap();
    let said = run.finish().await.ok();
    assert_eq!(said.matches("Approve it?").count(), 1, "{said}");
    let readme = std::fs::read_to_string(example("README.md")).unwrap();
    assert_has(said, readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap());
}
