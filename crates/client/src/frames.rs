//! Cutting a streamed body into its JSON texts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use oacp_egress::Error;
use sse_stream::SseByteStream;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::io::StreamReader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Events,
    Lines,
}

impl Framing {
    pub(crate) fn of(media_type: &str) -> Option<Self> {
        match media_type {
            "text/event-stream" => Some(Self::Events),
            _ if media_type.ends_with("ndjson") || media_type.contains("jsonl") => Some(Self::Lines),
            _ => None,
        }
    }
}

/// The data of each event, or each line. One that passes `cap` bytes ends the stream with an error.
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
        Framing::Lines => {
            let reader = StreamReader::new(chunks.map_err(std::io::Error::other));
            let lines = FramedRead::new(reader, AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), cap));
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
    // The parser has no limit of its own, so we count what it has swallowed since its last event.
    let swallowed = Arc::new(AtomicUsize::new(0));
    let counter = swallowed.clone();
    let capped = chunks.map(move |chunk| {
        let chunk = chunk?;
        if counter.fetch_add(chunk.len(), Ordering::Relaxed) > cap { Err(Error::TooLarge(cap)) } else { Ok(chunk) }
    });
    SseByteStream::new(capped).map(move |event| {
        swallowed.store(0, Ordering::Relaxed);
        match event.map(|event| event.data.unwrap_or_default()) {
            Ok(data) if data.len() > cap => Err(Error::TooLarge(cap)),
            Ok(data) => Ok(data.into()),
            Err(sse_stream::Error::Body(cause)) => {
                Err(cause.downcast::<Error>().map_or_else(|cause| Error::Broken(cause.to_string()), |error| *error))
            }
            Err(error) => Err(Error::Broken(error.to_string())),
        }
    })
}
