//! The order in which the parts of a model are stored.

use hitchless_core::{Attribute, IndexFormat, Topology};

use crate::model::{
    AlphaMode, Animation, Camera, Channel, Filter, Image, Interpolation, Light, LightKind,
    Material, MorphTarget, Node, PointerChannel, Projection, Property, Sampler, Scene, Skin,
    TextureSlot, Transform, UvTransform, Wrap,
};
use crate::{__stored_enum as stored_enum, __stored_struct as stored_struct};

stored_enum!(Attribute {
    0 => Position, 1 => Normal, 2 => Tangent, 3 => TexCoord(set), 4 => Color(set), 5 => Joints(set),
    6 => Weights(set), 7 => Custom(name, width),
});
stored_enum!(Topology { 0 => Points, 1 => Lines, 2 => LineStrip, 3 => Triangles, 4 => TriangleStrip });
stored_enum!(IndexFormat { 0 => U16, 1 => U32 });
stored_struct!(MorphTarget { offsets });

stored_struct!(Scene { name, roots, extras });
stored_struct!(Transform { position, rotation, scale });
stored_struct!(Node {
    name,
    parent,
    children,
    transform,
    mesh,
    instances,
    instance_attributes,
    visible,
    is_shown,
    skin,
    camera,
    light,
    weights,
    extensions,
    extras
});
stored_struct!(Camera { name, projection, near, far, extras });
stored_enum!(Projection { 0 => Perspective { y_fov, aspect_ratio }, 1 => Orthographic { half_width, half_height } });
stored_struct!(Light { name, kind, color, intensity, range, extras });
stored_enum!(LightKind { 0 => Directional, 1 => Point, 2 => Spot { inner_angle, outer_angle } });

stored_struct!(Material {
    name, base_color, base_color_texture, metallic, roughness, metallic_roughness_texture, normal_texture,
    normal_scale, occlusion_texture, occlusion_strength, emissive, emissive_texture, alpha_mode, double_sided,
    unlit, shader, extensions, extension_textures, extras; pipelines
});
stored_enum!(AlphaMode { 0 => Opaque, 1 => Mask(cutoff), 2 => Blend });
stored_struct!(TextureSlot { texture, sampler, tex_coord, transform, placeholder });
stored_struct!(UvTransform { offset, rotation, scale });
stored_struct!(Sampler { mag_filter, min_filter, mip_filter, wrap });
stored_enum!(Filter { 0 => Nearest, 1 => Linear });
stored_enum!(Wrap { 0 => Repeat, 1 => Mirror, 2 => Clamp });
stored_struct!(Image { name, texture });

stored_struct!(Skin { name, joints, inverse_bind_matrices, skeleton, extras });
stored_struct!(Animation { name, duration, extras; channels, pointers });
stored_struct!(Channel { node, property, interpolation, times, values });
stored_struct!(PointerChannel { pointer, interpolation, times, values });
stored_enum!(Property { 0 => Position, 1 => Rotation, 2 => Scale, 3 => Weights });
stored_enum!(Interpolation { 0 => Step, 1 => Linear, 2 => CubicSpline });
