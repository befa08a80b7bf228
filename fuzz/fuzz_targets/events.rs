//! Each line is an agent's answer. It is decoded, written again and reduced.
#![no_main]

use oacp_protocol::json::Value;
use oacp_protocol::{Binding, Cause, Change, Decoder, Json, Style, Tracked, rpc};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let style = [Style::V1, Style::V03, Style { binding: Binding::HttpJson, ..Style::V03 }][input.len() % 3];
    let (mut live, mut replayed) = (Tracked::default(), Tracked::default());
    for line in input.split(|byte| *byte == b'\n') {
        let Ok(value) = Value::parse(line) else { continue };
        rpc::fault(&value.object().unwrap_or_default());
        let Ok(event) = Decoder::new(style).event(value) else { continue };
        for written in [Style::V1, Style::V03] {
            let read = Decoder::new(written).event(written.event(&event).value()).expect("we read what we write");
            assert_eq!((read.ids(), read.state()), (event.ids(), event.state()));
        }

        let was_finished = live.task.status.state.is_finished();
        let changes = live.reduce(event, [Cause::Update, Cause::Opening, Cause::Answer][line.len() % 3]);
        assert!(!was_finished || changes.is_empty());
        changes.iter().for_each(|change| live.apply(change));
        let stored: Vec<Change> = serde_json::from_str(Json::of(&changes).get()).expect("we read what we store");
        stored.iter().for_each(|change| replayed.apply(change));
        assert_eq!(live.task, replayed.task);
        assert!(live.answer_text(usize::MAX).starts_with(&live.answer_text(5)));
        live.task.confirmation();
    }
});
