//! Other accounts on the machine of a server in local mode.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::*;

const NOBODY: u32 = 65534;

/// A request by another account. It is a POST if it has a body.
async fn as_nobody(oacp: &Oacp, path: &str, token: &str, body: Option<Value>) -> (u16, Value) {
    let mut curl = Command::new("curl");
    curl.uid(NOBODY).gid(NOBODY).current_dir("/");
    curl.args(["-qs", "--noproxy", "*", "-w", "\n%{http_code}", &(oacp.url() + path)]);
    if !token.is_empty() {
        curl.args(["-H", &format!("x-panel-token: {token}")]);
    }
    if let Some(body) = body {
        curl.args(["-H", "content-type: application/json", "-d", &body.to_string()]);
    }
    let output = Process::spawn(curl).finish().await.ok();
    let (body, status) = output.rsplit_once('\n').unwrap();
    (status.parse().unwrap(), body.parse().unwrap_or_default())
}

async fn ticket(oacp: &Oacp, query: &str) -> Value {
    oacp.panel().post(&format!("/tickets{query}"), json!({})).await.is(201)
}

#[tokio::test]
#[ignore = "needs root and curl"]
async fn another_account_is_refused_at_every_door() {
    for flags in [&[][..], &["--demo"]] {
        let oacp = Setup::new().sqlite().flags(flags).start().await;
        for path in ["/api/panel/tasks", "/api/panel/events", "/api/panel/no", "/metrics", "/mcp"] {
            let (status, body) = as_nobody(&oacp, path, "", None).await;
            assert_eq!(status, 401, "{path}");
            assert_has(body["detail"].str(), "only the account that runs this server");
        }
        let ticket = ticket(&oacp, "").await;
        assert_eq!(as_nobody(&oacp, "/api/sign-in", "", Some(ticket.clone())).await.0, 401);
        assert_eq!(oacp.anonymous().post("/api/sign-in", ticket).await.is(200), json!({"token": null}));
        for path in ["/", "/v1/agents", "/readyz"] {
            assert_eq!(as_nobody(&oacp, path, "", None).await.0, 200, "{path}");
        }
        oacp.anonymous().get("/metrics").await.is(200);
    }
}

#[tokio::test]
#[ignore = "needs root and curl"]
async fn only_the_servers_own_registrations_are_managed() {
    let oacp = Oacp::with_flags(&["--allow-insecure-cards"]).await;
    let mock = Mock::echo();
    let is_managed = async |record: &Value| oacp.agent(record["id"].str()).await["agent"]["managed"] == true;
    assert!(is_managed(&oacp.register(&mock.card_url()).await.is(201)).await);
    let registration = json!({"url": mock.shelve("theirs", json!({}))});
    for expected in [201, 200] {
        let (status, record) = as_nobody(&oacp, "/v1/agents", "", Some(registration.clone())).await;
        assert_eq!(status, expected);
        assert!(!is_managed(&record).await);
    }
}

#[tokio::test]
#[ignore = "needs root and curl"]
async fn another_account_that_is_given_the_token_is_an_operator() {
    let oacp = Setup::new().sqlite().start().await;
    let token = oacp.cli(&["token", "reset"]).await.ok();
    assert_eq!(as_nobody(&oacp, "/api/panel/tasks", token.trim(), None).await.0, 200);
    assert_eq!(as_nobody(&oacp, "/api/panel/tasks", "wrong", None).await.0, 401);
    oacp.anonymous().get("/api/panel/tasks").await.is(200);

    let private = ticket(&oacp, "?sameAccount=true").await;
    assert_eq!(as_nobody(&oacp, "/api/sign-in", "", Some(private.clone())).await.0, 401);
    oacp.anonymous().post("/api/sign-in", private).await.is(200);
    let link = oacp.cli(&["open", "--print"]).await.ok();
    let printed = json!({"ticket": link.trim().split_once("#ticket=").unwrap().1});
    assert_eq!(as_nobody(&oacp, "/api/sign-in", "", Some(printed)).await.1["token"], token.trim());
}

#[tokio::test]
async fn a_request_from_a_socket_that_is_already_closed_is_a_strangers() {
    let oacp = Setup::new().sqlite().flags(&["--log-level", "debug"]).start().await;
    oacp.process.signal(Signal::STOP);
    let mut socket = std::net::TcpStream::connect(("127.0.0.1", oacp.port.number)).unwrap();
    // The second request keeps the server from seeing the end before it has answered the first.
    socket.write_all("GET /api/panel/gone HTTP/1.1\r\nhost: localhost\r\n\r\n".repeat(2).as_bytes()).unwrap();
    drop(socket);
    oacp.process.signal(Signal::CONT);
    let logged = async || oacp.process.stderr().lines().find(|line| line.contains("/gone")).map(String::from);
    assert_has(eventually("the request to be logged", logged).await, "status=401");
}

#[tokio::test]
#[ignore = "needs unshare and user namespaces"]
async fn where_accounts_cannot_be_told_apart_everyone_needs_the_token() {
    let setup = Setup::new().sqlite();
    // With no account mapped, all show under one number.
    let mut command = Command::new("unshare");
    command.args(["--user", env!("CARGO_BIN_EXE_oacp"), "serve", "--demo", "--port", &setup.port.number.to_string()]);
    command.env("XDG_STATE_HOME", setup.path("state"));
    let server = Process::spawn(command);
    until("the token to be printed", async || server.stdout().contains("panel token: ")).await;
    assert_has(server.stdout(), "oacp open");
    Http::new(&setup.url()).get("/api/panel/tasks").await.is(401);
    assert_has(setup.cli(&["agent", "list"]).await.ok(), "writer");
    assert_has(setup.cli(&["open", "--print"]).await.ok(), "#ticket=");
}

#[tokio::test]
#[ignore = "needs root and curl"]
async fn another_account_neither_sees_what_the_operator_added_nor_reaches_private_addresses() {
    let (oacp, mock) = (Setup::new().sqlite().start().await, Mock::echo());
    let id = oacp.add(&(mock.shelve("internal", json!({})) + "?code=a-key")).await;
    for path in ["/v1/agents", "/v1/agents?full=true", "/.well-known/ai-catalog.json", &format!("/v1/agents/{id}")] {
        assert_has(oacp.anonymous().get(path).await.text(), "a-key");
        assert_lacks(as_nobody(&oacp, path, "", None).await.1.to_string(), "a-key");
    }
    assert_eq!(as_nobody(&oacp, "/v1/agents", "", Some(json!({"url": mock.card_url()}))).await.0, 400);
    assert!(mock.seen(CARD_PATH).is_empty());
}
