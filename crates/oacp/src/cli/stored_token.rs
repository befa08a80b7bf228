//! Finding the stored token of the server that listens at an address, and of no other.

use std::net::SocketAddr;

use oacp_egress::is_loopback_host;
use oacp_store::secrets::{ExposeSecret, SecretString, new_token};
use url::Url;

use super::panel::Panel;
use super::{Exit, Result};
use crate::http::proof::{Challenge, Proof};
use crate::settings::DatabaseFolder;

/// What a listener has shown of itself.
pub enum Listener {
    /// It holds the token of one of our databases.
    Proven {
        folder: DatabaseFolder,
        token: SecretString,
        address: SocketAddr,
    },
    /// It names a database that has no token yet.
    Tokenless(DatabaseFolder),
    Other,
}

/// Where a request goes, and with which token.
pub struct Destination {
    pub url: Url,
    pub token: Option<SecretString>,
}

impl Panel {
    pub async fn challenge(&self) -> Result<Listener> {
        if !self.url.host_str().is_some_and(is_loopback_host) {
            return Ok(Listener::Other);
        }
        let challenge = Challenge { nonce: new_token().expose_secret().to_owned() };
        let request = self.http.get(self.address(&["api", "proof"])).query(&challenge);
        let response = request.send().await.map_err(|error| self.no_answer(&error.into()))?;
        if response.status().is_server_error() {
            return Err(Exit::Unreachable.because(format!("{} answered HTTP {}", self.url, response.status())));
        }
        let address = response.remote_addr();
        let Proof { database, signature } = response.json().await.unwrap_or_default();
        let Some((id, address)) = database.zip(address) else { return Ok(Listener::Other) };
        let folder = DatabaseFolder { id };
        Ok(match (folder.token().unwrap_or_default(), signature) {
            (None, None) => Listener::Tokenless(folder),
            (Some(token), Some(signature)) if signature == challenge.answer(&token, address) => {
                Listener::Proven { folder, token, address }
            }
            _ => Listener::Other,
        })
    }

    /// Asked before each request, since another program may have the port once a server has stopped.
    pub async fn destination(&self, mut url: Url) -> Result<Destination> {
        if self.given_token.is_some() {
            return Ok(Destination { url, token: self.given_token.clone() });
        }
        let Listener::Proven { token, address, .. } = self.challenge().await? else {
            return Ok(Destination { url, token: None });
        };
        // `localhost` is two addresses, and only one has given proof.
        url.set_ip_host(address.ip()).map_err(|()| format!("{} has no host", self.url))?;
        Ok(Destination { url, token: Some(token) })
    }
}
