//! libpq's connection parameters, from a URL and from the `PG*` variables. No error quotes a value.

use std::collections::BTreeMap;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use url::Url;

use Support::{Any, Never, Only};

/// Which values of a parameter we can keep to.
enum Support {
    Any,
    Only(&'static [&'static str]),
    Never,
}

/// Each parameter, its variable, and our support for it.
const KNOWN: &[(&str, Option<&str>, Support)] = &[
    ("host", Some("PGHOST"), Any),
    ("hostaddr", Some("PGHOSTADDR"), Any),
    ("port", Some("PGPORT"), Any),
    ("dbname", Some("PGDATABASE"), Any),
    ("user", Some("PGUSER"), Any),
    ("password", Some("PGPASSWORD"), Any),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Any),
    ("application_name", Some("PGAPPNAME"), Any),
    ("fallback_application_name", None, Any),
    ("sslmode", Some("PGSSLMODE"), Only(&["disable", "allow", "prefer", "require", "verify-ca", "verify-full"])),
    ("ssl", None, Only(&["true"])),
    ("requiressl", Some("PGREQUIRESSL"), Only(&["0", "1"])),
    ("sslrootcert", Some("PGSSLROOTCERT"), Any),
    ("sslcrl", Some("PGSSLCRL"), Any),
    ("sslcert", Some("PGSSLCERT"), Any),
    ("sslkey", Some("PGSSLKEY"), Any),
    // sqlx reads `PGOPTIONS` and `PGPASSFILE` by itself.
    ("options", None, Any),
    ("passfile", None, Never),
    // These values ask for what we do anyway. A server that is read-only fails at our first write.
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Only(&["any", "read-write", "primary"])),
    ("channel_binding", Some("PGCHANNELBINDING"), Only(&["disable", "prefer"])),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Only(&["postgres"])),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"])),
    ("sslsni", Some("PGSSLSNI"), Only(&["1"])),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Only(&["TLSv1", "TLSv1.1", "TLSv1.2"])),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Only(&["TLSv1.3"])),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"])),
    // These have no effect, and none bears on safety. Our own deadline finds a dead connection.
    ("keepalives", None, Any),
    ("keepalives_idle", None, Any),
    ("keepalives_interval", None, Any),
    ("keepalives_count", None, Any),
    ("tcp_user_timeout", None, Any),
    ("client_encoding", None, Any),
    ("sslcompression", None, Any),
    ("load_balance_hosts", None, Any),
    ("max_protocol_version", None, Any),
    ("krbsrvname", None, Any),
    ("gsslib", None, Any),
    ("gssdelegation", None, Any),
    // Without these, we would reach another server than was meant, or check less.
    ("service", Some("PGSERVICE"), Never),
    ("require_auth", Some("PGREQUIREAUTH"), Never),
    ("requirepeer", Some("PGREQUIREPEER"), Never),
    ("sslcrldir", Some("PGSSLCRLDIR"), Never),
    ("sslpassword", None, Never),
    ("sslkeylogfile", None, Never),
    ("replication", None, Never),
    ("scram_client_key", None, Never),
    ("scram_server_key", None, Never),
    ("oauth_issuer", None, Never),
    ("oauth_client_id", None, Never),
    ("oauth_client_secret", None, Never),
    ("oauth_scope", None, Never),
];

const SEVERAL_HOSTS: &str = "several hosts are not supported; give one name that leads to the primary";

/// Also takes `postgres://user@/name?host=/folder`, as libpq does, though a URL cannot have a user and no host.
pub(crate) fn parse_url(text: &str) -> Result<Url, String> {
    let (scheme, rest) = text.split_once("://").ok_or("bad URL")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (login, place) = authority.rsplit_once('@').unwrap_or(("", authority));
    let parsed = |text: &str| Url::parse(text).map_err(|why| format!("bad URL: {why}"));
    if place.contains(',') {
        return Err(SEVERAL_HOSTS.into());
    }
    if authority.is_empty() || !(place.is_empty() || place.starts_with(':')) {
        return parsed(text);
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let moved = [("user", user), ("password", password), ("port", place.trim_start_matches(':'))];
    let moved = moved.map(|(name, value)| format!("{name}={}", value.replace('&', "%26"))).join("&");
    parsed(&format!("{scheme}://{path}?{moved}&{query}"))
}

pub(super) struct Parameters(BTreeMap<&'static str, String>);

impl Parameters {
    /// The URL's parameters, and for those that it leaves out, the variables.
    pub fn read(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let mut given = in_url(url)?;
        let mut values = BTreeMap::new();
        for (name, variable_name, support) in KNOWN {
            let from_url = given.remove(*name).map(|value| (*name, value));
            let found = from_url.or_else(|| variable_name.and_then(|name| Some((name, variable(name)?))));
            let Some((source, value)) = found.filter(|(_, value)| !value.is_empty()) else { continue };
            match support {
                Never => return Err(format!("{source} is not supported; leave it out")),
                Only(allowed) if !allowed.contains(&value.as_str()) => {
                    return Err(format!("{source} can only be {}", allowed.join(" or ")));
                }
                _ => values.insert(*name, value),
            };
        }
        if let Some(name) = given.keys().next() {
            return Err(format!("the URL has the unknown parameter {name}"));
        }
        if values.get("host").is_some_and(|host| host.contains(',')) {
            return Err(SEVERAL_HOSTS.into());
        }
        Ok(Self(values))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn parsed<T: FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<Option<T>, String> {
        self.get(name).map(|value| value.trim().parse().map_err(|why| format!("bad {name}: {why}"))).transpose()
    }
}

/// Unlike in a form, a `+` stands for itself. Of two values for one name, the later counts.
fn in_url(url: &Url) -> Result<BTreeMap<String, String>, String> {
    const MALFORMED: &str = "the URL's parameters must be name=value; in a password, write & ? # as %26 %3F %23";
    // Whatever follows a `#` would be dropped, an `sslmode` too.
    if url.fragment().is_some() {
        return Err(MALFORMED.into());
    }
    let port = url.port().map(|port| port.to_string());
    let mut pairs = vec![
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("host", url.host_str().unwrap_or_default().trim_matches(['[', ']'])),
        ("port", port.as_deref().unwrap_or_default()),
        ("dbname", url.path().trim_start_matches('/')),
    ];
    for pair in url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty()) {
        // What is no name may be the rest of a password, and so is not quoted.
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.[]".contains(c));
        pairs.push(pair.split_once('=').filter(|(name, _)| is_name(name)).ok_or(MALFORMED)?);
    }
    let decoded = |(name, value): (&str, &str)| {
        let value = percent_decode_str(value).decode_utf8().map_err(|_| format!("{name} is not UTF-8"))?;
        Ok((name.to_owned(), value.into_owned()))
    };
    pairs.into_iter().filter(|(_, value)| !value.is_empty()).map(decoded).collect()
}
