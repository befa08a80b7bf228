//! Programs as agents.

use super::*;

/// Reads its input, and starts a child that holds the pipe `alive` open for as long as it lives.
const FAMILY: &str = "cat > /dev/null; sleep 600 > alive & wait";

/// Resolves once the program's child has started, to what resolves once that child is dead.
async fn child_of(oacp: &Oacp) -> tokio::task::JoinHandle<()> {
    let mut pipe = tokio::fs::File::open(oacp.path("alive")).await.unwrap();
    tokio::spawn(async move {
        tokio::time::timeout(PATIENCE, tokio::io::copy(&mut pipe, &mut tokio::io::sink())).await.unwrap().unwrap();
    })
}

async fn family(keys: &str) -> (Oacp, Client, Value, tokio::task::JoinHandle<()>) {
    let setup = Setup::new().config(&file(&sandboxed("family", FAMILY, keys)));
    assert!(std::process::Command::new("mkfifo").arg(setup.path("alive")).status().unwrap().success());
    let oacp = setup.start().await;
    let client = Client::new(&oacp, "family");
    let task = client.begin("go", json!({})).await;
    let death = child_of(&oacp).await;
    (oacp, client, task, death)
}

#[tokio::test]
async fn a_cancel_kills_the_process_group() {
    let (_oacp, client, task, death) = family("").await;
    assert_eq!(client.cancel(&task).await["status"]["state"], wire::state("canceled"));
    death.await.unwrap();
}

#[tokio::test]
async fn a_timeout_kills_the_process_group() {
    let (_oacp, client, task, death) = family("timeout_secs = 4").await;
    assert_has(reason(&client.when(&task, "failed").await), "within 4 s");
    death.await.unwrap();
}

#[tokio::test]
async fn no_program_outlives_the_server() {
    let (mut oacp, _, _, death) = family("").await;
    oacp.kill().await;
    death.await.unwrap();

    let (mut oacp, _, _, death) = family("").await;
    oacp.process.signal(Signal::TERM);
    until("the grace to begin", async || oacp.process.output().contains("stopping")).await;
    oacp.stop().await;
    death.await.unwrap();
}

#[tokio::test]
async fn a_program_gets_its_own_variables_and_no_shell() {
    let agents = "agents.env = { command = ['env'], env.KEY = 'is ${GIVEN}', a2a.published = true }
                  agents.literal = { command = ['echo', '$HOME; ls'], a2a.published = true }\n";
    let setup = Setup::new().config(&(agents.to_owned() + &file(""))).env("GIVEN", "here");
    let oacp = setup.env("LANG", "C").start().await;
    let task = Client::new(&oacp, "env").send("x").await;
    let env: std::collections::BTreeMap<_, _> = answer(&task).lines().filter_map(|line| line.split_once('=')).collect();
    let names: Vec<_> = env.keys().copied().collect();
    assert_eq!(names, ["A2A_CONTEXT_ID", "A2A_STATE_DIR", "A2A_TASK_ID", "HOME", "KEY", "LANG", "PATH"]);
    assert_eq!(
        [env["KEY"], env["A2A_TASK_ID"], env["A2A_CONTEXT_ID"]],
        ["is here", task["id"].str(), task["contextId"].str()]
    );
    assert!(!std::path::Path::new(env["A2A_STATE_DIR"]).exists(), "an unused folder is not kept");
    assert_eq!(answer(&Client::new(&oacp, "literal").send("x").await), "$HOME; ls\n");
}

#[tokio::test]
async fn the_state_folder_lasts_for_one_callers_context() {
    let program = r#"cd "$A2A_STATE_DIR"; cat >> notes; ls -ld . | cut -c 1-10; cat notes"#;
    let mut oacp = serving(&sandboxed("notes", program, "")).await;
    let (one, context) = (Client::new(&oacp, "notes"), json!({"contextId": "../chat"}));
    one.send_with("a", context.clone()).await;
    oacp.restart().await;
    assert_eq!(answer(&one.send_with("b", context.clone()).await), "drwx------\nab");
    assert_eq!(answer(&one.send("c").await), "drwx------\nc");
    assert_eq!(answer(&Client::with_token(&oacp, "notes", TWO).send_with("d", context).await), "drwx------\nd");
}

#[tokio::test]
async fn output_streams_as_it_is_written_and_outlives_the_connection() {
    let program = r"printf 'caf\303'; until [ -e go ]; do sleep 0.05; done; printf '\251'";
    let oacp = serving(&script("slow", program, "")).await;
    let client = Client::new(&oacp, "slow");
    let mut events = client.call("SendStreamingMessage", wire::send("x")).events().await;
    let task = events.next().await.unwrap().data["result"]["task"].take();
    let chunk = events.find(|event| event.data["result"]["artifactUpdate"].is_object()).await;
    assert_eq!(chunk.data["result"]["artifactUpdate"]["artifact"]["parts"], json!([{"text": "caf"}]));
    drop(events);
    oacp.write("go", "");
    assert_eq!(answer(&client.when(&task, "completed").await), "café");
}

#[tokio::test]
async fn a_misbehaving_program_fails_only_its_own_task() {
    let cases = [
        ("exits", "echo hush-hush >&2; exit 3", "", "exit status: 3"),
        ("killed", "kill -9 0", "", "signal: 9"),
        ("floods", "yes $(printf %01000d 0)", "", "more than 16 MiB"),
        ("binary", r"printf 'a\377b'", "", "not valid UTF-8"),
        ("cut", r"printf 'caf\303'", "", "not valid UTF-8"),
        ("junk", "echo; echo hush-hush", JSONL, "line 2 of the agent's output"),
        ("typo", r#"echo '{"statusUpdate":{"status":{"state":"FINISHD"}}}'"#, JSONL, "line 1"),
    ];
    let agents: String = cases.iter().map(|(alias, program, keys, _)| sandboxed(alias, program, keys)).collect();
    let missing = "[agents.missing]\ncommand = ['./hush-hush']\na2a.published = true\n";
    let oacp = serving(&(agents + missing + &script("held", HELD, ""))).await;
    let held = Client::new(&oacp, "held");
    let bystander = held.begin("go", json!({})).await;
    for (alias, .., why) in cases.into_iter().chain([("missing", "", "", "could not be started")]) {
        let task = Client::new(&oacp, alias).send("x").await;
        assert_has(reason(&task), why);
        if matches!(alias, "exits" | "junk" | "missing") {
            assert_lacks(task.to_string(), "hush-hush");
            assert_has(oacp.task(&task).await.to_string(), "hush-hush");
        }
    }
    oacp.write("go", "");
    assert_eq!(answer(&held.when(&bystander, "completed").await), "go");
}

#[tokio::test]
async fn a_program_need_not_read_its_input_or_be_quiet() {
    let noisy = "yes noise | head -n 200000 >&2; sleep 600 & printf done";
    let oacp = serving(&(sandboxed("deaf", noisy, "") + &sandboxed("cat", "cat", ""))).await;
    let long = "x".repeat(1 << 20);
    assert_eq!(answer(&Client::new(&oacp, "deaf").send(&long).await), "done");
    assert!(answer(&Client::new(&oacp, "cat").send(&long).await) == long);
}
