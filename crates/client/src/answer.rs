//! Reading a response as events, whether it is one JSON text or a stream.

use std::collections::VecDeque;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use oacp_egress::{Error, Response};
use oacp_protocol::json::Value;
use oacp_protocol::text::excerpt;
use oacp_protocol::{Decoder, Event, Method, Quirk, Style, rpc};

use crate::mask::{Chunks, Mask};
use crate::{CallError, Framing, Trace, frames};

pub struct Answer {
    frames: BoxStream<'static, Result<Bytes, Error>>,
    decoder: Decoder,
    method: Method,
    ready: VecDeque<Result<Event, CallError>>,
    /// Why the last frame could not be read. One odd frame among good ones is passed over.
    unreadable: Option<CallError>,
    is_stream: bool,
    mask: Mask,
    /// The part of `mask` that also applies outside errors.
    content_mask: Mask,
    chunks: Chunks,
}

impl Answer {
    pub(crate) fn new(response: Response, style: Style, method: Method, cap: usize, trace: &mut Trace) -> Self {
        let framing = Framing::of(&response.media_type(), method);
        let mut decoder = Decoder::new(style);
        if method.streams() && framing != Some(Framing::Events) {
            decoder.findings.note(Quirk::NotAStream, &response.media_type());
        }
        if response.redirected {
            let target = trace.mask().text(response.url().as_str());
            trace.findings.note(Quirk::Redirected, &target);
        }
        let frames = match framing {
            Some(framing) => frames(response.chunks(), framing, cap),
            None => response.bytes(cap).into_stream().boxed(),
        };
        let is_stream = framing.is_some();
        Self {
            frames: frames.fuse().boxed(),
            decoder,
            method,
            ready: VecDeque::new(),
            unreadable: None,
            is_stream,
            mask: trace.mask().clone(),
            content_mask: trace.mask().for_answers(),
            chunks: Chunks::default(),
        }
    }

    /// Whether more events may follow the first.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// The next event, or nothing at the end. It can be cancelled without losing one.
    pub async fn next(&mut self, trace: &mut Trace) -> Option<Result<Event, CallError>> {
        while self.ready.is_empty() {
            match self.frames.next().await {
                Some(Ok(frame)) => {
                    trace.received(&frame);
                    self.read(&self.mask.answer(&frame, &self.content_mask), trace);
                }
                Some(Err(error)) => {
                    trace.failed(&error);
                    self.fail(error.into());
                }
                None => {
                    self.release();
                    break;
                }
            }
        }
        self.ready.pop_front()
    }

    /// Takes the stream as ended. What has arrived is still given.
    pub fn close(&mut self) {
        self.frames = futures_util::stream::empty().boxed();
    }

    /// The first event. No event is never a success.
    pub(crate) async fn first(&mut self, trace: &mut Trace) -> Result<Event, CallError> {
        self.next(trace).await.unwrap_or_else(|| Err(self.unreadable.take().unwrap_or(CallError::Empty)))
    }

    fn read(&mut self, frame: &[u8], trace: &mut Trace) {
        if matches!(frame.trim_ascii(), b"" | b"[DONE]") {
            return;
        }
        let Ok(value) = Value::parse(frame) else {
            let start = excerpt(&String::from_utf8_lossy(&frame[..frame.len().min(400)]), 100);
            self.unreadable = Some(CallError::Invalid(format!("it is not JSON: {start}")));
            return;
        };
        let items = value.array().inspect(|_| self.is_stream = true).unwrap_or_else(|| vec![value]);
        for item in items {
            match self.decode(item) {
                Err(error @ CallError::Invalid(_)) => self.unreadable = Some(error),
                Err(error) => self.fail(error),
                Ok(event) if !self.is_stream => self.ready.push_back(Ok(self.chunks.whole(&self.content_mask, event))),
                Ok(event) => self.ready.extend(self.chunks.pass(&self.content_mask, event).into_iter().map(Ok)),
            }
        }
        if self.chunks.take_joined() {
            trace.withhold_events();
        }
        // A refusal in plain JSON is no fault of form.
        if self.ready.iter().any(Result::is_ok) {
            trace.findings.merge(&std::mem::take(&mut self.decoder.findings));
        }
    }

    /// Lets out the text that was held back, since nothing follows it.
    fn release(&mut self) {
        self.ready.extend(self.chunks.finish().into_iter().map(Ok));
    }

    fn fail(&mut self, error: CallError) {
        self.release();
        self.ready.push_back(Err(error));
    }

    fn decode(&mut self, item: Value) -> Result<Event, CallError> {
        let envelope = item.object().unwrap_or_default();
        let result = envelope.get("result");
        if let Some(fault) = rpc::fault(&envelope).filter(|_| !envelope.has("status")) {
            return Err(CallError::Fault { fault, status: 200 });
        }
        if result.is_some() && envelope.exact("error").is_some() {
            self.decoder.findings.note(Quirk::NullError, "");
        }
        let event = match self.method {
            Method::Get | Method::Cancel => self.decoder.snapshot(result.unwrap_or(item)),
            _ => self.decoder.event(result.unwrap_or(item)),
        };
        event.map_err(|error| CallError::Invalid(error.0))
    }
}
