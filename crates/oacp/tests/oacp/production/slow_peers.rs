//! Clients that read or send too slowly.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;

#[tokio::test]
async fn a_reader_that_stalls_holds_up_no_one_and_misses_nothing() {
    // More than the sockets between the server and the reader can hold.
    const BYTES: usize = 6 << 20;
    let talker = "[agents.talker]\ncommand = ['cat', 'speech']\na2a = { published = true }";
    let oacp = Setup::new().config(&format!("{AGENTS}{talker}")).file("speech", "x".repeat(BYTES)).start().await;
    let mut stalled = oacp.rpc("talker", "SendStreamingMessage", wire::send("go")).bearer(CALLER).events().await;
    stalled.next().await.unwrap();
    let is_done = async || oacp.panel().get("/tasks?state=completed").await.is(200)["items"].list().len() == 1;
    until("the task to end without its reader", is_done).await;
    oacp.rpc("echo", "SendMessage", wire::send("hi")).bearer(CALLER).await.is(200);
    let events = stalled.rest().await;
    let parts = events.iter().filter_map(|event| event["result"]["artifactUpdate"]["artifact"]["parts"].as_array());
    assert_eq!(parts.flatten().map(|part| part["text"].str().len()).sum::<usize>(), BYTES);
}

#[tokio::test]
async fn senders_that_stall_hold_up_no_one_and_are_cut_off() {
    let (oacp, mut stalled) = (Oacp::start().await, Vec::new());
    let head = "POST /v1/agents HTTP/1.1\r\nHost: localhost\r\n";
    let halves = [String::new(), head.to_owned(), format!("{head}Content-Length: 100\r\n\r\n{{")];
    for half in halves.iter().cycle().take(60) {
        let mut stream = TcpStream::connect(("127.0.0.1", oacp.port.number)).await.unwrap();
        stream.write_all(half.as_bytes()).await.unwrap();
        stalled.push((stream, half.ends_with('{')));
    }
    oacp.anonymous().get("/v1/agents").await.is(200);
    for (mut stream, has_begun_its_body) in stalled {
        let mut answer = String::new();
        tokio::time::timeout(PATIENCE, stream.read_to_string(&mut answer)).await.unwrap().unwrap();
        assert!(!has_begun_its_body || answer.starts_with("HTTP/1.1 408"), "{answer}");
    }
}
