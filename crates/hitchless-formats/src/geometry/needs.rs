//! What a primitive's materials need of its geometry.

use hitchless_core::{Attribute, MeshSettings, Result};

use super::Geometry;
use crate::model::Material;

#[derive(Clone, Copy)]
pub(crate) struct Needs {
    lit: bool,
    /// The texture coordinates of a texture in tangent space.
    pub(crate) tangent_set: Option<u8>,
}

impl Needs {
    pub(crate) fn of(material: Option<&Material>) -> Self {
        let tangent_set = material.and_then(|material| {
            let in_tangent_space =
                |key: &str| key.ends_with("NormalTexture") || key.ends_with("anisotropyTexture");
            let other = material.extension_textures.iter().find(|(key, _)| in_tangent_space(key));
            let slot = material.normal_texture.as_ref().or(other.map(|(_, slot)| slot));
            slot.map(|slot| slot.tex_coord)
        });
        Self { lit: material.is_none_or(|material| !material.unlit), tangent_set }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self { lit: self.lit || other.lit, tangent_set: self.tangent_set.or(other.tangent_set) }
    }

    /// Gives a surface the normals and tangents that the engine asked for or, if it did not say, that
    /// the materials need.
    pub(crate) async fn meet(
        self,
        geometry: &mut Geometry<'_>,
        settings: &MeshSettings,
    ) -> Result<()> {
        let wanted = |attribute, by_default| {
            settings.attributes.as_ref().map_or(by_default, |list| list.contains(&attribute))
        };
        let uv = Attribute::TexCoord(self.tangent_set.unwrap_or(0));
        let tangents = wanted(Attribute::Tangent, self.lit && self.tangent_set.is_some())
            && geometry.mesh.get(&uv).is_some();
        if geometry.mesh.get(&Attribute::Normal).is_none()
            && (tangents || wanted(Attribute::Normal, self.lit))
        {
            geometry.make_flat_normals().await?;
        }
        if tangents && geometry.mesh.get(&Attribute::Tangent).is_none() {
            geometry.make_tangents(&uv).await?;
        }
        Ok(())
    }
}
