//! An agent's MCP servers. Each turn has its own sessions, so no state passes from one caller to another.

use std::path::Path;
use std::time::Duration;

use oacp_egress::Egress;
use oacp_gateway::Output;
use oacp_store::secrets::ExposeSecret;
use rmcp::model::{CallToolRequestParams, ContentBlock, JsonObject, Tool};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::runners::process::{Group, Program, keep_diagnostics};
use crate::settings::McpServer;

/// Long enough for `npx` to download a server.
const START_TIMEOUT: Duration = Duration::from_secs(90);
/// A server that fails to start says why on standard error, which may not have been read yet.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub(super) struct Session {
    pub name: String,
    pub tools: Vec<Tool>,
    service: RunningService<RoleClient, ()>,
    _process: Option<(Group, AbortOnDropHandle<()>)>,
}

impl Session {
    pub async fn open(
        name: &str,
        server: &McpServer,
        cwd: &Path,
        egress: &Egress,
        output: &Output,
    ) -> Result<Self, String> {
        let opened = timeout(START_TIMEOUT, Self::connect(name, server, cwd, egress, output)).await;
        opened
            .unwrap_or_else(|_| Err("it did not start in time".into()))
            .map_err(|why| format!("the MCP server {name}: {why}"))
    }

    async fn connect(
        name: &str,
        server: &McpServer,
        cwd: &Path,
        egress: &Egress,
        output: &Output,
    ) -> Result<Self, String> {
        let (service, process) = if let Some(url) = &server.url {
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            if let Some(token) = &server.token {
                config = config.auth_header(token.resolve()?.expose_secret());
            }
            let client = egress.unguarded_for(url).map_err(|error| error.to_string())?;
            (().serve(StreamableHttpClientTransport::with_client(client, config)).await, None)
        } else {
            let program = Program {
                argv: server.command.clone().unwrap_or_default(),
                cwd: cwd.to_owned(),
                env: server.env.clone(),
            };
            let (running, output) = (program.start(&[])?, output.clone());
            let diagnostics =
                AbortOnDropHandle::new(tokio::spawn(async move { keep_diagnostics(running.stderr, &output).await }));
            (().serve((running.stdout, running.stdin)).await, Some((running.group, diagnostics)))
        };
        let service = match service {
            Ok(service) => service,
            Err(error) => {
                if let Some((_group, diagnostics)) = process {
                    drop(timeout(LAST_WORDS, diagnostics).await);
                }
                return Err(error.to_string());
            }
        };
        let tools = service.list_all_tools().await.map_err(|error| error.to_string())?;
        Ok(Self { name: name.to_owned(), tools, service, _process: process })
    }

    /// A tool's result as text for the model.
    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<String, String> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = self.service.call_tool(request).await.map_err(|error| error.to_string())?;
        let describe = |block: &ContentBlock| match block {
            ContentBlock::Text(text) => text.text.clone(),
            ContentBlock::Image(image) => format!("[an image, {}]", image.mime_type),
            ContentBlock::Audio(audio) => format!("[audio, {}]", audio.mime_type),
            other => serde_json::to_string(other).unwrap_or_default(),
        };
        let mut text = result.content.iter().map(describe).collect::<Vec<_>>().join("\n");
        if text.is_empty() {
            text = result.structured_content.map(|content| content.to_string()).unwrap_or_default();
        }
        if result.is_error == Some(true) { Err(text) } else { Ok(text) }
    }
}
