use super::*;

#[tokio::test]
async fn readonly_refuses_acts_before_any_network_use() {
    let peer = Mock::echo();
    let oacp = delegator(&peer.at(""), "level = 'readonly'\nauto_approve = ['*', 'a2a_send']").await;
    assert_has(refusal(&oacp, "a2a_send", to("mock", "hi")).await, "Nothing was sent");
    assert!(peer.seen("").is_empty());
    tool(&oacp, "a2a_discover", json!({"peer": "team"})).await;
}

#[tokio::test]
async fn with_no_profile_an_act_waits_for_the_operator() {
    let peer = Mock::echo();
    let oacp = Setup::new().config(&delegating(&peer.at(""), FULL).replace("risk_profile = 'mine'", "")).start().await;
    let mut denied = call(&oacp, "a2a_send", to("mock", "no")).await;
    let request = pending(&oacp).await;
    request.assert(json!({"tool": "a2a_send", "arguments": to("mock", "no")}));
    let id = request["id"].str();
    assert_eq!(denied.next().await.unwrap().data["params"]["message"], "Waiting for the operator's approval");
    assert_has(oacp.cli(&["approval", "list"]).await.ok(), r#""message":"no""#);
    let told = oacp.cli(&["approval", "deny", id]).await.exits(0).stderr;
    assert_has(told, "Denied a2a_send to mock at team: “no”, asked by an MCP client");
    assert_has(failure(denied).await, "denied a2a_send. Nothing was sent");
    decide(&oacp, &request, true).await.is(404);
    assert!(peer.seen("").is_empty());

    let approved = call(&oacp, "a2a_send", to("mock", "yes")).await;
    oacp.cli(&["approval", "approve", pending(&oacp).await["id"].str()]).await.ok();
    assert_eq!(outcome(approved).await["structuredContent"]["state"], wire::state("completed"));
    assert_eq!(verdicts(&oacp).await, json!(["approved", "denied"]));
}

#[tokio::test]
async fn auto_approve_covers_what_it_names_and_the_rest_times_out() {
    let peer =
        Mock::agent(|seen| wire::task(if seen.method == "CancelTask" { "canceled" } else { "input-required" }, ""));
    let oacp = delegator(&peer.at(""), "auto_approve = ['a2a_send']\napproval_timeout_secs = 1").await;
    tool(&oacp, "a2a_send", to("mock", "hi")).await;
    let task = json!({"peer": "team", "task_id": wire::TASK});
    assert_has(refusal(&oacp, "a2a_cancel", task.clone()).await, "timed out");
    assert_eq!((verdicts(&oacp).await, peer.seen("CancelTask").len()), (json!(["expired"]), 0));
    reload(&oacp, &delegating(&peer.at(""), "auto_approve = ['*']")).await;
    assert_eq!(tool(&oacp, "a2a_cancel", task).await["state"], wire::state("canceled"));
}

#[tokio::test]
async fn hanging_up_or_turning_the_client_off_withdraws_a_request() {
    let peer = Mock::echo();
    let oacp = delegator(&peer.at(""), "").await;
    let abandoned = call(&oacp, "a2a_send", to("mock", "hi")).await;
    let request = pending(&oacp).await;
    drop(abandoned);
    until("a withdrawal", async || verdicts(&oacp).await == json!(["withdrawn"])).await;
    decide(&oacp, &request, true).await.is(404);

    let cut = call(&oacp, "a2a_send", to("mock", "hi")).await;
    pending(&oacp).await;
    reload(&oacp, &turned_off(&oacp)).await;
    assert_has(failure(cut).await, "turned off");
    until("another", async || verdicts(&oacp).await == json!(["withdrawn", "withdrawn"])).await;
    assert!(peer.seen("").is_empty());
}

#[tokio::test]
async fn what_waits_for_approval_is_bounded_in_bytes() {
    let peer = Mock::echo();
    let oacp = delegator(&peer.at(""), "").await;
    let (large, mut waiting) = (to("mock", &"x".repeat(9 << 20)), Vec::new());
    for count in 1..=3 {
        waiting.push(call(&oacp, "a2a_send", large.clone()).await);
        let is_held = async || oacp.panel().get("/summary").await.is(200)["attention"]["approvals"] == count;
        until("the request to wait", is_held).await;
    }
    assert_has(refusal(&oacp, "a2a_send", large).await, "too much already waits");
}
