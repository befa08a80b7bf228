//! `alerts[].format`.

use super::*;

const HOSTILE: &str = "billing` <!channel> <users/all> <@1> @everyone [a](https://evil.example) {{DATE(x)}}";

#[tokio::test]
async fn each_chat_tool_gets_its_own_shape_with_an_agents_words_inert() {
    let chat = chat();
    let mock = Mock::echo().card(json!({"name": HOSTILE}));
    let formats = ["slack", "discord", "teams", "google_chat"];
    let entries = formats.map(|name| entry(&chat, &format!("/{name}"), &format!("format = '{name}'")));
    let oacp = Setup::new().config(&entries.concat()).start().await;
    take_down(&oacp, &mock, &oacp.add(&mock.card_url()).await).await;
    let body = async |name| chat.wait_for(&format!("/{name}"), 1).await.remove(0).body;

    for name in formats {
        let text = body(name).await.to_string();
        for part in ["1 agent is down", "billing", &oacp.url()] {
            assert_has(&text, part);
        }
        for live in ["<", "@everyone", "](", "https://evil", "evil.example", "{{"] {
            assert_lacks(&text, live);
        }
    }
    assert_eq!(body("slack").await["text"].str().matches('`').count(), 2);
    let discord = body("discord").await;
    assert_eq!(discord["allowed_mentions"], json!({"parse": []}));
    assert_has(discord["content"].str(), "`billing' ");
    let google = body("google_chat").await;
    assert_eq!(google, json!({"text": google["text"].str()}));
    let run = json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun"}]});
    let card = json!({"type": "AdaptiveCard", "body": [{"text": "1 agent is down"}, run]});
    let attachment = json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
    body("teams").await.assert(json!({"type": "message", "attachments": [attachment]}));
}

#[tokio::test]
async fn a_failing_source_is_named_without_its_key() {
    let chat = chat();
    let broken = Mock::empty();
    let _oacp = alerting(&chat, &format!("[[sources]]\nurl = '{}?code=hush'", broken.card_url())).start().await;
    let alert = alert(&chat, "source_failing").await;
    assert_eq!(alert["items"][0]["name"], broken.card_url());
    assert_lacks(alert.to_string(), "hush");
}
