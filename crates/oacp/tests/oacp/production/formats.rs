//! Databases of every release, each with what the API answered from it. `docs/deployment.md` says how to add one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::*;

const ASKER: &str = r#"
[agents.asker]
command = ["sh", "ask.sh"]
protocol = "jsonl"
a2a = { published = true }
"#;

pub fn releases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

/// The guard is on and probes are off, so nothing contacts the addresses in the database.
pub fn reader(setup: Setup) -> Setup {
    let asker = "[agents.asker]\necho = true\na2a = { published = true }";
    setup.config(&format!("{AGENTS}{asker}")).env("OACP_SECRET_KEY", KEY).flags(&["--strict", "--no-probe"])
}

async fn serve_copy(database: &Path) -> Oacp {
    reader(Setup::new().sqlite()).file("oacp.db", fs::read(database).unwrap()).start().await
}

/// Stores one of everything, and gives the tokens and ids that a later release must still honour.
async fn fill(oacp: &Oacp, mock: &Mock) -> Value {
    let (panel, id) = (oacp.panel(), oacp.add(&mock.card_url()).await);
    let login = json!({"auth": {"type": "bearer", "token": "an-agents-token"}});
    panel.request("PUT", &format!("/agents/{id}/connection")).json(login).await.is(200);
    let file = json!({"raw": "AAEC", "filename": "a.bin", "mediaType": "application/octet-stream"});
    let first = oacp.submit(&id, json!({"text": "héllo", "parts": [file, {"data": {"n": 1}}], "wait": true})).await;
    panel.post(&task_path(&first, "/messages"), json!({"text": "fail", "wait": true})).await.is(201);
    panel.post("/broadcasts", json!({"text": "to all", "agentIds": [id]})).await.is(201);
    mock.set_card(json!({"version": "2.0.0", "skills": []}));
    panel.post(&format!("/agents/{id}/refresh"), json!({})).await.is(200);
    let stranger = mock.put("/stranger.json", wire::card("stranger", &mock.at("/rpc")));
    let record = oacp.anonymous().post("/v1/agents", json!({"url": stranger})).await.is(201);

    let (approval, answer) = ask_to_delegate(oacp).await;
    panel.post(&format!("/approvals/{}", approval["id"].str()), json!({"approve": true})).await.is(200);
    answer.await.unwrap();
    let code = panel.post("/pairing-codes", json!({"name": "partner"})).await.is(201);
    let paired = oacp.anonymous().request("POST", "/pair").header("x-pairing-code", code["code"].str()).await.is(200);
    let call = async |alias, method, params| {
        oacp.rpc(alias, method, params).bearer(paired["token"].str()).await.is(200)["result"].take()
    };
    call("echo", "SendMessage", wire::send("inbound")).await;
    let waiting = call("asker", "SendMessage", wire::send("ask me")).await["task"]["id"].take();
    let hook = json!({"taskId": waiting, "id": "hook", "url": mock.at("/hook")});
    call("asker", "CreateTaskPushNotificationConfig", hook.clone()).await;
    until("one task to be left", async || panel.get("/summary").await.is(200)["tasks"]["active"] == 1).await;
    json!({"callerToken": paired["token"], "hook": hook, "agentId": record["id"], "manageToken": record["manageToken"]})
}

/// Everything that the panel tells of the database, by path.
async fn answers(oacp: &Oacp) -> BTreeMap<String, Value> {
    let lists = ["/agents", "/tasks", "/sources", "/broadcasts", "/callers", "/decisions", "/audit"];
    let (mut paths, mut answers) = (Vec::from(lists.map(String::from)), BTreeMap::new());
    while let Some(path) = paths.pop() {
        let answer = oacp.panel().get(&path).await.is(200);
        let details: &[&str] = match path.as_str() {
            "/agents" => &["", "/versions"],
            "/tasks" => &[""],
            _ => &[],
        };
        for detail in details {
            paths.extend(answer["items"].each("id").iter().map(|id| format!("{path}/{id}{detail}")));
        }
        answers.insert(path, answer);
    }
    answers
}

async fn write_fixture(database: &Path) {
    let mock = Mock::agent(|seen| match seen.said() {
        "fail" => Answer::Error(-32603, "it broke"),
        text => {
            let (start, end) = (wire::task("working", "thinking"), wire::update("completed", ""));
            Answer::events([start, wire::chunk("echo: ", false), wire::chunk(text, true), end])
        }
    });
    let mock = mock.streaming();
    let setup =
        Setup::new().sqlite().env("OACP_SECRET_KEY", KEY).config(&format!("{AGENTS}{ASKER}{}", delegating_to(&mock)));
    let mut oacp = setup.file("ask.sh", format!("echo '{}'", wire::update("input-required", "which?"))).start().await;
    let facts = fill(&oacp, &mock).await;
    oacp.stop().await;
    // The audit trail and decisions would otherwise expire under a later release.
    run_sql(&sqlite_url(&oacp, "oacp.db"), "UPDATE documents SET expires_at = NULL").await;
    oacp.cli(&["db", "backup", "fixture.db"]).await.exits(0);
    fs::write(database, fs::read(oacp.path("fixture.db")).unwrap()).unwrap();
    let facts = wire::with(facts, json!({"answers": answers(&serve_copy(database).await).await}));
    fs::write(database.with_extension("json"), format!("{facts}\n")).unwrap();
}

/// The reader is public, and so lists no agent that was only added in local mode. 0.1.0 did.
fn unlist_what_was_added(answer: &mut Value) {
    match answer {
        Value::Object(agent) if agent.get("sourceId").is_some_and(Value::is_string) => agent["listed"] = false.into(),
        Value::Object(members) => members.values_mut().for_each(unlist_what_was_added),
        Value::Array(items) => items.iter_mut().for_each(unlist_what_was_added),
        _ => {}
    }
}

/// Serves a copy, and then an import of a backup. Answers may gain members, and must keep those they had.
async fn assert_opens_whole(database: &Path) {
    let mut facts: Value = fs::read_to_string(database.with_extension("json")).unwrap().parse().unwrap();
    unlist_what_was_added(&mut facts);
    let served = serve_copy(database).await;
    let target = reader(Setup::new());
    let untouched = Setup::new().sqlite().file("oacp.db", fs::read(database).unwrap());
    untouched.cli(&["db", "backup", "backup.db"]).await.exits(0);
    assert_eq!(fs::read(untouched.path("oacp.db")).unwrap(), fs::read(database).unwrap(), "a backup migrates nothing");
    target.cli(&["db", "import", untouched.path("backup.db").to_str().unwrap()]).await.exits(0);
    for oacp in [served, target.start().await] {
        for (path, expected) in facts["answers"].as_object().unwrap() {
            oacp.panel().get(path).await.is(200).assert(expected.clone());
        }
        let call = async |method, params| {
            oacp.rpc("asker", method, params).bearer(facts["callerToken"].str()).await.is(200)["result"].take()
        };
        let hook = &facts["hook"];
        let its_id = json!({"taskId": hook["taskId"], "id": hook["id"]});
        call("GetTaskPushNotificationConfig", its_id.clone()).await.assert(hook.clone());
        call("DeleteTaskPushNotificationConfig", its_id).await;
        let message = wire::with(wire::message("ROLE_USER", "that one"), json!({"taskId": hook["taskId"]}));
        let answered = call("SendMessage", json!({"message": message})).await;
        assert_eq!(answered["task"]["status"]["state"], wire::state("completed"));
        let record = oacp.anonymous().delete(&format!("/v1/agents/{}", facts["agentId"].str()));
        record.header("x-adp-token", facts["manageToken"].str()).await.is(204);
    }
}

#[tokio::test]
async fn the_database_of_every_release_opens_whole() {
    let files = fs::read_dir(releases()).unwrap().map(|entry| entry.unwrap().path());
    let databases: Vec<_> = files.filter(|path| path.extension().is_some_and(|ending| ending == "db")).collect();
    assert!(!databases.is_empty());
    for database in databases {
        assert_opens_whole(&database).await;
    }
}

#[tokio::test]
async fn this_release_writes_a_fixture() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = if std::env::var_os("OACP_KEEP_FIXTURE").is_some() { releases() } else { scratch.path().into() };
    let database = folder.join(format!("{}.db", env!("CARGO_PKG_VERSION")));
    write_fixture(&database).await;
    assert_opens_whole(&database).await;
}
