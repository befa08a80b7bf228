//! How a server shows that it holds a stored token, before the command line sends it that token.

use std::net::SocketAddr;

use axum::Json;
use axum::extract::State;
use oacp_store::secrets::{SecretString, TokenHash};
use oacp_store::{DatabaseId, sign};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Shared;
use super::connection::canonical;
use super::front::Visitor;
use super::input::Query;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Challenge {
    /// Random text that the asker has not used before.
    pub nonce: String,
}

impl Challenge {
    /// The address is the server's end of the connection, so an answer passed on from another port does not fit.
    pub fn answer(&self, token: &SecretString, server: SocketAddr) -> TokenHash {
        sign(token, &format!("oacp proof\n{}\n{}", canonical(server), self.nonce))
    }
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Proof {
    /// The database whose stored token the server takes. Null if the server was given its token.
    #[schema(value_type = Option<String>)]
    pub database: Option<DatabaseId>,
    /// Null while that database has no token.
    #[schema(value_type = Option<String>)]
    pub signature: Option<TokenHash>,
}

/// Have the server prove that it holds its stored token
#[utoipa::path(get, path = "/api/proof", params(Challenge), responses((status = OK, body = Proof)))]
pub async fn proof(State(app): Shared, visitor: Visitor, Query(challenge): Query<Challenge>) -> Json<Proof> {
    let server = visitor.connection.local;
    // A given token may be weak, and a signature would let it be guessed offline.
    if !app.tokens.is_stored() || !server.ip().is_loopback() {
        return Json(Proof::default());
    }
    // The asker has the file as it is now. If that cannot be read, the old token stays and the proof fails.
    drop(app.tokens.reread());
    let signature = app.tokens.panel().map(|token| challenge.answer(&token, server));
    Json(Proof { database: Some(app.folder.id.clone()), signature })
}
