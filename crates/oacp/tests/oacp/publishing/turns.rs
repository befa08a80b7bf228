//! The order of turns, and what a crash does to them.

use super::*;

async fn started(oacp: &Oacp, lines: &str) {
    until(lines, async || oacp.read("started") == lines).await;
}

#[tokio::test]
async fn turns_queue_up_to_a_limit() {
    let oacp = serving(&script("held", HELD, "max_concurrent = 1\nmax_queued = 2")).await;
    let client = Client::new(&oacp, "held");
    client.begin("a", json!({})).await;
    started(&oacp, "a\n").await;
    let (dropped, queued) = (client.begin("b", json!({})).await, client.begin("c", json!({})).await);
    let full = client.call("SendMessage", wire::send("d")).await;
    assert_eq!((full.status, full.header("retry-after")), (429, "1"));
    assert_eq!(ledger(&oacp).await.each("state"), ["submitted", "submitted", "working"]);
    client.cancel(&dropped).await;
    ["c", "a"].iter().for_each(|name| oacp.write(name, ""));
    client.when(&queued, "completed").await;
    assert_eq!(oacp.read("started"), "a\nc\n");
}

#[tokio::test]
async fn a_context_runs_one_turn_at_a_time() {
    let oacp = serving(&script("held", HELD, "")).await;
    let (client, context) = (Client::new(&oacp, "held"), json!({"contextId": "chat"}));
    let running = client.begin("a", context.clone()).await;
    started(&oacp, "a\n").await;
    client.begin("b", context.clone()).await;
    let last = client.begin("c", context).await;
    assert_eq!(client.error("SendMessage", saying("x", json!({"taskId": running["id"]}))).await, -32004);
    client.begin("apart", json!({})).await;
    started(&oacp, "a\napart\n").await;
    ["c", "b", "a"].iter().for_each(|name| oacp.write(name, ""));
    client.when(&last, "completed").await;
    assert_eq!(oacp.read("started"), "a\napart\nb\nc\n");
}

#[tokio::test]
async fn a_crash_fails_the_running_turn_and_keeps_the_others() {
    let mut oacp = serving(&(script("held", HELD, "max_concurrent = 1") + &script("asks", ASKS, JSONL))).await;
    let (held, asks) = (Client::new(&oacp, "held"), Client::new(&oacp, "asks"));
    let running = held.begin("a", json!({})).await;
    started(&oacp, "a\n").await;
    let (queued, waiting) = (held.begin("b", json!({})).await, asks.send("hi").await);
    oacp.write("b", "");
    oacp.crash().await;
    assert_has(reason(&held.when(&running, "failed").await), "not run again");
    assert_eq!(answer(&held.when(&queued, "completed").await), "b");
    assert_eq!(answer(&asks.send_with("this", json!({"taskId": waiting["id"]})).await), "that one");
    assert_eq!(oacp.read("started"), "a\nb\n");
}

#[tokio::test]
async fn retention_deletes_the_folders_of_contexts_that_have_not_been_used() {
    let mut oacp = serving(&script("keeps", r#"cat > "$A2A_STATE_DIR/note""#, "")).await;
    let client = Client::new(&oacp, "keeps");
    for context in ["left", "used"] {
        client.send_with(context, json!({"contextId": context})).await;
    }
    for folder in oacp.context_folders() {
        std::fs::File::open(folder).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    client.send_with("again", json!({"contextId": "used"})).await;
    oacp.flags.extend(["--retain-days".into(), "30".into()]);
    oacp.restart().await;
    until("the old folder to go", async || oacp.context_folders().len() == 1).await;
    assert_eq!(std::fs::read_to_string(oacp.context_folders()[0].join("note")).unwrap(), "again");
}
