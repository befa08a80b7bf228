//! Fitting a caller's parts to what a runner takes.

use encoding_rs::{Encoding, UTF_8};
use oacp_protocol::text::excerpt;
use oacp_protocol::{Code, Content, Fault, Message, Part};

use crate::Modes;
use crate::files::decode;

/// Turns each file of a type that the card offers into text, for a runner that takes no files.
pub(super) fn fit(message: &mut Message, modes: Modes) -> Result<(), Fault> {
    if message.parts.iter().all(|part| modes.accepts(part)) {
        return Ok(());
    }
    // A model's text parts run on, so a file among them needs lines of its own.
    let margin = if modes == Modes::TextAndData && message.parts.len() > 1 { "\n" } else { "" };
    for part in message.parts.iter_mut().filter(|part| !modes.accepts(part)) {
        let text = text_of(part, modes).map_err(|why| Fault::new(Code::CONTENT_TYPE, why))?;
        part.content = Content::Text(format!("{margin}{text}{margin}"));
        part.media_type = None;
    }
    message.check().map_err(Fault::invalid)
}

fn text_of(part: &Part, modes: Modes) -> Result<String, String> {
    let label = part.media_type.as_deref().unwrap_or_default();
    let media_type = label.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let name = part.filename.as_ref().map_or_else(|| "a file".into(), |name| format!("{:?}", excerpt(name, 100)));
    let refusal = |why: String| Err(format!("this agent takes only {}, and {why}", modes.input().join(" and ")));
    match part.content {
        Content::Data(_) => return refusal("a part holds data".into()),
        Content::Url(_) => return refusal(format!("does not fetch {name} from a URL; send its bytes")),
        _ if media_type.is_empty() => return refusal(format!("{name} has no media type")),
        _ if !modes.input().contains(&media_type.as_str()) => {
            return refusal(format!("{name} is {}", excerpt(&media_type, 100)));
        }
        _ => {}
    }
    let encoding = match charset(label) {
        Some(charset) => Encoding::for_label_no_replacement(charset.as_bytes())
            .ok_or_else(|| format!("{name} has the unknown charset {:?}; send it as UTF-8", excerpt(charset, 40)))?,
        None => UTF_8,
    };
    // Some encodings take any bytes, but no text holds a NUL.
    let text = decode(&part.bytes().unwrap_or_default(), encoding).filter(|text| !text.contains('\0'));
    let text =
        text.ok_or_else(|| format!("{name} is not {} text; send it as UTF-8, or name its charset", encoding.name()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn charset(media_type: &str) -> Option<&str> {
    let mut parameters = media_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(value.trim().trim_matches('"'))
}

#[cfg(test)]
mod tests {
    use oacp_protocol::{Role, parts_text};

    use super::*;

    #[test]
    fn a_model_reads_text_and_json_files_on_lines_of_their_own() {
        let json = Part::file("a.json", "application/json", b"[1]");
        let parts = vec![Part::text("Compare"), json, Part::file("b.txt", "text/plain", b"two")];
        let mut message = Message::new(Role::User, parts);
        assert_eq!(fit(&mut message.clone(), Modes::Text).unwrap_err().code, Code::CONTENT_TYPE);
        fit(&mut message, Modes::TextAndData).unwrap();
        assert_eq!(parts_text(&message.parts, usize::MAX), "Compare\n[1]\n\ntwo\n");
    }
}
