//! How large a model is, and how densely its textures lie on it. Streaming turns a size on the screen
//! into levels by that.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{Mat4, Vec3};
use hitchless_core::{AssetId, LoadContext, Mesh};

use super::{Material, Model, Transform};

/// The span of a mesh whose texture coordinates cover no area, as with a palette. Mips would mix its
/// colours, so it is always wanted whole.
const UNKNOWN_SPAN: f32 = 1e9;

/// The size of a model or of one of its nodes, in its own space.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The least and the greatest corner of the box around it.
    pub bounds: [[f32; 3]; 2],
    /// The largest [`Mesh::uv_span`] in it.
    pub uv_span: f32,
    /// How many of its units one unit of the model's own space stands for.
    pub per_model_unit: f32,
}

#[derive(Debug)]
pub(crate) struct Extents {
    whole: Option<Extent>,
    /// By the index of each node that has a mesh.
    nodes: BTreeMap<usize, Extent>,
}

/// The factor by which a matrix stretches at most, if it has no shear.
pub fn largest_scale(matrix: &Mat4) -> f32 {
    [matrix.x_axis, matrix.y_axis, matrix.z_axis]
        .iter()
        .map(|axis| axis.length())
        .fold(0.0, f32::max)
}

/// The box around a box that `matrix` has moved.
pub fn moved_bounds(bounds: [[f32; 3]; 2], matrix: &Mat4) -> [Vec3; 2] {
    let [low, high] = bounds.map(Vec3::from);
    let (middle, half) = (matrix.transform_point3(low.midpoint(high)), (high - low) / 2.0);
    let reach =
        matrix.x_axis.abs() * half.x + matrix.y_axis.abs() * half.y + matrix.z_axis.abs() * half.z;
    [middle - reach.truncate(), middle + reach.truncate()]
}

fn matrix(transform: &Transform) -> Mat4 {
    Mat4::from_cols_array_2d(&transform.matrix())
}

impl Extent {
    fn of(mesh: &Mesh) -> Self {
        let uv_span = if mesh.uv_span > 0.0 { mesh.uv_span } else { UNKNOWN_SPAN };
        Self { bounds: mesh.bounds, uv_span, per_model_unit: 1.0 }
    }

    fn moved(self, matrix: &Mat4) -> Self {
        let bounds = moved_bounds(self.bounds, matrix).map(Into::into);
        Self { bounds, uv_span: self.uv_span * largest_scale(matrix), ..self }
    }

    fn and(self, other: Self) -> Self {
        let [[a, b], [c, d]] = [self, other].map(|it| it.bounds.map(Vec3::from));
        let bounds = [a.min(c).into(), b.max(d).into()];
        Self { bounds, uv_span: self.uv_span.max(other.uv_span), ..self }
    }
}

impl Material {
    /// Raises the span of each of its textures to what it has where its first texture coordinates span
    /// `first` and the others span `others`.
    #[doc(hidden)]
    pub fn add_spans(&self, [first, others]: [f32; 2], spans: &mut BTreeMap<AssetId, f32>) {
        for slot in self.textures() {
            let repeats = slot.transform.scale[0].abs().min(slot.transform.scale[1].abs());
            let span = if slot.tex_coord == 0 { first } else { others } / repeats.max(1e-6);
            let known = spans.entry(slot.texture.id()).or_default();
            *known = known.max(span);
        }
    }
}

impl Model {
    /// That of one node, or of all that are placed. `None` if that has no mesh, or the game does not stream.
    #[doc(hidden)]
    pub fn extent(&self, node: Option<usize>) -> Option<Extent> {
        let extents = self.extents.as_ref()?;
        node.map_or(extents.whole, |node| extents.nodes.get(&node).copied())
    }

    /// Each placed node that has a mesh, with its index, its mesh and its place in the model.
    fn placed_meshes(&self) -> impl Iterator<Item = (usize, usize, Mat4)> {
        let mut ancestors: Vec<Mat4> = Vec::new();
        self.placed_nodes().filter_map(move |(depth, index)| {
            ancestors.truncate(depth as usize);
            let place =
                *ancestors.last().unwrap_or(&Mat4::IDENTITY) * matrix(&self.nodes[index].transform);
            ancestors.push(place);
            Some((index, self.nodes[index].mesh?, place))
        })
    }

    /// For each mesh, the most that the model scales it. It is 1 for one that is not placed.
    #[doc(hidden)]
    pub fn mesh_scales(&self) -> Vec<f32> {
        let mut scales = vec![0.0_f32; self.meshes.len()];
        for (node, mesh, place) in self.placed_meshes() {
            scales[mesh] = scales[mesh].max(largest_scale(&place) * self.instance_scale(node));
        }
        scales.into_iter().map(|scale| if scale > 0.0 { scale } else { 1.0 }).collect()
    }

    fn instance_scale(&self, node: usize) -> f32 {
        let scales = self.nodes[node].instances.iter().flat_map(|it| it.scale).map(f32::abs);
        scales.reduce(f32::max).unwrap_or(1.0)
    }

    /// Ends a load. In a game that streams, it finds the extents and the spans of the textures.
    pub(crate) async fn measured(mut self, ctx: &LoadContext) -> Self {
        if !ctx.is_streaming() || self.extents.is_some() {
            return self;
        }
        let (scales, mut spans, mut of_meshes) = (self.mesh_scales(), BTreeMap::new(), Vec::new());
        for (group, scale) in self.meshes.iter().zip(&scales) {
            for primitive in &group.primitives {
                let Extent { bounds: [low, high], uv_span, .. } = Extent::of(&primitive.mesh);
                // Other coordinates, as of a light map, are taken to cover the mesh once.
                let both =
                    [uv_span, Vec3::from(low).distance(high.into())].map(|span| span * scale);
                for &material in primitive.material.iter().chain(primitive.variants.values()) {
                    self.materials[material].add_spans(both, &mut spans);
                }
                ctx.checkpoint().await;
            }
            of_meshes
                .push(group.primitives.iter().map(|it| Extent::of(&it.mesh)).reduce(Extent::and));
        }
        let mut extents = Extents { whole: None, nodes: BTreeMap::new() };
        for (index, node) in self.nodes.iter().enumerate() {
            let Some((mesh, own)) = node.mesh.and_then(|it| Some((it, of_meshes[it]?))) else {
                continue;
            };
            let instances = node.instances.iter().map(|it| own.moved(&matrix(it)));
            let own = instances.reduce(Extent::and).unwrap_or(own);
            let per_model_unit = self.instance_scale(index) / scales[mesh];
            extents.nodes.insert(index, Extent { per_model_unit, ..own });
            ctx.checkpoint().await;
        }
        for (node, _, place) in self.placed_meshes() {
            let Some(own) = extents.nodes.get(&node) else { continue };
            let placed = Extent { per_model_unit: 1.0, ..own.moved(&place) };
            extents.whole = Some(extents.whole.map_or(placed, |whole| whole.and(placed)));
            ctx.checkpoint().await;
        }
        ctx.set_spans(spans);
        self.extents = Some(Arc::new(extents));
        self
    }
}
