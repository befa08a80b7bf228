//! The tools that a model agent gets from MCP servers.

use super::provider::*;
use super::*;

/// An MCP server over HTTP, whose tools answer with their own names.
pub fn tool_server(names: &'static [&str]) -> Mock {
    let server = Mock::empty();
    server.on("/mcp", move |seen| offering(names, seen));
    server
}

fn initialized(capabilities: Value) -> Answer {
    let about = json!({"name": "t", "version": "1"});
    json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about}).into()
}

fn offering(names: &[&str], seen: &Seen) -> Answer {
    match seen.method.as_str() {
        "initialize" => initialized(json!({"tools": {}})),
        "tools/list" => {
            let describe =
                |name| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
            json!({"tools": names.iter().map(describe).collect::<Vec<_>>()}).into()
        }
        "tools/call" => json!({"content": [{"type": "text", "text": seen.body["params"]["name"]}]}).into(),
        _ => Answer::status(202),
    }
}

/// The arguments of the calls that a server has got, sorted.
pub fn ran(server: &Mock) -> Vec<String> {
    let mut calls =
        Vec::from_iter(server.seen("tools/call").iter().map(|call| call.body["params"]["arguments"].to_string()));
    calls.sort();
    calls
}

fn tables(model: &Mock, server: &Mock, risk: &str) -> String {
    let tables =
        format!("[mcp_servers.files]\nurl = '{}'\ntoken = 'for-files'\n[risk_profiles.r]\n{risk}", server.at("/mcp"));
    bot(model, "mcp_servers = ['files']\nrisk_profile = 'r'") + &tables
}

async fn using(model: &Mock, server: &Mock, risk: &str) -> Oacp {
    serving(&tables(model, server, risk)).await
}

/// A trusted agent whose provider is of this type.
pub async fn scripted(kind: &str, model: &Mock, server: &Mock) -> Oacp {
    serving(&tables(model, server, FULL).replace("openai", kind)).await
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

#[tokio::test]
async fn a_model_gets_a_results_data_once_and_no_base64() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let blob = json!({"type": "resource", "resource": {"uri": "file:///a.zip", "blob": "QUFBQQ=="}});
    let results = [
        json!({"content": [text("2 rows"), blob], "structuredContent": {"file": "QUFBQQ==", "rows": [1, 2]}}),
        json!({"content": [text("{\"n\": 1}")], "structuredContent": {"n": 1}}),
        json!({"content": [text("one")], "structuredContent": {"result": "one"}}),
    ];
    let model = obedient();
    let server = Mock::empty();
    server.on("/mcp", move |seen| match seen.body["params"]["arguments"]["n"].as_u64() {
        Some(n) => results[n as usize].clone().into(),
        None => offering(&["act"], seen),
    });
    let oacp = using(&model, &server, FULL).await;
    let wanted = json!([0, 1, 2].map(|n| json!(["act", {"n": n}])));
    let first = "2 rows\n[file file:///a.zip, unknown type, 4 bytes]\n{\"file\":\"[binary]\",\"rows\":[1,2]}";
    assert_eq!(reported(&Client::new(&oacp, "bot").send(&wanted.to_string()).await), [first, "{\"n\": 1}", "one"]);
}

#[tokio::test]
async fn a_server_with_no_tools_stops_nothing() {
    let model = model(|_| says("fine"));
    let server = Mock::empty();
    server.on("/mcp", |seen| match (seen.method.as_str(), seen.earlier) {
        ("initialize", 0) => initialized(json!({"resources": {}})),
        ("tools/list", 0) => Answer::status(400),
        ("tools/list", _) => Answer::Error(-32601, "Method not found"),
        _ => offering(&[], seen),
    });
    let oacp = using(&model, &server, FULL).await;
    for _ in 0..2 {
        assert_eq!(answer(&Client::new(&oacp, "bot").send("hi").await), "fine");
    }
}
