//! A model as a whole, and a terrain.

use std::ffi::c_char;

use hitchless::{Model, Terrain};

use super::{decoded, is, list, or_minus_one, stable};
use crate::boundary::*;
use crate::handles::hl_asset;
use crate::table;

/// The sizes of the lists of a model. A terrain is one mesh, whose primitives are its chunks.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_model {
    pub size: u32,
    pub node_count: u32,
    pub mesh_count: u32,
    pub material_count: u32,
    pub scene_count: u32,
    /// The scene to show, or -1 if the file does not say.
    pub default_scene: i32,
    /// Of material variants.
    pub variant_count: u32,
    pub image_count: u32,
    pub skin_count: u32,
    pub animation_count: u32,
    pub camera_count: u32,
    pub light_count: u32,
    /// Those that it cannot be shown without, one a line.
    pub extensions_required: *const c_char,
    /// Its extensions, as a JSON object, or null.
    pub extensions: *const c_char,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_model {}

/// One of a model's sets of node trees.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_model_scene {
    pub size: u32,
    pub name: *const c_char,
    /// Indices of nodes.
    pub roots: *const usize,
    pub root_count: usize,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_model_scene {}

/// A picture of a model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_image {
    pub size: u32,
    /// Whether a material uses it. One that none uses is not loaded.
    pub has_texture: bool,
    pub name: *const c_char,
}

impl Sized32 for hl_image {}

/// Ground, centred on the origin in X and Z.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_terrain {
    pub size: u32,
    /// Along X and along Z.
    pub samples: [u32; 2],
    /// The least and the greatest corner.
    pub bounds: [[f32; 3]; 2],
}

impl Sized32 for hl_terrain {}

/// Fills in `out`, for a model or a terrain. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_model(asset: hl_asset, out: *mut hl_model) -> hl_status {
    call(|| {
        fill(out, |out| {
            if is::<Terrain>(asset) {
                decoded::<Terrain>(asset)?;
                (out.mesh_count, out.default_scene, out.extensions_required) =
                    (1, -1, c"".as_ptr());
                return Ok(());
            }
            let model = stable::<Model>(asset)?;
            out.node_count = model.nodes.len() as u32;
            out.mesh_count = model.meshes.len() as u32;
            out.material_count = model.materials.len() as u32;
            out.scene_count = model.scenes.len() as u32;
            out.variant_count = model.variants.len() as u32;
            out.image_count = model.images.len() as u32;
            out.skin_count = model.skins.len() as u32;
            out.animation_count = model.animations.len() as u32;
            out.camera_count = model.cameras.len() as u32;
            out.light_count = model.lights.len() as u32;
            out.default_scene = or_minus_one(model.default_scene);
            out.extensions_required = model.names().keep_lines(&model.extensions_required);
            out.extensions = model.names().keep_json(&model.extensions);
            out.extras = model.names().keep_json(&model.extras);
            Ok(())
        })
    })
}

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_model_scene(
    asset: hl_asset,
    index: u32,
    out: *mut hl_model_scene,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let scene = item(&model.scenes, index, "index")?;
            out.name = model.names().keep(&scene.name);
            (out.roots, out.root_count) = list(&scene.roots);
            out.extras = model.names().keep_json(&scene.extras);
            Ok(())
        })
    })
}

/// Gives the name of one of a model's material variants. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_variant_name(
    asset: hl_asset,
    index: u32,
    out: *mut *const c_char,
) -> hl_status {
    call(|| {
        put(out, || {
            let model = stable::<Model>(asset)?;
            Ok(model.names().keep(item(&model.variants, index, "index")?))
        })
    })
}

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_image(
    asset: hl_asset,
    index: u32,
    out: *mut hl_image,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let image = item(&model.images, index, "index")?;
            (out.name, out.has_texture) =
                (model.names().keep(&image.name), image.texture.is_some());
            Ok(())
        })
    })
}

/// Gives the texture of such a picture, as the first material to use it has it. `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_image_texture(
    asset: hl_asset,
    index: u32,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let model = stable::<Model>(asset)?;
            let texture = item(&model.images, index, "index")?.texture.as_ref();
            let texture = texture
                .ok_or_else(|| bad_argument("index", "is of a picture that no material uses"))?;
            Ok(hl_asset::new(&table::owner(asset.id)?, texture))
        })
    })
}

/// Fills in `out`, for a terrain. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_terrain(asset: hl_asset, out: *mut hl_terrain) -> hl_status {
    call(|| {
        fill(out, |out| {
            let terrain = decoded::<Terrain>(asset)?;
            (out.samples, out.bounds) =
                (terrain.samples().map(|count| count as u32), terrain.bounds());
            Ok(())
        })
    })
}

/// Gives the height of a terrain at a point. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_height_at(
    asset: hl_asset,
    x: f32,
    z: f32,
    out: *mut f32,
) -> hl_status {
    call(|| put(out, || Ok(decoded::<Terrain>(asset)?.height_at(x, z))))
}
