//! Which of two entries with one identifier is the later.

use oacp_protocol::Timestamp;
use oacp_protocol::json::Object;
use semver::Prerelease;

/// Ordered by version, and where that does not tell, by the time of the last change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Release {
    version: Option<Version>,
    updated_at: Option<Timestamp>,
}

impl Release {
    pub fn of(entry: &Object) -> Self {
        Self {
            version: entry.text("version").and_then(|text| Version::parse(&text)),
            updated_at: entry.text("updatedAt").and_then(|text| text.parse().ok()),
        }
    }
}

/// A semantic version, but with any count of numbers and perhaps a `v`, since catalogs need not keep to the rules.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    /// Without the zeros at the end, so that 2 is 2.0.0.
    numbers: Vec<u64>,
    prerelease: Prerelease,
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches(['v', 'V']).split('+').next()?;
        let (numbers, prerelease) = text.split_once('-').unwrap_or((text, ""));
        let mut numbers: Vec<u64> = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        while numbers.pop_if(|number| *number == 0).is_some() {}
        Some(Self { numbers, prerelease: Prerelease::new(prerelease).ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_as_numbers_and_a_prerelease_comes_before_its_release() {
        let parse = |text| Version::parse(text).expect("a version");
        let rising = ["0.9", "1", "v1.0.1", "2.0.0-rc.2", "2.0.0-rc.10", "2.0.0", "2.9.0", "2.10", "2.10.0.1", "10"];
        assert!(rising.map(parse).is_sorted_by(|lower, higher| lower < higher));
        assert!(parse("2026-03-09") < parse("2026-11-01"));
        assert_eq!(parse("2"), parse("2.0.0+build.5"));
        assert_eq!(Version::parse("latest"), None);
    }
}
