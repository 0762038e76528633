//! What the renderer has made of each asset. It is dropped when the library says the asset changed.

use std::collections::HashMap;
use std::rc::Rc;

use glam::{Mat4, Vec3};
use hitchless::model::{AlphaMode, Material, Transform};
use hitchless::wgpu_29::TextureExt;
use hitchless::{AssetId, Mesh, Model, TextureKind};
use wgpu::util::DeviceExt;

use super::pipelines::{Variant, layout, sampling, slots, transmission};
use crate::gpu::Gpu;

/// One mesh in one place.
pub(super) struct Part {
    pub(super) mesh: Rc<Mesh>,
    pub(super) material: Option<usize>,
    pub(super) node: usize,
    pub(super) in_node: Mat4,
    /// `None` if its node is not in the model's scene.
    pub(super) in_model: Option<Mat4>,
}

impl Part {
    pub(super) fn alone(mesh: &Mesh) -> Self {
        Self {
            mesh: Rc::new(mesh.clone()),
            material: None,
            node: 0,
            in_node: Mat4::IDENTITY,
            in_model: Some(Mat4::IDENTITY),
        }
    }

    /// The middle and the radius of a ball around it.
    pub(super) fn bounds(&self, world: &Mat4) -> (Vec3, f32) {
        let [low, high] = self.mesh.bounds.map(Vec3::from);
        let scale = [world.x_axis, world.y_axis, world.z_axis]
            .map(|axis| axis.length())
            .into_iter()
            .fold(0.0, f32::max);
        (world.transform_point3(low.midpoint(high)), scale * low.distance(high) / 2.0)
    }
}

/// In the order of their nodes.
pub(super) fn parts_of(model: &Model) -> Vec<Part> {
    let matrix = |transform: &Transform| Mat4::from_cols_array_2d(&transform.matrix());
    let mut places: Vec<Option<Mat4>> = vec![None; model.nodes.len()];
    for (_, index) in model.shown_nodes() {
        let node = &model.nodes[index];
        let above = node.parent.and_then(|parent| places[parent]).unwrap_or(Mat4::IDENTITY);
        places[index] = Some(above * matrix(&node.transform));
    }
    let shared = |group: &hitchless::model::MeshGroup| {
        group.primitives.iter().map(|it| (Rc::new(it.mesh.clone()), it.material)).collect()
    };
    let (meshes, mut parts): (Vec<Vec<_>>, _) =
        (model.meshes.iter().map(shared).collect(), Vec::new());
    for (index, node) in model.nodes.iter().enumerate() {
        for in_node in node
            .instances
            .iter()
            .map(matrix)
            .chain(node.instances.is_empty().then_some(Mat4::IDENTITY))
        {
            let in_model = places[index].map(|place| place * in_node);
            let own = node.mesh.iter().flat_map(|&mesh| meshes[mesh].iter().cloned());
            parts.extend(own.map(|(mesh, material)| Part {
                mesh,
                material,
                node: index,
                in_node,
                in_model,
            }));
        }
    }
    parts
}

pub(super) struct Surface {
    pub(super) group: wgpu::BindGroup,
    pub(super) variant: Variant,
}

#[derive(Default)]
pub(super) struct Entry {
    pub(super) parts: Option<Rc<[Part]>>,
    /// By the index of a model's material.
    pub(super) surfaces: HashMap<usize, Rc<Surface>>,
}

pub(super) type Catalog = HashMap<AssetId, Entry>;

pub(super) struct Surfaces {
    pub(super) gpu: Gpu,
    /// Bound where the shader reads nothing.
    pub(super) unused: wgpu::TextureView,
    pub(super) samplers: HashMap<(wgpu::FilterMode, [wgpu::AddressMode; 2]), wgpu::Sampler>,
}

impl Surfaces {
    pub(super) fn sampler(
        &mut self,
        (filter, [u, v]): (wgpu::FilterMode, [wgpu::AddressMode; 2]),
    ) -> wgpu::Sampler {
        let mipmap_filter = if filter == wgpu::FilterMode::Linear {
            wgpu::MipmapFilterMode::Linear
        } else {
            wgpu::MipmapFilterMode::Nearest
        };
        let desc = wgpu::SamplerDescriptor {
            address_mode_u: u,
            address_mode_v: v,
            address_mode_w: u,
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter,
            ..Default::default()
        };
        self.samplers
            .entry((filter, [u, v]))
            .or_insert_with(|| self.gpu.device.create_sampler(&desc))
            .clone()
    }

    fn placeholder(&self, texel: [u8; 4]) -> wgpu::TextureView {
        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let view = self.gpu.texture([1, 1], wgpu::TextureFormat::Rgba8Unorm, usage, [1, 1]);
        self.gpu.queue.write_texture(
            view.texture().as_image_copy(),
            &texel,
            Default::default(),
            Default::default(),
        );
        view
    }

    pub(super) fn make(&mut self, material: &Material) -> Rc<Surface> {
        let strength =
            material.extensions["KHR_materials_emissive_strength"]["emissiveStrength"].as_f64();
        let [r, g, b] = material.emissive.map(|part| part * strength.unwrap_or(1.0) as f32);
        let cutoff = if let AlphaMode::Mask(cutoff) = material.alpha_mode { cutoff } else { 0.0 };
        let mut numbers = vec![
            material.base_color,
            [r, g, b, f32::from(material.unlit)],
            [
                material.metallic,
                material.roughness,
                material.normal_scale,
                material.occlusion_strength,
            ],
            [
                cutoff,
                f32::from(material.alpha_mode != AlphaMode::Blend),
                0.75 * transmission(material),
                0.0,
            ],
        ];
        let bound = slots(material).map(|slot| {
            let uv = slot.map(|slot| slot.transform).unwrap_or_default();
            let ((sin, cos), [x, y]) = (uv.rotation.sin_cos(), uv.scale);
            numbers.push([cos * x, -sin * x, sin * y, cos * y]);
            numbers.push([
                uv.offset[0],
                uv.offset[1],
                slot.map_or(0.0, |slot| slot.tex_coord.min(1).into()),
                0.0,
            ]);
            let view = slot.map_or(self.unused.clone(), |slot| {
                let texture =
                    slot.texture.get().filter(|texture| texture.desc().kind == TextureKind::Flat);
                texture
                    .and_then(|texture| texture.view().cloned())
                    .unwrap_or_else(|| self.placeholder(slot.placeholder))
            });
            (view, self.sampler(slot.map(sampling).unwrap_or_default()))
        });
        let contents = bytemuck::cast_slice(&numbers);
        let buffer = self.gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage: wgpu::BufferUsages::UNIFORM,
        });
        let pairs = bound.iter().flat_map(|(view, sampler)| {
            [wgpu::BindingResource::TextureView(view), wgpu::BindingResource::Sampler(sampler)]
        });
        let group = self.gpu.bind(
            &layout(true, 5, Default::default()),
            [buffer.as_entire_binding()].into_iter().chain(pairs).collect(),
        );
        Rc::new(Surface { group, variant: Variant::of(material) })
    }
}
