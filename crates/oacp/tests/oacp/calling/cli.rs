//! The command line, in a pipe and on a terminal.

use std::io::Write;

use crate::support::*;

const HOSTILE: &str = "red\u{1b}[31m\u{9b}2J\u{7}\u{202e}end";

#[tokio::test]
async fn agents_are_added_found_shown_and_removed() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo().card(json!({"defaultInputModes": ["text"]})));
    let empty = oacp.cli(&["agent", "list"]).await.exits(0);
    assert!(empty.stdout.is_empty() && empty.stderr.contains("oacp agent add"));
    let added = oacp.cli(&["agent", "add", &format!("127.0.0.1:{}", mock.port.number), "-o", "json"]).await.json();
    let id = added["agents"][0]["id"].str();
    assert_has(oacp.cli(&["agent", "list", "talks", "--tag", "talk"]).await.ok(), id);
    assert_eq!(oacp.cli(&["agent", "list", "--status", "down", "-o", "json"]).await.json()["items"], json!([]));
    let shown = oacp.cli(&["agent", "get", "MOCK"]).await.ok();
    [id, &mock.at("/rpc"), "chat: Talks.", "media type"].into_iter().for_each(|part| assert_has(&shown, part));
    assert_has(oacp.cli(&["agent", "get", "mokc"]).await.exits(1).stderr, "did you mean \"mock\"");
    mock.on(CARD_PATH, |_| Answer::status(500));
    assert_has(oacp.cli(&["agent", "refresh", id]).await.exits(3).stderr, "500");
    oacp.cli(&["agent", "remove", "mock"]).await.ok();
    oacp.cli(&["agent", "get", id]).await.exits(1);
}

#[tokio::test]
async fn each_ending_has_its_exit_code() {
    let mock = Mock::agent(|seen| match seen.said() {
        "refuse" => Answer::Error(-32005, "no"),
        "" => wire::task("working", "").into(),
        state => wire::task(state, "because").into(),
    });
    let ((oacp, _), empty) = (Oacp::knowing(&mock).await, Port::reserve());
    for (state, code) in
        [("completed", 0), ("input-required", 0), ("auth-required", 0), ("failed", 6), ("rejected", 7), ("canceled", 8)]
    {
        assert_eq!(oacp.cli(&["send", "mock", state]).await.exits(code).stdout, "because\n");
    }
    assert_has(oacp.cli(&["send", "mock", "refuse"]).await.exits(1).stderr, "-32005");
    assert_has(oacp.cli(&["send", "mock", "working", "--timeout", "0.2"]).await.exits(5).stderr, "oacp task watch t_");
    for args in [&["send"][..], &["send", "mock"], &["send", "mock", "--data", "{"], &["send", "--tag", "t", "a", "b"]]
    {
        oacp.cli(args).await.exits(2);
    }
    assert_has(oacp.cli(&["send", "mock", "two", "words"]).await.exits(2).stderr, "in quotes");
    for command in [&["agent", "add"][..], &["discover"]] {
        oacp.cli(&[command, &[&empty.url()]].concat()).await.exits(3);
        oacp.cli(&[command, &[&mock.put("/no-card", "{}")]].concat()).await.exits(4);
    }
    oacp.cli(&["agent", "set", "mock", "--endpoint", &empty.url()]).await.ok();
    oacp.cli(&["send", "mock", "hi"]).await.exits(3);
}

#[tokio::test]
async fn with_no_panel_the_message_says_how_to_start_one() {
    let (setup, other) = (Setup::new(), Mock::empty());
    for args in [&["agent", "list"][..], &["send", "a", "b"], &["task", "watch", "t_1"], &["reload"]] {
        assert_has(setup.cli(args).await.exits(3).stderr, "oacp serve");
    }
    assert_has(setup.cli(&["task", "list", "--url", &other.at("")]).await.exits(1).stderr, "not as an oacp panel");
}

#[tokio::test]
async fn standard_input_files_data_and_parts_all_reach_the_agent() {
    let mock = Mock::echo();
    let (oacp, _) = Oacp::knowing(&mock).await;
    oacp.write("notes.txt", "abc");
    let mut send =
        oacp.spawn(&["send", "mock", "-", "--file", "notes.txt", "--data", "[1]", "--part", r#"{"text":"ps"}"#]);
    send.stdin().write_all("zwei\nZeilen ✓\n".as_bytes()).unwrap();
    let said = send.finish().await.exits(0);
    assert_eq!((&*said.stdout, &*said.stderr), ("echo: zwei\nZeilen ✓\n", ""));
    let file = json!({"raw": "YWJj", "filename": "notes.txt", "mediaType": "text/plain"});
    mock.seen("/rpc")[0].message()["parts"].assert(json!([{}, file, {"data": [1]}, {"text": "ps"}]));
    assert_has(oacp.cli(&["send", "mock", "--file", "missing.txt"]).await.exits(1).stderr, "missing.txt");
}

#[tokio::test]
async fn a_task_is_started_watched_cancelled_and_forgotten() {
    let gate = Gate::default();
    let mock = Mock::slow(&gate);
    let (oacp, _) = Oacp::knowing(&mock).await;
    let start = async || oacp.cli(&["send", "mock", "go", "--async"]).await.ok().trim().to_owned();
    let (first, second) = (start().await, start().await);
    assert_eq!(oacp.cli(&["task", "list", "--state", "active", "--agent", "mock"]).await.ok().lines().count(), 3);
    oacp.cli(&["task", "cancel", &first]).await.ok();
    oacp.cli(&["task", "watch", &first]).await.exits(8);
    let mut watch = oacp.spawn(&["task", "watch", &second]);
    gate.open();
    assert_eq!(watch.finish().await.ok(), "done\n");
    assert_has(oacp.cli(&["task", "cancel", &second]).await.exits(1).stderr, "too late");
    oacp.cli(&["task", "get", &second, "-o", "json"])
        .await
        .json()
        .assert(json!({"task": {"text": "done", "error": null}}));
    oacp.cli(&["task", "forget", &second]).await.ok();
    oacp.cli(&["task", "get", &second]).await.exits(1);
}

#[tokio::test]
async fn a_pipe_gets_only_the_final_answer_without_thoughts_or_steps() {
    let parts = json!([
        {"text": "hmm", "metadata": {"adk_thought": true}},
        {"data": {"name": "search"}, "metadata": {"adk_type": "function_call"}},
        {"text": "the whole"},
    ]);
    let mock = Mock::agent(move |_| Answer::events([wire::chunk("a draft", false), wire::done_with(parts.clone())]));
    let mock = mock.streaming();
    assert_eq!(Oacp::knowing(&mock).await.0.cli(&["send", "mock", "go"]).await.ok(), "the whole\n");
}

#[tokio::test]
async fn a_tool_confirmation_is_answered_with_the_printed_part_alone() {
    let call = json!({"data": {"id": "call-1", "name": "adk_request_confirmation", "args": {}}});
    let status = json!({"state": wire::state("input-required"), "message": {"role": "ROLE_AGENT", "parts": [call]}});
    let mock = Mock::agent(move |_| wire::with(wire::task("input-required", ""), json!({"status": status})));
    let (oacp, _) = Oacp::knowing(&mock).await;
    let hint = oacp.cli(&["send", "mock", "deploy"]).await.exits(0).stderr;
    for (choice, agent, confirmed) in [("To approve: oacp ", None, true), ("To reject: oacp ", Some("mock"), false)] {
        let line = hint.lines().find_map(|line| line.strip_prefix(choice)).unwrap();
        oacp.cli(&line.split(' ').map(|word| word.trim_matches('\'')).chain(agent).collect::<Vec<_>>()).await.ok();
        let part = json!({"data": {"id": "call-1", "response": {"confirmed": confirmed}}, "metadata": {"adk_type": "function_response"}});
        mock.seen("SendMessage").last().unwrap().message().assert(json!({"taskId": wire::TASK, "parts": [part]}));
    }
}

#[tokio::test]
async fn files_are_mentioned_and_saved_inside_the_folder_over_nothing() {
    let parts =
        json!([{"raw": "YQ==", "filename": "../../.a.txt"}, {"raw": "Yg==", "filename": "a.txt"}, {"raw": "Yw=="}]);
    let mock = Mock::agent(move |_| wire::done_with(parts.clone()));
    let (oacp, id) = Oacp::knowing(&mock).await;
    assert_has(oacp.cli(&["send", "mock", "go"]).await.exits(0).stderr, "oacp task save t_");
    let saved = oacp.cli(&["task", "save", oacp.send(&id, "go").await["id"].str(), "out"]).await.ok();
    assert_eq!(saved, "out/a.txt\nout/2-a.txt\nout/file\n");
    assert_eq!(saved.lines().map(|path| oacp.read(path)).collect::<String>(), "abc");
}

#[tokio::test]
async fn no_table_note_or_json_holds_an_agents_control_characters() {
    let mock = Mock::agent(|_| wire::task("failed", HOSTILE)).card(json!({"name": HOSTILE, "description": HOSTILE}));
    let (oacp, id) = Oacp::knowing(&mock).await;
    let (task, url) = (oacp.send(&id, HOSTILE).await, mock.card_url());
    let commands: [&[&str]; 7] = [
        &["agent", "list"],
        &["agent", "get", &id],
        &["task", "list"],
        &["task", "get", task["id"].str()],
        &["send", "--tag", "talk", "hi"],
        &["discover", &url],
        &["check", &url, "--send", "hi"],
    ];
    for args in commands.into_iter().flat_map(|args| ["table", "json"].map(|format| [args, &["-o", format]].concat())) {
        let Output { stdout, stderr, .. } = oacp.cli(&args).await;
        assert!(
            stdout.contains("red") && !(stdout + &stderr).contains(['\u{1b}', '\u{9b}', '\u{7}', '\u{202e}']),
            "{args:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs script from util-linux"]
async fn a_terminal_sees_the_answer_as_it_comes_made_harmless() {
    let feed = Feed::new();
    let answers = feed.clone();
    let mock =
        Mock::agent(move |_| answers.answer([wire::task("working", ""), wire::chunk("first ", false)])).streaming();
    let (oacp, _) = Oacp::knowing(&mock).await;
    let (plain, mut script) = (oacp.command(&[]), std::process::Command::new("script"));
    script.args(["-qefc", "\"$OACP\" send mock go", "/dev/null"]).env_clear().env("OACP", plain.get_program());
    script.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut send = Process::spawn(script);
    until("the first chunk", async || send.stdout().contains("first ")).await;
    feed.send(wire::chunk(HOSTILE, true));
    feed.send(wire::update("completed", ""));
    assert_has(send.finish().await.ok(), "first red\u{fffd}[31m\u{fffd}2J\u{fffd}\u{fffd}end\r\n");
}

#[tokio::test]
async fn discover_maps_several_addresses_with_no_server_and_survives_a_dead_one() {
    let (one, two, dead) = (Mock::echo(), Mock::echo().card(json!({"name": "two"})), Port::reserve());
    let said = Setup::new().cli(&["discover", &one.at(""), &dead.url(), &two.card_url(), "-o", "json"]).await.exits(3);
    let agents = json!([{"name": "mock", "endpoint": one.at("/rpc")}, {"name": "two"}]);
    serde_json::from_str::<Value>(&said.stdout).unwrap().assert(json!({"agents": agents, "failures": [{}]}));
}

#[test]
fn every_command_and_flag_has_help() {
    fn check(command: &clap::Command) {
        let name = command.get_name();
        assert!(command.get_about().is_some(), "{name}");
        for arg in command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_long().is_some()) {
            assert!(arg.get_help().is_some(), "{name} {}", arg.get_id());
        }
        command.get_subcommands().for_each(check);
    }
    oacp::command().debug_assert();
    check(&oacp::command());
}

#[tokio::test]
async fn completion_scripts_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(Setup::new().cli(&["completion", shell]).await.ok(), "echo-agent");
    }
}

#[tokio::test]
async fn a_pipe_leaves_the_reason_for_a_failure_on_standard_error() {
    let mock = Mock::agent(|seen| match seen.said() {
        "late" => Answer::events([wire::chunk("half", false), wire::update("failed", "out of paper")]),
        _ => Answer::events([wire::task("failed", "out of paper")]),
    });
    let mock = mock.streaming();
    let (oacp, _) = Oacp::knowing(&mock).await;
    for when in ["early", "late"] {
        assert_has(oacp.cli(&["send", "mock", when]).await.exits(6).stderr, "failed: out of paper");
    }
}

#[tokio::test]
async fn moving_an_endpoint_says_that_the_credential_stays_behind() {
    let (mock, other) = (Mock::echo(), Mock::echo());
    let (oacp, id) = Oacp::knowing(&mock).await;
    assert_eq!(oacp.cli(&["agent", "set", &id, "--token", "-Abc"]).await.exits(0).stderr, "");
    oacp.send(&id, "hi").await;
    assert_eq!(mock.seen("/rpc")[0].header("authorization"), "Bearer -Abc");
    let moved = oacp.cli(&["agent", "set", &id, "--endpoint", &other.at("/rpc")]).await;
    assert_has(moved.exits(0).stderr, "no longer applies");
}

#[tokio::test]
async fn the_format_may_come_before_the_command() {
    let oacp = Oacp::start().await;
    for flag in [&["-o", "json"][..], &["--output=json"]] {
        assert_eq!(oacp.cli(&[flag, &["agent", "list", "--", "x"]].concat()).await.json()["items"], json!([]));
    }
    oacp.cli(&["-o"]).await.exits(2);
}
