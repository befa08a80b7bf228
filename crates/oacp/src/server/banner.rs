//! What a server says when it starts.

use std::io::Write;

use oacp_protocol::json::object;
use oacp_store::secrets::{ExposeSecret, SecretString};

use super::App;
use crate::settings::{LogFormat, reachable};

pub(super) fn print(app: &App, new_token: Option<&SecretString>) {
    let (flags, publication, main) = (&app.flags, app.gateway.publication(), app.listeners.main);
    let mut lines = vec![format!("oacp {} is listening on http://{main}", crate::VERSION)];
    let mut add = |label: &str, text: &str| lines.push(format!("  {label:<10} {text}"));
    if app.exposure.local {
        add("Mode", "local mode: http and private addresses are allowed, so it does not claim ADP Core compliance");
    } else if app.exposure.cards.relaxed || app.exposure.calls.relaxed {
        add("Mode", &format!("public at {}, with an outbound guard turned off", app.exposure.public_url));
    } else {
        add("Mode", &format!("public at {}, with the outbound guard on", app.exposure.public_url));
    }
    add(
        "Database",
        &if flags.demo { "in memory: the demo keeps nothing".into() } else { flags.database.db.to_string() },
    );
    if let Some(path) = &app.config.load().path {
        add("File", &path.display().to_string());
    }
    if publication.settings.enabled {
        let aliases: Vec<&str> = publication.agents().map(|profile| profile.alias.as_str()).collect();
        let aliases = if aliases.is_empty() {
            "no agent yet".into()
        } else {
            oacp_protocol::text::excerpt(&aliases.join(", "), 100)
        };
        add("Published", &format!("{aliases}, at {}/.well-known/agents-card.json", publication.settings.base_url));
        let serving = app.listeners.second.unwrap_or(main);
        if serving.ip().is_unspecified() && publication.settings.base_url == format!("http://{}", reachable(serving)) {
            add("", "cards name a loopback address; set a2a.server.public_base_url for callers on other machines");
        }
    }
    let ui = match app.exposure.needs_token {
        true => "run `oacp open` to sign in".to_owned(),
        false => format!("open http://{}", reachable(main)),
    };
    let or_type = if flags.demo { "oacp send writer \"a new idea\"" } else { "oacp agent add URL" };
    add("Next", &format!("{ui}, or try `{or_type}`"));
    lines.extend(new_token.map(|token| format!("panel token: {}", token.expose_secret())));
    let text = match flags.log.log_format {
        LogFormat::Text => lines.join("\n"),
        // Collectors often merge this stream with the log.
        LogFormat::Json => {
            let line = object().field("timestamp", &app.started_at.shown()).field("level", "INFO");
            line.field("message", &lines.join("\n")).into_string()
        }
    };
    // A closed standard output is no reason to stop serving.
    drop(writeln!(std::io::stdout(), "{text}"));
}
