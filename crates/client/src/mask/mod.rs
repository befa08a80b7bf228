//! Taking the secrets that we sent out of what comes back.

mod chunks;
mod json;
mod loose;
mod pieces;
mod spelling;

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use oacp_egress::Error as Transport;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub(crate) use chunks::Chunks;
pub use pieces::Pieces;

pub(crate) const MASK: &str = "********";
/// Anything shorter protects nothing, and is in every text.
const SHORTEST: usize = 4;
/// A shorter secret counts only where it stands alone, and not inside a longer word.
const DISTINCT: usize = 8;

/// The secrets that one server was sent. It is for any text from that server, before the text is cut or kept.
#[derive(Clone, Debug, Default)]
pub struct Mask(Vec<SecretString>);

impl Mask {
    pub fn with(mut self, secret: &str) -> Self {
        let secret = secret.trim();
        if secret.len() >= SHORTEST && !self.secrets().any(|known| known == secret) {
            // Longest first, since one may hold another.
            let place = self.0.partition_point(|known| known.expose_secret().len() > secret.len());
            self.0.insert(place, secret.into());
        }
        self
    }

    /// Adds the secrets of a header or a variable. It has none unless its name or its form says so.
    pub fn with_named(self, name: &str, value: &str) -> Self {
        let value = value.trim();
        let (scheme, rest) = value.split_once(' ').unwrap_or_default();
        if scheme.eq_ignore_ascii_case("bearer") {
            return self.with(rest);
        }
        if !names_a_secret(name) {
            return self;
        }
        if name.eq_ignore_ascii_case("cookie") {
            let values = value.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1.trim_matches('"')));
            return values.filter(|value| value.len() >= DISTINCT).fold(self.with(value), Self::with);
        }
        let login = STANDARD.decode(rest).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        match login.as_ref().and_then(|login| login.split_once(':')) {
            Some((user, password)) if scheme.eq_ignore_ascii_case("basic") => self.with_basic(user, password),
            _ if rest.len() >= DISTINCT => self.with(value).with(rest),
            _ => self.with(value),
        }
    }

    /// Adds a URL's password, and the secrets in its query. Azure calls a key `code`.
    pub fn with_url(self, url: &Url) -> Self {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
        let mask = url.query_pairs().fold(self, |mask, (name, value)| match &*name {
            "code" => mask.with(&value),
            name => mask.with_named(name, &value),
        });
        match url.password() {
            Some(password) => mask.with_basic(&decoded(url.username()), &decoded(password)),
            None => mask,
        }
    }

    fn with_basic(self, user: &str, password: &str) -> Self {
        let encoded = STANDARD.encode(format!("{user}:{password}"));
        // Some services take their key as the user's name.
        let secret = if password.is_empty() { user } else { password };
        self.with(secret).with(&encoded).with(encoded.trim_end_matches('='))
    }

    /// For answers, as against errors: without the secrets that a text may hold as an ordinary word or number.
    pub fn for_answers(&self) -> Self {
        let is_word = |secret: &str| {
            secret.len() < 16 && (secret.chars().all(char::is_alphabetic) || secret.chars().all(char::is_numeric))
        };
        Self(self.0.iter().filter(|secret| !is_word(secret.expose_secret())).cloned().collect())
    }

    /// The text with each secret masked, whether it is written plainly or escaped for JSON or a URL.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets().fold(text.into(), |text, secret| spelling::without(&text, secret).map_or(text, Cow::Owned))
    }

    /// A redirect's error names its target, which the server chose.
    pub(crate) fn transport(&self, error: Transport) -> Transport {
        match error {
            Transport::Redirect(why) => Transport::Redirect(self.text(&why).into_owned()),
            error => error,
        }
    }

    fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(ExposeSecret::expose_secret)
    }
}

fn names_a_secret(name: &str) -> bool {
    const WORDS: [&str; 6] = ["pass", "pwd", "pat", "sig", "otp", "creds"];
    const ENDINGS: [&str; 6] = ["key", "keys", "auth", "authn", "jwt", "hmac"];
    const PARTS: [&str; 11] = [
        "token",
        "secret",
        "passw",
        "passphrase",
        "passcode",
        "cookie",
        "signature",
        "credential",
        "authoriz",
        "authentic",
        "bearer",
    ];
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    PARTS.iter().any(|part| name.contains(part))
        || words.any(|word| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending)))
}
