//! Fails when the Rust model gains a public field or a variant that C cannot read.

use std::collections::BTreeSet;

/// Each type of the model, and the struct or the prefix of enum values that stands for it. A member has the
/// same name in C unless it is among `OTHER_NAMES`.
const TYPES: [(&str, &str); 27] = [
    ("AlphaMode", "HL_ALPHA_"),
    ("Animation", "hl_animation"),
    ("Camera", "hl_camera"),
    ("Channel", "hl_channel"),
    ("Filter", "HL_FILTER_"),
    ("Image", "hl_image"),
    ("Indices", "hl_primitive"),
    ("Interpolation", "HL_INTERPOLATION_"),
    ("Light", "hl_light"),
    ("LightKind", "HL_LIGHT_"),
    ("Material", "hl_material"),
    ("Mesh", "hl_primitive"),
    ("MeshGroup", "hl_mesh"),
    ("Model", "hl_model"),
    ("MorphTarget", "hl_morph_target"),
    ("Node", "hl_node"),
    ("PointerChannel", "hl_channel"),
    ("Primitive", "hl_primitive"),
    ("Projection", "hl_camera"),
    ("Property", "HL_PROPERTY_"),
    ("Sampler", "hl_sampler"),
    ("Scene", "hl_model_scene"),
    ("Skin", "hl_skin"),
    ("TextureSlot", "hl_texture_slot"),
    ("Transform", "hl_transform"),
    ("UvTransform", "hl_texture_slot"),
    ("Wrap", "HL_WRAP_"),
];

/// A member of the model, and the function, enum value or struct member by which C reads it.
const OTHER_NAMES: &str = "
    Animation.channels hl_asset_get_channel
    Animation.pointers HL_PROPERTY_POINTER
    Camera.far hl_camera.far_distance
    Camera.near hl_camera.near_distance
    Camera.projection hl_camera.is_orthographic
    Image.texture hl_asset_get_image_texture
    Indices.buffer hl_primitive.index_gpu
    Indices.count hl_primitive.index_count
    Indices.format hl_primitive.index_bytes
    LightKind.inner_angle hl_light.inner_angle
    LightKind.outer_angle hl_light.outer_angle
    Material.base_color_texture HL_SLOT_BASE_COLOR
    Material.emissive_texture HL_SLOT_EMISSIVE
    Material.extension_textures HL_SLOT_EXTENSIONS
    Material.metallic_roughness_texture HL_SLOT_METALLIC_ROUGHNESS
    Material.normal_texture HL_SLOT_NORMAL
    Material.occlusion_texture HL_SLOT_OCCLUSION
    Mesh.data hl_values.values
    Mesh.layout hl_asset_get_attribute
    Mesh.vertices hl_primitive.vertex_gpu
    MeshGroup.primitives hl_asset_get_primitive
    Model.animations hl_asset_get_animation
    Model.cameras hl_asset_get_camera
    Model.images hl_asset_get_image
    Model.lights hl_asset_get_light
    Model.materials hl_asset_get_material
    Model.meshes hl_asset_get_mesh
    Model.nodes hl_asset_get_node
    Model.scenes hl_asset_get_model_scene
    Model.skins hl_asset_get_skin
    Model.variants hl_asset_get_variant_name
    Node.instance_attributes hl_asset_get_instance_attribute
    Node.is_shown hl_node.is_hidden
    Node.visible hl_node.is_invisible
    Primitive.mesh hl_primitive.vertex_gpu
    Primitive.targets hl_asset_get_morph_target
    Primitive.variants hl_asset_get_variant_material
    Projection.Orthographic hl_camera.is_orthographic
    Projection.Perspective hl_camera.is_orthographic
    TextureSlot.texture hl_asset_get_material_texture
    TextureSlot.transform hl_texture_slot.uv_matrix
    UvTransform.offset hl_texture_slot.uv_offset
    UvTransform.rotation hl_texture_slot.uv_rotation
    UvTransform.scale hl_texture_slot.uv_scale";

/// What only Rust code can put into a model, and the types beside it that are no content.
const NO_CONTENT: [&str; 7] = [
    "Material.pipelines",
    "Model.attachment",
    "IndexFormat.",
    "MeshSettings.",
    "ModelSettings.",
    "VertexFormat.",
    "VertexStream.",
];

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// As `Type.member`: the public fields of public structs, and the variants of public enums with their fields.
fn members_in(source: &str) -> Vec<String> {
    let is_public = |visibility: &syn::Visibility| matches!(visibility, syn::Visibility::Public(_));
    let mut all = Vec::new();
    for item in syn::parse_file(source).unwrap().items {
        let (name, members): (_, Vec<_>) = match &item {
            syn::Item::Struct(it) if is_public(&it.vis) => {
                let fields = it.fields.iter().filter(|field| is_public(&field.vis));
                (&it.ident, fields.flat_map(|field| &field.ident).collect())
            }
            syn::Item::Enum(it) if is_public(&it.vis) => {
                let fields =
                    it.variants.iter().flat_map(|variant| &variant.fields).flat_map(|it| &it.ident);
                (
                    &it.ident,
                    it.variants.iter().map(|variant| &variant.ident).chain(fields).collect(),
                )
            }
            _ => continue,
        };
        all.extend(members.iter().map(|member| format!("{name}.{member}")));
    }
    all
}

/// Every name that the header declares, and each as `struct.name` too if it is inside a struct.
fn names_in_header() -> BTreeSet<String> {
    let (mut names, mut inside) = (BTreeSet::new(), String::new());
    for line in read("include/hitchless.h").lines().filter(|line| !line.trim().starts_with("//")) {
        if let Some(rest) = line.strip_prefix("typedef struct ") {
            inside = rest.trim_end_matches(" {").to_owned();
        } else if line.starts_with('}') {
            inside.clear();
        }
        for word in line.split(|it: char| !it.is_alphanumeric() && it != '_') {
            names.extend([word.to_owned(), format!("{inside}.{word}")]);
        }
    }
    names
}

fn name_in_c(member: &str) -> Option<String> {
    let mut others = OTHER_NAMES.lines().filter_map(|line| line.trim().split_once(' '));
    if let Some((_, other)) = others.find(|(rust, _)| *rust == member) {
        return Some(other.to_owned());
    }
    let (rust_type, name) = member.split_once('.')?;
    let (_, c_type) = TYPES.iter().find(|(known, _)| *known == rust_type)?;
    if !c_type.ends_with('_') {
        return Some(format!("{c_type}.{name}"));
    }
    let spaced =
        name.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it]));
    Some(format!("{c_type}{}", spaced.skip(1).collect::<String>().to_uppercase()))
}

fn unreadable(source: &str) -> Vec<String> {
    let (names, mut members) = (names_in_header(), members_in(source));
    members.retain(|member| !NO_CONTENT.iter().any(|start| member.starts_with(start)));
    members.retain(|member| name_in_c(member).is_none_or(|name| !names.contains(&name)));
    members
}

#[test]
fn c_can_read_every_member_of_the_model() {
    let folder = "../hitchless-formats/src/model";
    let files = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let paths = files.map(|file| format!("{folder}/{}", file.unwrap().file_name().display()));
    // That module is hidden.
    let paths = paths.filter(|path| !path.ends_with("extent.rs"));
    let sources: Vec<_> =
        paths.chain(["../hitchless-core/src/gpu/mesh.rs".into()]).map(|path| read(&path)).collect();
    assert!(sources.iter().any(|source| members_in(source).contains(&"Node.instances".into())));
    let missing: Vec<_> = sources.iter().flat_map(|source| unreadable(source)).collect();
    assert!(missing.is_empty(), "give C a way to read these, and list it here: {missing:?}");
}

#[test]
fn a_new_field_or_variant_or_type_is_noticed() {
    let source = "pub struct Node { pub name: String, pub mass: f32, own: u8 } pub enum Wrap { Clamp, Border }
        pub struct Cloth { pub name: String }";
    assert_eq!(unreadable(source), ["Node.mass", "Wrap.Border", "Cloth.name"]);
}
