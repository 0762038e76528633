//! Builds a shown group anew when its files have been saved.

use std::collections::BTreeSet;
use std::sync::Arc;

use hitchless_core::{AssetId, Event, EventKind, Result};

use super::Scenes;
use crate::file::scene::Link;
use crate::group::Group;
use crate::run::active::{Role, cancelled};
use crate::run::groups::Content;
use crate::run::guard::GuardedHost;
use crate::run::load::SceneLoad;
use crate::run::options::LoadOptions;

/// Live editing.
impl Scenes {
    /// Builds a revealed group again, from its files as they are now. The new group takes its place in one
    /// step, also as a zone's, and what its `SceneLoader`s have added goes with the old one. If the load
    /// fails, the old group stays. Rebuilding the running scene is a scene change.
    ///
    /// `None` if the group is not revealed, is the loading screen, or is the running scene during a change.
    pub fn rebuild(&mut self, group: Group) -> Option<SceneLoad> {
        let content = self.groups.shown(group)?;
        let (scene, lineage) = (content.source().clone(), content.lineage());
        let is_running = self.current_scene().is_some_and(|(current, _)| current == group);
        let earlier = self.loads.rebuild_of(group);
        let is_being_left = is_running
            && self.latest_change.as_ref().is_some_and(|change| {
                let is_own = [Some(group), earlier].contains(&Some(change.group()));
                !change.is_done() && change.allow_activation() && !is_own
            });
        if is_being_left || self.loading_screen.group() == Some(group) {
            return None;
        }
        if let Some(earlier) = earlier {
            self.abort(earlier, cancelled());
        }
        let role = if is_running { Role::Change } else { Role::Additive };
        let options = LoadOptions::default().with_persistent(self.groups.is_persistent(group));
        let load = self.start_resolved(Ok(scene), role, options, self.places.of(group));
        self.loads.get_mut(load.group())?.note_rebuild_of(group, lineage);
        Some(load)
    }

    /// [Rebuilds](Self::rebuild) each group whose scene, prefabs, models, materials or terrains have been
    /// reloaded, by the streamer's `events` of the last pump. Returns those groups, each with its new load.
    /// Textures are left to the host. After a reload, it looks at all that the revealed groups name.
    /// After any save, the zones and `SceneLoader`s that have failed try again.
    pub fn rebuild_edited(&mut self, events: &[Event]) -> Vec<(Group, SceneLoad)> {
        self.rebuild_after(events, true)
    }

    /// Like [`rebuild_edited`](Self::rebuild_edited) for scene and prefab files alone, for a host that follows
    /// models, materials and terrains by itself.
    #[doc(hidden)]
    pub fn rebuild_edited_scene_files(&mut self, events: &[Event]) -> Vec<(Group, SceneLoad)> {
        self.rebuild_after(events, false)
    }

    fn rebuild_after(&mut self, events: &[Event], with_assets: bool) -> Vec<(Group, SceneLoad)> {
        let saves = self.assets.saves();
        if std::mem::replace(&mut self.saves_seen, saves) != saves {
            self.zones.forget_failures();
            self.loaders.failed().into_iter().for_each(|entity| self.start_loader(entity));
        }
        let ids = |kind| events.iter().filter(move |it| it.kind == kind).map(|it| it.id);
        let reloaded: BTreeSet<_> = ids(EventKind::Reloaded).collect();
        let changed: BTreeSet<_> = ids(EventKind::Changed).chain(reloaded.clone()).collect();
        // A load that is under way has `Changed` events too.
        self.has_seen_a_reload |= !reloaded.is_empty();
        if !self.has_seen_a_reload || changed.is_empty() {
            return Vec::new();
        }
        let edited = self.groups.shown_from(Group(0)).filter(|(_, content)| {
            (changed.contains(&content.handle().id()) && is_made_again(content, with_assets))
                || (with_assets && !reloaded.is_empty() && draws_any(content, &reloaded))
        });
        let edited: Vec<_> = edited.map(|(group, _)| group).collect();
        edited.into_iter().filter_map(|group| Some((group, self.rebuild(group)?))).collect()
    }

    /// In the step that reveals `group`: takes out the group that it rebuilds, unless it is a scene change.
    pub(super) fn take_over(&mut self, group: Group, host: &mut GuardedHost<'_>) -> Result<()> {
        let Some(active) = self.loads.get(group) else { return Ok(()) };
        let Some(old) = active.replaces().filter(|_| active.role() == Role::Additive) else {
            return Ok(());
        };
        if !self.groups.is_shown(old) {
            return Err(cancelled());
        }
        self.zones.note_rebuilt(old, active.load());
        self.loaders.note_rebuilt(old, active.load());
        if self.places.of(old) != self.places.of(group) {
            self.places.set(group, self.places.of(old));
            let placement = self.places.for_host(group).to_cols_array_2d();
            host.call("place", |host| host.place(group, placement))?;
        }
        // A group is younger than the one that added it.
        let mut going = BTreeSet::from([old]);
        for (added, content) in self.groups.shown_from(old) {
            if content.lineage().is_some_and(|lineage| going.contains(&lineage.parent())) {
                going.insert(added);
            }
        }
        for group in going {
            self.unload(group);
            self.groups.hide_now(group, host);
        }
        Ok(())
    }
}

/// A scene is made again for a material too, but then keeps its outline.
fn is_made_again(content: &Content, with_assets: bool) -> bool {
    content.handle().get().is_some_and(|now| match with_assets {
        true => !Arc::ptr_eq(&now, content.scene()),
        false => !Arc::ptr_eq(&now.outline, &content.scene().outline),
    })
}

/// A model that is also one of the scene's files is left out, since the scene is then made again.
fn draws_any(content: &Content, assets: &BTreeSet<AssetId>) -> bool {
    let scene = content.scene();
    let is_a_file = |path: &str| scene.outline.files.iter().any(|file| file.path == path);
    scene.links.iter().flatten().any(|link| match link {
        Link::Model(model) => assets.contains(&model.id()) && !is_a_file(model.path()),
        Link::Terrain(terrain) => assets.contains(&terrain.id()),
        _ => false,
    })
}
