//! Holds each component of a file against its declaration, and notes the scenes and files that it names.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use hitchless_core::__private::{did_you_mean, nearest};
use hitchless_core::{Error, LoadContext, Result};
use hitchless_formats::identity::Identity;
use hitchless_formats::{ModelSettings, Value};

use super::component::OWN_COMPONENTS;
use crate::data::{Position, SceneLoaderSettings};
use crate::declared::{Components, Declaration, Key, Kind, OTHERS};

/// A check lists no more of one file's faults than this.
const MOST_FAULTS: usize = 1000;
/// Most files repeat a few names of components.
const NAMES_REMEMBERED: usize = 64;
/// Declarations and checks come from a project's settings. Without them, their code is left out of a small build.
const HAS_PROJECTS: bool = cfg!(feature = "project");

/// How one file of a scene is read.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct FileSettings {
    pub(crate) models: ModelSettings,
    pub(crate) components: Option<Identity<Components>>,
    /// Whether it is read for a check, which wants all faults and mentions.
    pub(crate) keep_going: bool,
}

/// A scene or a file that a component names.
#[derive(Clone, Debug)]
pub struct Mention {
    /// How it is named.
    pub kind: MentionKind,
    /// A path, or a scene's registered name.
    pub target: String,
    /// Its line and column. A cooked file has none.
    pub position: Option<(u32, u32)>,
}

/// How a component names a scene or a file.
#[derive(Clone, Debug)]
pub enum MentionKind {
    /// A scene that may be loaded.
    Scene,
    /// A scene that is added with no call from the game.
    AddedScene,
    /// A file of the component with this name and value.
    File(String, Value),
    /// Text that may be a path.
    Text,
}

/// What a check wants to know of a file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub(crate) faults: Vec<Error>,
    pub(crate) mentions: Vec<Mention>,
}

/// Where a component's name and its keys stand.
#[derive(Default)]
pub(super) struct Written {
    pub(super) name: Option<Position>,
    pub(super) keys: BTreeMap<String, Position>,
}

pub(super) struct Review<'a> {
    ctx: &'a LoadContext,
    declared: Option<&'a BTreeMap<String, Declaration>>,
    /// Only for a check.
    notes: Option<Notes>,
    /// For each name that is not declared, the known one that it is near.
    near_names: Vec<(String, Option<&'a str>)>,
    texts: HashSet<String>,
}

pub(super) fn warn_at(ctx: &LoadContext, position: Option<Position>, message: impl Display) {
    match position {
        Some((line, column)) => ctx.warn(format_args!("line {line}, column {column}: {message}")),
        None => ctx.warn(message),
    }
}

impl<'a> Review<'a> {
    pub(super) fn new(ctx: &'a LoadContext, settings: &'a FileSettings) -> Self {
        Self {
            ctx,
            declared: settings.components.as_ref().map(|components| &components.0.by_name),
            notes: settings.keep_going.then(Notes::default),
            near_names: Vec::new(),
            texts: HashSet::new(),
        }
    }

    pub(super) fn finish(self) -> Option<Box<Notes>> {
        self.notes.map(Box::new)
    }

    pub(super) fn declaration(&self, name: &str) -> Option<&'a Declaration> {
        self.declared.filter(|_| HAS_PROJECTS)?.get(name)
    }

    pub(super) fn mention(&mut self, kind: MentionKind, target: &str, position: Option<Position>) {
        if HAS_PROJECTS && let Some(notes) = &mut self.notes {
            notes.mentions.push(Mention { kind, target: target.to_owned(), position });
        }
    }

    /// `position` is that of its scene.
    pub(super) fn loader(&mut self, loader: &SceneLoaderSettings, position: Option<Position>) {
        let adds = loader.additive && loader.load_on_start;
        if !loader.scene.is_empty() {
            let kind = if adds { MentionKind::AddedScene } else { MentionKind::Scene };
            self.mention(kind, &loader.scene, position);
        }
    }

    /// Gives a declared component its defaults, and its colours as four numbers.
    pub(super) fn component(&mut self, name: &str, value: &mut Value, at: &Written) -> Result<()> {
        self.note_texts(value);
        match self.declaration(name) {
            Some(Declaration::Keys(keys)) => self.object(name, value, keys, at),
            Some(Declaration::Single(kind)) => {
                if self.fits(name, value, kind, at.name)? {
                    self.note_target((name, value), value, kind, at.name);
                }
                Ok(())
            }
            None => {
                self.doubt_name(name, at.name);
                Ok(())
            }
        }
    }

    fn doubt_name(&mut self, name: &str, position: Option<Position>) {
        let known = self.near_names.iter().find(|(known, _)| known == name).map(|(_, near)| *near);
        let near = known.unwrap_or_else(|| {
            let declared = self.declared.into_iter().flat_map(BTreeMap::keys).map(String::as_str);
            nearest(name, declared.chain(OWN_COMPONENTS))
        });
        if known.is_none() && self.near_names.len() < NAMES_REMEMBERED {
            self.near_names.push((name.to_owned(), near));
        }
        if let Some(near) = near {
            let message = format_args!("unknown component \"{name}\"; did you mean \"{near}\"?");
            warn_at(self.ctx, position, message);
        }
    }

    fn object(
        &mut self,
        name: &str,
        value: &mut Value,
        keys: &BTreeMap<String, Key>,
        at: &Written,
    ) -> Result<()> {
        let mut members = match std::mem::take(value) {
            Value::Object(members) => members,
            Value::Null => BTreeMap::new(),
            _ => {
                let message =
                    format_args!("{name} takes keys between {{ and }}; this value is ignored");
                warn_at(self.ctx, at.name, message);
                BTreeMap::new()
            }
        };
        let place = |key: &str| at.keys.get(key).copied().or(at.name);
        let declared = |key: &str| keys.get(key).or(keys.get(OTHERS));
        let mut all_fit = true;
        for (key, member) in members.iter_mut().filter(|(_, member)| **member != Value::Null) {
            if let Some(Key { kind, .. }) = declared(key) {
                all_fit &= self.fits(format_args!("{name}.{key}"), member, kind, place(key))?;
            } else {
                let hint = did_you_mean(key, keys.keys().map(String::as_str));
                warn_at(self.ctx, place(key), format_args!("{name} has no key \"{key}\"{hint}"));
            }
        }
        for (key, declared) in keys.iter().filter(|(key, _)| *key != OTHERS) {
            let has = |key: &String| members.get(key).is_some_and(|it| *it != Value::Null);
            if has(key) || declared.unless.as_ref().is_some_and(has) {
                continue;
            } else if let Some(mut default) = declared.default.clone() {
                declared.kind.fit(&mut default);
                members.insert(key.clone(), default);
            } else if declared.is_required {
                let other = declared.unless.as_ref().map(|other| format!(" or \"{other}\""));
                let other = other.unwrap_or_default();
                self.fault(format_args!("{name} needs \"{key}\"{other}"), at.name)?;
            }
        }
        *value = Value::Object(members);
        if let Value::Object(members) = &*value
            && all_fit
        {
            for (key, member) in members {
                let kind = declared(key).map_or(&Kind::Any, |key| &key.kind);
                self.note_target((name, value), member, kind, place(key));
            }
        }
        Ok(())
    }

    fn fits(
        &mut self,
        what: impl Display,
        value: &mut Value,
        kind: &Kind,
        position: Option<Position>,
    ) -> Result<bool> {
        let fits = kind.fit(value);
        if !fits {
            let hint = match (kind, value.as_str()) {
                (Kind::OneOf(all), Some(text)) => {
                    did_you_mean(text, all.iter().map(String::as_str))
                }
                _ => String::new(),
            };
            self.fault(format_args!("{what} must be {}{hint}", kind.in_words()), position)?;
        } else if let Some(doubt) = kind.doubt(value) {
            warn_at(self.ctx, position, format_args!("{what}: {doubt}"));
        }
        Ok(fits)
    }

    /// Only a check goes on after one.
    fn fault(&mut self, cause: impl Display, position: Option<Position>) -> Result<()> {
        let error = Error::malformed(cause).in_file(self.ctx.path().as_str());
        let error =
            position.into_iter().fold(error, |error, (line, column)| error.at(line, column));
        match &mut self.notes {
            Some(notes) if notes.faults.len() < MOST_FAULTS => notes.faults.push(error),
            Some(_) => {}
            None => return Err(error),
        }
        Ok(())
    }

    fn note_target(
        &mut self,
        (component, whole): (&str, &Value),
        value: &Value,
        kind: &Kind,
        position: Option<Position>,
    ) {
        let Some(target) = value.as_str().filter(|_| self.notes.is_some()) else { return };
        let kind = match kind {
            Kind::Scene => MentionKind::Scene,
            Kind::File => MentionKind::File(component.to_owned(), whole.clone()),
            _ => return,
        };
        self.mention(kind, target, position);
    }

    fn note_texts(&mut self, value: &Value) {
        if HAS_PROJECTS && self.notes.is_some() {
            for text in texts(value).filter(|text| text.contains('.')) {
                if self.texts.insert(text.to_owned()) {
                    self.mention(MentionKind::Text, text, None);
                }
            }
        }
    }
}

/// Each text in a value, at any depth, except the paths of `$asset`s.
pub(super) fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let mut open = vec![value];
    std::iter::from_fn(move || {
        loop {
            match open.pop()? {
                Value::String(text) => return Some(text.as_str()),
                Value::Array(items) => open.extend(items),
                Value::Object(members) => {
                    open.extend(members.iter().filter(|(key, _)| *key != "$asset").map(|it| it.1));
                }
                _ => {}
            }
        }
    })
}

hitchless_core::__opaque_debug!(FileSettings);
