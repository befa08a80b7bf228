//! One request to the provider, made again where it says that this may help.

use std::time::Duration;

use oacp_egress::header::{CONTENT_TYPE, HeaderValue};
use oacp_gateway::Output;
use oacp_protocol::text::excerpt;
use oacp_store::secrets::ExposeSecret;

use super::chat::Prompt;
use super::stream::{self, Completion, ProviderError};
use super::{Model, providers, secrets};

const ATTEMPTS: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

impl Model {
    /// Streams the model's text into the artifact, in place of what an earlier round said. The error is for the operator.
    pub(super) async fn complete(
        &self,
        prompt: &Prompt,
        artifact_id: &str,
        output: &Output,
    ) -> Result<Completion, String> {
        let (kind, provider) = &self.settings.provider;
        let key = provider.api_key.resolve()?;
        let key = key.expose_secret().trim();
        let mask = secrets::of_provider(provider, key);
        let mut attempt = 1;
        loop {
            let error = match self.request(prompt, key).await?.send().await {
                Ok(response) => match stream::read(providers::api(*kind), response, artifact_id, output).await {
                    Ok(completion) => return Ok(completion),
                    Err(error) => error,
                },
                Err(error) => ProviderError::from(oacp_egress::Error::from(error)),
            };
            let why = excerpt(&mask.text(&error.why), 2000);
            if !error.is_passing || attempt == ATTEMPTS {
                return Err(why);
            }
            let pause = error.retry_after.unwrap_or(Duration::from_millis(250 << attempt)).min(LONGEST_PAUSE);
            output.log(format!("trying the model again in {} ms: {why}", pause.as_millis())).await;
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }

    async fn request(&self, prompt: &Prompt, key: &str) -> Result<reqwest::RequestBuilder, String> {
        let (kind, provider) = &self.settings.provider;
        let api = providers::api(*kind);
        let url = api.url(provider);
        let client = self.client.get_or_try_init(async || self.egress.unguarded_for(&url)).await;
        let mut request = client.map_err(|error| error.to_string())?.post(url);
        for (name, value) in api.headers(Some(key).filter(|key| !key.is_empty())) {
            let mut value = HeaderValue::try_from(value).map_err(|_| "the api_key holds a control character")?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        Ok(request.header(CONTENT_TYPE, "application/json").body(api.body(provider, prompt).into_string()))
    }
}
