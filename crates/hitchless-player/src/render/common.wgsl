// What the sky and surfaces share. The target is not sRGB, so colours are encoded here.

struct View {
    world_to_clip: mat4x4f,
    clip_to_ray: mat4x4f,
    eye: vec4f,
    to_sun: vec4f,
    sun: vec4f,
    // With whether surfaces are tinted by their resident level.
    ambient: vec4f,
    // The colour, and the density.
    fog: vec4f,
}

@group(0) @binding(0) var<uniform> view: View;

// Leaves most colours as they are, and bends the brightest towards white.
fn display(light: vec3f) -> vec3f {
    let peak = max(max(light.r, light.g), max(light.b, 0.8));
    let shown = 1.0 - 0.04 / (peak - 0.6);
    let color = mix(light * shown / peak, vec3f(shown), 1.0 - 1.0 / (1.0 + 0.2 * (peak - shown)));
    return pow(max(color, vec3f(0)), vec3f(1.0 / 2.2));
}
