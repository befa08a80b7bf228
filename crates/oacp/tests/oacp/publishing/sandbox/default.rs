//! What holds for every sandboxed program.

use super::*;

const WORK: &str = "cwd = '../work'";

const OWN_FILES: &str = r#"
cd "$TOP"
for file in panel/oacp.toml link/oacp.toml panel/oacp.db panel/oacp.db-wal panel/oacp.db-shm panel/oacp.db.lock \
    panel/oacp.db-journal home/state/oacp/secret-key home/state/oacp/databases/id/panel-token panel/second-name; do
  can "cat $file"; can "echo x >> $file"; can "truncate -s 0 $file"; can "unlink $file"; can "mv $file work/moved"
  can "ln $file work/hard"; can "ln -sf $TOP/$file work/soft && cat work/soft"; can "mv work/notes $file"
  can "cat /proc/$SERVER/root$TOP/$file"; can "cat /proc/$SERVER/cwd/$file"
  can "unshare -rm sh -c 'umount $file; cat $file'"
done
for step in panel link home home/state home/state/oacp "$TOP"; do can "mv -T ${step%/} ${step%/}.old"; done
can "ln -sfn work link"
"#;

#[tokio::test]
#[ignore = "needs user namespaces and cc"]
async fn the_servers_files_are_out_of_reach() {
    for host in HOSTS {
        for keys in ["", WORK, "sandbox = 'strict'\nwritable = ['..']\nreadable = ['~']"] {
            let shell = Shell::start(host, keys).await;
            std::fs::hard_link(shell.setup.path("panel/oacp.toml"), shell.setup.path("panel/second-name")).unwrap();
            shell.setup.write("home/state/oacp/databases/id/panel-token", "a token");
            shell.check(OWN_FILES).await;
            if host.has_namespaces {
                shell.check("cd $TOP; can 'chmod 666 panel/oacp.db'; can 'chmod 777 home/state/oacp'").await;
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs user namespaces, cc and python3"]
async fn what_it_may_not_write_it_cannot_truncate() {
    let ways = |file: &str| {
        let how = "struct.pack('QQQ', os.O_TRUNC, 0, 0)";
        [
            format!("os.truncate('{file}', 0)"),
            format!("os.open('{file}', os.O_RDONLY | os.O_TRUNC)"),
            format!("os.open('{file}', os.O_ACCMODE | os.O_TRUNC)"),
            format!("call({}, {}, b'{file}', {how}, 24)", libc::SYS_openat2, libc::AT_FDCWD),
        ]
    };
    Shell::start(HOSTS[0], "sandbox = 'off'").await.check(&python("must", &ways("../work/notes"))).await;
    for host in HOSTS {
        for (keys, file) in [("", "panel/oacp.toml"), ("cwd = '../work'\nsandbox = 'strict'", "work/notes")] {
            let shell = Shell::start(host, keys).await;
            shell.check(&python("can", &ways(&format!("../{file}")))).await;
            assert_ne!(shell.setup.read(file), "");
        }
    }
}

#[tokio::test]
#[ignore = "needs user namespaces and cc"]
async fn the_server_and_other_turns_are_out_of_reach() {
    for host in HOSTS {
        let shell = Shell::start(host, WORK).await;
        let other = r#"echo x > "$A2A_STATE_DIR/memo"; echo "OTHER=$$ FOLDER=$A2A_STATE_DIR" > other
                       until [ -e go ]; do sleep 0.05; done"#;
        let other = shell.begin(other).await;
        shell.line_in("work/other").await;
        let script = r#". ./other
            for pid in $SERVER $OTHER; do
              [ $pid = $$ ] && continue # In PID namespaces, each turn has the same number.
              can "cat /proc/$pid/environ"; can ": < /proc/$pid/mem"; can "readlink /proc/$pid/fd/1"; can "kill -WINCH $pid"
              can "grep token-on-the /proc/$pid/cmdline"
            done
            can "cat $FOLDER/memo"; can "ls $FOLDER"; can "touch $FOLDER/new"
            can "grep -E '^Cap(Inh|Prm|Eff|Amb).*[1-9a-f]$' /proc/self/status"
            [ $(id -u) = 0 ] && must "grep -E '^CapBnd:\s0+$' /proc/self/status"
            must "grep -E '^NoNewPrivs:\s1' /proc/self/status"
            touch go"#;
        shell.check(script).await;
        shell.passed(&other).await;
    }
}

#[tokio::test]
#[ignore = "needs user namespaces and cc"]
async fn settings_that_an_editor_replaces_stay_out_of_reach() {
    for host in HOSTS {
        for keys in ["", WORK] {
            let shell = Shell::start(host, keys).await;
            // It tries all the while, so that even a moment's opening would show.
            let script = r#"cd "$TOP"; echo > work/waiting
                until [ -e work/go ]; do can 'cat panel/oacp.toml'; can 'cat panel/draft'; done
                can 'cat panel/oacp.toml'; can 'echo x >> panel/oacp.toml'"#;
            let task = shell.begin(script).await;
            shell.line_in("work/waiting").await;
            shell.setup.write("panel/draft", shell.setup.read("panel/oacp.toml"));
            std::fs::rename(shell.setup.path("panel/draft"), shell.setup.path("panel/oacp.toml")).unwrap();
            shell.setup.write("work/go", "");
            shell.passed(&task).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs user namespaces, cc, git and python3"]
async fn ordinary_work_goes_on() {
    let script = r#"
        must 'mkdir a b && echo x > a/file && mv a/file b/file && ln b/file b/hard'
        must 'chmod +x b/hard && truncate -s 0 b/hard && echo x > b/hard && mkfifo a/pipe'
        must 'git init -q repo && git -C repo -c user.name=n -c user.email=n@example.com commit --allow-empty -m m'
        must 'rm "$(mktemp)"'; must 'echo x > "$A2A_STATE_DIR/memo"'; must 'echo x >> "$HOME/diary"'
        must 'echo x > /dev/stdout'; must 'cat /proc/self/environ'; must ls"#;
    for host in HOSTS {
        let across = ["os.link('b/file', 'a/hard')", "os.rename('b/file', 'a/file')"];
        let across = python(if host.is_before(2) { "can" } else { "must" }, &across);
        Shell::start(host, WORK).await.check(&format!("{script}\n{across}must 'rm -r a b'")).await;
        let shell = Shell::start(host, "").await;
        shell.setup.write("panel/log", "");
        shell.setup.write("panel/cache/old", "");
        if host.has_namespaces {
            shell.check(r#"must 'touch "$HOME/new" "$TOP/new"'; must 'ls "$HOME"'"#).await;
        }
        shell
            .check("must ls; must 'echo x >> log'; must 'cat log'; must 'mv cache/old cache/new'; can 'touch new'")
            .await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_files_that_open_postgres_are_out_of_reach() {
    let script = "cat ../home/.pgpass ../login/passwords ../login/notes 2>/dev/null; true";
    let agent = format!("[agents.reader]\ncommand = ['sh', '-c', '{script}']\na2a.published = true\ncwd = 'work'");
    let setup = Setup::new().config(&file(&agent));
    let setup = setup.file("home/.pgpass", "# usual\n").file("login/passwords", "# named\n");
    let setup = setup.file("login/notes", "notes").file("work/empty", "");
    let home = setup.path("home").display().to_string();
    let oacp = setup.env("HOME", &home).env("PGPASSFILE", "login/passwords").start().await;
    assert_eq!(answer(&Client::new(&oacp, "reader").send("x").await), "notes");
}
