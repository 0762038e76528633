//! Where each mesh of a model is drawn. A worker works that out while the model loads.

use std::sync::Arc;

use glam::{Mat4, Vec3};
use hitchless::model::Transform;
use hitchless::{LoadContext, Loader, Mesh, Model, ModelLoader, ModelSettings, Result, Terrain};

/// One primitive in one place. It names its mesh by index, since a finer level may take the mesh's place.
struct Part {
    mesh: usize,
    primitive: usize,
    node: usize,
    in_node: Mat4,
    /// `None` if its node is not in the model's scene.
    in_model: Option<Mat4>,
}

/// Loads a model, and attaches its parts in the order of their nodes.
pub(crate) struct PartsLoader(pub(crate) ModelLoader);

impl Loader for PartsLoader {
    type Asset = Model;

    fn extensions(&self) -> &[&str] {
        self.0.extensions()
    }

    async fn load(&self, ctx: &LoadContext, settings: &ModelSettings) -> Result<Model> {
        let mut model = self.0.load(ctx, settings).await?;
        // A finer level of detail has the attachment of the coarsest.
        if model.attachment.is_none() {
            model.attachment = Some(Arc::new(parts_of(ctx, &model).await));
        }
        Ok(model)
    }
}

async fn parts_of(ctx: &LoadContext, model: &Model) -> Vec<Part> {
    let matrix = |transform: &Transform| Mat4::from_cols_array_2d(&transform.matrix());
    let mut places: Vec<Option<Mat4>> = vec![None; model.nodes.len()];
    for (_, index) in model.shown_nodes() {
        let node = &model.nodes[index];
        let above = node.parent.and_then(|parent| places[parent]).unwrap_or(Mat4::IDENTITY);
        places[index] = Some(above * matrix(&node.transform));
        ctx.checkpoint().await;
    }
    let mut parts = Vec::new();
    for (index, node) in model.nodes.iter().enumerate() {
        let Some(mesh) = node.mesh else { continue };
        let alone = node.instances.is_empty().then_some(Mat4::IDENTITY);
        for in_node in node.instances.iter().map(matrix).chain(alone) {
            let in_model = places[index].map(|place| place * in_node);
            let part = |primitive| Part { mesh, primitive, node: index, in_node, in_model };
            parts.extend((0..model.meshes[mesh].primitives.len()).map(part));
            ctx.checkpoint().await;
        }
    }
    parts
}

/// What a shape is in one frame. It is not kept, so that a level of detail that has been replaced can go.
pub(super) enum Geometry {
    /// With the one node of it that is meant, if not all.
    Model(Arc<Model>, Option<usize>),
    Terrain(Arc<Terrain>),
    /// The placeholder for what has failed.
    Missing(Box<Mesh>),
}

impl Geometry {
    /// Calls `visit` with each mesh, the index of its material in the model, and its place in the world.
    pub(super) fn each_mesh<'a>(
        &'a self,
        world: Mat4,
        mut visit: impl FnMut(&'a Mesh, Option<usize>, Mat4),
    ) {
        let (model, node) = match self {
            Self::Model(model, node) => (model, *node),
            Self::Terrain(terrain) => {
                return terrain.chunks.iter().for_each(|chunk| visit(chunk, None, world));
            }
            Self::Missing(mesh) => return visit(mesh, None, world),
        };
        let attached = model.attachment.as_ref().and_then(|it| it.downcast_ref::<Vec<Part>>());
        let parts = attached.map_or(&[][..], Vec::as_slice);
        let first = node.map_or(0, |node| parts.partition_point(|part| part.node < node));
        for part in parts[first..].iter().take_while(|it| node.is_none_or(|node| it.node == node)) {
            if let Some(place) = node.map_or(part.in_model, |_| Some(part.in_node)) {
                let primitive = &model.meshes[part.mesh].primitives[part.primitive];
                visit(&primitive.mesh, primitive.material, world * place);
            }
        }
    }
}

/// The middle and the radius of a ball around a mesh.
pub(super) fn ball_around(mesh: &Mesh, world: &Mat4) -> (Vec3, f32) {
    let [low, high] = mesh.bounds.map(Vec3::from);
    let axes = [world.x_axis, world.y_axis, world.z_axis];
    let scale = axes.map(|axis| axis.length()).into_iter().fold(0.0, f32::max);
    (world.transform_point3(low.midpoint(high)), scale * low.distance(high) / 2.0)
}
