use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use url::Url;

/// A PostgreSQL database that lives as long as this value.
pub struct Postgres {
    pub url: Url,
    server: Url,
}

/// Runs SQL behind the server's back. `url` is `postgres://…` or `sqlite:PATH`.
pub async fn run_sql(url: &str, script: &str) {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}

impl Postgres {
    /// A new database, if `OACP_TEST_POSTGRES` names a server.
    pub fn fresh() -> Option<Self> {
        let server: Url = std::env::var("OACP_TEST_POSTGRES").ok().filter(|url| !url.is_empty())?.parse().unwrap();
        let mut database = Self { url: server.clone(), server };
        database.url.set_path(&oacp_store::random_id("oacp_test"));
        database.administer("CREATE", "");
        Some(database)
    }

    fn administer(&self, verb: &str, options: &str) {
        let script = format!("{verb} DATABASE {} {options}", &self.url.path()[1..]);
        // A runtime cannot be started on the thread of another.
        std::thread::scope(|scope| {
            scope.spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(run_sql(self.server.as_str(), &script)));
        });
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.administer("DROP", "WITH (FORCE)");
    }
}
