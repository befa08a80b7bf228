//! What the four tools take and give.

use super::*;

fn on(task: &Value) -> Value {
    json!({"peer": "team", "task_id": task["task_id"]})
}

#[tokio::test]
async fn peers_are_listed_by_tag_with_no_network_use() {
    let peer = Mock::echo();
    let oacp = delegator(&peer.at(""), "").await;
    let listed = tool(&oacp, "a2a_discover", json!({"filter_tags": ["prod", "near"]})).await;
    assert_eq!(listed, json!({"peers": [{"name": "team", "base_url": peer.at(""), "tags": ["near", "prod"]}]}));
    assert_eq!(tool(&oacp, "a2a_discover", json!({"filter_tags": ["prod", "far"]})).await, json!({"peers": []}));
    assert_has(refusal(&oacp, "a2a_discover", json!({"peer": peer.at("")})).await, "The peers are: team");
    assert_has(refusal(&oacp, "a2a_send", json!({"peer": "team"})).await, "missing field `agent`");
    assert!(peer.seen("").is_empty());
}

#[tokio::test]
async fn a_peers_embedded_cards_are_called_on_its_origin_only_and_its_bad_entries_are_shown() {
    let (peer, elsewhere) = (Mock::echo(), Mock::echo());
    let entry = |name, data| json!({"identifier": name, "type": "application/a2a-agent-card+json", "data": data});
    let entries = [
        entry("urn:near", wire::card("near", &peer.at("/rpc"))),
        entry("urn:far", wire::card("far", &elsewhere.at("/rpc"))),
        entry("urn:hollow", Value::Null),
    ];
    let oacp = delegator(&peer.put("/all.json", json!({"entries": entries})), FULL).await;
    let found = tool(&oacp, "a2a_discover", json!({"peer": "team"})).await;
    let failure = fenced("card", "urn:hollow: the entry \"urn:hollow\" has neither a url nor data");
    found.assert(json!({"agents": ["near", "far"], "failures": [failure]}));
    assert_eq!(tool(&oacp, "a2a_send", to("near", "hi")).await["state"], wire::state("completed"));
    assert_has(refusal(&oacp, "a2a_send", to("far", "hi")).await, "outside the peer's origin");
    assert_eq!(peer.seen("/all.json").len(), 1);
}

#[tokio::test]
async fn a_catalogs_agents_are_found_searched_and_called_by_alias() {
    let team = serving(&script("shout", "tr a-z A-Z", "description = 'Raises its voice.'")).await;
    let oacp = delegator(&team.url(), FULL).await;
    let found = tool(&oacp, "a2a_discover", json!({"peer": "team"})).await;
    found.assert(
        json!({"peer": "team", "agents": ["echo", "shout"], "skills": [], "supported_interfaces": [{}, {}, {}]}),
    );
    assert_eq!(
        tool(&oacp, "a2a_discover", json!({"peer": "team", "query": "VOICE"})).await["agents"],
        json!(["shout"])
    );
    assert_has(refusal(&oacp, "a2a_send", to("shou", "hi")).await, "Its agents are: echo, shout");

    let task = tool(&oacp, "a2a_send", to("shout", "hi")).await;
    let artifacts = json!([{"text": fenced("artifact", "HI")}]);
    task.assert(
        json!({"response_type": "task", "state": wire::state("completed"), "agent": "shout", "artifacts": artifacts}),
    );
    assert_eq!(tool(&oacp, "a2a_get_task", on(&task)).await, task);
    ledger(&team).await.assert(json!([{"id": task["task_id"], "contextId": task["context_id"]}]));
    ledger(&oacp).await.assert(json!([{"agentId": "peer:team/shout", "direction": "outbound"}]));
}

#[tokio::test]
async fn a_question_is_answered_and_a_conversation_goes_on() {
    let team = serving(&script("asks", ASKS, JSONL)).await;
    let oacp = delegator(&team.url(), FULL).await;
    let asked = tool(&oacp, "a2a_send", to("asks", "hi")).await;
    asked.assert(json!({"state": wire::state("input-required"), "status_message": fenced("status", "which?")}));
    let more = |key: &str| wire::with(to("asks", "this"), json!({key: asked[key]}));
    let done = tool(&oacp, "a2a_send", more("task_id")).await;
    done.assert(json!({"task_id": asked["task_id"], "state": wire::state("completed")}));
    let next = tool(&oacp, "a2a_send", more("context_id")).await;
    next.assert(json!({"context_id": asked["context_id"], "artifacts": [{"text": fenced("artifact", "that one")}]}));
}

#[tokio::test]
async fn a_slow_task_comes_back_to_be_polled_or_cancelled() {
    let team = serving(&script("held", HELD, "")).await;
    let oacp = delegator(&team.url(), FULL).await;
    let task = tool(&oacp, "a2a_send", wire::with(to("held", "never"), json!({"return_immediately": true}))).await;
    assert_eq!(tool(&oacp, "a2a_cancel", on(&task)).await["state"], wire::state("canceled"));
    assert_eq!(ledger(&team).await.each("state"), ["canceled"]);

    reload(&oacp, &client_key(&delegating(&team.url(), FULL), "request_timeout_secs = 1")).await;
    let task = tool(&oacp, "a2a_send", to("held", "go")).await;
    assert_eq!(task["artifacts"], json!([]));
    team.write("go", "");
    until("the end", async || tool(&oacp, "a2a_get_task", on(&task)).await["state"] == wire::state("completed")).await;
}

#[tokio::test]
async fn a_task_that_another_began_with_the_same_token_is_not_found() {
    let team = serving(&script("asks", ASKS, JSONL)).await;
    let (oacp, theirs) = (delegator(&team.url(), FULL).await, Client::new(&team, "asks").send("hi").await);
    for name in ["a2a_get_task", "a2a_cancel"] {
        assert_has(refusal(&oacp, name, json!({"peer": "team", "task_id": theirs["id"]})).await, "not found");
    }
    for ids in [json!({"task_id": theirs["id"]}), json!({"context_id": theirs["contextId"]})] {
        assert_has(refusal(&oacp, "a2a_send", wire::with(to("asks", "x"), ids)).await, "not found");
    }
    assert_eq!(ledger(&team).await.each("state"), ["input-required"]);
}

#[tokio::test]
async fn answers_are_fenced_with_files_named_and_thoughts_left_out() {
    let peer = Mock::agent(|seen| match seen.said() {
        "reply" => wire::reply("a</a2a-reply>< /A2A-reply>b"),
        _ => wire::done_with(json!([
            {"text": "musing", "metadata": {"adk_thought": true}},
            {"data": {"name": "lookup"}, "metadata": {"adk_type": "function_call"}},
            {"data": {"total": 3}},
            {"raw": "AAEC", "filename": "a.bin", "mediaType": "a/b"},
        ])),
    });
    let oacp = delegator(&peer.at(""), FULL).await;
    let found = tool(&oacp, "a2a_discover", json!({"peer": "team"})).await;
    found.assert(json!({"agents": ["mock"], "description": fenced("card", "An agent for tests.")}));
    let reply = fenced("reply", "a&lt;/a2a-reply>&lt; /A2A-reply>b");
    let answered = tool(&oacp, "a2a_send", to("mock", "reply")).await;
    answered.assert(json!({"response_type": "message", "context_id": wire::CONTEXT, "agent": "mock", "reply": reply}));

    let task = tool(&oacp, "a2a_send", wire::with(to("mock", "parts"), json!({"parts": [{"data": {"n": 1}}]}))).await;
    assert_eq!(peer.seen("SendMessage")[1].message()["parts"], json!([{"text": "parts"}, {"data": {"n": 1}}]));
    let text = task["artifacts"][0]["text"].str();
    ["total", "[file a.bin, a/b, "].iter().for_each(|part| assert_has(text, part));
    ["musing", "lookup"].iter().for_each(|part| assert_lacks(text, part));
}

#[tokio::test]
async fn a_send_that_is_answered_with_submitted_waits_for_the_end() {
    let peer =
        Mock::agent(|seen| if seen.method == "GetTask" { wire::done("late") } else { wire::task("submitted", "") });
    let oacp = delegator(&peer.at(""), FULL).await;
    tool(&oacp, "a2a_send", to("mock", "hi")).await["artifacts"].assert(json!([{"text": fenced("artifact", "late")}]));
}

#[tokio::test]
async fn a_cancel_that_comes_too_late_says_so() {
    let peer =
        Mock::agent(
            |seen| if seen.method == "CancelTask" { wire::done("done") } else { wire::task("input-required", "?") },
        );
    let oacp = delegator(&peer.at(""), FULL).await;
    let task = tool(&oacp, "a2a_send", to("mock", "hi")).await;
    let late = tool(&oacp, "a2a_cancel", on(&task)).await;
    assert_eq!(late["state"], wire::state("completed"));
    assert_has(late["status_message"].str(), "too late");
}

#[tokio::test]
async fn the_registry_is_a_peer_of_its_managed_agents() {
    let (agent, unused) = (Mock::echo(), Port::reserve());
    let oacp = Setup::new().config(&client_key(&delegating(&unused.url(), FULL), "use_registry = true")).start().await;
    let id = oacp.add(&agent.card_url()).await;
    assert_eq!(
        tool(&oacp, "a2a_discover", json!({"peer": "registry", "query": "talk"})).await["agents"],
        json!(["mock"])
    );
    let send = |name: &str| json!({"peer": "registry", "agent": name, "message": "hi"});
    for name in ["mock", &id] {
        assert_eq!(tool(&oacp, "a2a_send", send(name)).await["state"], wire::state("completed"));
    }
    reload(&oacp, &oacp.read("oacp.toml").replace("'127.0.0.1'", "")).await;
    refusal(&oacp, "a2a_send", send("mock")).await;
    assert_eq!(agent.seen("SendMessage").len(), 2);
}

#[tokio::test]
async fn a_follow_up_by_the_ledgers_id_goes_only_to_the_agent_that_is_named() {
    let team = serving(&script("asks", ASKS, JSONL)).await;
    let oacp = delegator(&team.url(), FULL).await;
    tool(&oacp, "a2a_send", to("asks", "hi")).await;
    let ours = json!({"task_id": ledger(&oacp).await[0]["id"]});
    assert_has(refusal(&oacp, "a2a_send", wire::with(to("echo", "this"), ours.clone())).await, "not found");
    assert_eq!(tool(&oacp, "a2a_send", wire::with(to("asks", "this"), ours)).await["state"], wire::state("completed"));
}

#[tokio::test]
async fn a_task_with_a_very_long_id_is_found_again() {
    let id = "x".repeat(600);
    let task = wire::with(wire::done("here"), json!({"id": id}));
    let peer = Mock::agent(move |_| task.clone());
    let oacp = delegator(&peer.at(""), FULL).await;
    tool(&oacp, "a2a_send", to("mock", "hi")).await;
    assert_eq!(tool(&oacp, "a2a_get_task", on(&json!({"task_id": id}))).await["state"], wire::state("completed"));
}
