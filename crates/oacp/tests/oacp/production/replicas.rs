//! Several servers on one PostgreSQL database.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_one_replica_registers_or_sends_the_other_shows_at_once() {
    let (mock, (a, b)) = (Mock::echo(), two_replicas(Setup::new()).await);
    let mut events = b.panel().get("/events").events().await;
    let record = a.anonymous().post("/v1/agents", json!({"url": mock.card_url()})).await.is(201);
    let (id, path) = (record["id"].str(), format!("/v1/agents/{}", record["id"].str()));
    b.anonymous().get(&path).await.is(200).assert(json!({"cardHash": record["cardHash"]}));
    let registered = events.find(|event| event.name == "agent").await;

    let task = a.send(id, "hi").await;
    b.task(&task).await.assert(json!({"state": "completed", "text": "echo: hi"}));
    let is_the_end = |event: &Event| includes(&event.data, &json!({"id": task["id"], "state": "completed"}));
    let end = events.find(is_the_end).await;
    let mut resumed = a.panel().get("/events").header("last-event-id", &registered.id).events().await;
    assert_eq!(resumed.find(is_the_end).await, end);

    b.anonymous().delete(&path).header("x-adp-token", record["manageToken"].str()).await.is(204);
    until("the agent to go", async || a.anonymous().get(&path).await.status == 404).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_turn_is_watched_and_canceled_through_another_replica() {
    let (a, b) = two_replicas(holding()).await;
    let canceled = begin_turn(&a, "canceled").await;
    let answer = call_worker(&b, "CancelTask", json!({"id": canceled["id"]})).await.is(200);
    assert_eq!(answer["result"]["status"]["state"], wire::state("canceled"));

    // The agent has one slot, so this begins only once the other turn has been stopped.
    let watched = begin_turn(&a, "watched").await;
    let stream = call_worker(&b, "SubscribeToTask", json!({"id": watched["id"]})).events().await;
    release_turns(&a);
    let events = stream.rest().await;
    assert_eq!(events.last().unwrap()["result"]["statusUpdate"]["status"]["state"], wire::state("completed"));
    b.task(&watched).await.assert(json!({"text": "watched"}));
    a.task(&canceled).await.assert(json!({"state": "canceled"}));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_approval_and_a_revocation_count_on_every_replica() {
    let mock = Mock::echo();
    let (a, b) = two_replicas(Setup::new().config(&(AGENTS.to_owned() + &delegating_to(&mock)))).await;
    let (approval, answer) = ask_to_delegate(&a).await;
    b.panel().post(&format!("/approvals/{}", approval["id"].str()), json!({"approve": true})).await.is(200);
    assert_has(answer.await.unwrap().text(), "echo: may I");

    let code = a.panel().post("/pairing-codes", json!({})).await.is(201);
    let paired = b.anonymous().request("POST", "/pair").header("x-pairing-code", code["code"].str()).await.is(200);
    let call = || a.rpc("echo", "SendMessage", wire::send("hi")).bearer(paired["token"].str());
    call().await.is(200);
    let callers = b.panel().get("/callers").await.is(200);
    b.panel().delete(&format!("/callers/{}", callers["items"][0]["id"].str())).await.is(204);
    call().await.is(401);
}

/// How many heartbeats, two seconds apart, this replica has had. Unlike a clock, they slow down with the machine.
async fn beats(oacp: &Oacp) -> i64 {
    let sql = format!("SELECT CAST(beat AS TEXT) FROM replicas WHERE body LIKE '%:{}\"%'", oacp.port.number);
    select(oacp.postgres().unwrap().url.as_str(), &sql).await.parse().unwrap()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_dead_replicas_tasks_turns_webhooks_and_probes_are_taken_over() {
    let (done, (mut a, b)) = (Gate::default(), two_replicas(holding().flags(&["--probe-interval", "1"])).await);
    let is_done = done.clone();
    let mock = Mock::agent(move |_| if is_done.is_open() { wire::done("late") } else { wire::task("working", "") });
    mock.on("/hook", |_| Answer::status(200));
    let followed = a.send(&a.add(&mock.card_url()).await, "hi").await;
    let (running, queued) = (begin_turn(&a, "running").await, queue_turn(&a, "queued").await);
    let hook = json!({"taskId": queued["id"], "url": mock.at("/hook")});
    call_worker(&a, "CreateTaskPushNotificationConfig", hook).await.is(200);

    a.kill().await;
    let (before, died) = (beats(&b).await, std::time::Instant::now());
    done.open();
    release_turns(&b);
    b.task_when(&running, json!({"state": "failed"})).await;
    assert!(beats(&b).await - before < 10, "the takeover took more than 20 s of heartbeats");
    println!("taken over after {:.1?}", died.elapsed());
    b.task_when(&followed, json!({"state": "completed", "text": "late"})).await;
    b.task_when(&queued, json!({"state": "completed", "text": "queued"})).await;
    until("the webhook", async || mock.seen("/hook").iter().any(|seen| seen.text.contains("COMPLETED"))).await;
    mock.wait_for(CARD_PATH, mock.seen(CARD_PATH).len() + 2).await;
    assert_eq!((mock.seen("SendMessage").len(), b.read("runs").as_str()), (1, "running\nqueued\n"));
    b.panel().get("/replicas").await.is(200).assert(json!({"items": [{"current": true}]}));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_paused_replica_cannot_write_over_its_successor() {
    let (feed, (a, b)) = (Feed::new(), two_replicas(holding()).await);
    let stream = feed.clone();
    let mock = Mock::agent(move |seen| match seen.method.as_str() {
        "SendStreamingMessage" => stream.answer([wire::task("working", ""), wire::chunk("first", false)]),
        "GetTask" => wire::with(wire::done("the successor's"), wire::task("working", "")).into(),
        _ => Answer::Error(-32004, "unsupported"),
    });
    let mock = mock.streaming();
    let streamed = a.submit(&a.add(&mock.card_url()).await, json!({"text": "go", "wait": false})).await;
    let (running, queued) = (begin_turn(&a, "running").await, queue_turn(&a, "queued").await);
    b.task_when(&streamed, json!({"text": "first"})).await;

    a.process.signal(Signal::STOP);
    feed.send(wire::chunk(" stale", true));
    feed.send(wire::update("failed", "stale"));
    release_turns(&a);
    let expected = [
        (streamed, json!({"state": "working", "text": "the successor's"})),
        (running, json!({"state": "failed", "artifactCount": 0})),
        (queued, json!({"state": "completed", "text": "queued"})),
    ];
    for (task, outcome) in &expected {
        b.task_when(task, outcome.clone()).await;
    }
    a.process.signal(Signal::CONT);
    until("it to let go", async || metric(&a, "oacp_tasks_driven").await == Some(0.0)).await;
    for (task, outcome) in expected {
        a.task(&task).await.assert(outcome);
    }
    assert_eq!(a.read("runs"), "running\nqueued\n");
    until("it to join again", async || b.panel().get("/replicas").await.is(200)["items"].list().len() == 2).await;
    a.task_when(&queue_turn(&a, "again").await, json!({"state": "completed"})).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn registration_limits_hold_across_replicas() {
    let setup = Setup::new().flags(&["--register-per-hour", "8", "--max-agents-per-domain", "3"]);
    let (mock, (a, b)) = (Mock::empty(), two_replicas(setup).await);
    let attempts = (0..12).map(|n| {
        let url = mock.put(&format!("/{n}.json"), wire::card("one of many", &mock.at("/rpc")));
        [&a, &b][n % 2].anonymous().post("/v1/agents", json!({"url": url})).into_future()
    });
    let replies = join_all(attempts).await;
    let count =
        |status, why| replies.iter().filter(|reply| reply.status == status && reply.text().contains(why)).count();
    assert_eq!((count(201, ""), count(429, "one host"), count(429, "an hour")), (3, 5, 4));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_reload_reaches_every_replica() {
    let (a, b) = two_replicas(publishing()).await;
    a.write("oacp.toml", format!("{AGENTS}[agents.new]\necho = true\na2a = {{ published = true }}"));
    let hash = a.panel().post("/reload", json!({})).await.is(200)["configHash"].take();
    let both = json!({"items": [{"configHash": hash}, {"configHash": hash}]});
    until("both to show the new file", async || includes(&a.panel().get("/replicas").await.is(200), &both)).await;
    b.rpc("new", "SendMessage", wire::send("hi")).bearer(CALLER).await.is(200);

    b.write("oacp.toml", AGENTS);
    b.process.signal(Signal::HUP);
    until("the agent to go", async || a.anonymous().get(&format!("/a2a/new{CARD_PATH}")).await.status == 404).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_migrate_once_and_one_with_another_key_does_not_start() {
    let setup = Setup::new();
    let replicas = join_all((0..4).map(|_| setup.replica().start())).await;
    assert_eq!(
        select(setup.postgres().unwrap().url.as_str(), "SELECT CAST(COUNT(*) AS TEXT) FROM oacp_format").await,
        "1"
    );
    assert_has(setup.replica().env("OACP_SECRET_KEY", KEY).refusal().await, "another key");
    assert_has(setup.replica().env("OACP_SECRET_KEY", "").refusal().await, "needs OACP_SECRET_KEY");
    assert_eq!(replicas[0].panel().get("/replicas").await.is(200)["items"].list().len(), 4);
}
