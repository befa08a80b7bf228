//! Signing a browser in with a single-use ticket, so that the token is never in a URL or on a command line.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use oacp_protocol::Timestamp;
use oacp_store::Document;
use oacp_store::secrets::{ExposeSecret, TokenHash, new_token};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::error::{ApiError, Result};
use crate::http::front::Visitor;
use crate::http::input::{Json, Query};
use crate::http::tokens::OTHER_ACCOUNT;
use crate::http::{Account, Shared};

const LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issued {
    hash: TokenHash,
    expires_at: Timestamp,
    /// The only account that may use it.
    account: Option<Account>,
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

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Terms {
    /// In local mode, let only the asking account use the ticket.
    same_account: Option<bool>,
}

/// Make a sign-in ticket that is good once, for a minute
#[utoipa::path(post, path = "/tickets", params(Terms), responses((status = CREATED, body = Ticket)))]
pub async fn new_ticket(
    State(app): Shared,
    visitor: Visitor,
    Query(terms): Query<Terms>,
) -> Result<(StatusCode, axum::Json<Ticket>)> {
    let ticket = new_token().expose_secret().to_owned();
    let account = if terms.same_account == Some(true) { visitor.account() } else { None };
    app.store.put(Issued { hash: TokenHash::of(&ticket), expires_at: Timestamp::now() + LIFETIME, account }).await?;
    Ok((StatusCode::CREATED, axum::Json(Ticket { ticket })))
}

/// Trade a ticket for the panel token
#[utoipa::path(post, path = "/api/sign-in", request_body = Ticket, responses((status = OK, body = SignedIn)))]
pub async fn sign_in(State(app): Shared, visitor: Visitor, Json(body): Json<Ticket>) -> Result<axum::Json<SignedIn>> {
    let token = app.tokens.panel();
    if token.is_none() && !visitor.is_own_account() {
        return Err(ApiError::unauthorized(OTHER_ACCOUNT));
    }
    let hash = TokenHash::of(&body.ticket);
    let used_up = || ApiError::unauthorized("the ticket is wrong, used or expired; run `oacp open` again");
    // Read first, so that a stranger's guess costs no turn at the writer.
    let issued = app.store.get::<Issued>(hash.as_str()).await?.ok_or_else(used_up)?;
    if issued.account.is_some() && issued.account != visitor.account() {
        return Err(ApiError::unauthorized(
            "the ticket is for the account that ran `oacp open`; `oacp open --print` makes one for any account",
        ));
    }
    app.store.take::<Issued>(hash.as_str()).await?.ok_or_else(used_up)?;
    Ok(axum::Json(SignedIn { token: token.map(|token| token.expose_secret().trim().to_owned()) }))
}
