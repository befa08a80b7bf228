//! How an agent is called, and who said so.

use axum::extract::State;
use oacp_protocol::Json as Text;
use oacp_registry::{ConnectionChange, Setting};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::error::Result;
use crate::http::input::{Json, Path};
use crate::http::{Shared, schemas};

/// Where a setting comes from.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetBy {
    /// `hand`, `source` or `file`.
    by: &'static str,
    source_id: Option<String>,
    source_url: Option<String>,
    file: Option<String>,
}

impl SetBy {
    pub fn of<T>(setting: &Option<Setting<T>>) -> Option<Self> {
        let oacp_registry::SetBy::Source(source) = &setting.as_ref()?.by else {
            return Some(Self { by: "hand", source_id: None, source_url: None, file: None });
        };
        Some(Self {
            by: if source.from_file { "file" } else { "source" },
            source_id: Some(source.id.clone()),
            source_url: Some(source.shown_url().to_owned()),
            file: source.file.as_ref().filter(|_| source.from_file).map(|path| path.display().to_string()),
        })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    endpoint: Option<String>,
    endpoint_set_by: Option<SetBy>,
    extensions: Vec<String>,
    /// The credential without its secret.
    #[schema(value_type = Option<Object>)]
    auth: Option<Text>,
    auth_origin: Option<String>,
    auth_set_by: Option<SetBy>,
    /// The names of the headers that go beside it.
    #[schema(value_type = Option<Vec<String>>)]
    headers: Option<Text>,
    headers_origin: Option<String>,
    headers_set_by: Option<SetBy>,
}

impl From<oacp_registry::Connection> for Connection {
    fn from(connection: oacp_registry::Connection) -> Self {
        Self {
            endpoint_set_by: SetBy::of(&connection.endpoint),
            endpoint: connection.endpoint.map(|endpoint| endpoint.value.into()),
            extensions: connection.extensions,
            auth_set_by: SetBy::of(&connection.auth),
            auth_origin: connection.auth.as_ref().map(|auth| auth.value.origin.ascii_serialization()),
            auth: connection.auth.map(|auth| auth.value.summary),
            headers_set_by: SetBy::of(&connection.headers),
            headers_origin: connection.headers.as_ref().map(|headers| headers.value.origin.ascii_serialization()),
            headers: connection.headers.map(|headers| headers.value.summary),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct OneConnection {
    connection: Connection,
}

/// Change an agent's endpoint, extensions, credential or headers
#[utoipa::path(put, path = "/agents/{id}/connection", request_body(content = schemas::ConnectionChange, example = json!({"auth": {"type": "bearer", "token": "secret"}})), responses((status = OK, body = OneConnection)))]
pub async fn set_connection(
    State(app): Shared,
    Path(id): Path<String>,
    Json(change): Json<ConnectionChange>,
) -> Result<axum::Json<OneConnection>> {
    app.registry.set_connection(&id, change).await?;
    let connection = app.registry.connection(&app.registry.record(&id).await?).await?;
    Ok(axum::Json(OneConnection { connection: connection.into() }))
}
