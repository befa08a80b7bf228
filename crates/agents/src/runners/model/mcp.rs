//! An agent's MCP servers. Each turn has its own sessions, so no state passes from one caller to another.

use std::time::Duration;

use futures_util::future::join;
use oacp_client::Mask;
use oacp_egress::Egress;
use oacp_gateway::Output;
use oacp_sandbox::Protected;
use oacp_store::secrets::ExposeSecret;
use rmcp::model::{CallToolRequestParams, ErrorCode, JsonObject, ProtocolVersion, Tool};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use super::mcp_result;
use super::secrets::{self, keep_masked_diagnostics};
use crate::Secret;
use crate::runners::process::{Program, Running};

/// Long enough for `npx` to download a server.
const START_TIMEOUT: Duration = Duration::from_secs(90);
/// A server that fails to start says why on standard error, which may not have been read yet.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// How long a server may take to exit by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(2);
/// A server that does not know `server/discover` may never answer it.
const DISCOVER_TIMEOUT: Duration = Duration::from_secs(20);
/// The same goes for `tools/list`, on a server that declares no tools.
const UNDECLARED_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub enum ToolServer {
    Remote { url: Url, token: Option<Secret> },
    Program(Program),
}

pub(super) struct Session {
    pub name: String,
    pub tools: Vec<Tool>,
    service: RunningService<RoleClient, ()>,
    mask: Mask,
    _process: Option<Process>,
}

/// A server's program. Once this is dropped, it has [`GRACE`] to exit, and no one waits for that.
struct Process {
    /// Cancelled when all of its standard error has been read.
    silent: CancellationToken,
    _release: DropGuard,
}

impl Process {
    async fn start(
        program: &Program,
        protected: &Protected,
        mask: Mask,
        output: Output,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        let Running { mut child, stdin, stdout, mut stderr, group } = program.start(protected, None).await?;
        let silent = CancellationToken::new();
        let released = CancellationToken::new();
        let process = Self { silent: silent.clone(), _release: released.clone().drop_guard() };
        tokio::spawn(async move {
            released.run_until_cancelled(keep_masked_diagnostics(&mut stderr, &mask, &output)).await;
            silent.cancel();
            drop(output);
            released.cancelled().await;
            // A closed or full pipe would kill or block a server that logs as it stops.
            let mut sink = tokio::io::sink();
            drop(timeout(GRACE, join(child.wait(), tokio::io::copy(&mut stderr, &mut sink))).await);
            drop(group);
        });
        Ok((process, (stdout, stdin)))
    }
}

/// Why a session did not open.
struct Unopened {
    why: String,
    /// Whether the server may take another handshake.
    refused: bool,
}

impl From<String> for Unopened {
    fn from(why: String) -> Self {
        Self { why, refused: false }
    }
}

impl Session {
    pub async fn open(
        name: &str,
        server: &ToolServer,
        protected: &Protected,
        egress: &Egress,
        output: &Output,
    ) -> Result<Self, String> {
        let connect = |lifecycle| Self::connect(name, server, protected, egress, output, lifecycle);
        let why = match timeout(START_TIMEOUT, connect(ClientLifecycleMode::Initialize)).await {
            Ok(Ok(session)) => return Ok(session),
            // From 2026-07-28 on, a server need not know `initialize`.
            Ok(Err(Unopened { why, refused: true })) => {
                let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
                match timeout(DISCOVER_TIMEOUT, connect(ClientLifecycleMode::Discover { preferred_versions })).await {
                    Ok(Ok(session)) => return Ok(session),
                    Ok(Err(second)) => format!("{why}; and with server/discover: {}", second.why),
                    Err(_) => why,
                }
            }
            Ok(Err(Unopened { why, .. })) => why,
            Err(_) => "it did not start in time".into(),
        };
        Err(format!("the MCP server {name}: {}", secrets::of_server(server).text(&why)))
    }

    async fn connect(
        name: &str,
        server: &ToolServer,
        protected: &Protected,
        egress: &Egress,
        output: &Output,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, Unopened> {
        let (service, process) = match server {
            ToolServer::Remote { url, token } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                if let Some(token) = token {
                    config = config.auth_header(token.resolve()?.expose_secret());
                }
                let client = egress.unguarded_for(url).map_err(|error| error.to_string())?;
                let transport = StreamableHttpClientTransport::with_client(client, config);
                (().serve_with_lifecycle(transport, lifecycle).await, None)
            }
            ToolServer::Program(program) => {
                let (process, pipes) =
                    Process::start(program, protected, secrets::of_server(server), output.clone()).await?;
                (().serve_with_lifecycle(pipes, lifecycle).await, Some(process))
            }
        };
        let service = match service {
            Ok(service) => service,
            Err(error) => {
                let refused = match error {
                    ClientInitializeError::JsonRpcError(_)
                    | ClientInitializeError::UncorrelatedErrorResponse { .. } => true,
                    // Over HTTP, a refusal may be a bare status.
                    ClientInitializeError::TransportError { .. } => process.is_none(),
                    _ => false,
                };
                if let Some(process) = &process {
                    drop(timeout(LAST_WORDS, process.silent.cancelled()).await);
                }
                return Err(Unopened { why: error.to_string(), refused });
            }
        };
        let tools = list_tools(&service).await.map_err(|error| error.to_string())?;
        Ok(Self { name: name.to_owned(), tools, service, mask: secrets::of_server(server), _process: process })
    }

    /// A tool's result as text for the model.
    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<String, String> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result =
            self.service.call_tool(request).await.map_err(|error| self.mask.text(&error.to_string()).into_owned())?;
        let text = mcp_result::text(&result);
        match result.is_error {
            Some(true) => Err(self.mask.text(&text).into_owned()),
            _ => Ok(self.mask.for_answers().text(&text).into_owned()),
        }
    }
}

/// A server may offer only resources or prompts. One that declares no tools is asked too, since some forget to.
async fn list_tools(service: &RunningService<RoleClient, ()>) -> Result<Vec<Tool>, ServiceError> {
    if service.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
        let listed = timeout(UNDECLARED_TIMEOUT, service.list_all_tools()).await;
        return Ok(listed.ok().and_then(Result::ok).unwrap_or_default());
    }
    match service.list_all_tools().await {
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Ok(Vec::new()),
        listed => listed,
    }
}
