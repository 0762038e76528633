@group(1) @binding(0) var picture: PICTURE;
@group(1) @binding(1) var filtering: sampler;

struct Ray {
    @builtin(position) clip: vec4f,
    @location(0) direction: vec3f,
}

@vertex
fn vertex(@builtin(vertex_index) corner: u32) -> Ray {
    let at = vec2f(f32(corner & 1u), f32(corner >> 1u)) * 4.0 - 1.0;
    return Ray(vec4f(at, 0, 1), (view.clip_to_ray * vec4f(at, 1, 1)).xyz);
}

fn on_map(ray: vec3f) -> vec2f {
    return vec2f(atan2(ray.x, -ray.z) / 6.283185 + 0.5, acos(ray.y) / 3.141593);
}

@fragment
fn fragment(in: Ray) -> @location(0) vec4f {
    let ray = normalize(in.direction);
    let haze = select(0.0, 1.0 - smoothstep(0.0, 0.14, ray.y), view.fog.w > 0.0);
    return vec4f(display(mix(COLOR, view.fog.rgb, haze)), 1);
}
