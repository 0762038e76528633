//! WGSL, and pipelines on a real device.

use hitchless::wgpu_29::{Pipeline, PipelineDesc, StandIn};
use hitchless::*;

use crate::fixtures::{Gltf, load};
use crate::gpu::Gpu;

const SHADER: &str = "@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var filtering: sampler;
@group(0) @binding(2) var<uniform> tint: vec4f;
@vertex fn vertex(@location(0) at: vec3f) -> @builtin(position) vec4f { return vec4f(at, 1); }
@fragment fn fragment() -> @location(0) vec4f { return tint * textureSample(picture, filtering, vec2f()); }";

fn desc() -> PipelineDesc {
    let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::FRAGMENT,
        ty,
        count: None,
    };
    let attributes = &wgpu::vertex_attr_array![0 => Float32x3];
    PipelineDesc::default()
        .with_bind_group(&[
            entry(
                0,
                wgpu::BindingType::Texture {
                    sample_type: Default::default(),
                    view_dimension: Default::default(),
                    multisampled: false,
                },
            ),
            entry(1, wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering)),
            entry(
                2,
                wgpu::BindingType::Buffer {
                    ty: Default::default(),
                    has_dynamic_offset: true,
                    min_binding_size: None,
                },
            ),
        ])
        .with_vertex_buffer(&wgpu::VertexBufferLayout {
            array_stride: 12,
            step_mode: Default::default(),
            attributes,
        })
        .with_target(wgpu::TextureFormat::Rgba8Unorm)
}

#[test]
fn a_shader_loads_as_editors_save_it() {
    let utf16: Vec<u8> =
        format!("\u{feff}{SHADER}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [SHADER.into(), format!("\u{feff}{}", SHADER.replace('\n', "\r\n")).into_bytes(), utf16]
    {
        assert_eq!(
            load::<Shader>("a.wgsl", &bytes, ()).unwrap().entry_points,
            ["vertex", "fragment"]
        );
    }
}

#[test]
fn a_fault_in_a_shader_has_its_line_and_column() {
    for (text, expected) in [
        (
            "fn f() {\n  /* é */ let a = b;\n}",
            "a.wgsl:2:19: no definition in scope for identifier: `b`",
        ),
        ("\n@vertex fn f() {}", "a.wgsl:2:9: Entry point f at Vertex is invalid"),
    ] {
        let error = load::<Shader>("a.wgsl", text.as_bytes(), ()).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_deep_shader_loads_or_is_refused_but_never_overflows_a_worker_s_stack() {
    let shapes: [fn(usize) -> String; 8] = [
        |n| format!("fn f(a: f32) -> f32 {{ return a{}; }}", " + array<f32, 1>(a)[0]".repeat(n)),
        |n| format!("fn f(a: f32) -> f32 {{ //\u{85} return a{}; }}", " + a".repeat(n)),
        |n| format!("fn f(a: f32) -> f32 {{ return a{}; }}", " + a".repeat(n)),
        |n| format!("const a = {}1{};", "(".repeat(n), ")".repeat(n)),
        |n| format!("const a = {}1;", "- ".repeat(n)),
        |n| format!("fn f(a: bool) {{ if a {{}}{} }}", " else if a {}".repeat(n)),
        |n| format!("fn f() {}{}", "{".repeat(n), "}".repeat(n)),
        |n| {
            (0..n).map(|i| format!("const a{i} = a{};\n", i + 1)).collect::<String>()
                + &format!("const a{n} = 1;")
        },
    ];
    let source = MemorySource::new();
    let streamer = builder().source(source.clone()).build();
    for (index, shape) in shapes.iter().enumerate() {
        let outcomes = [20, 120, 250, 4000, 50_000].map(|n| {
            source.insert(&format!("{index}-{n}.wgsl"), shape(n)).unwrap();
            streamer.assets().load_any(&format!("{index}-{n}.wgsl")).wait()
        });
        assert!(outcomes[0].is_ok() && outcomes[4].is_err(), "{index}: {outcomes:?}");
    }
}

#[test]
fn equal_descriptions_share_a_pipeline_and_a_misfit_is_an_error_of_that_load() {
    let Some(gpu) = Gpu::open() else { return };
    let streamer = gpu.streamer(builder());
    let load = |desc: PipelineDesc| {
        streamer.assets().request::<Pipeline>("built-in").settings(desc.with_source(SHADER)).load()
    };
    let (plain, linear) = (
        load(desc()),
        load(desc().with_stand_in(0, 0, StandIn::Texture(wgpu::TextureFormat::R8Unorm, false))),
    );
    assert!(load(desc()) == plain && plain.wait().unwrap().wgpu() == linear.wait().unwrap().wgpu());
    assert!(plain.warnings().is_empty());
    let error = load(desc().with_entries("vertex", "missing")).wait().unwrap_err();
    assert!(error.path() == "built-in" && error.cause().contains("missing"), "{error}");
}

#[test]
fn a_material_is_ready_only_when_its_pipeline_is() {
    let Some(gpu) = Gpu::open() else { return };
    let source = testkit::GatedSource::new();
    source.insert("a.glb", Gltf::triangle().set("/materials", serde_json::json!([{}])).glb());
    source.insert("a.material.json", r#"{"shader": "own.wgsl"}"#);
    ["own.wgsl", "usual.wgsl"].iter().for_each(|path| source.insert(path, SHADER));
    source.hold("usual.wgsl");
    let mut streamer = gpu.streamer(builder().source(source.clone()));
    let settings = ModelSettings::default().with_pipelines(|ctx, material| {
        vec![
            ctx.depend::<Pipeline>(material.shader.as_deref().unwrap_or("usual.wgsl"), desc())
                .untyped(),
        ]
    });
    let assets = streamer.assets().clone();
    let model = assets.request::<Model>("a.glb").settings(settings.clone()).load();
    let material = assets.request::<model::Material>("a.material.json").settings(settings).load();
    assert_eq!(material.wait().unwrap().pipelines[0].path(), "own.wgsl");
    crate::fixtures::pump_until(&mut streamer, |_| model.state() == State::Waiting);
    source.release("usual.wgsl");
    assert!(
        model.wait().unwrap().materials[0].pipelines[0]
            .typed::<Pipeline>()
            .unwrap()
            .get()
            .is_some()
    );
}
