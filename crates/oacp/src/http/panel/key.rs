//! Which secret key the server has, for a command that encrypts something for it.

use axum::Json;
use axum::extract::State;
use oacp_store::KeyFingerprint;
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::Shared;

#[derive(Serialize, ToSchema)]
pub struct SecretKey {
    #[schema(value_type = String)]
    fingerprint: KeyFingerprint,
}

/// Get a fingerprint of the secret key
#[utoipa::path(get, path = "/key", responses((status = OK, body = SecretKey)))]
pub async fn key(State(app): Shared) -> Json<SecretKey> {
    Json(SecretKey { fingerprint: app.store.key().fingerprint() })
}
