//! A webhook on loopback, for an agent to prove that it pushes.

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use tokio::sync::Notify;

use crate::http::Front;
use crate::server::listen::{self, Connections};

pub(super) struct Receiver {
    pub url: String,
    called: Arc<Notify>,
}

impl Receiver {
    /// It listens until the process ends, so that an agent's later notifications do not fail.
    pub async fn start() -> Result<Self, String> {
        let (listener, called) = (listen::bind("127.0.0.1", 0).await?, Arc::new(Notify::new()));
        let (path, notify) = (format!("/{}", oacp_protocol::new_id()), called.clone());
        let url = format!("http://{}{path}", listener.address);
        Connections::new()
            .accept(listener, Front::plain(true, Router::new().route(&path, post(async move || notify.notify_one()))));
        Ok(Self { url, called })
    }

    pub async fn called(&self) {
        self.called.notified().await;
    }
}
