//! How long a server asks to be left alone.

use std::time::{Duration, SystemTime};

use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};

/// No answer can silence us for longer.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// The wait that an answer's `Retry-After` asks for, in seconds or as a date, up to an hour.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let date = |text| httpdate::parse_http_date(text).ok();
    let asked = text(RETRY_AFTER).filter(|asked| !asked.is_empty())?;
    let wait = if asked.bytes().all(|byte| byte.is_ascii_digit()) {
        asked.parse().map_or(LONGEST_WAIT, Duration::from_secs)
    } else {
        // The date is by the server's clock, which may not agree with ours.
        let now = text(DATE).and_then(date).unwrap_or_else(SystemTime::now);
        date(asked)?.duration_since(now).unwrap_or_default()
    };
    Some(wait.min(LONGEST_WAIT))
}
