//! Finds the pictures of an FBX or MTL, whose paths are often those of the artist's machine.

use std::collections::HashMap;

use hitchless_core::{AssetPath, Dependency, LoadContext, Result, Texture};
use ufbx::SceneRoot;

use super::Origin;
use crate::model::pictures::{Picture, Place};
use crate::model::{Image, TextureSlot, UvTransform, Wrap};

/// Where a file that is `written` in a model may be, likeliest first. There is at least one path, and
/// none leaves the root. `folder` is empty, or ends in a slash.
pub(super) fn likely_paths(ctx: &LoadContext, folder: &str, written: &str) -> Vec<String> {
    let written = written.replace('\\', "/");
    let mut segments = written.rsplit('/');
    let (name, parent) = (segments.next().unwrap_or_default(), segments.next().unwrap_or_default());
    let is_relative = !written.starts_with('/') && !written.contains(':');
    let as_written = AssetPath::new(&format!("{folder}{written}")).ok().filter(|_| is_relative);
    let mut paths: Vec<String> = as_written.iter().map(AssetPath::to_string).collect();
    paths.push(format!("{folder}{name}"));
    paths.dedup();
    // These are only taken where the source can tell at once that they are there.
    let stem = ctx.path().file_name().rsplit_once('.').map_or("", |(stem, _)| stem);
    let subfolders = [parent, &format!("{stem}.fbm"), "textures", "Textures"];
    let subfolders = subfolders.into_iter().filter(|subfolder| *subfolder != "..");
    let others: Vec<String> =
        subfolders.map(|subfolder| format!("{folder}{subfolder}/{name}")).collect();
    let found = paths.iter().chain(&others).find(|path| ctx.file_size(path).is_some());
    found.cloned().map_or(paths, |found| vec![found])
}

/// The scene's pictures, by the index of their file.
pub(super) struct Pictures {
    pictures: Vec<Picture>,
    pub(super) images: Vec<Image>,
    sets: Sets,
}

/// By a material's id and a name: the index of the texture coordinates of that name in the first mesh
/// that uses the material, and whether another has them elsewhere.
type Sets = HashMap<(u32, String), (u8, bool)>;

fn note_sets(mesh: &ufbx::Mesh, sets: &mut Sets) {
    for material in &mesh.materials {
        for (index, set) in (0..=u8::MAX).zip(&mesh.uv_sets) {
            let key = (material.element.typed_id, set.name.to_string());
            let (first, is_disputed) = sets.entry(key).or_insert((index, false));
            *is_disputed |= *first != index;
        }
    }
}

/// One use of a picture by a material.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub(super) file: usize,
    pub(super) texture: u32,
    /// Whether the material's meshes have its texture coordinates in different places.
    pub(super) is_set_disputed: bool,
    /// What an MTL multiplies a bump map by.
    pub(super) strength: f32,
    tex_coord: u8,
    transform: UvTransform,
    wrap: [Wrap; 2],
}

impl Pictures {
    pub(super) async fn find(
        ctx: &LoadContext,
        scene: &SceneRoot,
        origin: &Origin,
    ) -> Result<Self> {
        let own_folder = ctx.path().sibling("");
        let (mut pictures, mut images) = (Vec::new(), Vec::new());
        let count = scene.texture_files.len();
        for index in 0..count {
            let len = scene.texture_files[index].content.len();
            let mut content = ctx.vec_with_capacity(len as u64).await?;
            let file = &scene.texture_files[index];
            let written = [&file.relative_filename, &file.absolute_filename, &file.filename];
            let written: &str = written.into_iter().find(|it| !it.is_empty()).map_or("", |it| it);
            let real = origin.pictures.get(written);
            let (folder, written) = real.map_or((&own_folder, written), |it| (&it.0, &it.1));
            content.extend_from_slice(&file.content);
            pictures.push(Picture(match len {
                0 => likely_paths(ctx, folder, written).into_iter().map(Place::File).collect(),
                _ => vec![Place::Inside(format!("images/{index}"), content.into())],
            }));
            let name = written.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
            images.push(Image { name, texture: None });
            ctx.checkpoint().await;
        }
        let (mut sets, count) = (HashMap::new(), scene.meshes.len());
        for index in 0..count {
            note_sets(&scene.meshes[index], &mut sets);
            ctx.checkpoint().await;
        }
        Ok(Self { pictures, images, sets })
    }

    /// The first picture of a texture, which may be made of layers or of shader nodes.
    pub(super) fn use_of(&self, by: &ufbx::Material, map: &ufbx::MaterialMap) -> Option<Use> {
        let texture = map.texture.as_ref().filter(|_| map.texture_enabled)?;
        let texture = texture.file_textures.iter().find(|texture| texture.has_file)?;
        let is_clamped = option(texture, "clamp").is_some_and(|it| it.value_int != 0);
        let wrap = [texture.wrap_u, texture.wrap_v].map(|mode| match mode {
            ufbx::WrapMode::Repeat if !is_clamped => Wrap::Repeat,
            _ => Wrap::Clamp,
        });
        let set = self.sets.get(&(by.element.typed_id, texture.uv_set.to_string()));
        let (tex_coord, is_set_disputed) = set.copied().unwrap_or_default();
        Some(Use {
            texture: texture.element.typed_id,
            is_set_disputed,
            file: texture.file_index as usize,
            tex_coord,
            transform: uv_transform(texture),
            strength: option(texture, "bm").map_or(1.0, |it| it.value_vec4.x as f32),
            wrap,
        })
    }

    pub(super) fn picture(&self, used: Use) -> &Picture {
        &self.pictures[used.file]
    }

    pub(super) fn slot(
        &mut self,
        used: Use,
        texture: Dependency<Texture>,
        placeholder: [u8; 4],
    ) -> TextureSlot {
        self.images[used.file].texture.get_or_insert_with(|| texture.clone());
        let mut slot = TextureSlot::new(texture, placeholder);
        (slot.tex_coord, slot.transform, slot.sampler.wrap) =
            (used.tex_coord, used.transform, used.wrap);
        slot
    }
}

/// An option of a map in an MTL.
fn option<'a>(texture: &'a ufbx::Texture, name: &str) -> Option<&'a ufbx::Prop> {
    texture.element.props.props.iter().find(|prop| &*prop.name == name)
}

fn uv_transform(texture: &ufbx::Texture) -> UvTransform {
    let placed = &texture.uv_transform;
    let pair = |name: &str, otherwise: ufbx::Vec3| match option(texture, name) {
        Some(it) if it.flags.has_any(ufbx::PropFlags::VALUE_REAL) => [it.value_vec4.x, otherwise.y],
        Some(it) => [it.value_vec4.x, it.value_vec4.y],
        None => [otherwise.x, otherwise.y],
    };
    let [[x, y], scale] = [pair("o", placed.translation), pair("s", placed.scale)];
    let rotation = 2.0 * placed.rotation.z.atan2(placed.rotation.w);
    // Our v goes down from the top, so the origin is where the file's (0, 1) goes.
    let offset = [x - scale[1] * rotation.sin(), 1.0 - y - scale[1] * rotation.cos()];
    let [offset, scale] = [offset, scale].map(|pair| pair.map(|number| number as f32));
    UvTransform { offset, rotation: rotation as f32, scale }
}

impl Use {
    pub(super) fn is_placed_as(self, other: Self) -> bool {
        (self.tex_coord, self.transform) == (other.tex_coord, other.transform)
    }
}
