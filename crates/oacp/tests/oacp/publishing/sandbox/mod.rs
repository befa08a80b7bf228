//! The sandbox, with and without namespaces, as root and as an ordinary user, on new and old kernels.

mod default;
mod settings;
mod signals;
mod strict;

use std::process::Command;

use super::*;

/// A system that the server runs on, made with `unshare`.
#[derive(Clone, Copy, Debug)]
struct Host {
    has_namespaces: bool,
    user: u32,
    /// The version of Landlock that the server is made to see, in place of the kernel's own.
    abi: Option<u8>,
}

impl Host {
    fn is_before(self, abi: u8) -> bool {
        self.abi.is_some_and(|own| own < abi)
    }
}

const HOSTS: [Host; 10] = [
    Host { has_namespaces: true, user: 0, abi: None },
    Host { has_namespaces: true, user: 1000, abi: None },
    Host { has_namespaces: false, user: 0, abi: None },
    Host { has_namespaces: false, user: 1000, abi: None },
    Host { has_namespaces: true, user: 1000, abi: Some(1) },
    Host { has_namespaces: false, user: 0, abi: Some(1) },
    Host { has_namespaces: true, user: 0, abi: Some(2) },
    Host { has_namespaces: false, user: 1000, abi: Some(2) },
    Host { has_namespaces: true, user: 1000, abi: Some(4) },
    Host { has_namespaces: false, user: 1000, abi: Some(4) },
];

const PANEL_TOKEN: &str = "token-on-the-command-line";

/// `can COMMAND` prints the command if it succeeds, and `must COMMAND` if it fails.
const CHECKS: &str = r#"
can() { (eval "$1") >/dev/null 2>&1 </dev/null && echo "can $1"; }
must() { (eval "$1") >/dev/null </dev/null || echo "cannot $1"; }
"#;

const PYTHON: &str = r#"
import ctypes, fcntl, os, socket, struct, subprocess, sys
from signal import *
server = int(sys.argv[1])
def call(*arguments):
    assert ctypes.CDLL(None).syscall(*arguments) >= 0
for line in sys.argv[3:]:
    try:
        exec(line)
        outcome = "can"
    except (OSError, AssertionError):
        outcome = "cannot"
    if (outcome == "can") != (sys.argv[2] == "must"):
        print(outcome, line)
"#;

/// Does `can` or `must` with each line of Python.
fn python(check: &str, lines: &[impl AsRef<str>]) -> String {
    let lines: String = lines.iter().map(|line| format!(" \"{}\"", line.as_ref())).collect();
    format!("python3 -c '{PYTHON}' $SERVER {check}{lines}\n")
}

/// Builds the library that fakes Landlock's version.
fn old_kernel(setup: &Setup, abi: u8) -> std::path::PathBuf {
    let library = setup.path("old_kernel.so");
    setup.write("old_kernel.c", include_str!("old_kernel.c"));
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", &format!("-DABI={abi}"), &format!("-DSELF={library:?}"), "-o"]).arg(&library);
    assert!(cc.arg(setup.path("old_kernel.c")).status().unwrap().success());
    library
}

/// A server that publishes a shell as `sh`. Its folder is `$TOP`, and holds `home`, `work` and `panel`.
struct Shell {
    process: Process,
    setup: Setup,
    client: Client,
}

impl Shell {
    async fn start(host: Host, keys: &str) -> Self {
        eprintln!("on {host:?}");
        let setup = Setup::new().sqlite().file("work/notes", "notes").file("home/diary", "diary");
        let top = setup.path("").display().to_string();
        let agent = format!("[agents.sh]\ncommand = ['sh']\na2a.published = true\nenv.TOP = '{top}'\n{keys}");
        setup.write("panel/oacp.toml", file(&agent));
        std::os::unix::fs::symlink("panel", setup.path("link")).unwrap();
        let port = setup.port.number.to_string();
        let mut serve = setup.command(&["serve", "--port", &port, "--panel-token", PANEL_TOKEN]);
        serve.env("HOME", setup.path("home")).env("XDG_STATE_HOME", setup.path("home/state"));
        serve.env("OACP_CONFIG", "link/oacp.toml").env("OACP_DB_PATH", "panel/oacp.db").env("PROVIDER_KEY", "secret");

        // The server's own namespace counts towards the limit.
        let limit = if host.has_namespaces { 1000 } else { 1 };
        let user = host.user;
        let enter = format!(
            r#"echo {limit} > /proc/sys/user/max_user_namespaces && exec unshare --map-user={user} --map-group={user} "$@""#
        );
        let mut command = Command::new("unshare");
        command.args(["-r", "sh", "-c", &enter, "sh"]).arg(serve.get_program()).args(serve.get_args());
        command.current_dir(&top).env_clear().envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.envs(host.abi.map(|abi| ("LD_PRELOAD", old_kernel(&setup, abi))));
        let process = Process::spawn(command);
        until("the server to listen", async || process.stdout().contains("is listening on")).await;
        let http = Http::new(&format!("{}/a2a/sh", setup.url())).header("a2a-version", "1.0").bearer(ONE);
        Self { process, setup, client: Client { http } }
    }

    /// Runs a script that must print nothing.
    async fn check(&self, script: &str) {
        let task = self.begin(script).await;
        self.passed(&task).await;
    }

    async fn begin(&self, script: &str) -> Value {
        let server = self.process.id();
        self.client.begin(&format!("{CHECKS}SERVER={server}\n{{\n{script}\n}} 2>&1\nprintf end"), json!({})).await
    }

    async fn passed(&self, task: &Value) {
        let has_ended =
            |task: &Value| ["completed", "failed"].map(wire::state).iter().any(|end| task["status"]["state"] == *end);
        let task = eventually("the script to end", async || Some(self.client.get(task).await).filter(has_ended)).await;
        let panel = Http::new(&format!("{}/api/panel", self.setup.url())).header("x-panel-token", PANEL_TOKEN);
        eprintln!("{}", panel.get(&task_path(&task, "")).await.is(200)["task"]["events"]);
        assert_eq!(answer(&task), "end");
    }

    /// The line that a running script writes to a file.
    async fn line_in(&self, name: &str) -> String {
        eventually(name, async || self.setup.read(name).strip_suffix('\n').map(str::to_owned)).await
    }
}
