//! The tools that a model agent gets from MCP servers.

use super::provider::*;
use super::*;

/// An MCP server over HTTP, whose tools answer with their own names.
fn tool_server(names: &'static [&str]) -> Mock {
    let server = Mock::empty();
    server.on("/mcp", move |seen| match seen.method.as_str() {
        "initialize" => Answer::Result(json!({
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"},
        })),
        "tools/list" => {
            let describe =
                |name| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
            json!({"tools": names.iter().map(describe).collect::<Vec<_>>()}).into()
        }
        "tools/call" => json!({"content": [{"type": "text", "text": seen.body["params"]["name"]}]}).into(),
        _ => Answer::status(202),
    });
    server
}

async fn using(model: &Mock, server: &Mock, risk: &str) -> Oacp {
    let tables =
        format!("[mcp_servers.files]\nurl = '{}'\ntoken = 'for-files'\n[risk_profiles.r]\n{risk}", server.at("/mcp"));
    serving(&(bot(model, "mcp_servers = ['files']\nrisk_profile = 'r'") + &tables)).await
}

#[tokio::test]
async fn a_servers_tool_is_an_act_unless_the_operator_lists_it() {
    let (model, server) = (obedient(), tool_server(&["look", "erase"]));
    let oacp = using(&model, &server, "auto_approve = ['look']").await;
    let (client, wanted) = (Client::new(&oacp, "bot"), json!([["erase", {"all": true}], ["look", {}]]).to_string());
    let task = client.begin(&wanted, json!({})).await;
    let request = pending(&oacp).await;
    request.assert(json!({"tool": "erase", "arguments": {"all": true}, "taskId": task["id"]}));
    let call = &server.wait_for("tools/call", 1).await[0];
    assert_eq!((call.body["params"]["name"].str(), call.header("authorization")), ("look", "Bearer for-files"));
    decide(&oacp, &request, true).await.is(200);
    assert_eq!(reported(&client.when(&task, "completed").await), ["erase", "look"]);

    reload(&oacp, &(oacp.read("oacp.toml") + "level = 'readonly'")).await;
    let results = reported(&client.send(&wanted).await);
    assert_has(&results[0], "read-only");
    assert_eq!(results[1], "look");
}

#[tokio::test]
async fn names_suit_providers_and_broken_arguments_run_nothing() {
    let (model, server) = (obedient(), tool_server(&["files.read", "a2a_send"]));
    let oacp = using(&model, &server, FULL).await;
    let wanted = json!([["files_read", ""], ["files__a2a_send", {}], ["files_read", "{\"path\": \"cut"]]);
    let results = reported(&Client::new(&oacp, "bot").send(&wanted.to_string()).await);
    assert_eq!(offered(&model.seen(COMPLETIONS)[0]), ["files__a2a_send", "files_read"]);
    assert_eq!(results[..2], ["files.read", "a2a_send"]);
    assert_has(&results[2], "not a JSON object");
    assert_eq!(server.seen("tools/call").len(), 2);
}

#[tokio::test]
async fn a_server_may_be_a_program() {
    let (model, peer) = (obedient(), Mock::echo());
    let other = delegator(&peer.at(""), FULL).await;
    let bridge = format!(
        "[mcp_servers.far]\ncommand = ['{}', 'mcp']\nenv = {{ OACP_URL = '{}', OACP_PANEL_TOKEN = '{}' }}\n",
        env!("CARGO_BIN_EXE_oacp"),
        other.url(),
        other.token()
    );
    let agent = bot(&model, &format!("mcp_servers = ['far']\nrisk_profile = 'r'\n[risk_profiles.r]\n{FULL}"));
    let oacp = serving(&(bridge + &agent)).await;
    let (client, wanted) = (Client::new(&oacp, "bot"), json!([["far__a2a_send", to("mock", "hi")]]).to_string());
    assert_has(&reported(&client.send(&wanted).await)[0], "echo: hi");

    reload(&oacp, &file(&(agent + "[mcp_servers.far]\ncommand = ['sh', '-c', 'echo no such folder >&2']"))).await;
    let failed = client.send(&wanted).await;
    assert_has(reason(&failed), "tool server failed");
    assert_has(oacp.task(&failed).await.to_string(), "no such folder");
}

#[tokio::test]
async fn a_server_that_refuses_initialize_is_discovered() {
    let (model, server) = (obedient(), Mock::empty());
    server.on("/mcp", |seen| {
        let result = match seen.method.as_str() {
            "server/discover" => json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}),
            "tools/list" => json!({"tools": [{"name": "look", "inputSchema": {"type": "object"}}]}),
            "tools/call" => {
                return json!({"resultType": "complete", "content": [{"type": "text", "text": "seen"}]}).into();
            }
            _ => return Answer::Error(-32601, "Method not found"),
        };
        wire::with(result, json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"})).into()
    });
    let oacp = using(&model, &server, FULL).await;
    assert_eq!(reported(&Client::new(&oacp, "bot").send(&json!([["look", {}]]).to_string()).await), ["seen"]);
}

#[tokio::test]
async fn a_program_may_tidy_up_after_its_turn_but_not_stay() {
    let (model, other) = (obedient(), serving("").await);
    let script = r#"echo $$ > pid; "$0" mcp; echo stopping >&2; echo yes > tidied; exec sleep 600"#;
    let bridge = format!(
        "[mcp_servers.far]\ncommand = ['sh', '-c', '{script}', '{}']\nenv = {{ OACP_URL = '{}', OACP_PANEL_TOKEN = '{}' }}\n",
        env!("CARGO_BIN_EXE_oacp"),
        other.url(),
        other.token()
    );
    let agent = bot(&model, "mcp_servers = ['far']\ncwd = 'work'");
    let oacp = Setup::new().config(&file(&(bridge + &agent))).file("work/pid", "").start().await;
    Client::new(&oacp, "bot").send("[]").await;
    until("the server to tidy up", async || oacp.path("work/tidied").exists()).await;
    let pid = rustix::process::Pid::from_raw(oacp.read("work/pid").trim().parse().unwrap()).unwrap();
    until("the server to be killed", async || rustix::process::test_kill_process(pid).is_err()).await;
}

#[tokio::test]
async fn a_program_is_sandboxed_unless_its_table_says_otherwise() {
    let model = obedient();
    let script =
        "grep -q paired_tokens oacp.toml && r=open || r=closed; touch work/made && w=open || w=closed; echo $r-$w >&2";
    for (mode, found) in [("default", "closed-open"), ("strict", "closed-closed"), ("off", "open-open")] {
        let server = format!("[mcp_servers.m]\ncommand = ['sh', '-c', '{script}']\nsandbox = '{mode}'\n");
        let oacp = Setup::new()
            .config(&file(&(server + &bot(&model, "mcp_servers = ['m']"))))
            .file("work/kept", "")
            .start()
            .await;
        let task = Client::new(&oacp, "bot").send("[]").await;
        assert_has(oacp.task(&task).await.to_string(), found);
    }
}
