//! Signing a browser in with a single-use ticket, so that the token is never in a URL or on a command line.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use oacp_protocol::Timestamp;
use oacp_store::Document;
use oacp_store::secrets::{ExposeSecret, TokenHash, new_token};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::Shared;
use crate::http::error::{ApiError, Result};
use crate::http::input::Json;

const LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issued {
    hash: TokenHash,
    expires_at: Timestamp,
}

impl Document for Issued {
    const KIND: &'static str = "ticket";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.hash.as_str().to_owned()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Ticket {
    ticket: String,
}

#[derive(Serialize, ToSchema)]
pub struct SignedIn {
    /// Null where the panel needs none.
    token: Option<String>,
}

/// Make a sign-in ticket that is good once, for a minute
#[utoipa::path(post, path = "/tickets", responses((status = CREATED, body = Ticket)))]
pub async fn new_ticket(State(app): Shared) -> Result<(StatusCode, axum::Json<Ticket>)> {
    let ticket = new_token().expose_secret().to_owned();
    app.store.put(Issued { hash: TokenHash::of(&ticket), expires_at: Timestamp::now() + LIFETIME }).await?;
    Ok((StatusCode::CREATED, axum::Json(Ticket { ticket })))
}

/// Trade a ticket for the panel token
#[utoipa::path(post, path = "/api/sign-in", request_body = Ticket, responses((status = OK, body = SignedIn)))]
pub async fn sign_in(State(app): Shared, Json(body): Json<Ticket>) -> Result<axum::Json<SignedIn>> {
    let hash = TokenHash::of(&body.ticket);
    // Read first, so that a stranger's guess costs no turn at the writer.
    if app.store.get::<Issued>(hash.as_str()).await?.is_none()
        || app.store.take::<Issued>(hash.as_str()).await?.is_none()
    {
        return Err(ApiError::unauthorized("the ticket is wrong, used or expired; run `oacp open` again"));
    }
    Ok(axum::Json(SignedIn { token: app.tokens.panel().map(|token| token.expose_secret().trim().to_owned()) }))
}
