//! What a pipeline is made of, and warmed up with.

use std::sync::Arc;

use super::wgpu;

/// All of a pipeline but its shader's path. Equal descriptions share one pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct PipelineDesc {
    pub(super) source: Option<Arc<str>>,
    pub(super) entries: [Option<String>; 2],
    /// As bits, so that they can be compared.
    pub(super) constants: Vec<(String, u64)>,
    pub(super) groups: Vec<Vec<wgpu::BindGroupLayoutEntry>>,
    pub(super) buffers: Vec<(u64, wgpu::VertexStepMode, Vec<wgpu::VertexAttribute>)>,
    pub(super) targets: Vec<Option<wgpu::ColorTargetState>>,
    pub(super) depth: Option<wgpu::DepthStencilState>,
    pub(super) multisample: wgpu::MultisampleState,
    pub(super) primitive: wgpu::PrimitiveState,
    pub(super) stand_ins: Vec<([u32; 2], StandIn)>,
}

impl PipelineDesc {
    /// Takes the shader from this text. No file is read, and the load's path is only a name.
    pub fn with_source(self, wgsl: impl Into<Arc<str>>) -> Self {
        Self { source: Some(wgsl.into()), ..self }
    }

    /// Names the entry points. Default: the only one of each stage.
    pub fn with_entries(self, vertex: &str, fragment: &str) -> Self {
        Self { entries: [vertex, fragment].map(|name| Some(name.to_owned())), ..self }
    }

    /// Sets an `override` of the shader.
    pub fn with_constant(mut self, name: &str, value: f64) -> Self {
        self.constants.push((name.to_owned(), value.to_bits()));
        self
    }

    /// Adds the next bind group. A layout that the game makes of equal entries fits it.
    pub fn with_bind_group(mut self, entries: &[wgpu::BindGroupLayoutEntry]) -> Self {
        self.groups.push(entries.to_vec());
        self
    }

    /// Adds the next vertex buffer.
    pub fn with_vertex_buffer(mut self, layout: &wgpu::VertexBufferLayout<'_>) -> Self {
        self.buffers.push((layout.array_stride, layout.step_mode, layout.attributes.to_vec()));
        self
    }

    /// Adds the next colour target. With none, and no entry named, there is no fragment stage.
    pub fn with_target(mut self, target: impl Into<wgpu::ColorTargetState>) -> Self {
        self.targets.push(Some(target.into()));
        self
    }

    /// Sets the depth and stencil test.
    pub fn with_depth(self, depth: wgpu::DepthStencilState) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// Sets the topology and the culling.
    pub fn with_primitive(self, primitive: wgpu::PrimitiveState) -> Self {
        Self { primitive, ..self }
    }

    /// Sets the multisampling.
    pub fn with_multisample(self, multisample: wgpu::MultisampleState) -> Self {
        Self { multisample, ..self }
    }

    /// Says what the game will bind here. A software driver compiles anew for each format of
    /// texture and kind of sampler. Descriptions that differ only in this share their pipeline, and
    /// are warmed up each.
    pub fn with_stand_in(mut self, group: u32, binding: u32, stand_in: StandIn) -> Self {
        self.stand_ins.push(([group, binding], stand_in));
        self
    }
}

/// What a pipeline is warmed up with at one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StandIn {
    /// A texture of this format, with mips or without. Default: sRGB bytes, with mips.
    Texture(wgpu::TextureFormat, bool),
    /// A sampler with this filter throughout, and this wrapping. Default: linear and repeating.
    Sampler(wgpu::FilterMode, wgpu::AddressMode),
}
