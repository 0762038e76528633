//! The components that a game has declared: their keys, and what each may hold.

mod schema;
#[cfg(feature = "project")]
mod toml;

use std::collections::BTreeMap;

use hitchless_formats::Value;

use crate::notation::{self, ColorUse};

/// Declarations of components, which scene files are [checked against](crate::Scenes::set_components) as they load.
///
/// A [`Project`](crate::Project) has those of its `hitchless.toml`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Components {
    pub(crate) by_name: BTreeMap<String, Declaration>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(not(feature = "project"), allow(dead_code))]
pub(crate) enum Declaration {
    /// The component is one value.
    Single(Kind),
    /// It is an object. The key [`OTHERS`] stands for all that are not named.
    Keys(BTreeMap<String, Key>),
}

pub(crate) const OTHERS: &str = "*";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Key {
    pub(crate) kind: Kind,
    pub(crate) default: Option<Value>,
    pub(crate) is_required: bool,
    /// Another key that does in place of a required one.
    pub(crate) unless: Option<String>,
    pub(crate) about: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(not(feature = "project"), allow(dead_code))]
pub(crate) enum Kind {
    #[default]
    Any,
    Number,
    Whole,
    Boolean,
    Text,
    Numbers(usize),
    Color(ColorUse),
    File,
    Scene,
    KeyName,
    OneOf(Vec<String>),
}

impl Components {
    /// Adds the declarations of `others`. Where both have a component, it gets the keys of both, and
    /// a key that both have stays as it is here.
    #[must_use]
    pub fn with(mut self, others: &Self) -> Self {
        for (name, other) in &others.by_name {
            let own = self.by_name.entry(name.clone()).or_insert_with(|| other.clone());
            if let (Declaration::Keys(own), Declaration::Keys(other)) = (own, other) {
                for (name, key) in other {
                    own.entry(name.clone()).or_insert_with(|| key.clone());
                }
            }
        }
        self
    }
}

fn numbers(value: &Value) -> Option<Vec<f32>> {
    let finite = |item: &Value| Some(item.as_f64()? as f32).filter(|number| number.is_finite());
    value.as_array()?.iter().map(finite).collect()
}

impl Kind {
    /// What a value of this kind is, for an error.
    pub(crate) fn in_words(&self) -> String {
        match self {
            Self::Any => "any value".into(),
            Self::Number => "a number".into(),
            Self::Whole => "a whole number".into(),
            Self::Boolean => "true or false".into(),
            Self::Text => "text in double quotes".into(),
            Self::Numbers(count) => format!("a list of {count} numbers"),
            Self::Color(_) => notation::A_COLOR.into(),
            Self::File => "the path of a file, in double quotes".into(),
            Self::Scene => "a scene's name or path, in double quotes".into(),
            Self::KeyName => "the name of a key, such as \"Enter\"".into(),
            Self::OneOf(choices) => format!("\"{}\"", choices.join("\" or \"")),
        }
    }

    /// Whether `value` is of this kind. A colour becomes four numbers.
    pub(crate) fn fit(&self, value: &mut Value) -> bool {
        match self {
            Self::Any => true,
            Self::Number => value.as_f64().is_some(),
            Self::Whole => value.as_i64().is_some() || value.as_u64().is_some(),
            Self::Boolean => value.as_bool().is_some(),
            Self::Text | Self::File | Self::Scene | Self::KeyName => value.as_str().is_some(),
            Self::Numbers(count) => numbers(value).is_some_and(|all| all.len() == *count),
            Self::OneOf(choices) => choices.iter().any(|it| Some(it.as_str()) == value.as_str()),
            Self::Color(usage) => {
                let color = match value.as_str() {
                    Some(text) => notation::hex_color(text, *usage),
                    None => numbers(value).and_then(|all| notation::color(&all)),
                };
                let Some(color) = color else { return false };
                *value = Value::Array(color.map(|part| Value::Number(part.into())).into());
                true
            }
        }
    }

    /// A warning about a value that fits, if it looks like a slip.
    pub(crate) fn doubt(&self, value: &Value) -> Option<String> {
        match self {
            Self::KeyName => notation::doubt_key(value.as_str()?),
            Self::Color(usage) => {
                notation::doubt_color(notation::color(&numbers(value)?)?, *usage).map(String::from)
            }
            _ => None,
        }
    }
}
