//! The keys, and systems with no sandbox.

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::*;

#[tokio::test]
async fn keys_with_no_effect_are_refused() {
    let cases = [
        ("agents.a = { command = ['cat'], network = false }", "agents.a.network"),
        ("agents.a = { command = ['cat'], sandbox = 'off', writable = ['out'] }", "agents.a.writable"),
        ("agents.a = { command = ['cat'], sandbox = 'strict', readable = [''] }", "a path is empty"),
        ("agents.a = { command = ['cat'], sandbox = 'on' }", "strict"),
        ("agents.a = { echo = true, sandbox = 'strict' }", "agents.a.sandbox"),
        ("mcp_servers.m = { command = ['cat'], readable = ['in'] }", "mcp_servers.m.readable"),
        ("mcp_servers.m = { url = 'http://127.0.0.1/mcp', sandbox = 'strict' }", "mcp_servers.m.sandbox"),
    ];
    for (file, why) in cases {
        assert_has(Setup::new().config(file).cli(&["config", "check"]).await.exits(1).stderr, why);
    }
}

#[tokio::test]
async fn a_listed_path_that_is_missing_is_named() {
    let oacp = serving(&sandboxed("sh", "true", "sandbox = 'strict'\nwritable = ['nowhere']")).await;
    assert_has(oacp.cli(&["config", "check"]).await.stderr, "nowhere, which writable or readable names");
    let task = Client::new(&oacp, "sh").send("x").await;
    assert_has(oacp.task(&task).await.to_string(), "nowhere, which writable or readable names");
}

/// The filter holds for this test's thread, and for what it starts.
#[tokio::test]
async fn without_landlock_only_a_program_that_is_let_off_starts() {
    let calls = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let absent = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, absent, std::env::consts::ARCH.try_into().unwrap());
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();

    let oacp =
        serving(&(sandboxed("kept", "echo ran", "") + &sandboxed("free", "cat oacp.toml", "sandbox = 'off'"))).await;
    let task = Client::new(&oacp, "kept").send("x").await;
    assert_has(reason(&task), "could not be started");
    let warnings = oacp.cli(&["config", "check"]).await.stderr;
    assert_lacks(&warnings, "agents.free");
    for said in [oacp.task(&task).await.to_string(), oacp.process.output(), warnings] {
        assert_has(said, "offers no sandbox (it needs Linux 5.13 or later, with Landlock enabled); set sandbox =");
    }
    assert_has(answer(&Client::new(&oacp, "free").send("x").await), "paired_tokens");
}
