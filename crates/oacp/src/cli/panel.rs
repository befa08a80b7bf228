//! The command line's client of a running panel.

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use oacp_egress::Method;
use oacp_protocol::Json;
use oacp_protocol::json::{Builder, Object, Value, object};
use oacp_protocol::text::excerpt;
use oacp_store::Page;
use oacp_store::secrets::{ExposeSecret, SecretString};
use reqwest::{RequestBuilder, Response};
use serde::de::DeserializeOwned;
use url::Url;

use super::address::typed_url;
use super::stored_token::Destination;
use super::terminal::{self, Format, FormatFlag};
use super::{Exit, Failure, Result};
use crate::http::shapes::Items;
use crate::settings::{Config, ConfigFlag, TrustFlags, base_url, read_text};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Panel")]
pub struct PanelFlags {
    /// The running panel [default: http://127.0.0.1:8000, or the port in oacp.toml]
    #[arg(long, env = "OACP_URL", global = true, value_parser = panel_url)]
    url: Option<Url>,
    /// Its token [default: the stored one, if the panel proves to hold it]
    #[arg(long, env = "OACP_PANEL_TOKEN", global = true, hide_env_values = true, value_name = "TOKEN")]
    #[arg(allow_hyphen_values = true)]
    panel_token: Option<SecretString>,
    #[command(flatten)]
    pub trust: TrustFlags,
    #[command(flatten)]
    format: FormatFlag,
}

pub struct Panel {
    pub http: reqwest::Client,
    pub url: Url,
    pub given_token: Option<SecretString>,
    format: Format,
}

/// A successful answer's JSON.
pub struct Reply(pub String);

fn panel_url(text: &str) -> Result<Url, String> {
    base_url(typed_url(text)?.as_str())
}

/// Where `oacp serve` would listen if it were run here.
fn usual_url() -> Url {
    let flag = ConfigFlag { config: std::env::var_os("OACP_CONFIG").map(Into::into) };
    let file = read_text(flag.path()).and_then(|text| Config::tables(flag.path(), &text)).unwrap_or_default();
    Url::parse(&format!("http://127.0.0.1:{}", file.gateway.port)).expect("any port makes a URL")
}

impl PanelFlags {
    pub fn names_a_panel(&self) -> bool {
        self.url.is_some()
    }

    pub fn connect(&self) -> Result<Panel> {
        let url = self.url.clone().unwrap_or_else(usual_url);
        let http = self.trust.egress()?.unguarded_for(&url).map_err(|error| error.to_string())?;
        Ok(Panel { http, url, given_token: self.panel_token.clone(), format: self.format.output })
    }
}

impl Panel {
    /// The address of a path, whose segments may hold anything.
    pub fn address(&self, segments: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.http.request(method, self.address(&[&["api", "panel"], path].concat()))
    }

    pub async fn get(&self, path: &[&str], query: &[(&str, Option<&str>)]) -> Result<Reply> {
        self.read(self.request(Method::GET, path).query(query)).await
    }

    pub async fn download(&self, path: &[&str]) -> Result<Vec<u8>> {
        let response = self.send(self.request(Method::GET, path)).await?;
        response.bytes().await.map(Vec::from).map_err(|error| self.unreachable(error))
    }

    pub async fn post(&self, path: &[&str], body: Builder) -> Result<Reply> {
        self.write(Method::POST, path, body).await
    }

    pub async fn write(&self, method: Method, path: &[&str], body: Builder) -> Result<Reply> {
        self.read(self.request(method, path).header("content-type", "application/json").body(body.into_string())).await
    }

    pub async fn cancel_soon(&self, task_id: &str) -> Result<Reply> {
        self.read(self.request(Method::POST, &["tasks", task_id, "cancel"]).query(&[("wait", false)])).await
    }

    pub async fn delete(&self, path: &[&str]) -> Result {
        self.send(self.request(Method::DELETE, path)).await.map(drop)
    }

    /// Up to `limit` items of a list, as one page.
    pub async fn list(&self, path: &[&str], query: &[(&str, Option<&str>)], limit: usize) -> Result<Reply> {
        let mut all = Page::<Json> { items: Vec::new(), next_cursor: None };
        loop {
            let size = (limit - all.items.len()).min(100).to_string();
            let paging = [("limit", Some(size.as_str())), ("cursor", all.next_cursor.as_deref())];
            let page: Page<Json> = self.get(path, &[query, &paging].concat()).await?.parse()?;
            all.items.extend(page.items);
            all.next_cursor = page.next_cursor;
            if all.next_cursor.is_none() {
                break;
            }
            if all.items.len() >= limit {
                terminal::note("There are more; raise --limit to see them.");
                break;
            }
        }
        Ok(Reply(Json::of(&all).into_string()))
    }

    /// The data of each event from now on. It ends when the panel goes.
    pub async fn events(&self) -> Result<BoxStream<'static, Json>> {
        let chunks = self.send(self.request(Method::GET, &["events"])).await?.bytes_stream().map_err(Into::into);
        let frames = oacp_client::frames(chunks, oacp_client::Framing::Events, 1 << 20);
        let frames = frames.take_while(|frame| std::future::ready(frame.is_ok()));
        Ok(frames.filter_map(async |frame| Some(Value::parse(&frame.ok()?).ok()?.to_json())).boxed())
    }

    /// The id of the agent with this id or name.
    pub async fn agent_id(&self, agent: &str) -> Result<String> {
        let is_id = agent
            .strip_prefix("a_")
            .is_some_and(|digits| digits.len() == 16 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        if agent.trim().is_empty() {
            return Err(Exit::Usage.because("the agent's name is empty"));
        }
        if is_id || agent.starts_with("own:") {
            return Ok(agent.to_owned());
        }
        match self.get(&["lookup"], &[("name", Some(agent))]).await {
            Ok(found) => Ok(text(&found.fields(), "agentId")),
            Err(failure) if failure.code.as_deref() == Some("NOT_FOUND") => {
                Err(format!("{}; {}", failure.message, self.suggestion(agent).await).into())
            }
            Err(failure) => Err(failure),
        }
    }

    /// What to try when no managed agent has a name.
    async fn suggestion(&self, name: &str) -> String {
        let known = self.get(&["agents"], &[("limit", Some("100"))]).await.unwrap_or(Reply(String::new()));
        let likeness = |agent: Object| {
            let (theirs, typed) = (text(&agent, "name"), name.to_lowercase());
            let score = strsim::jaro_winkler(&theirs.to_lowercase(), &typed);
            (score > 0.8).then(|| (score, excerpt(&theirs, 100), text(&agent, "id"), agent.flag("managed")))
        };
        match objects(&known.fields(), "items").filter_map(likeness).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, name, _, Some(true))) => format!("did you mean {name:?}?"),
            Some((_, name, id, _)) => {
                format!("{name:?} is not managed: use its id, or adopt it with `oacp agent set {id} --managed`")
            }
            None if name.contains("://") => "add it with `oacp agent add URL`, and then use its name".into(),
            None => "see `oacp agent list`".into(),
        }
    }

    pub fn wants_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Prints the API's own JSON, or else what `for_people` makes of it.
    pub fn show(&self, reply: &Reply, for_people: impl FnOnce() -> Result) -> Result {
        if self.wants_json() { terminal::json(&reply.0) } else { for_people() }
    }

    /// Shows a list, one row for each item.
    pub fn show_items<const N: usize>(
        &self,
        reply: &Reply,
        header: [&str; N],
        row: impl Fn(&Object) -> [String; N],
        if_empty: &str,
    ) -> Result {
        self.show(reply, || {
            let list: Items<Json> = reply.parse()?;
            terminal::table(
                header,
                list.items.iter().map(|item| row(&item.value().object().unwrap_or_default())),
                if_empty,
            )
        })
    }

    pub async fn ping(&self) -> Result {
        self.send_as_is(self.http.get(self.address(&["healthz"]))).await.map(drop)
    }

    /// A ticket with which a browser signs in.
    pub async fn ticket(&self, query: &[(&str, bool)]) -> Result<String> {
        Ok(text(&self.read(self.request(Method::POST, &["tickets"]).query(query)).await?.fields(), "ticket"))
    }

    pub async fn act(&self, path: &[&str]) -> Result<Reply> {
        self.post(path, object()).await
    }

    async fn read(&self, request: RequestBuilder) -> Result<Reply> {
        let body = self.send(request).await?.text().await.map_err(|error| self.unreachable(error))?;
        match Value::parse(body.as_bytes()) {
            Ok(_) => Ok(Reply(body)),
            Err(_) => Err(format!("what answers at {} is not an oacp panel; check --url", self.url).into()),
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let mut request = request.build().map_err(|error| self.unreachable(error))?;
        let Destination { url, token } = self.destination(request.url().clone()).await?;
        *request.url_mut() = url;
        let mut request = RequestBuilder::from_parts(self.http.clone(), request);
        if let Some(token) = token {
            request = request.header("x-panel-token", token.expose_secret().trim());
        }
        self.send_as_is(request).await
    }

    async fn send_as_is(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let reply = Reply(response.text().await.unwrap_or_default());
        let (code, detail) = (reply.fields().text("code"), reply.fields().text("detail"));
        let failure = match (code.as_deref(), detail) {
            (Some("UNAUTHORIZED"), _) if self.given_token.is_none() => Exit::Error.because(format!(
                "the panel at {} needs its token, and did not prove to hold one that is stored here; set OACP_PANEL_TOKEN, or restart a server that runs an older version",
                self.url
            )),
            (Some("UNAUTHORIZED"), _) => {
                Exit::Error.because("the panel token is missing or wrong; set OACP_PANEL_TOKEN")
            }
            (Some("CARD_UNREACHABLE" | "TLS_INVALID" | "UNAVAILABLE"), Some(detail)) => {
                Exit::Unreachable.because(detail)
            }
            (Some("NOT_AN_AGENT_CARD" | "CARD_TOO_LARGE"), Some(detail)) => Exit::BadCard.because(detail),
            (Some(_), Some(detail)) => detail.into(),
            _ => {
                let exit = if status.is_server_error() { Exit::Unreachable } else { Exit::Error };
                exit.because(format!(
                    "{} answered HTTP {status}, and not as an oacp panel would: {}",
                    self.url,
                    excerpt(&reply.0, 100)
                ))
            }
        };
        Err(Failure { code, ..failure })
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let why = oacp_egress::Error::from(error);
        if !why.is_before_delivery() {
            let advice = "it may have done what was asked, so look before you try again";
            return Exit::Unreachable.because(format!("the panel at {} went away ({why}); {advice}", self.url));
        }
        self.no_answer(&why)
    }

    pub fn no_answer(&self, why: &oacp_egress::Error) -> Failure {
        Exit::Unreachable
            .because(format!("no panel answers at {} ({why}); start one with `oacp serve`, or set --url", self.url))
    }
}

impl Reply {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.0)
            .map_err(|error| format!("the panel's answer cannot be read; is it another version? ({error})").into())
    }

    pub fn fields(&self) -> Object<'_> {
        Value::parse(self.0.as_bytes()).ok().and_then(Value::object).unwrap_or_default()
    }
}

/// The objects in a list member.
pub fn objects<'a>(fields: &Object<'a>, name: &str) -> impl Iterator<Item = Object<'a>> + use<'a> {
    fields.items(name).into_iter().filter_map(Value::object)
}

/// A member as text, or nothing.
pub fn text(fields: &Object, name: &str) -> String {
    fields.text(name).unwrap_or_default()
}
