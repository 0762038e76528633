//! Builds the game's own components from the values in a scene file.

use std::any::TypeId;
use std::collections::HashSet;

use bevy::prelude::*;
use bevy::reflect::serde::{ReflectDeserializerProcessor, TypedReflectDeserializer};
use bevy::reflect::{TypeRegistration, TypeRegistry};
use hitchless::scene::EntityView;
use hitchless::{Error, Result, Value};
use serde::de::{Deserialize, DeserializeSeed, Deserializer};

use crate::convert::json;

type LoadImage = dyn Fn(&str) -> Handle<Image>;

pub(super) struct Reflector {
    registry: AppTypeRegistry,
    load_image: Box<LoadImage>,
    /// The names that have been warned of.
    unknown: HashSet<String>,
}

/// A whole component, that cannot fail to be inserted.
pub(super) struct Reflected {
    value: Box<dyn Reflect>,
    kind: ReflectComponent,
    registry: AppTypeRegistry,
}

impl Reflected {
    pub(super) fn insert(&self, entity: &mut EntityWorldMut<'_>) {
        self.kind.insert(entity, self.value.as_partial_reflect(), &self.registry.read());
    }

    /// What the hierarchy needs stays.
    pub(super) fn remove(&self, entity: &mut EntityWorldMut<'_>) {
        if self.value.is::<Visibility>() || self.value.is::<Transform>() {
            return;
        }
        self.kind.remove(entity);
    }
}

impl Reflector {
    pub(super) fn new(world: &World, load_image: impl Fn(&str) -> Handle<Image> + 'static) -> Self {
        let registry = world.resource::<AppTypeRegistry>().clone();
        Self { registry, load_image: Box::new(load_image), unknown: default() }
    }

    pub(super) fn build(&mut self, entity: &EntityView<'_>) -> Result<Vec<Reflected>> {
        let mut built = Vec::new();
        for (name, value) in entity.components {
            let registry = self.registry.read();
            let refuse = |cause: String| {
                let (own, index) = (entity.name, entity.id.index);
                Error::malformed(format_args!(
                    "entity {index} ({own:?}), component {name:?}: {cause}"
                ))
            };
            if registry.is_ambiguous(name) {
                return Err(refuse("several types have this name; give the whole path".into()));
            }
            let found =
                registry.get_with_type_path(name).or(registry.get_with_short_type_path(name));
            let Some(registration) = found else {
                if self.unknown.insert(name.clone()) {
                    warn!("a scene names the component {name:?}, and no such type is registered");
                }
                continue;
            };
            let kind = registration.data::<ReflectComponent>().cloned();
            let kind = kind.ok_or_else(|| refuse("the type lacks #[reflect(Component)]".into()))?;
            let value = read(registration, &registry, value, &*self.load_image).map_err(refuse)?;
            built.push(Reflected { value, kind, registry: self.registry.clone() });
        }
        Ok(built)
    }
}

fn read(
    registration: &TypeRegistration,
    registry: &TypeRegistry,
    value: &Value,
    load_image: &LoadImage,
) -> Result<Box<dyn Reflect>, String> {
    let mut reader = Reader { load_image, is_inside: false };
    let given = TypedReflectDeserializer::with_processor(registration, registry, &mut reader)
        .deserialize(json(value, |value| value["$asset"].as_str().map(Into::into)))
        .map_err(|error| error.to_string())?;
    given.try_into_reflect().map_err(|_| incomplete(registration))
}

fn incomplete(registration: &TypeRegistration) -> String {
    let name = registration.type_info().type_path();
    format!("fields are missing, and {name} lacks #[reflect(Default)]")
}

/// Reads a path where a `Handle<Image>` is wanted, and refuses a struct that is incomplete. Bevy would
/// silently put the default in place of the field that holds it.
struct Reader<'a> {
    load_image: &'a LoadImage,
    /// Whether the next call is our own.
    is_inside: bool,
}

impl ReflectDeserializerProcessor for Reader<'_> {
    fn try_deserialize<'de, D: Deserializer<'de>>(
        &mut self,
        registration: &TypeRegistration,
        registry: &TypeRegistry,
        deserializer: D,
    ) -> Result<Result<Box<dyn PartialReflect>, D>, D::Error> {
        if registration.type_id() == TypeId::of::<Handle<Image>>() {
            return Ok(Ok(Box::new((self.load_image)(&String::deserialize(deserializer)?))));
        }
        if std::mem::take(&mut self.is_inside) || registration.type_info().as_struct().is_err() {
            return Ok(Err(deserializer));
        }
        self.is_inside = true;
        let value = TypedReflectDeserializer::with_processor(registration, registry, self)
            .deserialize(deserializer)?;
        if value.is_dynamic() {
            return Err(serde::de::Error::custom(incomplete(registration)));
        }
        Ok(Ok(value))
    }
}
