//! `oacp mcp`: a bridge from an assistant on standard I/O to a running panel's `/mcp`.

use oacp_store::secrets::{ExposeSecret, SecretString};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ProgressToken, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, ErrorData, Peer, RoleClient, RoleServer, ServerHandler, ServiceError, ServiceExt};

use super::Result;
use super::mcp_input::Calls;
use super::panel::PanelFlags;
use crate::http::mcp::{CLIENT_ID, description, failure};

#[derive(clap::Args)]
pub struct Bridge {
    /// A token for /mcp alone, used in place of the panel's
    #[arg(long, env = "OACP_MCP_TOKEN", hide_env_values = true, allow_hyphen_values = true, value_name = "TOKEN")]
    mcp_token: Option<SecretString>,
    #[command(flatten)]
    panel: PanelFlags,
    #[arg(skip)]
    calls: Calls,
}

/// Passes the panel's progress notices on, under the assistant's own token.
struct Relay(Peer<RoleServer>, Option<ProgressToken>);

impl ClientHandler for Relay {
    async fn on_progress(&self, mut notice: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(token) = self.1.clone() {
            notice.progress_token = token;
            drop(self.0.notify_progress(notice).await);
        }
    }
}

impl Bridge {
    pub async fn run(self) -> Result {
        let input = self.calls.watch_stdin();
        let service = self
            .serve((input, tokio::io::stdout()))
            .await
            .map_err(|error| format!("no MCP client spoke on standard input: {error}"))?;
        service.waiting().await.map(drop).map_err(|error| error.to_string().into())
    }

    /// Each request has a connection of its own: the panel may start later or restart, and hanging up withdraws just that request.
    async fn connect(&self, context: &RequestContext<RoleServer>) -> Result<RunningService<RoleClient, Relay>, String> {
        let mut panel = self.panel.connect().map_err(|failure| failure.message)?;
        panel.given_token = self.mcp_token.clone().or(panel.given_token);
        let destination = panel.destination(panel.address(&["mcp"])).await.map_err(|failure| failure.message)?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(destination.url.as_str());
        if let Some(token) = destination.token {
            config = config.auth_header(token.expose_secret().trim());
        }
        config.custom_headers.insert(CLIENT_ID, rand::random::<u64>().into());
        let relay = Relay(context.peer.clone(), context.meta.get_progress_token());
        match relay.serve(StreamableHttpClientTransport::with_client(panel.http.clone(), config)).await {
            Ok(service) => Ok(service),
            Err(_) => Err(match panel.ping().await {
                Ok(()) => {
                    format!("the panel at {} refused the bridge; set OACP_MCP_TOKEN or OACP_PANEL_TOKEN", panel.url)
                }
                Err(failure) => failure.message,
            }),
        }
    }
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        description()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = async { self.connect(&context).await?.list_all_tools().await.map_err(|error| error.to_string()) };
        tools.await.map(ListToolsResult::with_all_items).map_err(|why| ErrorData::internal_error(why, None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Err(why) = self.calls.check(&context.id) {
            return Ok(failure(why));
        }
        let panel = match self.connect(&context).await {
            Ok(panel) => panel,
            Err(why) => return Ok(failure(why)),
        };
        let request = CallToolRequestParams::new(request.name).with_arguments(request.arguments.unwrap_or_default());
        match context.ct.run_until_cancelled(panel.call_tool(request)).await {
            Some(Ok(result)) => Ok(result.into()),
            Some(Err(ServiceError::McpError(error))) => Err(error),
            Some(Err(error)) => Ok(failure(format!("the panel went away, so the outcome is unknown: {error}"))),
            None => Ok(failure("the call was withdrawn".into())),
        }
    }
}
