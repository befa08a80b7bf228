use oacp_client::Headers;
use serde::{Deserialize, Deserializer};

/// A member of a request that changes something. Leaving it out keeps what is stored, and null removes that.
#[derive(Clone, Debug, Default)]
pub enum Named<T> {
    #[default]
    Absent,
    Null,
    Value(T),
}

impl<T> From<Option<T>> for Named<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Self::Value)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::deserialize(deserializer).map(Self::from)
    }
}

impl<T> Named<T> {
    pub(crate) fn is_named(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn value(&self) -> Option<&T> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// What would be stored after the change.
    pub(crate) fn or_stored<'a>(&'a self, stored: Option<&'a T>) -> Option<&'a T> {
        if self.is_named() { self.value() } else { stored }
    }

    pub(crate) fn apply_to(self, stored: &mut Option<T>) {
        match self {
            Self::Absent => {}
            Self::Null => *stored = None,
            Self::Value(value) => *stored = Some(value),
        }
    }

    pub(crate) fn try_map<U, E>(self, convert: impl FnOnce(T) -> Result<U, E>) -> Result<Named<U>, E> {
        Ok(match self {
            Self::Absent => Named::Absent,
            Self::Null => Named::Null,
            Self::Value(value) => Named::Value(convert(value)?),
        })
    }
}

impl Named<String> {
    /// An emptied field of a form means none.
    pub(crate) fn blank_as_null(self) -> Self {
        if self.value().is_some_and(|text| text.trim().is_empty()) { Self::Null } else { self }
    }
}

impl Named<Headers> {
    pub(crate) fn empty_as_null(self) -> Self {
        if self.value().is_some_and(Headers::is_empty) { Self::Null } else { self }
    }
}
