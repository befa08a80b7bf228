//! Refusing query parameters that a route does not describe. Ignored, a misspelt filter would return everything.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use oacp_protocol::text::excerpt;
use serde_json::{Value, json};

use super::Routes;
use super::error::{ApiError, Result};
use crate::settings::nearest;

/// The `paths` of the routes' OpenAPI description, and where the routes are nested.
struct Described {
    prefix: &'static str,
    paths: Value,
}

/// Holds each of these routes, which will be nested under `prefix`, to the parameters in its description.
pub fn only_described(prefix: &'static str, routes: Routes) -> Routes {
    let described = Described { prefix, paths: json!(routes.get_openapi().paths) };
    routes.route_layer(from_fn_with_state(Arc::new(described), refuse_unknown))
}

async fn refuse_unknown(
    State(described): State<Arc<Described>>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response> {
    if let Some(query) = request.uri().query()
        && let Some(known) = described.names(request.method(), route.as_str())
        && let Some((name, _)) =
            url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| !known.contains(&&**name))
    {
        let hint = match nearest(&name, known.iter().copied()) {
            Some(nearest) => format!("did you mean {nearest}? This route takes {}", known.join(", ")),
            None => "this route takes none".to_owned(),
        };
        return Err(ApiError::invalid(format!("there is no query parameter named {:?}; {hint}", excerpt(&name, 100))));
    }
    Ok(next.run(request).await)
}

impl Described {
    /// The names that a route takes, or nothing if it is the method that is wrong.
    fn names(&self, method: &Method, route: &str) -> Option<Vec<&str>> {
        let path = route.strip_prefix(self.prefix).unwrap_or(route);
        let Some(operations) = self.paths.get(path) else { return Some(Vec::new()) };
        let method = if method == Method::HEAD { &Method::GET } else { method };
        let operation = operations.get(method.as_str().to_ascii_lowercase())?;
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let in_query = parameters.filter(|parameter| parameter["in"] == "query");
        Some(in_query.filter_map(|parameter| parameter["name"].as_str()).collect())
    }
}
