use oacp_protocol::{Decoder, Event, Method, Request, Style};
use proptest::prelude::*;

use crate::arbitrary;
use crate::fixtures::{REST_V1, REST_V03, decode};

proptest! {
    #![proptest_config(arbitrary::config())]

    #[test]
    fn an_event_survives_1_0_with_nothing_to_forgive(event in arbitrary::event(true)) {
        for style in [Style::V1, REST_V1] {
            prop_assert_eq!(decode(style, style.event(&event).get()), (event.clone(), vec![]));
        }
    }

    #[test]
    fn an_event_survives_0_3_with_nothing_to_forgive(event in arbitrary::event(false)) {
        prop_assert_eq!(decode(Style::V03, Style::V03.event(&event).get()), (event, vec![]));
    }

    #[test]
    fn an_event_reads_the_same_when_the_other_dialect_was_expected(event in arbitrary::event(false)) {
        for (written, expected) in [(Style::V1, Style::V03), (Style::V03, Style::V1)] {
            let (read, quirks) = decode(expected, written.event(&event).get());
            prop_assert_eq!(&read, &event);
            prop_assert!(!quirks.is_empty());
        }
    }

    #[test]
    fn the_result_of_a_get_survives(task in arbitrary::task(false)) {
        for style in [Style::V1, Style::V03] {
            let mut decoder = Decoder::new(style);
            prop_assert_eq!(decoder.snapshot(style.task(&task).value()), Ok(Event::Task(task.clone())));
            prop_assert!(decoder.findings.is_empty());
        }
    }

    #[test]
    fn a_send_survives_every_style(mut request in arbitrary::send_request()) {
        for style in [Style::V1, REST_V1, Style::V03, REST_V03] {
            if style == REST_V03 {
                // Its message has no such field.
                request.message.reference_task_ids.clear();
            }
            let params = style.send(&request, Some("tenant"));
            let read = Decoder::new(style).request(Method::Send, &params.value().object().unwrap());
            prop_assert_eq!(read, Ok(Request::Send(request.clone())));
        }
    }
}
