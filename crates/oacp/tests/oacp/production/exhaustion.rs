//! Running out of disk, file descriptors and room for work.

use std::process::Command;

use futures_util::{StreamExt, stream};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use tokio::net::TcpStream;

use super::*;

/// Starts the server again from a shell, which runs `prepare` first. `wrapper` starts the shell.
async fn restart_after(oacp: &mut Oacp, wrapper: &[&str], prepare: &str) {
    oacp.stop().await;
    let serve = oacp.command(&["serve", "--port", &oacp.port.number.to_string()]);
    let mut command = Command::new("env");
    command.args(wrapper).args(["sh", "-c", &format!("{prepare} && exec \"$@\""), "sh"]);
    command.arg(serve.get_program()).args(serve.get_args()).current_dir(oacp.path("")).env_clear();
    command.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    oacp.process = Process::spawn(command);
    until("the server to listen", async || oacp.process.stdout().contains("is listening on")).await;
}

/// Lowers one of the running server's limits, or with no value, lifts it again.
fn limit(oacp: &Oacp, resource: Resource, value: Option<u64>) {
    let maximum = getrlimit(resource).maximum;
    prlimit(Pid::from_raw(oacp.process.id() as i32), resource, Rlimit { current: value.or(maximum), maximum }).unwrap();
}

/// Writes until nothing more fits, makes room, and checks that the server has carried on.
async fn fill_and_recover(oacp: &Oacp, make_room: impl FnOnce()) {
    let (gate, mut kept) = (Gate::default(), Vec::new());
    let held = gate.clone();
    let mock = Mock::agent(move |_| Answer::from(wire::done(&"y".repeat(300_000))).after(&held));
    let under_way = oacp.submit(&oacp.add(&mock.card_url()).await, json!({"text": "hi", "wait": false})).await;
    mock.wait_for("SendMessage", 1).await;
    let send = || oacp.rpc("echo", "SendMessage", wire::send(&"x".repeat(50_000))).bearer(CALLER);
    let refusal = loop {
        match send().await {
            reply if reply.status == 200 => kept.push(reply.json()["result"]["task"].take()),
            reply => break reply,
        }
        assert!(kept.len() < 200, "the disk never filled");
    };
    assert_eq!((refusal.status, refusal.header("retry-after")), (503, "1"), "{}", refusal.text());
    gate.open();
    until("the answer not to fit", async || metric(oacp, "oacp_commit_failures_total").await > Some(2.0)).await;
    oacp.task(&kept[0]).await.assert(json!({"state": "completed"}));

    make_room();
    send().await.is(200);
    assert_eq!(oacp.task_when(&under_way, json!({"state": "completed"})).await["text"].str().len(), 300_000);
    for task in &kept {
        assert_eq!(oacp.task(task).await["text"].str().len(), 50_000);
    }
    assert_eq!(oacp.panel().get("/summary").await.is(200)["tasks"]["total"], kept.len() + 2);
    assert_eq!(mock.seen("SendMessage").len(), 1);
}

#[tokio::test]
async fn a_file_that_may_not_grow_gives_503_and_nothing_is_lost() {
    let mut oacp = publishing().sqlite().start().await;
    limit(&oacp, Resource::Fsize, Some(2 << 20));
    fill_and_recover(&oacp, || limit(&oacp, Resource::Fsize, None)).await;
    oacp.kill().await;
    assert_intact(&oacp, "oacp.db").await;
}

#[tokio::test]
#[ignore = "needs unshare and user namespaces"]
async fn a_full_disk_gives_503_and_nothing_is_lost() {
    let mut oacp = publishing().sqlite().file("disk/.keep", "").env("OACP_DB_PATH", "disk/oacp.db").start().await;
    let small_disk = "mount -t tmpfs -o size=10m tmpfs disk && head -c 8000000 /dev/zero > disk/ballast";
    restart_after(&mut oacp, &["unshare", "--map-root-user", "--mount"], small_disk).await;
    // Only the server sees that disk.
    let disk = format!("/proc/{}/cwd/disk", oacp.process.id());
    fill_and_recover(&oacp, || std::fs::remove_file(format!("{disk}/ballast")).unwrap()).await;
    oacp.process.signal(Signal::STOP);
    for name in ["oacp.db", "oacp.db-wal"] {
        std::fs::copy(format!("{disk}/{name}"), oacp.path(name)).unwrap();
    }
    assert_intact(&oacp, "oacp.db").await;
}

#[tokio::test]
async fn connections_past_the_limit_get_503_and_leave_descriptors_for_the_work() {
    let (mut oacp, mut idle) = (publishing().start().await, Vec::new());
    restart_after(&mut oacp, &[], "ulimit -n 150").await;
    let caller = oacp.anonymous().bearer(CALLER).header("a2a-version", "1.0");
    caller.get("/readyz").await.is(200);
    for _ in 0..200 {
        idle.push(TcpStream::connect(("127.0.0.1", oacp.port.number)).await.unwrap());
    }
    let (last, mut refusal) = (idle.last_mut().unwrap(), String::new());
    tokio::io::AsyncReadExt::read_to_string(last, &mut refusal).await.unwrap();
    assert_has(refusal, "503 Service Unavailable");
    let answer = caller.rpc("/a2a/worker", "SendMessage", wire::send("hi")).await.is(200);
    assert_eq!(answer["result"]["task"]["status"]["state"], wire::state("completed"));
    drop(idle);
    let is_ready = async || oacp.anonymous().get("/readyz").attempt().await.is_some_and(|reply| reply.status == 200);
    until("it to take connections again", is_ready).await;
    assert!(metric(&oacp, "oacp_connections_refused_total").await > Some(100.0));
}

#[tokio::test]
async fn with_no_descriptor_left_the_server_waits_and_then_carries_on() {
    let oacp = publishing().start().await;
    limit(&oacp, Resource::Nofile, Some(3));
    let waiting = tokio::spawn(oacp.anonymous().get("/healthz").into_future());
    until("accepting to fail", async || oacp.process.stderr().contains("could not accept")).await;
    limit(&oacp, Resource::Nofile, None);
    waiting.await.unwrap().is(200);
    oacp.task_when(&queue_turn(&oacp, "hi").await, json!({"state": "completed"})).await;
}

fn resident_kib(oacp: &Oacp) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", oacp.process.id())).unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim_end_matches("kB").trim().parse().ok()).unwrap()
}

#[tokio::test]
async fn overload_is_refused_without_waiting_and_memory_stays_flat() {
    let oacp = holding().start().await;
    let (caller, text) = (oacp.anonymous().bearer(CALLER).header("a2a-version", "1.0"), "x".repeat(20_000));
    // The agent has room for ten turns and none can end, so an answer cannot have waited for one.
    let flood = async |requests| {
        let send = |_| caller.rpc("/a2a/worker", "SendMessage", hand_over(&text)).into_future();
        let replies: Vec<Reply> = stream::iter(0..requests).map(send).buffer_unordered(100).collect().await;
        let is_refusal = |reply: &&Reply| (reply.status, reply.header("retry-after")) == (429, "1");
        replies.iter().filter(is_refusal).count()
    };
    assert_eq!(flood(1000).await, 990);
    let before = resident_kib(&oacp);
    assert_eq!(flood(3000).await, 3000);
    let after = resident_kib(&oacp);
    println!("{before} KiB before 3,000 refusals, and {after} KiB after");
    // Those requests held 60 MB.
    assert!(after < before + 20_000, "memory grew from {before} to {after} KiB");
    release_turns(&oacp);
    let done = json!({"tasks": {"total": 10, "byState": {"completed": 10}}});
    until("the ten to end", async || includes(&oacp.panel().get("/summary").await.is(200), &done)).await;
}
