//! The deployments that our agents may delegate to.

use std::time::Duration;

use oacp_agents::settings::{ClientSettings, Peer};
use oacp_egress::{Method, Policy, Redirects, Request};
use oacp_protocol::json::{Value, object};
use oacp_protocol::text::excerpt;
use oacp_store::Location;
use toml_edit::{Array, Table, value};
use url::Url;

use super::panel::{PanelFlags, Reply};
use super::peer_file::{Editor, read};
use super::{Exit, Result, config, peer_key, terminal};
use crate::settings::{ConfigFlag, DatabaseFlags, base_url};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Pair with a deployment, and add it to the file with its token encrypted
    Add {
        name: String,
        /// Its base URL
        #[arg(value_name = "URL", value_parser = base_url)]
        address: Url,
        /// The code from `oacp pair` on its side [default: call it with no token]
        #[arg(long, allow_hyphen_values = true)]
        code: Option<String>,
        /// A tag by which a2a_discover finds it (repeatable)
        #[arg(long)]
        tag: Vec<String>,
        #[command(flatten)]
        database: Box<DatabaseFlags>,
        #[command(flatten)]
        place: Place,
    },
    /// List the peers in the file
    List(Place),
    /// Take a peer out of the file
    Remove {
        name: String,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(clap::Args)]
pub struct Place {
    #[command(flatten)]
    file: ConfigFlag,
    #[command(flatten)]
    panel: PanelFlags,
}

impl Action {
    pub async fn run(self) -> Result {
        match self {
            Self::Add { name, address, code, tag, database, place } => {
                add(&name, &address, code, tag, &database.db, &place).await
            }
            Self::List(place) => list(&place),
            Self::Remove { name, place } => {
                let mut file = Editor::open(place.file.path())?;
                let position = file.known.peers.iter().position(|peer| peer.name == name);
                file.remove(position.ok_or_else(|| format!("there is no peer named {name:?}; see `oacp peer list`"))?)?;
                file.save()?;
                terminal::note(&format!("Removed {name}. Its token works until its side revokes it."));
                apply(&place).await
            }
        }
    }
}

async fn add(
    name: &str,
    address: &Url,
    code: Option<String>,
    tags: Vec<String>,
    database: &Location,
    place: &Place,
) -> Result {
    // All that can fail here comes before the code is spent.
    let mut file = Editor::open(place.file.path())?;
    Peer::check_name(name).map_err(|why| Exit::Usage.because(why))?;
    if file.known.use_registry && name == ClientSettings::REGISTRY {
        return Err(format!("the name {name} is taken by use_registry; choose another").into());
    }
    if file.known.peers.iter().any(|peer| peer.name == name) {
        return Err(format!("there is a peer named {name} already; remove it first").into());
    }
    file.peers()?;
    let mut peer = Table::new();
    peer["name"] = value(name);
    peer["base_url"] = value(address.as_str().trim_end_matches('/'));
    if let Some(code) = code {
        let key = peer_key::checked(&place.panel.connect()?, database).await?;
        peer["token"] = value(key.seal(&Peer::token_purpose(address), &pair(address, &code, &place.panel).await?).0);
    }
    if !tags.is_empty() {
        peer["tags"] = value(Array::from_iter(tags));
    }
    file.append(peer)?;
    let known = file.known.clone();
    file.save()?;
    terminal::note(&format!("Added {name} to {}.", place.file.path().display()));
    if !known.enabled {
        terminal::note("Delegation is off. Set `enabled = true` under [a2a.client] to turn it on.");
    }
    if known.policy().check_url(address).is_err()
        || (address.host_str() == Some("localhost") && !known.policy().private)
    {
        terminal::note(
            "It is on a private address, so its host must be in `allowed_private_hosts` under [a2a.client].",
        );
    }
    apply(place).await
}

async fn pair(address: &Url, code: &str, flags: &PanelFlags) -> Result<String> {
    let url =
        Url::parse(&format!("{}/pair", address.as_str().trim_end_matches('/'))).map_err(|error| error.to_string())?;
    let mut request = Request { redirects: Redirects::Refuse, ..Request::new(Method::POST, url) };
    request
        .credentials
        .insert("x-pairing-code", code.trim().parse().map_err(|_| Exit::Usage.because("that is not a pairing code"))?);
    let egress = flags.trust.egress()?;
    let outcome = egress.exchange(&request, &Policy::relaxed(), 64 << 10, Duration::from_secs(30)).await;
    let (status, body) =
        outcome.map_err(|why| Exit::Unreachable.because(format!("cannot pair with {address}: {why}")))?;
    let fields = Value::parse(&body).ok().and_then(Value::object).unwrap_or_default();
    let why = fields.text("error").map_or_else(|| format!("HTTP {status}"), |why| excerpt(&why, 200));
    Ok(fields.text("token").filter(|_| status.is_success()).ok_or_else(|| format!("{address} did not pair: {why}"))?)
}

fn list(place: &Place) -> Result {
    let peers = read(place.file.path())?.1.peers;
    let view = |peer: &Peer| {
        object()
            .field("name", &peer.name)
            .field("base_url", peer.base_url.as_str().trim_end_matches('/'))
            .field("tags", &peer.tags)
            .build()
    };
    let reply = Reply(object().field("items", &peers.iter().map(view).collect::<Vec<_>>()).into_string());
    let row = |peer: &oacp_protocol::json::Object| ["name", "base_url", "tags"].map(|name| peer.texts(name).join(", "));
    place.panel.connect()?.show_items(
        &reply,
        ["NAME", "URL", "TAGS"],
        row,
        "There are no peers. Add one with `oacp peer add NAME URL --code CODE`.",
    )
}

/// Reloads a running panel. With none, the file holds at the next start.
async fn apply(place: &Place) -> Result {
    match config::reload(&place.panel.connect()?).await {
        Err(failure) if failure.exit != Exit::Unreachable => {
            terminal::note(&format!("The file is saved, but not in force: {}", failure.message))
        }
        _ => {}
    }
    Ok(())
}
