//! Where streams end, the order of lists, files for text programs, and cards for other origins.

use oacp_protocol::Part;

use super::*;

#[tokio::test]
async fn a_subscription_ends_at_a_question_whether_it_began_before_or_after() {
    let held = format!("until [ -e go ]; do sleep 0.05; done; {ASKS}");
    let oacp = serving(&script("asks", &held, JSONL)).await;
    let client = Client::new(&oacp, "asks");
    let old = Client { http: Http::new(&(oacp.url() + "/a2a/asks")).bearer(ONE) };
    let id = json!({"id": client.begin("hi", json!({})).await["id"]});
    for _ in ["before", "after"] {
        let events = client.call("SubscribeToTask", id.clone()).events().await;
        let old_events = old.call("tasks/resubscribe", id.clone()).events().await;
        oacp.write("go", "");
        let question = json!({"statusUpdate": {"status": {"state": wire::state("input-required")}}});
        events.rest().await.last().unwrap()["result"].assert(question);
        let question = json!({"status": {"state": "input-required"}, "final": true});
        old_events.rest().await.last().unwrap()["result"].assert(question);
    }
}

/// Ends at once if told `quick`. Otherwise it writes a chunk once the file `go` exists, and then stays.
const LATE: &str =
    r#"said=$(cat); [ "$said" = quick ] && exit; until [ -e go ]; do sleep 0.05; done; echo late; sleep 600"#;

/// Waits until the task has its chunk.
async fn release(oacp: &Oacp, client: &Client, task: &Value) {
    oacp.write("go", "");
    until("the chunk", async || client.get(task).await["artifacts"].is_array()).await;
}

#[tokio::test]
async fn a_list_goes_by_the_status_and_a_chunk_does_not_move_a_task() {
    let oacp = serving(&script("late", LATE, "")).await;
    let client = Client::new(&oacp, "late");
    let slow = client.when(&client.begin("slow", json!({})).await, "working").await;
    let quick = client.send("quick").await;
    let first = client.result("ListTasks", json!({"pageSize": 1})).await;
    first.assert(json!({"tasks": [{"id": quick["id"]}], "totalSize": 2}));
    release(&oacp, &client, &slow).await;
    let second = client.result("ListTasks", json!({"pageToken": first["nextPageToken"]})).await;
    second.assert(json!({"tasks": [{"id": slow["id"]}], "nextPageToken": ""}));

    let since = async |time: &str| client.result("ListTasks", json!({"statusTimestampAfter": time})).await;
    let time = quick["status"]["timestamp"].str();
    since(time).await.assert(json!({"tasks": [{"id": quick["id"]}], "totalSize": 1}));
    since(&time.replace('Z', "001Z")).await.assert(json!({"tasks": [], "totalSize": 0}));
    client.cancel(&slow).await;
    since(time).await.assert(json!({"tasks": [{"id": slow["id"]}, {"id": quick["id"]}]}));
}

#[tokio::test]
async fn a_turn_with_an_old_status_and_fresh_chunks_is_not_stalled() {
    let oacp = Setup::new().sqlite().config(&file(&script("late", LATE, ""))).start().await;
    let client = Client::new(&oacp, "late");
    release(&oacp, &client, &client.begin("slow", json!({})).await).await;
    let database = format!("sqlite:{}", oacp.path("oacp.db").display());
    for (change, stalled) in [("updated_at = 1000", 0), ("body = json_set(body, '$.updatedAt', 1000)", 1)] {
        run_sql(&database, &format!("UPDATE tasks SET {change}")).await;
        assert_eq!(oacp.panel().all("/tasks", &[("stalled", "true")]).await.list().len(), stalled);
        assert_has(oacp.panel().get("/summary").await.text(), &format!("\"stalled\":{stalled}"));
    }
}

#[tokio::test]
async fn a_text_file_is_part_of_a_text_programs_input() {
    let oacp = serving(&script("cat", "cat", "")).await;
    let client = Client::new(&oacp, "cat");
    let with = |part: Value| json!({"parts": [{"text": "Order:"}, part]});
    let attached = |media_type: &str, bytes: &[u8]| json!(Part::file("order.txt", media_type, bytes));
    for (media_type, bytes) in [
        ("text/plain", "Äpfel".as_bytes()),
        ("TEXT/Plain ; Charset=\"UTF-8\"", "\u{feff}Äpfel".as_bytes()),
        ("text/plain; format=fixed; charset=iso-8859-1", b"\xc4pfel"),
        ("text/plain", b"\xff\xfe\xc4\0p\0f\0e\0l\0"),
    ] {
        assert_eq!(answer(&client.send_with("", with(attached(media_type, bytes))).await), "Order:\nÄpfel");
    }
    for (part, cause) in [
        (attached("text/plain", b"\xc4pfel"), "\"order.txt\" is not UTF-8 text"),
        (attached("text/plain; charset=latin1", b"PNG\0\0"), "is not windows-1252 text"),
        (attached("text/plain; charset=runes", b"a"), "unknown charset \"runes\""),
        (attached("image/png", b"a"), "is image/png"),
        (json!({"url": oacp.url(), "mediaType": "text/plain"}), "does not fetch"),
    ] {
        let refusal = client.call("SendMessage", saying("", with(part))).await.is(200);
        assert_eq!(refusal["error"]["code"], -32005);
        assert_has(refusal["error"]["message"].str(), cause);
    }
    assert_eq!(client.error("SendMessage", saying("", json!({"parts": [attached("text/plain", b" ")]}))).await, -32602);
}

#[tokio::test]
async fn a_page_elsewhere_can_read_the_cards_and_nothing_else_and_not_in_local_mode() {
    let config = file("default_agent = 'echo'");
    let public = Setup::new().config(&config).flags(&["--strict"]).start().await;
    let local = Setup::new().config(&config).start().await;
    let from_page = async |oacp: &Oacp, method: &str, path: &str| {
        let page = oacp.anonymous().header("origin", "https://console.example");
        page.request(method, path).header("access-control-request-headers", "a2a-version").await
    };
    let allowed = |reply: Reply| reply.header("access-control-allow-origin").to_owned();
    let own = format!("/a2a/echo{CARD_PATH}");
    for path in [&own, "/a2a/echo/.well-known/agent.json", CARD_PATH, "/.well-known/agents-card.json"] {
        let preflight = from_page(&public, "OPTIONS", path).await;
        assert_eq!((preflight.status, preflight.header("access-control-allow-headers")), (204, "a2a-version"));
        for method in ["GET", "HEAD", "OPTIONS"] {
            assert_eq!(allowed(from_page(&public, method, path).await), "*", "{method} {path}");
            assert_eq!(allowed(from_page(&local, method, path).await), "", "{method} {path}");
        }
    }
    let nested = format!("/a2a/echo/tasks{CARD_PATH}");
    for path in ["/a2a/echo", &nested, "/pair", "/v1/agents", "/api/panel/tasks", "/.well-known/ai-catalog.json", "/"] {
        for method in ["GET", "OPTIONS"] {
            assert_eq!(allowed(from_page(&public, method, path).await), "", "{method} {path}");
        }
    }
}
