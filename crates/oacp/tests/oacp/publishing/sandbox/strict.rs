//! `sandbox = "strict"`.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::*;

const STRICT: &str = "cwd = '../work'\nsandbox = 'strict'\n";

#[tokio::test]
#[ignore = "needs user namespaces and cc"]
async fn it_gets_only_the_files_that_it_was_given() {
    let script = r#"
        must 'cat notes'; must 'cat ~/lent/book'; must 'cat /etc/passwd'; can 'cat ~/diary'; can 'ls ~'
        can 'touch new'; can 'echo x >> notes'; can 'touch ~/lent/new'; can 'touch "$TOP/new"'
        must 'touch "$A2A_STATE_DIR/new" "$TMPDIR/new"'; must 'echo x > /dev/null'
        mkdir -p "$TMPDIR/a/b"; chmod 500 "$TMPDIR/a"; echo "$TMPDIR" > "$TOP/out/scratch""#;
    for host in HOSTS {
        let shell = Shell::start(host, &format!("{STRICT}writable = ['../out']\nreadable = ['~/lent']")).await;
        shell.setup.write("home/lent/book", "");
        shell.setup.write("out/scratch", "");
        shell.check(script).await;
        let scratch = shell.line_in("out/scratch").await;
        until("TMPDIR to be removed", async || !std::path::Path::new(&scratch).exists()).await;
    }
}

#[tokio::test]
#[ignore = "needs user namespaces, cc and python3"]
async fn it_may_be_kept_off_the_network() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let name = format!("oacp-test-{}", std::process::id());
    let _unix = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let datagrams = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("{name}-d")).unwrap()).unwrap();
    // Only a few datagrams fit in the queue.
    std::thread::spawn(move || while datagrams.recv(&mut [0]).is_ok() {});
    let uses = [
        format!("socket.socket().connect(('127.0.0.1', {}))", tcp.local_addr().unwrap().port()),
        format!(
            "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {}))",
            udp.local_addr().unwrap().port()
        ),
        format!("socket.socket(socket.AF_UNIX).connect(chr(0) + '{name}')"),
        format!("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', chr(0) + '{name}-d')"),
        format!("socket.socketpair(type=socket.SOCK_RAW)[0].sendto(b'x', chr(0) + '{name}-d')"),
    ];
    for host in HOSTS {
        for (network, check) in [(true, "must"), (false, "can")] {
            let shell = Shell::start(host, &format!("{STRICT}network = {network}")).await;
            shell.check(&(python(check, &uses) + &python("must", &["socket.socketpair()"]))).await;
        }
    }
}
