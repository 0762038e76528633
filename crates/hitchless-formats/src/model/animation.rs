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
    /// The time of its last key, in seconds.
    pub duration: f32,
    /// The file's own data for the game.
    pub extras: Value,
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
