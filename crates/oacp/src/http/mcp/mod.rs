//! The four tools over MCP's streamable HTTP. It keeps no sessions, so any replica answers any request.

mod arguments;
mod cancel;

use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, any_service};
use oacp_agents::Approval;
use oacp_agents::tools::{Caller, Tool};
use oacp_protocol::json::object;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::watch;

pub use self::arguments::WrittenCall;
pub use self::cancel::CLIENT_ID;
use super::input::LARGE;
use crate::server::App;

/// Assistants commonly give up on a call after a minute.
const PATIENCE: Duration = Duration::from_secs(45);
const REMIND_EVERY: Duration = Duration::from_secs(5);
/// The assistant reads this, and may have a shell. So it names neither the request nor a way to approve it.
const WAITING: &str = "Waiting for the operator's approval";

#[derive(Clone)]
pub struct Server(Arc<App>);

pub(super) fn service(app: Arc<App>) -> MethodRouter {
    // The listener has checked Host and Origin already.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_max_request_body_bytes(LARGE);
    let server = Server(app.clone());
    let service = StreamableHttpService::new(move || Ok(server.clone()), Arc::<NeverSessionManager>::default(), config);
    any_service(service).layer(from_fn_with_state(app, cancel::take_notices))
}

pub fn description() -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("oacp", crate::VERSION))
        .with_instructions("Find A2A agents with a2a_discover, and give them work with a2a_send.")
}

pub fn failure(why: String) -> CallToolResponse {
    CallToolResult::error(vec![ContentBlock::text(why)]).into()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        description()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: &Tool| {
            let spec = tool.spec();
            let hints = ToolAnnotations::new().read_only(spec.read_only).destructive(!spec.read_only).open_world(true);
            rmcp::model::Tool::new(tool.name(), spec.description, spec.schema).with_annotations(hints)
        };
        Ok(ListToolsResult::with_all_items(self.0.tools.offered().iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = Tool::named(&request.name).ok_or_else(|| ErrorData::invalid_params("no such tool", None))?;
        let written = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Option<WrittenCall>>());
        let arguments = written.cloned().flatten().map_or_else(|| object().build(), |call| call.arguments);
        let (hold, held) = watch::channel(None);
        let app = self.0.clone();
        let caller = Caller {
            owner: "mcp".into(),
            name: "an MCP client".into(),
            risk: Box::new(move || Ok(app.config.load().mcp_risk.clone())),
            parent_id: None,
            lineage: None,
            patience: Some(PATIENCE),
            on_hold: Box::new(move |approval| drop(hold.send(Some(approval.clone())))),
        };
        let call = self.0.tools.call(tool, &arguments, &caller);
        let outcome = tokio::select! {
            outcome = cancel::unless_cancelled(&self.0.store, &context, call) => outcome.flatten(),
            never = self.remind(held, &context) => match never {},
        };
        let result = outcome.and_then(|result| serde_json::from_str(result.get()).map_err(|error| error.to_string()));
        Ok(result.map_or_else(failure, |result| CallToolResult::structured(result).into()))
    }
}

impl Server {
    /// Says that the call is held, for as long as it is.
    async fn remind(
        &self,
        mut held: watch::Receiver<Option<Approval>>,
        context: &RequestContext<RoleServer>,
    ) -> std::convert::Infallible {
        let approval = held.wait_for(Option::is_some).await.ok().and_then(|approval| approval.clone());
        if let Some((Approval { id, .. }, token)) = approval.zip(context.meta.get_progress_token()) {
            let mut count = 0.0;
            while self.0.store.get::<Approval>(&id).await.is_ok_and(|pending| pending.is_some()) {
                count += 1.0;
                drop(
                    context
                        .peer
                        .notify_progress(ProgressNotificationParam::new(token.clone(), count).with_message(WAITING))
                        .await,
                );
                tokio::time::sleep(REMIND_EVERY).await;
            }
        }
        std::future::pending().await
    }
}
