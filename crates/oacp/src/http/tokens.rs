//! The tokens of the main listener, and the doors that each opens.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::middleware::Next;
use axum::response::Response;
use oacp_store::secrets::{ExposeSecret, SecretString, TokenHash};

use super::error::ApiError;
use super::input::bearer;
use crate::server::App;
use crate::settings::{ServeFlags, state};

#[derive(Clone, Copy, Debug)]
pub enum Door {
    Panel,
    Registry,
    Mcp,
    Metrics,
}

pub struct Tokens {
    panel: ArcSwapOption<(SecretString, TokenHash)>,
    /// Whether the panel token is the state folder's, which `oacp token reset` replaces.
    is_stored: bool,
    registry: Option<TokenHash>,
    mcp: Option<TokenHash>,
    metrics: Option<TokenHash>,
}

fn hash(name: &str, token: &SecretString) -> Result<TokenHash, String> {
    let token = token.expose_secret().trim();
    let fits_a_header = !token.is_empty() && token.chars().all(|c| c == ' ' || c.is_ascii_graphic());
    fits_a_header
        .then(|| TokenHash::of(token))
        .ok_or_else(|| format!("the {name} token must be ASCII text, and not empty"))
}

impl Tokens {
    /// Also gives the panel token, if it was made just now.
    pub fn new(flags: &ServeFlags, panel_needs_one: bool) -> Result<(Self, Option<SecretString>), String> {
        let (flags, optional) =
            (&flags.access, |name, token: &Option<_>| token.as_ref().map(|token| hash(name, token)).transpose());
        let tokens = Self {
            panel: ArcSwapOption::empty(),
            is_stored: panel_needs_one && flags.panel_token.is_none(),
            registry: optional("registry", &flags.registry_token)?,
            mcp: optional("MCP", &flags.mcp_token)?,
            metrics: optional("metrics", &flags.metrics_token)?,
        };
        let (panel, is_new) = match tokens.is_stored {
            true => state::panel_token_or_new().map(|(token, is_new)| (Some(token), is_new))?,
            false => (flags.panel_token.clone(), false),
        };
        panel.iter().try_for_each(|token| tokens.set_panel(token))?;
        Ok((tokens, panel.filter(|_| is_new)))
    }

    pub fn reread(&self) -> Result<(), String> {
        let stored = if self.is_stored { state::panel_token()? } else { None };
        stored.iter().try_for_each(|token| self.set_panel(token))
    }

    fn set_panel(&self, token: &SecretString) -> Result<(), String> {
        self.panel.store(Some(Arc::new((token.clone(), hash("panel", token)?))));
        Ok(())
    }

    pub fn panel(&self) -> Option<SecretString> {
        self.panel.load().as_ref().map(|panel| panel.0.clone())
    }

    fn own(&self, door: Door) -> Option<&TokenHash> {
        match door {
            Door::Panel => None,
            Door::Registry => self.registry.as_ref(),
            Door::Mcp => self.mcp.as_ref(),
            Door::Metrics => self.metrics.as_ref(),
        }
    }

    pub fn is_locked(&self, door: Door) -> bool {
        self.own(door).is_some() || (!matches!(door, Door::Registry) && self.panel.load().is_some())
    }

    /// Whether the request carries the door's own token or the panel's.
    pub fn opens(&self, door: Door, headers: &HeaderMap) -> bool {
        let panel = self.panel.load();
        let offered = [headers.get("x-panel-token").map(|value| value.as_bytes()), bearer(headers)];
        let is_known =
            |hash: TokenHash| panel.as_ref().is_some_and(|panel| panel.1 == hash) || self.own(door) == Some(&hash);
        offered.into_iter().flatten().map(TokenHash::of).any(is_known)
    }
}

pub async fn require(State((app, door)): State<(Arc<App>, Door)>, request: Request, next: Next) -> Response {
    if app.tokens.opens(door, request.headers()) {
        return next.run(request).await;
    }
    let why = match door {
        Door::Panel => "the panel token is missing or wrong; send it as X-Panel-Token, and see `oacp token show`",
        Door::Registry => "this registry is closed; send its token as a bearer token",
        Door::Mcp => "send the MCP token or the panel token as a bearer token",
        Door::Metrics => "send the metrics token or the panel token as a bearer token",
    };
    ApiError::unauthorized(why).at(request.uri().path())
}
