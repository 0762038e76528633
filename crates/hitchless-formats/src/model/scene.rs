//! Scenes, nodes, and what hangs on them besides meshes.

use hitchless_core::Attribute;

use crate::Value;

/// A set of node trees.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// Its name; empty if it has none.
    pub name: String,
    /// Indices into [`Model::nodes`](super::Model::nodes).
    pub roots: Vec<usize>,
    /// The file's own data for the game.
    pub extras: Value,
}

/// A place in a model's hierarchy. Its numbers are indices into the model's lists.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// Its name; empty if it has none.
    pub name: String,
    /// The node above it.
    pub parent: Option<usize>,
    /// The nodes below it.
    pub children: Vec<usize>,
    /// Relative to its parent.
    pub transform: Transform,
    /// What is drawn here.
    pub mesh: Option<usize>,
    /// If there are any, the mesh is drawn at each of these, relative to the node, and not at the node.
    pub instances: Vec<Transform>,
    /// The instances' own attributes, such as `_COLOR_0`, instance after instance.
    pub instance_attributes: Vec<(Attribute, Vec<f32>)>,
    /// If not, its mesh and light are hidden, and so are those of its descendants.
    pub visible: bool,
    /// Whether it and all its ancestors are visible.
    pub is_shown: bool,
    /// What deforms the mesh.
    pub skin: Option<usize>,
    /// What looks from here, along -Z.
    pub camera: Option<usize>,
    /// What shines from here, along -Z.
    pub light: Option<usize>,
    /// The weights of the mesh's morph targets; empty for the mesh's own.
    pub weights: Vec<f32>,
    /// Its extensions, by name.
    pub extensions: Value,
    /// The file's own data for the game.
    pub extras: Value,
}

impl Node {
    pub(crate) fn empty() -> Self {
        Self {
            name: String::new(),
            parent: None,
            children: Vec::new(),
            transform: Transform::default(),
            mesh: None,
            instances: Vec::new(),
            instance_attributes: Vec::new(),
            visible: true,
            is_shown: true,
            skin: None,
            camera: None,
            light: None,
            weights: Vec::new(),
            extensions: Value::Null,
            extras: Value::Null,
        }
    }
}

/// Scale, then rotation, then translation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Transform {
    /// The translation.
    pub position: [f32; 3],
    /// A unit quaternion, as x, y, z, w.
    pub rotation: [f32; 4],
    /// The scale along each axis.
    pub scale: [f32; 3],
}

impl Default for Transform {
    fn default() -> Self {
        Self { position: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] }
    }
}

impl Transform {
    /// As the columns of a matrix.
    pub fn matrix(&self) -> [[f32; 4]; 4] {
        let rotation =
            glam::Quat::from_vec4(glam::Vec4::from(self.rotation).normalize_or(glam::Vec4::W));
        glam::Mat4::from_scale_rotation_translation(
            self.scale.into(),
            rotation,
            self.position.into(),
        )
        .to_cols_array_2d()
    }

    /// From a column-major matrix without shear. An axis that is scaled to nothing is allowed.
    pub(crate) fn from_matrix(matrix: &[f32; 16]) -> Self {
        let matrix = glam::Mat4::from_cols_array(matrix);
        let mut axes = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(glam::Vec4::truncate);
        let mut scale = axes.map(glam::Vec3::length);
        if axes[0].cross(axes[1]).dot(axes[2]) < 0.0 {
            (axes[0], scale[0]) = (-axes[0], -scale[0]);
        }
        let mut axes = axes.map(glam::Vec3::try_normalize);
        for lost in 0..3 {
            let (next, last) = ((lost + 1) % 3, (lost + 2) % 3);
            axes[lost] = axes[lost].or_else(|| match (axes[next], axes[last]) {
                (Some(a), Some(b)) => a.cross(b).try_normalize(),
                (Some(one), None) | (None, Some(one)) => Some(one.any_orthonormal_vector()),
                (None, None) => Some(glam::Vec3::AXES[lost]),
            });
        }
        let [x, y, z] = axes.map(Option::unwrap_or_default);
        let rotation = glam::Vec4::from(glam::Quat::from_mat3(&glam::Mat3::from_cols(x, y, z)));
        let rotation = rotation.normalize_or(glam::Vec4::W).into();
        Self { position: matrix.w_axis.truncate().into(), rotation, scale }
    }
}

/// A camera.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Camera {
    /// Its name; empty if it has none.
    pub name: String,
    /// How it projects.
    pub projection: Projection,
    /// The distance to the near plane.
    pub near: f32,
    /// The distance to the far plane; `None` is infinite.
    pub far: Option<f32>,
    /// The file's own data for the game.
    pub extras: Value,
}

/// How a camera projects.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Projection {
    /// With perspective.
    Perspective {
        /// The vertical field of view, in radians.
        y_fov: f32,
        /// Width over height; `None` is that of the screen.
        aspect_ratio: Option<f32>,
    },
    /// Without.
    Orthographic {
        /// Half of the width that is seen.
        half_width: f32,
        /// Half of the height that is seen.
        half_height: f32,
    },
}

/// A punctual light.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Light {
    /// Its name; empty if it has none.
    pub name: String,
    /// How it spreads.
    pub kind: LightKind,
    /// Its linear colour.
    pub color: [f32; 3],
    /// In lux if it is directional, else in candela.
    pub intensity: f32,
    /// How far it reaches; `None` is without end.
    pub range: Option<f32>,
    /// The file's own data for the game.
    pub extras: Value,
}

/// How a light spreads.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LightKind {
    /// From infinitely far.
    Directional,
    /// In all directions.
    Point,
    /// In a cone.
    Spot {
        /// The angle from the axis at which it begins to fade, in radians.
        inner_angle: f32,
        /// The angle from the axis at which it ends, in radians.
        outer_angle: f32,
    },
}
