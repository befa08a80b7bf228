use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

/// An instant, in milliseconds since 1970. It serializes as that number, and displays in UTC to the second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
    }

    /// The first millisecond that is not before an RFC 3339 time.
    pub fn not_before(text: &str) -> Result<Self, String> {
        let instant = parse(text)?;
        Ok(Self(instant.as_millisecond() + i64::from(instant.subsec_nanosecond() % 1_000_000 > 0)))
    }

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// The time from `earlier` to this instant, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    /// The RFC 3339 form with milliseconds.
    pub fn precise(self) -> String {
        format!("{:.3}", self.instant())
    }

    /// A value that serializes as the RFC 3339 form, to the second.
    pub fn shown(self) -> impl Serialize + Copy {
        #[derive(Clone, Copy)]
        struct Shown(Timestamp);
        impl Serialize for Shown {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(&self.0)
            }
        }
        Shown(self)
    }

    fn instant(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.0}", self.instant())
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(parse(text)?.as_millisecond()))
    }
}

fn parse(text: &str) -> Result<jiff::Timestamp, String> {
    text.parse().map_err(|_| "not an RFC 3339 time such as 2027-01-02T17:01:56Z".to_owned())
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}
