//! Finds out how materials use their pictures, without decoding those.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use hitchless::__private::lock;
use hitchless::model::{AlphaMode, Filter, Material, TextureSlot};
use hitchless::{
    AssetId, Bytes, LoadContext, Loader, Result, Texture, TextureDesc, TextureFormat,
    TextureLoader, TextureSettings,
};
use hitchless_formats::cooked::picture::Meaning;

use crate::outcome::Use;

/// Takes the place of the texture loader. It keeps the file of each picture that lies inside a model, by
/// its name, and gives a texture of one texel.
#[derive(Clone, Default)]
pub(super) struct Undecoded {
    loader: TextureLoader,
    pub(super) embedded: Arc<Mutex<HashMap<String, Bytes>>>,
    /// The files that it was asked for and that are not there under any spelling.
    pub(super) missing: Arc<Mutex<BTreeSet<String>>>,
}

impl Loader for Undecoded {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        self.loader.extensions()
    }

    async fn load(&self, ctx: &LoadContext, _: &TextureSettings) -> Result<Texture> {
        if ctx.name() != ctx.path().as_str() {
            let file = ctx.read().await?;
            lock(&self.embedded).insert(ctx.name().to_owned(), file);
        } else if ctx.file_size(ctx.name()).is_none() && ctx.read().await.is_err() {
            lock(&self.missing).insert(ctx.name().to_owned());
        }
        ctx.upload_texture(TextureDesc::new(1, 1, TextureFormat::R8), vec![0].into(), false)
    }
}

/// The uses of each texture.
pub(super) fn uses(materials: &[Material]) -> HashMap<AssetId, BTreeSet<Use>> {
    let mut uses = HashMap::<AssetId, BTreeSet<Use>>::new();
    for material in materials {
        let of_extensions =
            material.extension_textures.iter().filter(|(key, _)| key.ends_with("NormalTexture"));
        let normal_maps: Vec<&TextureSlot> =
            material.normal_texture.iter().chain(of_extensions.map(|(_, slot)| slot)).collect();
        for slot in material.textures() {
            let Some((.., settings)) = slot.texture.origin() else { continue };
            let meaning = Meaning::of(settings);
            let cutoff = match material.alpha_mode {
                AlphaMode::Mask(cutoff) if meaning == Meaning::Coverage => {
                    Some((255.0 * cutoff / material.base_color[3]).ceil() as u8)
                }
                _ => None,
            };
            uses.entry(slot.texture.id()).or_default().insert(Use {
                meaning,
                is_normal_map: normal_maps.iter().any(|normals| std::ptr::eq(*normals, slot)),
                is_pixel_art: slot.sampler.mag_filter == Filter::Nearest,
                cutoff,
            });
        }
    }
    uses
}
