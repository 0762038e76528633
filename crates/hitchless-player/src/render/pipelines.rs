//! Describes the player's pipelines, so that the library makes and warms them while it loads.

use hitchless::model::{AlphaMode, Filter, Material, TextureSlot, Wrap};
use hitchless::wgpu_29::{PipelineDesc, StandIn};
use hitchless::{Attribute, IndexFormat, MeshSettings, TextureKind, Topology};
use wgpu::{BindGroupLayoutEntry, BindingType, TextureFormat, TextureViewDimension};

pub(super) const DEPTH: TextureFormat = TextureFormat::Depth32Float;
const SURFACE: &str = concat!(include_str!("common.wgsl"), include_str!("surface.wgsl"));
const SKY: &str = concat!(include_str!("common.wgsl"), include_str!("sky.wgsl"));

/// The format and the samples of what is drawn to.
#[derive(Clone, Copy)]
pub(super) struct Target(pub(super) TextureFormat, pub(super) u32);

pub(super) fn mesh_settings() -> MeshSettings {
    use Attribute::{Color, Normal, Position, Tangent, TexCoord};
    let attributes = [Position, Normal, Tangent, TexCoord(0), TexCoord(1), Color(0)];
    MeshSettings::default().with_attributes(attributes).with_index_format(IndexFormat::U32)
}

/// A uniform buffer if `has_buffer`, then `textures` times a texture and its sampler.
pub(super) fn layout(
    has_buffer: bool,
    textures: usize,
    view_dimension: TextureViewDimension,
) -> Vec<BindGroupLayoutEntry> {
    let buffer = BindingType::Buffer {
        ty: Default::default(),
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    let texture = BindingType::Texture {
        sample_type: Default::default(),
        view_dimension,
        multisampled: false,
    };
    let pairs =
        [texture, BindingType::Sampler(wgpu::SamplerBindingType::Filtering)].repeat(textures);
    let visibility = if textures == 0 {
        wgpu::ShaderStages::VERTEX_FRAGMENT
    } else {
        wgpu::ShaderStages::FRAGMENT
    };
    let all = (0..).zip(has_buffer.then_some(buffer).into_iter().chain(pairs));
    all.map(|(binding, ty)| BindGroupLayoutEntry { binding, visibility, ty, count: None }).collect()
}

/// In the order of the shader's.
pub(super) fn slots(material: &Material) -> [Option<&TextureSlot>; 5] {
    [
        material.base_color_texture.as_ref(),
        material.metallic_roughness_texture.as_ref(),
        material.normal_texture.as_ref(),
        material.occlusion_texture.as_ref(),
        material.emissive_texture.as_ref(),
    ]
}

pub(super) fn sampling(slot: &TextureSlot) -> (wgpu::FilterMode, [wgpu::AddressMode; 2]) {
    let wrap = slot.sampler.wrap.map(|wrap| match wrap {
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
        _ => wgpu::AddressMode::Repeat,
    });
    (
        if slot.sampler.mag_filter == Filter::Nearest {
            wgpu::FilterMode::Nearest
        } else {
            wgpu::FilterMode::Linear
        },
        wrap,
    )
}

/// Glass is drawn as if it were blended.
pub(super) fn transmission(material: &Material) -> f32 {
    material.extensions["KHR_materials_transmission"]["transmissionFactor"].as_f64().unwrap_or(0.0)
        as f32
}

/// What tells one surface's pipeline from another's.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    shader: Option<String>,
    maps: [Option<(wgpu::FilterMode, wgpu::AddressMode)>; 5],
    has_cutoff: bool,
    double_sided: bool,
    pub(super) is_blended: bool,
    pub(super) is_mirrored: bool,
    pub(super) topology: Topology,
}

impl Variant {
    pub(super) fn of(material: &Material) -> Self {
        Self {
            shader: material.shader.clone(),
            maps: slots(material)
                .map(|slot| slot.map(sampling).map(|(filter, [wrap, _])| (filter, wrap))),
            has_cutoff: matches!(material.alpha_mode, AlphaMode::Mask(_)),
            double_sided: material.double_sided,
            is_blended: material.alpha_mode == AlphaMode::Blend || transmission(material) > 0.0,
            is_mirrored: false,
            topology: Topology::Triangles,
        }
    }

    /// The shader's path, and the rest.
    pub(super) fn describe(&self, target: Target) -> (&str, PipelineDesc) {
        use wgpu::PrimitiveTopology::{
            LineList, LineStrip, PointList, TriangleList, TriangleStrip,
        };
        let topology = match self.topology {
            Topology::Points => PointList,
            Topology::Lines => LineList,
            Topology::LineStrip => LineStrip,
            Topology::TriangleStrip => TriangleStrip,
            _ => TriangleList,
        };
        let vertex = &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4, 3 => Float32x4, 4 => Float32x4];
        let instance = &wgpu::vertex_attr_array![5 => Float32x3, 6 => Float32x3, 7 => Float32x3, 8 => Float32x3];
        let mut desc = target
            .describe(self.is_blended)
            .with_bind_group(&layout(true, 5, TextureViewDimension::D2))
            .with_vertex_buffer(&wgpu::VertexBufferLayout {
                array_stride: 72,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: vertex,
            })
            .with_vertex_buffer(&wgpu::VertexBufferLayout {
                array_stride: 48,
                step_mode: wgpu::VertexStepMode::Instance,
                attributes: instance,
            })
            .with_primitive(wgpu::PrimitiveState {
                topology,
                strip_index_format: topology.is_strip().then_some(wgpu::IndexFormat::Uint32),
                front_face: if self.is_mirrored {
                    wgpu::FrontFace::Cw
                } else {
                    wgpu::FrontFace::Ccw
                },
                cull_mode: (!self.double_sided).then_some(wgpu::Face::Back),
                ..Default::default()
            });
        if let Some(path) = &self.shader {
            return (path, desc);
        }
        for (slot, (name, map)) in
            (0..).zip(["base", "metal", "normal", "occlusion", "glow"].into_iter().zip(self.maps))
        {
            let Some((filter, wrap)) = map else { continue };
            let format = if slot % 4 == 0 {
                TextureFormat::Rgba8UnormSrgb
            } else {
                TextureFormat::Rgba8Unorm
            };
            desc = desc
                .with_constant(&format!("has_{name}"), 1.0)
                .with_stand_in(1, 1 + 2 * slot, StandIn::Texture(format, true))
                .with_stand_in(1, 2 + 2 * slot, StandIn::Sampler(filter, wrap));
        }
        (
            "surface pipeline",
            desc.with_constant("has_cutoff", f64::from(self.has_cutoff)).with_source(SURFACE),
        )
    }
}

impl Target {
    /// Depth is 1 at the near plane and 0 at infinity.
    fn describe(self, is_blended: bool) -> PipelineDesc {
        let blend = is_blended.then_some(wgpu::BlendState::ALPHA_BLENDING);
        PipelineDesc::default()
            .with_bind_group(&layout(true, 0, TextureViewDimension::D2))
            .with_target(wgpu::ColorTargetState {
                format: self.0,
                blend,
                write_mask: wgpu::ColorWrites::COLOR,
            })
            .with_multisample(wgpu::MultisampleState { count: self.1, ..Default::default() })
            .with_depth(wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(!is_blended),
                depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
                stencil: Default::default(),
                bias: Default::default(),
            })
    }

    /// For a sky with a picture of this kind, or with none.
    pub(super) fn describe_sky(
        self,
        kind: Option<TextureKind>,
    ) -> (PipelineDesc, Vec<BindGroupLayoutEntry>) {
        let (picture, dimension) = match kind {
            Some(TextureKind::Cube) => ("texture_cube<f32>", TextureViewDimension::Cube),
            _ => ("texture_2d<f32>", TextureViewDimension::D2),
        };
        let color = match kind {
            Some(TextureKind::Cube) => {
                "textureSampleLevel(picture, filtering, ray * vec3f(1, 1, -1), 0.0).rgb"
            }
            Some(_) => "textureSampleLevel(picture, filtering, on_map(ray), 0.0).rgb",
            None => "view.ambient.rgb * mix(0.16, 0.7, smoothstep(-0.8, 0.5, ray.y))",
        };
        let (source, entries) =
            (SKY.replace("PICTURE", picture).replace("COLOR", color), layout(false, 1, dimension));
        (self.describe(false).with_bind_group(&entries).with_source(source), entries)
    }
}
