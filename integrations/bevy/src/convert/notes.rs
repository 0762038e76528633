//! Names and `extras`, as the components that Bevy's own glTF loader gives.

use bevy::gltf::{
    GltfExtras, GltfMaterialExtras, GltfMaterialName, GltfMeshExtras, GltfMeshName,
    GltfSceneExtras, GltfSceneName,
};
use bevy::prelude::*;
use hitchless::Value;
use hitchless::model::{Material, MeshGroup, Primitive, Scene};
use serde_json::Value as Json;
use std::sync::Arc;

/// A whole number becomes an integer, which serves for a float too. `special` may convert a value itself.
pub(crate) fn json(value: &Value, special: fn(&Value) -> Option<Json>) -> Json {
    match value {
        _ if let Some(json) = special(value) => json,
        _ if let Some(whole) = value.as_i64() => whole.into(),
        Value::Bool(truth) => (*truth).into(),
        Value::LargeUnsigned(whole) => (*whole).into(),
        Value::Number(number) => (*number).into(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(|item| json(item, special)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| (key.clone(), json(value, special))).collect()
        }
        _ => Json::Null,
    }
}

/// Each holds the text of one component.
#[derive(Clone)]
enum Note {
    Extras(String),
    SceneName(String),
    SceneExtras(String),
    MeshName(String),
    MeshExtras(String),
    MaterialName(String),
    MaterialExtras(String),
}

fn extras(note: fn(String) -> Note, value: &Value) -> Option<Note> {
    (*value != Value::Null).then(|| note(json(value, |_| None).to_string()))
}

fn name(note: fn(String) -> Note, name: &str) -> Option<Note> {
    (!name.is_empty()).then(|| note(name.to_owned()))
}

/// Those of one entity.
#[derive(Clone)]
pub(crate) struct Notes(Arc<[Note]>);

impl Notes {
    fn new<const N: usize>(notes: [Option<Note>; N]) -> Option<Self> {
        notes.iter().any(Option::is_some).then(|| Self(notes.into_iter().flatten().collect()))
    }

    /// Of a node or a light.
    pub(crate) fn of_extras(value: &Value) -> Option<Self> {
        Self::new([extras(Note::Extras, value)])
    }

    pub(super) fn of_scene(scene: &Scene) -> Option<Self> {
        Self::new([name(Note::SceneName, &scene.name), extras(Note::SceneExtras, &scene.extras)])
    }

    pub(super) fn of_primitive(
        mesh: &MeshGroup,
        primitive: &Primitive,
        material: Option<&Material>,
    ) -> Option<Self> {
        Self::new([
            name(Note::MeshName, &mesh.name),
            material.and_then(|it| name(Note::MaterialName, &it.name)),
            extras(Note::Extras, &primitive.extras),
            extras(Note::MeshExtras, &mesh.extras),
            material.and_then(|it| extras(Note::MaterialExtras, &it.extras)),
        ])
    }

    pub(crate) fn insert(&self, entity: &mut EntityWorldMut<'_>) {
        for note in self.0.iter().cloned() {
            // An observer may despawn it at any insert.
            if entity.is_despawned() {
                return;
            }
            match note {
                Note::Extras(value) => entity.insert(GltfExtras { value }),
                Note::SceneName(name) => entity.insert(GltfSceneName(name)),
                Note::SceneExtras(value) => entity.insert(GltfSceneExtras { value }),
                Note::MeshName(name) => entity.insert(GltfMeshName(name)),
                Note::MeshExtras(value) => entity.insert(GltfMeshExtras { value }),
                Note::MaterialName(name) => entity.insert(GltfMaterialName(name)),
                Note::MaterialExtras(value) => entity.insert(GltfMaterialExtras { value }),
            };
        }
    }
}
