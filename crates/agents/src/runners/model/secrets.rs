//! The secrets that a provider or an MCP server is given, and so may quote.

use oacp_client::{Mask, Pieces};
use oacp_gateway::Output;
use oacp_store::secrets::ExposeSecret;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;

use super::mcp::ToolServer;
use crate::Secret;
use crate::settings::Provider;

pub(super) fn of_provider(provider: &Provider, key: &str) -> Mask {
    provider.uri.iter().fold(Mask::default().with(key), Mask::with_url)
}

pub(super) fn of_server(server: &ToolServer) -> Mask {
    let mut mask = Mask::default();
    match server {
        ToolServer::Remote { url, token } => {
            mask = mask.with_url(url);
            if let Some(Ok(token)) = token.as_ref().map(Secret::resolve) {
                mask = mask.with(token.expose_secret());
            }
        }
        ToolServer::Program(program) => {
            for (name, value) in &program.env {
                let Ok(value) = value.resolve() else { continue };
                mask = mask.with_named(name, value.expose_secret());
                mask = value.expose_secret().parse().iter().fold(mask, Mask::with_url);
            }
        }
    }
    mask
}

/// Keeps the end of a server's standard error for the operator, without its secrets.
pub(super) async fn keep_masked_diagnostics(stderr: &mut ChildStderr, mask: &Mask, output: &Output) {
    let mut buffer = vec![0; 8 << 10];
    let mut pieces = Pieces::default();
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        output.diagnostics(pieces.pass(mask, &String::from_utf8_lossy(&buffer[..length])).as_bytes());
    }
    output.diagnostics(pieces.finish().as_bytes());
}
