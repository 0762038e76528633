//! Reads declarations from the table `[components]` of a settings file.

use std::collections::BTreeMap;
use std::fmt::Display;

use hitchless_core::__private::did_you_mean;
use hitchless_core::{Error, Result};
use hitchless_formats::Value;
use hitchless_formats::text::locate;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Components, Declaration, Key, Kind};
use crate::file::component::OWN_COMPONENTS;
use crate::notation::ColorUse;
use crate::project::{number, parse_table};

const KINDS: [(&str, Kind); 13] = [
    ("any", Kind::Any),
    ("number", Kind::Number),
    ("whole", Kind::Whole),
    ("boolean", Kind::Boolean),
    ("text", Kind::Text),
    ("2 numbers", Kind::Numbers(2)),
    ("3 numbers", Kind::Numbers(3)),
    ("4 numbers", Kind::Numbers(4)),
    ("color", Kind::Color(ColorUse::Screen)),
    ("linear color", Kind::Color(ColorUse::Light)),
    ("file", Kind::File),
    ("scene", Kind::Scene),
    ("key", Kind::KeyName),
];

type Item<'a> = Spanned<DeValue<'a>>;

impl Components {
    /// Reads declarations as they stand in `hitchless.toml`, without the `components.` before each name.
    ///
    /// ```
    /// let components = hitchless_scene::Components::from_toml("[Health]\npoints = 'number'")?;
    /// assert!(components.scene_schema().contains("points"));
    /// # Ok::<(), hitchless_core::Error>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::from_table(text, parse_table(text)?.get_ref())
    }

    /// `table` is a part of `text`.
    pub(crate) fn from_table(text: &str, table: &DeTable<'_>) -> Result<Self> {
        let (file, mut by_name) = (File(text), BTreeMap::new());
        for (name, item) in table {
            if OWN_COMPONENTS.contains(&&**name.get_ref()) {
                return Err(file.refuse(name, "the library declares this component itself"));
            }
            let declaration = match item.get_ref().as_table() {
                Some(keys) => {
                    let keys = keys
                        .iter()
                        .map(|(name, it)| Ok((name.get_ref().to_string(), file.key(it)?)));
                    Declaration::Keys(keys.collect::<Result<_>>()?)
                }
                None => Declaration::Single(file.kind(item)?),
            };
            by_name.insert(name.get_ref().to_string(), declaration);
        }
        Ok(Self { by_name })
    }
}

struct File<'a>(&'a str);

impl File<'_> {
    fn refuse<T>(&self, at: &Spanned<T>, cause: impl Display) -> Error {
        locate(Error::malformed(cause), self.0, at.span().start)
    }

    fn text(&self, item: &Item<'_>) -> Result<String> {
        let text = item.get_ref().as_str().map(String::from);
        text.ok_or_else(|| self.refuse(item, "expected text in quotes"))
    }

    fn kind(&self, item: &Item<'_>) -> Result<Kind> {
        if let Some(choices) = item.get_ref().as_array().filter(|choices| !choices.is_empty()) {
            return choices.iter().map(|it| self.text(it)).collect::<Result<_>>().map(Kind::OneOf);
        }
        let (wanted, names) = (item.get_ref().as_str().unwrap_or_default(), KINDS.map(|it| it.0));
        let found = KINDS.into_iter().find(|(name, _)| *name == wanted);
        found.map(|(_, kind)| kind).ok_or_else(|| {
            let (all, hint) = (names.join("\", \""), did_you_mean(wanted, names));
            self.refuse(
                item,
                format_args!("expected a list of choices, or a type: \"{all}\"{hint}"),
            )
        })
    }

    fn key(&self, item: &Item<'_>) -> Result<Key> {
        let Some(table) = item.get_ref().as_table() else {
            return Ok(Key { kind: self.kind(item)?, ..Key::default() });
        };
        let kind = table.get("type").ok_or_else(|| self.refuse(item, "this key has no type"))?;
        let mut key = Key { kind: self.kind(kind)?, ..Key::default() };
        for (name, item) in table {
            match &**name.get_ref() {
                "type" => {}
                "about" => key.about = self.text(item)?,
                "required" => {
                    let flag = item.get_ref().as_bool();
                    key.is_required |=
                        flag.ok_or_else(|| self.refuse(item, "expected true or false"))?;
                }
                "required_unless" => (key.is_required, key.unless) = (true, Some(self.text(item)?)),
                "default" => {
                    let default = value(item.get_ref()).filter(|it| key.kind.fit(&mut it.clone()));
                    let refusal =
                        || self.refuse(item, format_args!("expected {}", key.kind.in_words()));
                    key.default = Some(default.ok_or_else(refusal)?);
                }
                unknown => {
                    let hint =
                        did_you_mean(unknown, ["about", "required", "required_unless", "default"]);
                    return Err(self.refuse(name, format_args!("unknown key \"{unknown}\"{hint}")));
                }
            }
        }
        Ok(key)
    }
}

fn value(item: &DeValue<'_>) -> Option<Value> {
    match item {
        DeValue::String(text) => Some(Value::String(text.to_string())),
        DeValue::Boolean(flag) => Some(Value::Bool(*flag)),
        DeValue::Array(items) => {
            items.iter().map(|it| value(it.get_ref())).collect::<Option<_>>().map(Value::Array)
        }
        _ => number(item).filter(|number| number.is_finite()).map(Value::Number),
    }
}
