//! JSON kept as text, so that other people's numbers and keys pass through untouched.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// One valid JSON value. It has no white space between tokens, so it always fits on one line.
#[derive(Clone, Debug)]
pub struct Json(Box<RawValue>);

impl Json {
    /// Serializes a value whose `Serialize` cannot fail, as holds for every type with string keys.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("our types serialize"))
    }

    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    pub fn get(&self) -> &str {
        self.0.get()
    }

    pub fn value(&self) -> Value<'_> {
        Value(&self.0)
    }

    pub fn into_string(self) -> String {
        Box::<str>::from(self.0).into()
    }

    fn compact(raw: Box<RawValue>) -> Self {
        let (mut quoted, mut escaped) = (false, false);
        let mut text = raw.get().to_owned();
        text.retain(|c| {
            let keep = quoted || !c.is_ascii_whitespace();
            quoted ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            keep
        });
        if text.len() == raw.get().len() {
            return Self(raw);
        }
        Self(RawValue::from_string(text).expect("white space between tokens carries no meaning"))
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Eq for Json {}

impl Hash for Json {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.get().hash(state);
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(Self::compact)
    }
}

/// A borrowed JSON value, read one level at a time.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a>(&'a RawValue);

impl<'a> Value<'a> {
    /// Parses a document, less a byte order mark.
    pub fn parse(bytes: &'a [u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).map(Self)
    }

    pub fn source(self) -> &'a str {
        self.0.get()
    }

    pub fn to_json(self) -> Json {
        Json::compact(self.0.to_owned())
    }

    pub fn is_null(self) -> bool {
        self.source() == "null"
    }

    pub fn object(self) -> Option<Object<'a>> {
        self.source().starts_with('{').then(|| serde_json::from_str(self.source()).ok())?
    }

    pub fn array(self) -> Option<Vec<Value<'a>>> {
        let items: Vec<&RawValue> =
            self.source().starts_with('[').then(|| serde_json::from_str(self.source()).ok())??;
        Some(items.into_iter().map(Value).collect())
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        let inner = self.source().strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(inner.into());
        }
        serde_json::from_str::<Lossy>(self.source()).ok().map(|text| text.0)
    }

    /// A string, or a number as it was written.
    pub fn scalar(self) -> Option<Cow<'a, str>> {
        let number = self.source().starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if number { Some(self.source().into()) } else { self.string() }
    }

    /// An integer, also when written as `3.0` or `"3"`.
    pub fn integer(self) -> Option<i64> {
        let number: f64 = self.scalar()?.parse().ok()?;
        (number.fract() == 0.0).then_some(number as i64)
    }

    /// A boolean, also when written as `"True"`.
    pub fn flag(self) -> Option<bool> {
        self.source().trim_matches('"').to_ascii_lowercase().parse().ok()
    }
}

/// A string in which half a surrogate pair, as from a token split in two, does not spoil the rest.
struct Lossy<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for Lossy<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl<'de> Visitor<'de> for Bytes {
            type Value = Lossy<'de>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string")
            }
            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(Lossy(std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)))
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Lossy(String::from_utf8_lossy(bytes).into_owned().into()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

/// An object's members. A camelCase name also finds its snake_case spelling, and null means absent.
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Value<'a>)>);

impl<'a> Object<'a> {
    pub fn members(&self) -> impl Iterator<Item = (&str, Value<'a>)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), *value))
    }

    /// The member with exactly this name, null or not.
    pub fn exact(&self, name: &str) -> Option<Value<'a>> {
        self.0.iter().rev().find(|(key, _)| key == name).map(|(_, value)| *value)
    }

    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        let named = |key: &str| key == name || (key.len() > name.len() && is_snake_case_of(key, name));
        self.0.iter().rev().find(|(key, value)| named(key) && !value.is_null()).map(|(_, value)| *value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn object(&self, name: &str) -> Option<Object<'a>> {
        self.get(name)?.object()
    }

    pub fn items(&self, name: &str) -> Vec<Value<'a>> {
        self.get(name).and_then(Value::array).unwrap_or_default()
    }

    /// A string or number; an empty string means absent.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.scalar().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    /// The strings of a list; a lone string counts as a list of one.
    pub fn texts(&self, name: &str) -> Vec<String> {
        let items = self.get(name).map(|value| value.array().unwrap_or_else(|| vec![value])).unwrap_or_default();
        items.into_iter().filter_map(Value::string).map(Cow::into_owned).collect()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name)?.flag()
    }

    pub fn json(&self, name: &str) -> Option<Json> {
        self.get(name).map(Value::to_json)
    }

    pub fn has_snake_case(&self) -> bool {
        self.0.iter().any(|(key, _)| key.trim_start_matches('_').contains('_'))
    }
}

fn is_snake_case_of(key: &str, name: &str) -> bool {
    let spelled = name.bytes().flat_map(|b| b.is_ascii_uppercase().then_some(b'_').into_iter().chain([b | 0x20]));
    key.bytes().eq(spelled)
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::with_capacity(8);
                while let Some((key, value)) = map.next_entry::<Lossy, &RawValue>()? {
                    members.push((key.0, Value(value)));
                }
                Ok(Object(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

/// Writes an object member by member. Unlike `serde_json::json!`, it leaves embedded [`Json`] as it is.
#[derive(Debug, Default)]
pub struct Builder(Vec<u8>);

impl Builder {
    pub fn field<T: Serialize + ?Sized>(mut self, name: &str, value: &T) -> Self {
        self.0.push(if self.0.is_empty() { b'{' } else { b',' });
        serde_json::to_writer(&mut self.0, name).expect("strings serialize");
        self.0.push(b':');
        serde_json::to_writer(&mut self.0, value).expect("our types serialize");
        self
    }

    /// Adds every member of an object that we wrote ourselves.
    pub fn members(mut self, object: &str) -> Self {
        if let Some(members) = object.get(1..object.len().saturating_sub(1)).filter(|members| !members.is_empty()) {
            self.0.push(if self.0.is_empty() { b'{' } else { b',' });
            self.0.extend_from_slice(members.as_bytes());
        }
        self
    }

    /// Adds the member unless the value is absent.
    pub fn some<T: Serialize>(self, name: &str, value: Option<T>) -> Self {
        match value {
            Some(value) => self.field(name, &value),
            None => self,
        }
    }

    /// Adds the member unless the list is empty.
    pub fn list<T: Serialize>(self, name: &str, items: &[T]) -> Self {
        self.some(name, (!items.is_empty()).then_some(items))
    }

    pub fn into_string(mut self) -> String {
        self.0.extend_from_slice(if self.0.is_empty() { b"{}" } else { b"}" });
        String::from_utf8(self.0).expect("serde_json writes UTF-8")
    }

    pub fn build(self) -> Json {
        Json(RawValue::from_string(self.into_string()).expect("members were written as JSON"))
    }
}

/// As [`Json::of`], for a text that is about to be stored or sent: it has room to spare, so that it seldom moves.
pub fn to_text<T: Serialize + ?Sized>(value: &T) -> String {
    let mut text = Vec::with_capacity(1280);
    serde_json::to_writer(&mut text, value).expect("our types serialize");
    String::from_utf8(text).expect("serde_json writes UTF-8")
}

/// Starts an object.
pub fn object() -> Builder {
    Builder(Vec::with_capacity(512))
}
