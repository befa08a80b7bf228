//! One streamed completion, tried again where the provider says that may help.

use std::time::Duration;

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatStreamEvent, StreamEnd};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use oacp_gateway::Output;
use oacp_protocol::text::excerpt;
use oacp_store::secrets::ExposeSecret;

use super::{Model, secrets};
use crate::settings::ProviderKind;

const ATTEMPTS: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

impl Model {
    /// Streams the model's text into the artifact, in place of what an earlier round said. The error is for the operator.
    pub(super) async fn complete(
        &self,
        request: ChatRequest,
        artifact_id: &str,
        output: &Output,
    ) -> Result<StreamEnd, String> {
        let key = self.settings.provider.1.api_key.resolve()?;
        let build = async || {
            genai::Client::builder()
                .with_reqwest(self.egress.unguarded().map_err(|error| error.to_string())?)
                .build()
                .map_err(|error| error.to_string())
        };
        let client = self.client.get_or_try_init(build).await?;
        let mut attempt = 1;
        loop {
            let error =
                match stream(client, self.target(key.expose_secret()), request.clone(), artifact_id, output).await {
                    Ok(end) => return end.ok_or_else(|| "the model's stream ended early".to_owned()),
                    Err(error) => error,
                };
            let mask = secrets::of_provider(&self.settings.provider.1, key.expose_secret());
            let text = excerpt(&mask.text(&error.to_string()), 2000);
            let Some(pause) = retry_pause(&error, attempt).filter(|_| attempt < ATTEMPTS) else { return Err(text) };
            output.log(format!("trying the model again in {} ms: {text}", pause.as_millis())).await;
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }

    fn target(&self, key: &str) -> ServiceTarget {
        let (kind, provider) = &self.settings.provider;
        let (adapter, usual_uri) = match kind {
            ProviderKind::Openai => (AdapterKind::OpenAI, "https://api.openai.com/v1"),
            ProviderKind::Anthropic => (AdapterKind::Anthropic, "https://api.anthropic.com/v1"),
            ProviderKind::Gemini => (AdapterKind::Gemini, "https://generativelanguage.googleapis.com/v1beta"),
            ProviderKind::Ollama => (AdapterKind::Ollama, "http://localhost:11434"),
        };
        let uri = provider.uri.as_ref().map_or(usual_uri, |uri| uri.as_str().trim_end_matches('/'));
        let (endpoint, model) =
            (Endpoint::from_owned(format!("{uri}/")), ModelIden::new(adapter, provider.model.clone()));
        ServiceTarget { endpoint, auth: AuthData::from_single(key), model }
    }
}

async fn stream(
    client: &genai::Client,
    target: ServiceTarget,
    request: ChatRequest,
    artifact_id: &str,
    output: &Output,
) -> genai::Result<Option<StreamEnd>> {
    let options = ChatOptions::default()
        .with_capture_content(true)
        .with_capture_tool_calls(true)
        .with_capture_reasoning_content(true);
    let (mut events, mut is_first) = (client.exec_chat_stream(target, request, Some(&options)).await?.stream, true);
    while let Some(event) = events.next().await {
        match event? {
            ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => {
                output.text(artifact_id, chunk.content, std::mem::take(&mut is_first)).await
            }
            ChatStreamEvent::End(end) => return Ok(Some(end)),
            _ => {}
        }
    }
    Ok(None)
}

/// How long to wait before trying again, if the provider's status invites that.
fn retry_pause(error: &genai::Error, attempt: u32) -> Option<Duration> {
    let error = match error {
        genai::Error::WebStream { error: cause, .. } => cause.downcast_ref().unwrap_or(error),
        _ => error,
    };
    error.status().filter(|status| matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 529))?;
    let asked = error.headers().and_then(|headers| headers.get("retry-after")?.to_str().ok()?.parse().ok());
    Some(asked.map_or(Duration::from_millis(250 << attempt), Duration::from_secs).min(LONGEST_PAUSE))
}
