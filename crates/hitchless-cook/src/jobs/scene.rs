//! Cooks a scene or a prefab, and finds what it names.

use std::collections::BTreeSet;

use hitchless::Result;
use hitchless::scene::{SceneData, cooked};
use hitchless_formats::cooked::codec::{Encoder, Stored};
use hitchless_formats::cooked::picture::Meaning;

use super::Worker;
use crate::outcome::{Name, Role, Use};

impl Worker<'_> {
    pub(super) fn scene(&mut self) -> Result<()> {
        let streamer = self.builder().build();
        let (data, _handle) = self.load::<SceneData>(&streamer, Default::default())?;
        self.add_form(cooked::FORM, &[cooked::write(&data)])?;
        let names = &mut self.outcome.names;
        for (path, role, position) in cooked::files(&data) {
            let role = match role {
                cooked::Role::Model => Role::Model,
                cooked::Role::Material => Role::Material,
                cooked::Role::Sky => Role::Picture(Use::plain(Meaning::Coverage)),
                cooked::Role::Prefab => Role::Prefab,
                cooked::Role::Preload => Role::Preload,
                cooked::Role::Terrain(settings) => {
                    let mut out = Encoder::default();
                    settings.put(&mut out);
                    Role::Terrain(out.bytes)
                }
            };
            names.push(Name { path: path.to_owned(), role, position });
        }
        let linked: BTreeSet<&str> = cooked::linked_scenes(&data).collect();
        let name = |path: String, role: Role| Name { path, role, position: None };
        names.extend(linked.into_iter().map(|scene| name(scene.to_owned(), Role::LinkedScene)));

        let mut mentions = BTreeSet::new();
        cooked::texts(&data, |text| {
            let ending = text.rsplit_once('.').map_or("", |(_, ending)| ending);
            if ending.len() <= 16
                && ending.contains(char::is_alphabetic)
                && !mentions.contains(text)
            {
                mentions.insert(text.to_owned());
            }
        });
        names.extend(mentions.into_iter().map(|text| name(text, Role::Mention)));
        Ok(())
    }
}
