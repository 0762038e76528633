//! Data that the library keeps without interpreting it.

use std::collections::BTreeMap;
use std::ops::Index;

/// A JSON value. Indexing with a key that is not there gives [`Value::Null`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Nothing.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A number, unless it is one of the next two.
    Number(f64),
    /// A whole number past ±2^53, which a float cannot keep, as ids and hashes are.
    LargeInteger(i64),
    /// A whole number past [`i64::MAX`].
    LargeUnsigned(u64),
    /// Text.
    String(String),
    /// A list.
    Array(Vec<Value>),
    /// Values by name.
    Object(BTreeMap<String, Value>),
}

impl Value {
    /// The same value.
    #[doc(hidden)]
    pub fn from_json(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(signed), _) => signed.into(),
                (_, Some(unsigned)) => unsigned.into(),
                _ => number.as_f64().map_or(Self::Null, Self::Number),
            },
            Json::String(text) => Self::String(text.clone()),
            Json::Array(items) => Self::Array(items.iter().map(Self::from_json).collect()),
            Json::Object(members) => {
                let mut object = BTreeMap::new();
                for (key, value) in members {
                    object.insert(key.clone(), Self::from_json(value));
                }
                Self::Object(object)
            }
        }
    }

    /// The truth value, if it is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// The number, if it is one. A large whole number is rounded.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Number(number) => Some(number),
            Self::LargeInteger(whole) => Some(whole as f64),
            Self::LargeUnsigned(whole) => Some(whole as f64),
            _ => None,
        }
    }

    /// The exact number, if it is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.whole()?.try_into().ok()
    }

    /// The exact number, if it is whole and fits.
    pub fn as_u64(&self) -> Option<u64> {
        self.whole()?.try_into().ok()
    }

    fn whole(&self) -> Option<i128> {
        match *self {
            Self::Number(number) => (number.fract() == 0.0).then_some(number as i128),
            Self::LargeInteger(whole) => Some(whole.into()),
            Self::LargeUnsigned(whole) => Some(whole.into()),
            _ => None,
        }
    }

    /// The text, if it is some.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The items, if it is a list.
    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }
}

impl From<i64> for Value {
    fn from(whole: i64) -> Self {
        let fits_a_float = whole.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS;
        if fits_a_float { Self::Number(whole as f64) } else { Self::LargeInteger(whole) }
    }
}

impl From<u64> for Value {
    fn from(whole: u64) -> Self {
        i64::try_from(whole).map_or(Self::LargeUnsigned(whole), Self::from)
    }
}

impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        static NULL: Value = Value::Null;
        if let Self::Object(members) = self { members.get(key).unwrap_or(&NULL) } else { &NULL }
    }
}
