//! The body that each chat tool takes. An agent's words must not become a mention, a link or markup in any.

use oacp_protocol::json::to_text;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::message::{ITEMS_IN_TEXT, Message, with_entities};

/// Discord's limit, which is the lowest.
const LONGEST_TEXT: usize = 2000;
const DISCORD_SUPPRESS_EMBEDS: u8 = 1 << 2;
const ZERO_WIDTH_SPACE: char = '\u{200b}';

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertFormat {
    Json,
    Slack,
    Discord,
    Teams,
    GoogleChat,
}

impl AlertFormat {
    /// The format of the service that hands out such URLs.
    pub(super) fn of(url: &Url) -> Self {
        let host = format!(".{}", url.host_str().unwrap_or_default().trim_end_matches('.'));
        let is_under = |domains: &[&str]| domains.iter().any(|domain| host.ends_with(&format!(".{domain}")));
        let path = url.path().trim_end_matches('/');
        // Slack's other hooks start workflows, which read the members of the JSON as variables.
        if is_under(&["hooks.slack.com", "hooks.slack-gov.com"]) && path.starts_with("/services/") {
            Self::Slack
        } else if is_under(&["discord.com", "discordapp.com"]) {
            if path.ends_with("/slack") { Self::Slack } else { Self::Discord }
        } else if is_under(&["webhook.office.com", "logic.azure.com", "api.powerplatform.com"]) {
            Self::Teams
        } else if is_under(&["chat.googleapis.com"]) {
            Self::GoogleChat
        } else {
            Self::Json
        }
    }

    pub(super) fn body(self, message: &Message, panel_url: &str) -> String {
        let body = match self {
            Self::Json => return to_text(message),
            Self::Slack => json!({
                "text": text(message, |words| with_entities(&unlinked(words)), panel_url),
                "unfurl_links": false,
                "unfurl_media": false,
            }),
            Self::Discord => json!({
                "content": text(message, inert, panel_url),
                "allowed_mentions": {"parse": []},
                "flags": DISCORD_SUPPRESS_EMBEDS,
            }),
            Self::Teams => json!({
                "type": "message",
                "attachments": [{
                    "contentType": "application/vnd.microsoft.card.adaptive",
                    "contentUrl": null,
                    "content": adaptive_card(message, panel_url),
                }],
            }),
            // It refuses a member that it does not know.
            Self::GoogleChat => json!({"text": text(message, inert, panel_url)}),
        };
        body.to_string()
    }
}

/// The sentence that names the most items and still fits.
fn text(message: &Message, escape: fn(&str) -> String, panel_url: &str) -> String {
    let naming = |named| message.sentence(named, escape, panel_url);
    let fits = |text: &String| text.encode_utf16().count() <= LONGEST_TEXT;
    (2..=ITEMS_IN_TEXT).rev().map(naming).find(fits).unwrap_or_else(|| naming(1))
}

fn adaptive_card(message: &Message, panel_url: &str) -> Value {
    let mut body = vec![json!({"type": "TextBlock", "text": message.headline(), "weight": "Bolder", "wrap": true})];
    // Unlike a TextBlock, a TextRun is not read as Markdown.
    let plain = |line| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]});
    body.extend(message.lines(ITEMS_IN_TEXT, inert).into_iter().map(plain));
    json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body,
        "actions": [{"type": "Action.OpenUrl", "title": "Open the panel", "url": panel_url}],
    })
}

/// For tools that have no escape for `<`, with which their mentions and links begin.
fn inert(words: &str) -> String {
    unlinked(words).replace('<', "‹")
}

/// Invisibly breaks what a tool would pick out even in code: `@name`, `a://b`, `a.com`, `[a](b)` and `{{DATE()}}`.
fn unlinked(words: &str) -> String {
    let mut broken = String::new();
    let mut previous = ' ';
    for next in words.chars() {
        let is_joint = matches!((previous, next), ('@', _) | (':', '/') | (']', '(') | ('{', '{'));
        if is_joint || (previous == '.' && next.is_alphabetic()) {
            broken.push(ZERO_WIDTH_SPACE);
        }
        broken.push(next);
        previous = next;
    }
    broken
}

#[cfg(test)]
mod tests {
    use oacp_store::{AlertEvent, AlertItem, Gathered};

    use super::AlertFormat::*;
    use super::*;

    #[test]
    fn the_url_tells_the_format() {
        for (url, format) in [
            ("https://hooks.slack.com/services/T0/B0/x", Slack),
            ("https://hooks.slack.com/triggers/T0/1/x", Json),
            ("https://discord.com/api/webhooks/1/x?thread_id=2", Discord),
            ("https://canary.DiscordApp.com./api/webhooks/1/x", Discord),
            ("https://discord.com/api/webhooks/1/x/slack", Slack),
            ("https://acme.webhook.office.com/webhookb2/x", Teams),
            ("https://prod-1.westus.logic.azure.com:443/workflows/x", Teams),
            ("https://a.1b.environment.api.powerplatform.com/powerautomate/x", Teams),
            ("https://chat.googleapis.com/v1/spaces/x/messages?key=k", GoogleChat),
            ("https://notdiscord.com/api/webhooks/1/x", Json),
            ("https://discord.com.example.org/hooks.slack.com", Json),
        ] {
            assert_eq!(AlertFormat::of(&url.parse().expect("a URL")), format, "{url}");
        }
    }

    #[test]
    fn the_longest_message_fits_each_tool() {
        for letter in ["x", "&", "@", "😀"] {
            let item = AlertItem { id: "a".into(), name: letter.repeat(100), detail: letter.repeat(200) };
            let message = Message::new(AlertEvent::AgentDown, Gathered { count: 900, items: vec![item; 50] }, "");
            for (format, member) in [(Slack, "text"), (Discord, "content"), (GoogleChat, "text")] {
                let body: Value = format.body(&message, "https://example.com").parse().expect("JSON");
                let text = body[member].as_str().expect("a text");
                let named = text.matches('`').count() / 2;
                assert!(text.encode_utf16().count() <= 2000, "{text}");
                assert!(text.ends_with(&format!("`, and {} more. https://example.com", 900 - named)), "{text}");
            }
            assert!(Teams.body(&message, "https://example.com").len() < 28_000);
        }
    }
}
