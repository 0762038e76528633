//! Cooks a model with the pictures that are inside it, and reads a material file.

use std::collections::BTreeSet;

use hitchless::__private::lock;
use hitchless::model::Material;
use hitchless::{Bytes, Dependency, Error, Model, ModelSettings, Result, Texture, TextureSettings};
use hitchless_formats::cooked::model::{FORM, picture_prefix, textures, write};
use hitchless_formats::cooked::picture::source_label;

use super::Worker;
use super::materials::{Undecoded, uses};
use crate::outcome::{Name, Role, Use};
use crate::picture::{Picture, ktx2_sections};
use crate::rules::Rule;
use crate::simplify::simplify;

impl Worker<'_> {
    pub(super) fn model(&mut self) -> Result<()> {
        let undecoded = Undecoded::default();
        let streamer = self.builder().loader(undecoded.clone()).build();
        let settings =
            ModelSettings::default().with_textures(TextureSettings::default().with_mips(false));
        let (model, _handle) = self.load::<Model>(&streamer, settings)?;
        let simplifications = if self.only_checks { Default::default() } else { simplify(&model) };
        for (label, sections) in write(&model, self.path, simplifications)? {
            self.add_form(&label, &sections)?;
            self.outcome.own_needs.extend((label != FORM).then_some(label));
        }

        let mut uses = uses(&model.materials);
        for (number, texture) in textures(&model).iter().enumerate() {
            let uses = uses.remove(&texture.id()).unwrap_or_default();
            if let Some((file, None, _)) = texture.origin() {
                self.name_picture(file.as_str(), &uses);
                continue;
            }
            let embedded = lock(&undecoded.embedded).get(texture.path()).cloned();
            let (is_mixed, prefix) = (embedded.is_none(), picture_prefix(number));
            let file = embedded.map_or_else(|| mixed_as_file(texture), Ok)?;
            let picture = Picture {
                name: texture.path(),
                prefix: &prefix,
                file: &file,
                is_mixed,
                uses: &uses,
                has_unknown_use: false,
                rule: Rule { purpose: None, ..self.rule },
                target: self.target,
            };
            let label = match (self.cook_picture(&picture)?, uses.first()) {
                (false, Some(used)) => used.meaning.label(&prefix),
                _ => {
                    self.add_form(&source_label(&prefix), &[file])?;
                    source_label(&prefix)
                }
            };
            self.outcome.own_needs.push(label);
        }
        // A picture that was to be mixed into another is asked for by itself if it is missing.
        let missing = std::mem::take(&mut *lock(&undecoded.missing));
        let name = |path: String| Name { path, role: Role::Preload, position: None };
        self.outcome.names.extend(missing.into_iter().map(name));
        Ok(())
    }

    pub(super) fn material(&mut self) -> Result<()> {
        let streamer = self.builder().loader(Undecoded::default()).build();
        let (material, _handle) = self.load::<Material>(&streamer, ModelSettings::default())?;
        let uses = uses(std::slice::from_ref(&material));
        for texture in material.textures().map(|slot| &slot.texture) {
            self.name_picture(texture.path(), uses.get(&texture.id()).unwrap_or(&BTreeSet::new()));
        }
        let shader =
            material.shader.clone().map(|path| Name { path, role: Role::Preload, position: None });
        self.outcome.names.extend(shader);
        Ok(())
    }

    fn name_picture(&mut self, path: &str, uses: &BTreeSet<Use>) {
        let name = |role: Role| Name { path: path.to_owned(), role, position: None };
        self.outcome.names.extend(uses.iter().copied().map(Role::Picture).map(name));
        self.outcome.names.extend(uses.is_empty().then(|| name(Role::Preload)));
    }
}

/// A texture that a loader has made from other pictures, as a picture's file.
fn mixed_as_file(texture: &Dependency<Texture>) -> Result<Bytes> {
    let failed = || texture.error().unwrap_or_else(|| Error::malformed("a picture was not loaded"));
    let texture = texture.get().ok_or_else(failed)?;
    Ok(ktx2_sections(texture.desc(), texture.data().unwrap_or_default())?.concat().into())
}
