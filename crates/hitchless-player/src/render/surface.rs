//! Makes the bind group of a material.

use std::collections::HashMap;
use std::sync::Arc;

use hitchless::model::{AlphaMode, Material};
use hitchless::wgpu_29::TextureExt;
use hitchless::{Texture, TextureKind};
use wgpu::util::DeviceExt;

use super::pipelines::{Variant, layout, sampling, slots, transmission};
use crate::gpu::Gpu;

/// What a surface is tinted with on request, in sRGB, by the resident level of its first texture. The last
/// stands for all coarser levels too.
pub(crate) const LEVEL_COLORS: [[u8; 3]; 6] =
    [[235, 60, 50], [245, 150, 40], [235, 225, 60], [70, 200, 80], [60, 200, 220], [90, 90, 240]];

pub(super) struct Surface {
    pub(super) group: wgpu::BindGroup,
    pub(super) variant: Variant,
    /// Those in the group. While they are held, the library counts them towards the GPU budget.
    _textures: Vec<Arc<Texture>>,
}

/// Linear, and grey for a material with no streamed texture.
fn tint_of(material: &Material) -> [f32; 4] {
    let detail = slots(material).into_iter().flatten().find_map(|slot| slot.texture.detail());
    let color = detail.map_or([150; 3], |detail| {
        LEVEL_COLORS[(detail.resident as usize).min(LEVEL_COLORS.len() - 1)]
    });
    let [r, g, b] = color.map(|part| (f32::from(part) / 255.0).powf(2.2));
    [r, g, b, 1.0]
}

pub(super) struct Surfaces {
    gpu: Gpu,
    /// Bound where the shader reads nothing.
    pub(super) unused: wgpu::TextureView,
    samplers: HashMap<(wgpu::FilterMode, [wgpu::AddressMode; 2]), wgpu::Sampler>,
}

impl Surfaces {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let format = wgpu::TextureFormat::Rgba8UnormSrgb;
        let unused = gpu.texture([4, 4], format, wgpu::TextureUsages::TEXTURE_BINDING, [3, 1]);
        Self { gpu: gpu.clone(), unused, samplers: HashMap::new() }
    }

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

    pub(super) fn make(&mut self, material: &Material) -> Surface {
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
        let mut textures = Vec::new();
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
                textures.extend(texture.clone());
                texture
                    .and_then(|texture| texture.view().cloned())
                    .unwrap_or_else(|| self.placeholder(slot.placeholder))
            });
            (view, self.sampler(slot.map(sampling).unwrap_or_default()))
        });
        numbers.push(tint_of(material));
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
        Surface { group, variant: Variant::of(material), _textures: textures }
    }
}
