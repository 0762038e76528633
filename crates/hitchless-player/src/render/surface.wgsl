// Metallic-roughness shading under one sun and a graded ambient light.

override has_base = false;
override has_metal = false;
override has_normal = false;
override has_occlusion = false;
override has_glow = false;
override has_cutoff = false;

struct Material {
    base: vec4f,
    // With whether it is unlit.
    glow: vec4f,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion: f32,
    // The cutoff, the least alpha, and how much light passes through.
    alpha: vec4f,
    // For each texture a 2 x 2 matrix, then the offset and the set of coordinates.
    uv: array<vec4f, 10>,
    // Stands for the resident level of its textures.
    tint: vec4f,
}

@group(1) @binding(0) var<uniform> material: Material;
@group(1) @binding(1) var base_map: texture_2d<f32>;
@group(1) @binding(2) var base_filter: sampler;
@group(1) @binding(3) var metal_map: texture_2d<f32>;
@group(1) @binding(4) var metal_filter: sampler;
@group(1) @binding(5) var normal_map: texture_2d<f32>;
@group(1) @binding(6) var normal_filter: sampler;
@group(1) @binding(7) var occlusion_map: texture_2d<f32>;
@group(1) @binding(8) var occlusion_filter: sampler;
@group(1) @binding(9) var glow_map: texture_2d<f32>;
@group(1) @binding(10) var glow_filter: sampler;

struct Point {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uv: vec4f,
    @location(4) color: vec4f,
}

@vertex
fn vertex(
    @location(0) position: vec3f, @location(1) normal: vec3f, @location(2) tangent: vec4f,
    @location(3) uv: vec4f, @location(4) color: vec4f,
    @location(5) x: vec3f, @location(6) y: vec3f, @location(7) z: vec3f, @location(8) origin: vec3f,
) -> Point {
    let axes = mat3x3f(x, y, z);
    let world = axes * position + origin;
    let handed = sign(dot(cross(x, y), z));
    let turned = normalize(mat3x3f(cross(y, z), cross(z, x), cross(x, y)) * normal) * handed;
    let along = vec4f(axes * tangent.xyz, tangent.w * handed);
    return Point(view.world_to_clip * vec4f(world, 1), world, turned, along, uv, color);
}

fn place(both: vec4f, slot: i32) -> vec2f {
    let turn = material.uv[2 * slot];
    let rest = material.uv[2 * slot + 1];
    return mat2x2f(turn.xy, turn.zw) * mix(both.xy, both.zw, rest.z) + rest.xy;
}

// The light from around a direction: dim ground, a bright horizon, and sky.
fn surroundings(direction: vec3f, blur: f32) -> vec3f {
    let up = smoothstep(-0.03 - blur, 0.03 + blur, direction.y);
    return view.ambient.rgb * mix(vec3f(0.42, 0.38, 0.33), vec3f(1.9 - 0.6 * abs(direction.y) - 0.2 * blur), up);
}

@fragment
fn fragment(in: Point, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    var base = material.base * in.color;
    var metal_rough = vec2f(material.metallic, material.roughness);
    var n = normalize(in.normal);
    var occlusion = 1.0;
    var glow = material.glow.rgb;
    if has_base { base *= textureSample(base_map, base_filter, place(in.uv, 0)); }
    if has_metal { metal_rough *= textureSample(metal_map, metal_filter, place(in.uv, 1)).bg; }
    if has_normal {
        // Z is worked out, since a map of two channels has none.
        let bump = textureSample(normal_map, normal_filter, place(in.uv, 2)).xy * 2.0 - 1.0;
        let t = normalize(in.tangent.xyz + 1e-9);
        let across = (t * bump.x + cross(n, t) * in.tangent.w * bump.y) * material.normal_scale;
        n = normalize(across + n * sqrt(max(1.0 - dot(bump, bump), 0.01)));
    }
    if has_occlusion {
        occlusion = mix(1.0, textureSample(occlusion_map, occlusion_filter, place(in.uv, 3)).r, material.occlusion);
    }
    if has_glow { glow *= textureSample(glow_map, glow_filter, place(in.uv, 4)).rgb; }
    if has_cutoff && base.a < material.alpha.x { discard; }
    let tinted = material.tint.rgb * (0.35 + dot(base.rgb, vec3f(0.3)));
    base = vec4f(mix(base.rgb, tinted, view.ambient.w), base.a);
    n = select(-n, n, is_front);

    let distance = length(view.eye.xyz - in.world);
    let v = (view.eye.xyz - in.world) / distance;
    let h = normalize(v + view.to_sun.xyz);
    let rough = clamp(metal_rough.y, 0.08, 1.0);
    let a2 = rough * rough * rough * rough;
    let lit = max(dot(n, view.to_sun.xyz), 0.0);
    let facing = max(dot(n, v), 0.01);
    let spread = dot(n, h) * dot(n, h) * (a2 - 1.0) + 1.0;
    let highlight = a2 / (spread * spread) * 0.5 / mix(2.0 * lit * facing + 1e-3, lit + facing, rough * rough);
    let head_on = mix(vec3f(0.04), base.rgb, metal_rough.x);
    let grazing = (1.0 - facing) * (1.0 - facing);
    let mirrored = mix(head_on, max(head_on, vec3f(1.0 - rough)), grazing * grazing * (1.0 - facing));
    let diffuse = base.rgb * (1.0 - metal_rough.x);
    let direct = (diffuse + head_on * highlight) * view.sun.rgb * lit;
    let indirect = diffuse * surroundings(n, 1.0) + mirrored * surroundings(reflect(-v, n), rough);
    let light = mix(direct + indirect * occlusion + glow, base.rgb, material.glow.w);

    let fogged = mix(view.fog.rgb, light, exp(-view.fog.w * distance));
    let cover = max(base.a, material.alpha.y) * (1.0 - material.alpha.z * (1.0 - grazing));
    return vec4f(display(fogged), cover);
}
