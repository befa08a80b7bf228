//! An MCP tool's result as text for a model. Binary content is named, not included.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

pub(super) fn text(result: &CallToolResult) -> String {
    let mut texts: Vec<String> = result.content.iter().map(describe).filter(|text| !text.is_empty()).collect();
    let data = result.structured_content.as_ref().filter(|data| !texts.iter().any(|text| repeats(text, data)));
    texts.extend(data.map(|data| without_base64(data.to_string(), &result.content)));
    texts.join("\n")
}

/// The data may hold a second copy of each binary block.
fn without_base64(data: String, blocks: &[ContentBlock]) -> String {
    let encoded = blocks.iter().filter_map(|block| match block {
        ContentBlock::Image(image) => Some(&image.data),
        ContentBlock::Audio(audio) => Some(&audio.data),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::BlobResourceContents { blob, .. } => Some(blob),
            _ => None,
        },
        _ => None,
    });
    let encoded = encoded.filter(|base64| !base64.is_empty());
    encoded.fold(data, |data, base64| data.replace(&format!("\"{base64}\""), "\"[binary]\""))
}

fn describe(block: &ContentBlock) -> String {
    match block {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::Image(image) => format!("[an image, {}]", image.mime_type),
        ContentBlock::Audio(audio) => format!("[audio, {}]", audio.mime_type),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                let kind = mime_type.as_deref().unwrap_or("unknown type");
                let bytes = blob.trim_end_matches('=').len() * 3 / 4;
                format!("[file {}, {kind}, {bytes} bytes]", oacp_protocol::text::excerpt(uri, 500))
            }
            resource => serde_json::to_string(resource).unwrap_or_default(),
        },
        other => serde_json::to_string(other).unwrap_or_default(),
    }
}

/// Servers often give the same twice: as the JSON of the data, or with the text as the data's only member.
fn repeats(text: &str, data: &Value) -> bool {
    let parsed = serde_json::from_str::<Value>(text).ok();
    let is_text = |value: &Value| value == text || Some(value) == parsed.as_ref();
    let is_wrapper = |name: &&str| data.get(name).is_some_and(is_text);
    let has_one_member = data.as_object().is_some_and(|members| members.len() == 1);
    is_text(data) || (has_one_member && ["result", "content"].iter().any(is_wrapper))
}
