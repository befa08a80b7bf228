//! Secrets at rest. Tokens that we check are hashed; those that we must send are encrypted.

use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
pub use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{Document, Error, Result, Store};

/// 32 random bytes as text that is safe in a URL, a header and a shell.
pub fn new_token() -> SecretString {
    // A leading dash would read as a flag on a command line.
    let mut tokens = std::iter::repeat_with(|| URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
    tokens.find(|token| !token.starts_with('-')).unwrap_or_default().into()
}

/// The SHA-256 of a token in hex. It compares in constant time.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct TokenHash(String);

impl TokenHash {
    pub fn of(token: impl AsRef<[u8]>) -> Self {
        let mut digits = vec![0; 64];
        hex::encode_to_slice(Sha256::digest(token), &mut digits).expect("two digits for each byte");
        Self(String::from_utf8(digits).expect("digits are ASCII"))
    }

    /// A digest that another program made the same way.
    pub fn from_hex(digest: &str) -> Self {
        Self(digest.to_ascii_lowercase())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl PartialEq for TokenHash {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

/// An encrypted secret, as `enc:…`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sealed(pub String);

/// The key that encrypts secrets. It is kept apart from the database.
#[derive(Clone)]
pub struct Key([u8; 32]);

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = hex::decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or_else(|| "must be 64 hex digits, such as `openssl rand -hex 32` prints".into())
    }
}

impl Key {
    /// A new key, in the form that [`FromStr`] reads.
    pub fn generate() -> SecretString {
        hex::encode(rand::random::<[u8; 32]>()).into()
    }

    /// A key for a database that ends with the process.
    pub fn ephemeral() -> Self {
        Self(rand::random())
    }

    /// A token that every holder of this key agrees on, and that tells nothing of the key.
    pub fn derive(&self, purpose: &str) -> SecretString {
        hex::encode(Sha256::new().chain_update(purpose).chain_update(self.0).finalize()).into()
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.0.into())
    }

    /// Encrypts for one `purpose`, so that a ciphertext moved to another record does not open.
    pub fn seal(&self, purpose: &str, secret: &str) -> Sealed {
        let nonce: [u8; 24] = rand::random();
        let payload = Payload { msg: secret.as_bytes(), aad: purpose.as_bytes() };
        let ciphertext =
            self.cipher().encrypt(&nonce.into(), payload).expect("secrets are far below the cipher's limit");
        Sealed(format!("enc:{}", URL_SAFE_NO_PAD.encode([&nonce[..], &ciphertext].concat())))
    }

    pub fn unseal(&self, purpose: &str, sealed: &Sealed) -> Result<SecretString> {
        let open = || {
            let bytes = URL_SAFE_NO_PAD.decode(sealed.0.strip_prefix("enc:")?).ok()?;
            let (nonce, msg) = bytes.split_first_chunk::<24>()?;
            String::from_utf8(
                self.cipher().decrypt(&XNonce::from(*nonce), Payload { msg, aad: purpose.as_bytes() }).ok()?,
            )
            .ok()
        };
        open().map(Into::into).ok_or(Error::WrongKey)
    }
}

/// Shows which key a database's secrets need.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeyCheck(Sealed);

impl Document for KeyCheck {
    const KIND: &'static str = "key-check";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        String::new()
    }
}

impl KeyCheck {
    pub fn verify(&self, key: &Key) -> Result<()> {
        key.unseal(Self::KIND, &self.0).map(drop).map_err(|_| {
            Error::Refused(
                "the database's secrets were encrypted with another key: set OACP_SECRET_KEY to it, or restore the \
                 file secret-key in the state folder. If it is lost, run `oacp db reset-key` and enter them again"
                    .into(),
            )
        })
    }
}

pub(crate) struct Vault {
    pub key: Key,
    bound: AtomicBool,
}

impl Vault {
    pub fn new(key: Key) -> Self {
        Self { key, bound: AtomicBool::new(false) }
    }
}

impl Store {
    /// Encrypts a secret for storing. The first one binds the database to the key; until then a file moves freely.
    pub async fn seal(&self, purpose: &str, secret: &str) -> Result<Sealed> {
        self.bind_key().await?;
        Ok(self.key().seal(purpose, secret))
    }

    pub fn key(&self) -> &Key {
        &self.0.vault.key
    }

    /// Lets the database take a new key. Secrets under the old one stay, and fail until they are entered again.
    pub async fn reset_key(&self) -> Result<()> {
        self.take::<KeyCheck>("").await.map(drop)
    }

    pub(crate) async fn check_key(&self) -> Result<()> {
        match self.get::<KeyCheck>("").await? {
            Some(check) => check.verify(self.key()),
            None if self.is_shared() => self.bind_key().await,
            None => Ok(()),
        }
    }

    async fn bind_key(&self) -> Result<()> {
        if !self.0.vault.bound.load(Ordering::Relaxed) {
            let ours = KeyCheck(self.key().seal(KeyCheck::KIND, ""));
            self.modify("", |check: &mut Option<KeyCheck>| check.get_or_insert(ours).clone())
                .await?
                .verify(self.key())?;
            self.0.vault.bound.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}
