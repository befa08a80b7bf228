//! Completing the OpenAPI document with what holds for every handler: errors, tokens and path parameters.

use bytes::Bytes;
use serde_json::{Value, json};
use utoipa::openapi::OpenApi;

pub fn finish(generated: OpenApi) -> Bytes {
    let mut document = json!(generated);
    document["info"] =
        json!({"title": "Open Agent Control Panel", "version": crate::VERSION, "license": {"name": "Apache-2.0"}});
    let components = &mut document["components"];
    components["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    let text = json!({"type": "string"});
    components["schemas"]["PanelError"] =
        json!({"type": "object", "required": ["detail", "code"], "properties": {"detail": text, "code": text}});
    components["schemas"]["RegistryError"] = json!({"type": "object", "required": ["code", "message"], "properties": {"code": text, "message": text, "detail": {"type": "object"}}});
    for (path, operations) in document["paths"].as_object_mut().into_iter().flatten() {
        operations
            .as_object_mut()
            .into_iter()
            .flatten()
            .for_each(|(method, operation)| complete(method, path, operation));
    }
    document.to_string().into()
}

fn complete(method: &str, path: &str, operation: &mut Value) {
    let is_registry = path.starts_with("/v1") || path.starts_with("/.well-known");
    let is_panel = path.starts_with("/api/panel");
    operation["tags"] = json!([if is_registry {
        "registry"
    } else if is_panel {
        "panel"
    } else {
        "server"
    }]);
    let words = path.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    operation["operationId"] = [method].into_iter().chain(words).collect::<Vec<_>>().join("_").into();
    if is_panel || path == "/metrics" {
        operation["security"] = json!([{"token": []}]);
    }
    // OpenAPI requires a description of every response.
    for response in operation["responses"].as_object_mut().into_iter().flat_map(|responses| responses.values_mut()) {
        if response["description"].as_str().is_none_or(str::is_empty) {
            response["description"] = "Success".into();
        }
    }
    let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
    parameters.retain(|parameter| parameter["in"] != "path");
    let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    parameters
        .extend(names.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})));
    operation["parameters"] = parameters.into();
    let schema =
        json!({"$ref": format!("#/components/schemas/{}", if is_registry { "RegistryError" } else { "PanelError" })});
    for (statuses, description) in [("4XX", "Refused; the body says why"), ("503", "Busy or stopping; try again")] {
        operation["responses"][statuses] =
            json!({"description": description, "content": {"application/json": {"schema": schema}}});
    }
}
