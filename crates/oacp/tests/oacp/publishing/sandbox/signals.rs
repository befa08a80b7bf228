//! Signals, which Landlock, a PID namespace or a filter keeps inside the sandbox.

use super::*;

/// Each way to send `SIGWINCH`, which does no harm, to the server.
fn ways_to_signal() -> Vec<String> {
    let queued = "struct.pack('iii116x', SIGWINCH, 0, -1)";
    vec![
        "os.kill(server, SIGWINCH)".into(),
        "pidfd_send_signal(os.pidfd_open(server), SIGWINCH)".into(),
        format!("call({}, server, SIGWINCH)", libc::SYS_tkill),
        format!("call({}, server, server, SIGWINCH)", libc::SYS_tgkill),
        format!("call({}, server, SIGWINCH, {queued})", libc::SYS_rt_sigqueueinfo),
        format!("call({}, server, server, SIGWINCH, {queued})", libc::SYS_rt_tgsigqueueinfo),
    ]
}

/// Landlock's scope allows these steps, and stops the signal that would follow.
const FIRST_STEPS: [&str; 5] = [
    "os.setpgid(0, os.getpgid(server))",
    "fcntl.fcntl(socket.socket(), fcntl.F_SETOWN, server)",
    "fcntl.fcntl(socket.socket(), 15, struct.pack('ii', 1, server))",
    "fcntl.ioctl(socket.socket(), 0x8901, struct.pack('i', server))",
    "fcntl.ioctl(socket.socket(), 0x8902, struct.pack('i', server))",
];

#[tokio::test]
#[ignore = "needs user namespaces, cc and python3"]
async fn no_call_signals_the_server() {
    let steps = FIRST_STEPS.map(String::from);
    let all = [ways_to_signal(), steps.into()].concat();
    Shell::start(HOSTS[0], "sandbox = 'off'").await.check(&python("must", &all)).await;
    for host in HOSTS {
        let ways = if host.is_before(6) { all.clone() } else { ways_to_signal() };
        Shell::start(host, "").await.check(&python("can", &ways)).await;
    }
}

#[tokio::test]
#[ignore = "needs user namespaces, cc and python3"]
async fn a_program_signals_its_own() {
    let everywhere = r#"
        trap 'got=$got+' USR1; kill -USR1 $$; [ "$got" = + ] || echo "no signal from itself"
        trap : TERM; kill 0 || echo "no signal to its group"
        must 'timeout 0.1 sleep 600; [ $? = 124 ]'; must 'sleep 600 & kill -0 $!'
        must '[ "$(cat /proc/$$/comm)" = sh ]'
    "#;
    let children = ["subprocess.Popen(['sleep', '600']).kill()", "raise_signal(SIGWINCH)"];
    for host in HOSTS {
        let check = if host.is_before(6) && !host.has_namespaces { "can" } else { "must" };
        Shell::start(host, "").await.check(&format!("{everywhere}{}", python(check, &children))).await;
    }
}

#[tokio::test]
#[ignore = "needs user namespaces and cc"]
async fn how_a_program_ends_is_reported() {
    for host in HOSTS {
        let shell = Shell::start(host, "").await;
        for (script, end) in [("exit 7", "status: 7"), ("kill -KILL $$", "signal: 9")] {
            let task = shell.client.send(script).await;
            assert_has(reason(&task), end);
        }
    }
}

#[tokio::test]
#[ignore = "needs user namespaces and cc"]
async fn nothing_outlives_a_killed_server() {
    for host in HOSTS {
        let shell = Shell::start(host, "cwd = '../work'").await;
        shell.begin("exec 9> lock; flock 9; echo > locked; sleep 600 & sleep 600").await;
        shell.line_in("work/locked").await;
        let lock = std::fs::File::open(shell.setup.path("work/lock")).unwrap();
        assert!(lock.try_lock().is_err());
        Command::new("sh").args(["-c", &format!("kill -KILL {}", shell.process.id())]).status().unwrap();
        until("the program to die", async || lock.try_lock().is_ok()).await;
    }
}
