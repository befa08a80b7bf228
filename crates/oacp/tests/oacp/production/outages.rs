//! PostgreSQL restarting, failing for a moment, and falling silent; and an SQLite file that is deleted.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::cluster::{Cluster, served_from};
use super::load::Load;
use super::*;

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb and postgres"]
async fn replicas_outlive_restarts_of_postgresql_under_load() {
    let mut cluster = Cluster::new().await;
    let setup = served_from(&format!("postgres://postgres@127.0.0.1:{}/postgres", cluster.home.port.number));
    let (mut a, mut b) = tokio::join!(setup.replica().start(), setup.start());
    let mut load = Load::on(&[&a, &b]).await;
    // A fast shutdown, and two immediate ones, after which it recovers as from a crash.
    for signal in [Signal::INT, Signal::QUIT, Signal::QUIT] {
        load.run_a_while().await;
        cluster.stop(signal).await;
        assert_eq!(a.anonymous().get("/readyz").await.status, 503);
        assert_eq!(a.anonymous().get("/healthz").await.status, 200);
        assert_eq!(metric(&b, "oacp_database_up").await, Some(0.0));
        cluster.process = Cluster::launch(&cluster.home).await;
    }
    load.run_a_while().await;
    println!("3 restarts: {}", load.verify(&b).await);
    assert_lacks(a.process.stderr() + &b.process.stderr(), "gone silent");
    cluster.stop(Signal::INT).await;
    tokio::join!(a.stop(), b.stop());
}

/// Passes a connection on, until the commit that follows `mark`. That reaches the server, and then nothing more does.
async fn relay(mut client: TcpStream, server: String, mark: &str, silenced: Gate) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    let (mut up, mut down, mut is_marked) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        tokio::select! {
            length = server.read(&mut down) => match length? {
                0 => return Ok(()),
                length => client.write_all(&down[..length]).await?,
            },
            length = client.read(&mut up) => {
                let bytes = &up[..length?];
                server.write_all(bytes).await?;
                let text = String::from_utf8_lossy(bytes);
                is_marked |= text.contains(mark) && !silenced.is_open();
                if is_marked && text.contains("COMMIT\0") {
                    silenced.open();
                    std::future::pending::<()>().await;
                } else if bytes.is_empty() {
                    return Ok(());
                }
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_that_is_never_answered_neither_hangs_the_server_nor_counts_twice() {
    let (database, port, silenced) = (Postgres::fresh().unwrap(), Port::reserve(), Gate::default());
    let (listener, mut url, gate) = (port.listen(), database.url.clone(), silenced.clone());
    let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, server.clone(), "in doubt", gate.clone()));
        }
    });
    url.set_port(Some(port.number)).unwrap();
    url.set_query(Some("sslmode=disable"));
    let (oacp, feed) = (served_from(url.as_str()).start().await, Feed::new());
    let stream = feed.clone();
    let mock =
        Mock::agent(move |_| stream.answer([wire::task("working", ""), wire::chunk("sure, ", false)])).streaming();
    let task = oacp.submit(&oacp.add(&mock.card_url()).await, json!({"text": "go", "wait": false})).await;
    oacp.task_when(&task, json!({"text": "sure, "})).await;
    feed.send(wire::chunk("in doubt", true));
    until("the commit to go unanswered", async || silenced.is_open()).await;
    feed.send(wire::update("completed", ""));
    assert_eq!(oacp.task_when(&task, json!({"state": "completed"})).await["text"], "sure, in doubt");
}

#[tokio::test]
async fn a_database_failure_while_a_call_is_prepared_delays_the_task_and_does_not_fail_it() {
    let (done, oacp) = (Gate::default(), Oacp::start().await);
    let is_done = done.clone();
    let mock = Mock::agent(move |_| if is_done.is_open() { wire::done("late") } else { wire::task("working", "") });
    let task = oacp.send(&oacp.add(&mock.card_url()).await, "hi").await;
    let url = oacp.postgres().map_or_else(|| sqlite_url(&oacp, "oacp.db"), |postgres| postgres.url.to_string());
    // An agent's credentials are in this table, and every call looks them up.
    run_sql(&url, "ALTER TABLE documents RENAME TO hidden").await;
    assert_eq!(oacp.panel().get("/sources").await.status, 503);
    pause(2000).await;
    run_sql(&url, "ALTER TABLE hidden RENAME TO documents").await;
    done.open();
    let task = oacp.task_when(&task, json!({"state": "completed", "text": "late", "error": null})).await;
    assert_lacks(task["events"].to_string(), "database");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_cannot_hold_unicode_is_refused() {
    let database = Postgres::fresh().unwrap();
    let (server, name) = (std::env::var("OACP_TEST_POSTGRES").unwrap(), &database.url.path()[1..]);
    run_sql(&server, &format!("DROP DATABASE {name}")).await;
    run_sql(&server, &format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")).await;
    assert_has(served_from(database.url.as_str()).refusal().await, "encoded in LATIN1");
}

#[tokio::test]
async fn an_agents_id_that_is_too_long_for_an_index_does_not_strand_its_task() {
    let id: String = (0..500).map(|_| oacp_store::random_id("")).collect();
    let mock = Mock::agent(move |_| wire::with(wire::done("kept"), json!({"id": id, "contextId": id})));
    let oacp = Setup::new().config(&delegating_to(&mock)).start().await;
    let (approval, answer) = ask_to_delegate(&oacp).await;
    oacp.panel().post(&format!("/approvals/{}", approval["id"].str()), json!({"approve": true})).await.is(200);
    assert_has(answer.await.unwrap().text(), "kept");
}

#[tokio::test]
async fn a_server_whose_file_is_deleted_acknowledges_and_sends_nothing() {
    let mock = Mock::echo();
    let oacp = Setup::new().sqlite().start().await;
    let agent = oacp.add(&mock.at("")).await;
    std::fs::remove_file(oacp.path("oacp.db")).unwrap();
    oacp.panel().post(&agent_path(&agent, "/tasks"), json!({"text": "hi"})).await.is(503);
    oacp.anonymous().get("/readyz").await.is(503);
    oacp.anonymous().get("/healthz").await.is(200);
    until("the log to name the cause", async || oacp.process.stderr().contains("oacp.db was deleted")).await;
    assert!(mock.seen("SendMessage").is_empty());
}
