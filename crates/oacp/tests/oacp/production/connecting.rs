//! Reaching a real PostgreSQL: over TLS, by a socket, and through PgBouncer.

use super::cluster::{Cluster, served_from, unprivileged};
use super::*;

/// `ca` signs a server for `localhost` and a client named `certified`. `other` and `self` sign only themselves.
const CERTIFICATES: &str = r#"
set -e
new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$name" \
  -keyout "$name.key" -out "$name.crt" "$@"; }
signed() { new "$@" -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE; }
new ca; new other; new self
signed server -addext subjectAltName=DNS:localhost
signed certified
printf '[ca]\ndefault_ca=d\n[d]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\ndefault_crl_days=1\n' >ca.conf
touch index; echo 01 >number
authority() { openssl ca -config ca.conf -cert ca.crt -keyfile ca.key "$@"; }
authority -gencrl -out none.crl; authority -revoke server.crt; authority -gencrl -out server.crl
"#;

const TLS_ONLY: &str =
    "local all all trust\nhostssl all certified 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 trust\n";

/// A server that takes only TLS over TCP, with the certificate of this name.
async fn with_tls(certificate: &str) -> Cluster {
    let home = Cluster::files().await;
    let mut openssl = unprivileged(&home, "sh");
    openssl.args(["-c", CERTIFICATES]);
    Process::spawn(openssl).finish().await.ok();
    let files = format!("ssl_cert_file='../{certificate}.crt'\nssl_key_file='../{certificate}.key'");
    home.write("data/postgresql.auto.conf", format!("ssl=on\nssl_ca_file='../ca.crt'\n{files}\n"));
    home.write("data/pg_hba.conf", TLS_ONLY);
    Cluster { process: Cluster::launch(&home).await, home }
}

impl Cluster {
    /// In the query, `~/` stands for the cluster's folder.
    fn url(&self, host: &str, query: &str) -> String {
        let query = query.replace("~/", &self.file(""));
        format!("postgres://postgres@{host}:{}/postgres?{query}", self.home.port.number)
    }

    fn file(&self, name: &str) -> String {
        self.home.path(name).display().to_string()
    }

    fn setup(&self, host: &str, query: &str) -> Setup {
        served_from(&self.url(host, query))
    }
}

async fn assert_serves(setup: Setup) {
    let mut oacp = setup.start().await;
    oacp.anonymous().get("/readyz").await.is(200);
    oacp.stop().await.exits(0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb and postgres, and openssl"]
async fn tls_is_verified_as_the_url_asks() {
    let cluster = with_tls("server").await;
    run_sql(&cluster.url("localhost", ""), "CREATE ROLE certified LOGIN SUPERUSER").await;
    for (host, query) in [
        ("localhost", ""),
        ("localhost", "ssl=true"),
        ("localhost", "sslmode=allow"),
        ("127.0.0.1", "sslmode=require&sslrootcert=~/ca.crt"),
        ("localhost", "sslmode=verify-full&sslrootcert=~/ca.crt&sslcrl=~/none.crl"),
        ("localhost", "user=certified&sslmode=require&sslcert=~/certified.crt&sslkey=~/certified.key"),
        ("localhost", "user=certified&sslrootcert=~/ca.crt&sslcert=~/certified.crt&sslkey=~/certified.key"),
        ("", "host=~/&sslmode=require"),
    ] {
        assert_serves(cluster.setup(host, query)).await;
    }
    for (host, query, why) in [
        ("localhost", "sslmode=disable", "no encryption"),
        ("localhost", "sslmode=verify-full", "UnknownIssuer"),
        ("localhost", "sslmode=require&sslrootcert=~/other.crt", "UnknownIssuer"),
        ("localhost", "sslmode=require&sslrootcert=~/ca.crt&sslcrl=~/server.crl", "Revoked"),
        ("localhost", "sslmode=require&sslrootcert=~/ca.key", "not an unencrypted PEM file"),
        ("localhost", "user=certified&sslrootcert=~/ca.crt", "requires a valid client certificate"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=~/ca.crt", "not valid for name"),
        // This leads to our own server, but is no loopback address.
        ("0.0.0.0", "", "sslrootcert=FILE"),
    ] {
        assert_has(cluster.setup(host, query).refusal().await, why);
    }

    let system_trusts_ca = |query| cluster.setup("localhost", query).env("SSL_CERT_FILE", &cluster.file("ca.crt"));
    assert_serves(system_trusts_ca("sslmode=verify-full")).await;
    assert_serves(system_trusts_ca("").env("PGSSLROOTCERT", "system")).await;
    assert_has(system_trusts_ca("sslmode=verify-full&sslrootcert=~/other.crt").refusal().await, "UnknownIssuer");
    let at_home = system_trusts_ca("sslmode=require").file(".postgresql/root.crt", cluster.home.read("other.crt"));
    assert_has(at_home.refusal().await, "UnknownIssuer");
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb and postgres, and openssl"]
async fn a_self_signed_server_is_trusted_by_its_certificate_also_after_a_restart() {
    let mut cluster = with_tls("self").await;
    assert_has(cluster.setup("localhost", "sslrootcert=~/other.crt").refusal().await, "invalid peer certificate");
    let oacp = cluster.setup("localhost", "sslmode=require&sslrootcert=~/self.crt").start().await;
    cluster.stop(Signal::QUIT).await;
    oacp.anonymous().get("/readyz").await.is(503);
    cluster.process = Cluster::launch(&cluster.home).await;
    until("the server to be ready", async || oacp.anonymous().get("/readyz").await.status == 200).await;
    let long = "long ".repeat(400_000);
    let reply = oacp.rpc("echo", "SendMessage", wire::send(&long)).bearer(CALLER).await.is(200);
    assert!(oacp.task(&reply["result"]["task"]).await.to_string().contains(&long));
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb and postgres"]
async fn plain_text_is_refused_where_tls_is_due_and_session_parameters_arrive() {
    let cluster = Cluster::new().await;
    for (host, query) in [("localhost", "ssl=true"), ("localhost", "sslmode=require"), ("0.0.0.0", "")] {
        assert_has(cluster.setup(host, query).refusal().await, "does not support TLS");
    }
    let admin = cluster.url("localhost", "");
    run_sql(&admin, "CREATE SCHEMA mine").await;
    let _oacp =
        cluster.setup("0.0.0.0", "sslmode=disable&application_name=a+b&options=-c%20search_path%3Dmine").start().await;
    let named = "SELECT 1 / COUNT(*) FROM pg_stat_activity WHERE application_name = 'a+b'";
    run_sql(&admin, &format!("{named}; SELECT * FROM mine.tasks")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb and postgres, and pgbouncer"]
async fn replicas_work_through_a_stock_pgbouncer() {
    let cluster = Cluster::new().await;
    let port = Port::reserve();
    let databases = format!("[databases]\n* = host=127.0.0.1 port={}", cluster.home.port.number);
    let listen = format!("listen_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =", port.number);
    cluster.home.write("pgbouncer.ini", format!("{databases}\n[pgbouncer]\n{listen}\nauth_file = users\n"));
    cluster.home.write("users", "\"postgres\" \"p@ss+word\"\n");
    let mut command = unprivileged(&cluster.home, "pgbouncer");
    command.env("PATH", "/usr/sbin:/usr/bin:/usr/local/bin:/opt/homebrew/bin").arg("pgbouncer.ini");
    let pgbouncer = Process::spawn(command);
    until("PgBouncer to start", async || pgbouncer.stderr().contains("process up")).await;

    let url = format!("postgres://postgres@127.0.0.1:{}/postgres", port.number);
    let by_file = served_from(&url).file(".pgpass", "127.0.0.1:*:*:postgres:p@ss+word\n");
    std::fs::set_permissions(by_file.path(".pgpass"), std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    let (a, b) = tokio::join!(served_from(&format!("{url}?password=p%40ss+word")).start(), by_file.start());
    let task = queue_turn(&a, "hi").await;
    b.task_when(&task, json!({"state": "completed"})).await;
    let listeners = "SELECT 1 / (COUNT(*) / 2) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'";
    run_sql(&cluster.url("localhost", ""), listeners).await;
}

#[tokio::test]
async fn a_silent_server_gets_connect_timeout_and_a_bad_url_is_not_quoted() {
    let port = Port::reserve();
    let _silent = port.listen();
    let url = format!("postgres://ada:hunter2@127.0.0.1:{}/oacp", port.number);
    assert_has(served_from(&url).env("PGCONNECT_TIMEOUT", "1").refusal().await, "no answer within 1 s");
    let said = served_from("postgres://ada:hunter2@db:port/oacp").refusal().await;
    assert_has(&said, "invalid port");
    assert_lacks(&said, "hunter2");
}
