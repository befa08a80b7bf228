//! Submitting, reading, listing and forgetting tasks.

use crate::support::*;

#[tokio::test]
async fn a_task_records_what_was_asked_what_came_back_and_what_went_over_the_wire() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let task = oacp.submit(&id, json!({"text": "hi", "contextId": "mine", "metadata": {"a_b": 1}})).await;
    task.assert(json!({
        "agentId": id, "agentName": "mock", "agentUrl": mock.card_url(), "endpoint": mock.at("/rpc"),
        "remoteTaskId": wire::TASK, "state": "completed", "title": "hi", "inputText": "hi", "text": "echo: hi",
        "artifactCount": 1, "messageCount": 1, "direction": "outbound", "conversationId": task["id"],
        "request": {"text": "hi", "contextId": "mine", "metadata": {"a_b": 1}}, "response": {"id": wire::TASK},
        "events": [{"kind": "submit"}, {"kind": "response"}],
        "exchanges": [{"method": "POST", "url": mock.at("/rpc"), "status": 200}],
    }));
    ["error", "parentId", "broadcastId"].into_iter().for_each(|key| assert_eq!(task.get(key), Some(&Value::Null)));
    mock.seen("SendMessage")[0].body["params"]
        .assert(json!({"metadata": {"a_b": 1}, "message": {"contextId": "mine"}}));
    let expected = json!({"stats": {"taskCount": 1, "activeTaskCount": 0}, "tasks": [{"id": task["id"]}], "lastCall": {"worked": true}});
    oacp.agent(&id).await.assert(expected);
}

#[tokio::test]
async fn digits_survive_both_ways_and_the_disk() {
    const NUMBERS: &str = r#"{"n":[9007199254740993,3.0,1E3]}"#;
    let answer =
        r#"{"result":{"task":{"id":"r","status":{"state":"completed"},"artifacts":[{"parts":[{"data":N}]}]}}}"#;
    let mock = Mock::agent(move |_| Answer::json(answer.replace('N', NUMBERS)));
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let body = format!(r#"{{"parts":[{{"data":{NUMBERS}}}],"metadata":{NUMBERS}}}"#);
    let task = oacp.panel().request("POST", &agent_path(&id, "/tasks")).body(body).await.is(201)["task"].take();
    assert_eq!(mock.seen("/rpc")[0].text.matches(NUMBERS).count(), 2);
    oacp.restart().await;
    assert_eq!(oacp.task(&task).await["text"], NUMBERS);
    assert_has(oacp.cli(&["task", "get", task["id"].str(), "-o", "json"]).await.ok(), NUMBERS);
}

#[tokio::test]
async fn bad_input_is_refused_and_nothing_is_sent_or_stored() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let submit = |body| oacp.panel().post(&agent_path(&id, "/tasks"), body);
    let bad = json!([{}, [], {"text": " \n"}, {"text": 1}, {"parts": [{"raw": "%%"}]}, {"parts": [{}]},
        {"text": "x", "metadata": []}, {"text": "x", "wait": "soon"}]);
    for body in bad.list() {
        assert_eq!(submit(body.clone()).await.is(422).key_names(), "code detail", "{body}");
    }
    submit(json!({"text": "x".repeat((10 << 20) + 1)})).await.is(413);
    oacp.panel().post("/agents/a_0000000000000000/tasks", json!({"text": "x"})).await.is(404);
    for query in ["limit=0", "limit=201", "state=done", "direction=up", "cursor=x"] {
        oacp.panel().get(&format!("/tasks?{query}")).await.is(422);
    }
    for path in ["/tasks/%00", "/broadcasts/%00", "/agents/%00"] {
        oacp.panel().get(path).await.is(404);
    }
    assert_eq!(oacp.panel().all("/tasks", &[("agentId", "\0")]).await, json!([]));
    assert!(oacp.panel().all("/tasks", &[]).await == json!([]) && mock.seen("/rpc").is_empty());
}

#[tokio::test]
async fn a_failed_send_is_an_error_only_if_the_agent_surely_did_not_take_it() {
    let mock = Mock::agent(|seen| match seen.said() {
        "refusal" => Answer::Error(-32005, "wrong type"),
        "internal" => Answer::Error(-32603, "oops"),
        "garbage" => Answer::json("<html>"),
        status => Answer::status(status.parse().unwrap()),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let cases = [("refusal", "error"), ("401", "error"), ("429", "error")];
    for (text, state) in cases.into_iter().chain(["internal", "garbage", "502", "200"].map(|text| (text, "unknown"))) {
        let task = oacp.send(&id, text).await;
        assert!(task["state"] == state && task["error"].is_string() && task["text"] == "", "{task}");
        for action in ["/refresh", "/cancel"] {
            oacp.panel().post(&task_path(&task, action), json!({})).await.is(409);
        }
    }
    assert_eq!(mock.seen("/rpc").len(), 7);
    oacp.agent(&id).await.assert(json!({"agent": {"status": "ok"}, "lastCall": {"worked": false}}));
}

#[tokio::test]
async fn lists_filter_page_and_cut_long_texts_but_search_all_of_them() {
    let mock = Mock::agent(|seen| match seen.said() {
        "ask" | "" => wire::task("input-required", "Which?"),
        _ => wire::done(&format!("{}Nadel", "é".repeat(3000))),
    });
    let (oacp, id) = Oacp::knowing(&mock).await;
    let other = oacp.add(&mock.shelve("other", json!({}))).await;
    let (long, asked) = (oacp.send(&id, &"語".repeat(2500)).await, oacp.send(&id, "ask").await);
    let last = oacp.send(&other, "50%\0_ÖL").await;
    let finds = async |query: &[(&str, &str)], expected: &[&Value]| {
        let ids: Vec<&str> = expected.iter().map(|task| task["id"].str()).collect();
        assert_eq!(oacp.panel().all("/tasks", query).await.each("id"), ids, "{query:?}");
    };
    finds(&[("limit", "1")], &[&last, &asked, &long]).await;
    finds(&[("state", "active")], &[&asked]).await;
    finds(&[("state", "completed"), ("agentId", &id)], &[&long]).await;
    finds(&[("direction", "inbound")], &[]).await;
    finds(&[("q", "nADEL"), ("limit", "1")], &[&last, &long]).await;
    finds(&[("q", "%")], &[&last]).await;
    finds(&[("q", "_öl")], &[&last]).await;
    finds(&[("q", "REMOTE-1")], &[&last, &asked, &long]).await;
    let lengths = |task: &Value| ["title", "inputText", "text"].map(|key| task[key].str().chars().count());
    assert_eq!(lengths(&oacp.panel().all("/tasks", &[]).await[2]), [60, 2000, 2000]);
    assert_eq!(lengths(&long), [60, 2500, 3005]);
    let counts = json!({"tasks": {"total": 3, "active": 1, "byState": {"completed": 2, "input-required": 1}}});
    oacp.panel().get("/summary").await.is(200).assert(counts);
}

#[tokio::test]
async fn a_task_outlives_its_agent_until_it_is_forgotten() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    let (task, panel) = (oacp.send(&id, "hi").await, oacp.panel());
    panel.delete(&agent_path(&id, "")).await.is(204);
    assert_eq!(oacp.task(&task).await["agentName"], "mock");
    panel.post(&task_path(&task, "/messages"), json!({"text": "more"})).await.is(409);
    panel.delete(&task_path(&task, "")).await.is(204);
    for rest in ["", "/events", "/activity", "/transcript"] {
        panel.get(&task_path(&task, rest)).await.is(404);
    }
    panel.delete(&task_path(&task, "")).await.is(404);
    panel.get("/summary").await.is(200).assert(json!({"tasks": {"total": 0}}));
}
