//! The tokens of the main listener, and the doors that each opens.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::middleware::Next;
use axum::response::Response;
use oacp_store::secrets::{ExposeSecret, SecretString, TokenHash, new_token};

use super::error::ApiError;
use super::front::Visitor;
use super::input::bearer;
use crate::server::App;
use crate::settings::{DatabaseFolder, Exposure, ServeFlags};

pub const OTHER_ACCOUNT: &str = "only the account that runs this server may use it without the panel token; \
    that account gets one with `oacp token reset`";

#[derive(Clone, Copy, Debug)]
pub enum Door {
    Panel,
    Registry,
    Mcp,
    Metrics,
}

pub struct Tokens {
    panel: ArcSwapOption<(SecretString, TokenHash)>,
    /// Where the panel token is stored, unless it was given.
    folder: Option<DatabaseFolder>,
    everyone_needs_one: bool,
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
    pub fn new(
        flags: &ServeFlags,
        exposure: &Exposure,
        folder: &DatabaseFolder,
    ) -> Result<(Self, Option<SecretString>), String> {
        let flags = &flags.access;
        let optional = |name, token: &Option<_>| token.as_ref().map(|token| hash(name, token)).transpose();
        let tokens = Self {
            panel: ArcSwapOption::empty(),
            folder: flags.panel_token.is_none().then(|| folder.clone()),
            everyone_needs_one: exposure.needs_token,
            registry: optional("registry", &flags.registry_token)?,
            mcp: optional("MCP", &flags.mcp_token)?,
            metrics: optional("metrics", &flags.metrics_token)?,
        };
        let (panel, is_new) = match &flags.panel_token {
            Some(given) => (Some(given.clone()), false),
            None if exposure.needs_token => folder.token_or(new_token).map(|(token, is_new)| (Some(token), is_new))?,
            // Only other accounts would use it, so the server runs without one too.
            None => (folder.token().unwrap_or_default(), false),
        };
        panel.iter().try_for_each(|token| tokens.set_panel(token))?;
        Ok((tokens, panel.filter(|_| is_new)))
    }

    pub fn is_stored(&self) -> bool {
        self.folder.is_some()
    }

    /// Takes up a token that `oacp token reset` has stored.
    pub fn reread(&self) -> Result<(), String> {
        match self.folder.as_ref().map_or(Ok(None), DatabaseFolder::token) {
            Ok(Some(token)) => self.set_panel(&token),
            Err(why) if self.everyone_needs_one => Err(why),
            _ => Ok(()),
        }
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

    /// Whether anyone at all needs a token here. The registry is open unless it has its own.
    pub fn is_guarded(&self, door: Door) -> bool {
        !matches!(door, Door::Registry) || self.registry.is_some()
    }

    /// Whether even the server's own account needs a token here.
    pub fn is_locked(&self, door: Door) -> bool {
        self.own(door).is_some() || (self.is_guarded(door) && self.everyone_needs_one)
    }

    /// Whether a request may pass a guarded door.
    pub fn admits(&self, door: Door, visitor: &Visitor, headers: &HeaderMap) -> bool {
        self.opens(door, headers) || (!self.is_locked(door) && visitor.is_own_account())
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

pub async fn require(
    State((app, door)): State<(Arc<App>, Door)>,
    visitor: Visitor,
    request: Request,
    next: Next,
) -> Response {
    if app.tokens.admits(door, &visitor, request.headers()) {
        return next.run(request).await;
    }
    let why = match door {
        _ if !app.tokens.is_locked(door) => OTHER_ACCOUNT,
        Door::Panel => "the panel token is missing or wrong; send it as X-Panel-Token, and see `oacp token show`",
        Door::Registry => "this registry is closed; send its token as a bearer token",
        Door::Mcp => "send the MCP token or the panel token as a bearer token",
        Door::Metrics => "send the metrics token or the panel token as a bearer token",
    };
    ApiError::unauthorized(why).at(request.uri().path())
}
