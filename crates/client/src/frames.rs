//! Cutting a streamed body into its JSON texts.

use bytes::Bytes;
use encoding_rs::{Decoder, UTF_8};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use oacp_egress::Error;
use oacp_protocol::Method;
use sse_stream::SseByteStream;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::io::StreamReader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Events,
    Lines,
    /// Each text starts or ends with 0x1E, which no JSON text holds.
    Records,
}

impl Framing {
    pub(crate) fn of(media_type: &str, method: Method) -> Option<Self> {
        match media_type {
            "text/event-stream" => Some(Self::Events),
            _ if media_type.ends_with("ndjson") || media_type.contains("jsonl") => Some(Self::Lines),
            _ if media_type.ends_with("json-seq") => Some(Self::Records),
            _ if method.streams() && !media_type.ends_with("json") => Some(Self::Records),
            _ => None,
        }
    }
}

/// The data of each event, line or record. One that passes `cap` bytes ends the stream with an error.
pub fn frames(
    chunks: impl Stream<Item = Result<Bytes, Error>> + Send + 'static,
    framing: Framing,
    cap: usize,
) -> BoxStream<'static, Result<Bytes, Error>> {
    match framing {
        // The parser would read on after an event that was too large, but `try_unfold` ends at an error.
        Framing::Events => stream::try_unfold(events(chunks, cap).boxed(), |mut events| async {
            Ok(events.try_next().await?.map(|data| (data, events)))
        })
        .boxed(),
        Framing::Lines | Framing::Records => {
            let delimiter = if framing == Framing::Lines { b'\n' } else { 0x1E };
            let reader = StreamReader::new(chunks.map_err(std::io::Error::other));
            let lines =
                FramedRead::new(reader, AnyDelimiterCodec::new_with_max_length(vec![delimiter], Vec::new(), cap));
            let explain = move |error| match error {
                AnyDelimiterCodecError::MaxChunkLengthExceeded => Error::TooLarge(cap),
                AnyDelimiterCodecError::Io(error) => {
                    error.downcast().unwrap_or_else(|error| Error::Broken(error.to_string()))
                }
            };
            lines.map_err(explain).boxed()
        }
    }
}

fn events(chunks: impl Stream<Item = Result<Bytes, Error>>, cap: usize) -> impl Stream<Item = Result<Bytes, Error>> {
    let mut decoder = UTF_8.new_decoder_without_bom_handling();
    // The parser has no limit of its own.
    let mut block = OpenBlock::default();
    let capped = chunks.map(move |chunk| {
        let chunk = as_utf8(&mut decoder, chunk?);
        if block.length > cap {
            return Err(Error::TooLarge(cap));
        }
        block.extend(&chunk);
        Ok(chunk)
    });
    SseByteStream::new(capped).map(move |event| match event.map(|event| event.data.unwrap_or_default()) {
        Ok(data) if data.len() > cap => Err(Error::TooLarge(cap)),
        Ok(data) => Ok(data.into()),
        Err(sse_stream::Error::Body(cause)) => {
            Err(cause.downcast::<Error>().map_or_else(|cause| Error::Broken(cause.to_string()), |error| *error))
        }
        Err(error) => Err(Error::Broken(error.to_string())),
    })
}

/// Replaces what is not UTF-8, which the parser would stop at. The copy also frees the connection's buffer, which
/// the parser's last chunk would pin for as long as the stream is silent.
fn as_utf8(decoder: &mut Decoder, chunk: Bytes) -> Bytes {
    let room = decoder.max_utf8_buffer_length(chunk.len()).expect("a chunk is far smaller than memory");
    let mut text = String::with_capacity(room);
    // With that much room, all of the chunk is read.
    let _ = decoder.decode_to_string(&chunk, &mut text, false);
    text.into()
}

/// What has come since the last blank line, which is the most that the parser can be holding.
#[derive(Default)]
struct OpenBlock {
    length: usize,
    last_byte: u8,
}

impl OpenBlock {
    fn extend(&mut self, chunk: &[u8]) {
        let (Some(&first), Some(&last)) = (chunk.first(), chunk.last()) else { return };
        let is_blank_line = |pair: &[u8]| matches!(pair, b"\n\n" | b"\n\r" | b"\r\r");
        self.length = match chunk.windows(2).rev().position(is_blank_line) {
            Some(bytes_after) => bytes_after,
            None if is_blank_line(&[self.last_byte, first]) => chunk.len() - 1,
            None => self.length + chunk.len(),
        };
        self.last_byte = last;
    }
}
