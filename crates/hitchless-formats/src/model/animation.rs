//! Skins and animations.

use std::sync::Arc;

use crate::Value;

/// The joints that deform a mesh.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Skin {
    /// Its name; empty if it has none.
    pub name: String,
    /// Indices into [`Model::nodes`](super::Model::nodes).
    pub joints: Vec<usize>,
    /// For each joint, as columns.
    pub inverse_bind_matrices: Vec<[[f32; 4]; 4]>,
    /// The node at the root of the joints, if the file says.
    pub skeleton: Option<usize>,
    /// The file's own data for the game.
    pub extras: Value,
}

/// Channels that play together.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Animation {
    /// Its name; empty if it has none.
    pub name: String,
    /// What it moves.
    pub channels: Vec<Channel>,
    /// What else it changes: materials, lights, cameras and visibility.
    pub pointers: Vec<PointerChannel>,
    /// The time of its last key, in seconds.
    pub duration: f32,
    /// The file's own data for the game.
    pub extras: Value,
}

impl Animation {
    pub(crate) fn find_duration(&mut self) {
        let times = self
            .channels
            .iter()
            .map(|it| &it.times)
            .chain(self.pointers.iter().map(|it| &it.times));
        self.duration = times.filter_map(|times| times.last().copied()).fold(0.0, f32::max);
    }
}

/// The keys of a property that `KHR_animation_pointer` names. One that names a node's position,
/// rotation, scale or weights is a [`Channel`] instead.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PointerChannel {
    /// The property's place in a glTF, such as `/materials/0/pbrMetallicRoughness/roughnessFactor`.
    /// Its numbers are indices into the model's lists.
    pub pointer: String,
    /// What happens between keys.
    pub interpolation: Interpolation,
    /// The time of each key, in seconds.
    pub times: Arc<Vec<f32>>,
    /// As in a [`Channel`], with equally many values for each key. True is 1, and false is 0.
    pub values: Arc<Vec<f32>>,
}

/// The keys of one property of one node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Channel {
    /// An index into [`Model::nodes`](super::Model::nodes).
    pub node: usize,
    /// What is moved.
    pub property: Property,
    /// What happens between keys.
    pub interpolation: Interpolation,
    /// The time of each key, in seconds.
    pub times: Arc<Vec<f32>>,
    /// The value of each key. A cubic spline has an in-tangent before each and an out-tangent after.
    pub values: Arc<Vec<f32>>,
}

/// What a channel moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Property {
    /// Three values a key.
    Position,
    /// Four values a key.
    Rotation,
    /// Three values a key.
    Scale,
    /// One value a key for each morph target.
    Weights,
}

/// What happens between keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// The value stays.
    Step,
    /// It moves evenly; a rotation along the sphere.
    Linear,
    /// It follows a Hermite spline.
    CubicSpline,
}
