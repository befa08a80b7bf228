use std::time::{Duration, SystemTime};

use oacp_egress::header::{DATE, HeaderMap, RETRY_AFTER};
use oacp_egress::retry_after;

fn seconds(asked: &str, date: Option<&str>) -> Option<u64> {
    let mut headers = HeaderMap::from_iter([(RETRY_AFTER, asked.parse().unwrap())]);
    headers.extend(date.map(|date| (DATE, date.parse().unwrap())));
    retry_after(&headers).map(|wait| wait.as_secs())
}

#[test]
fn seconds_are_honoured_up_to_an_hour() {
    for (asked, wait) in [("0", 0), ("7", 7), ("86400", 3600), ("99999999999999999999999", 3600)] {
        assert_eq!(seconds(asked, None), Some(wait), "{asked}");
    }
}

#[test]
fn a_date_is_read_by_the_servers_clock_or_else_by_ours() {
    let now = Some("Sun, 06 Nov 1994 08:49:00 GMT");
    for asked in ["Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"] {
        assert_eq!(seconds(asked, now), Some(37), "{asked}");
        assert_eq!(seconds(asked, None), Some(0), "{asked}");
    }
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    assert_eq!(seconds(&tomorrow, None), Some(3600));
}

#[test]
fn anything_else_asks_for_nothing() {
    assert_eq!(retry_after(&HeaderMap::new()), None);
    for asked in ["", "-1", "soon"] {
        assert_eq!(seconds(asked, None), None, "{asked}");
    }
}
