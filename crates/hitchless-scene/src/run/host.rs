//! The engine's side of building, revealing and removing entities.

use std::any::Any;
use std::ops::Range;

use hitchless_core::Result;

use super::scenes::Scenes;
use crate::file::scene::Environment;
use crate::group::{EntityView, Group, GroupInfo};

/// An engine's side of scenes. Every method is called on the engine thread, and all but the last
/// inside the pump's budget.
///
/// A group is begun, built, perhaps revealed and hidden, taken down and ended. While it is not
/// revealed it is *dormant*: not drawn, simulated, scripted or heard.
///
/// A host may put off what would take too long in one call, and say that it
/// [is behind](Self::is_behind). It [charges](hitchless_core::Assets::charge) what the engine pays
/// later in the frame.
///
/// ```
/// # let mut streamer = hitchless_scene::add_loaders(hitchless_core::Streamer::builder()).build();
/// # let mut scenes = hitchless_scene::Scenes::new(streamer.assets());
/// use std::collections::{HashMap, HashSet};
/// use std::ops::Range;
///
/// use hitchless_scene::{Entity, EntityView, Group, SceneData, SceneHost};
///
/// #[derive(Default)]
/// struct World {
///     names: HashMap<Group, Vec<String>>,
///     shown: HashSet<Group>,
/// }
///
/// impl SceneHost for World {
///     fn spawn(&mut self, entity: &EntityView<'_>) -> hitchless_core::Result<()> {
///         self.names.entry(entity.id.group).or_default().push(entity.name.into());
///         Ok(())
///     }
///
///     fn reveal(&mut self, group: Group) {
///         self.shown.insert(group);
///     }
///
///     fn hide(&mut self, group: Group) {
///         self.shown.remove(&group);
///     }
///
///     fn despawn(&mut self, group: Group, indices: Range<u32>) {
///         self.names.entry(group).or_default().truncate(indices.start as usize);
///     }
///
///     fn end(&mut self, group: Group) {
///         self.names.remove(&group);
///     }
/// }
///
/// let mut world = World::default();
/// let load = scenes.load(&mut world, SceneData::new().with(Entity::new("crane")));
/// assert_eq!(world.names[&load.group()], ["crane"]);
/// ```
///
/// # Panics
/// A panic in any method fails the load that the call was for, unless that load has ended. The pump
/// finishes its frame and then passes the panic on, and [`Scenes`] stays usable. The call is not made
/// again and counts as done, except that an entity whose `spawn` panics counts as not built.
#[allow(unused_variables)]
pub trait SceneHost: Any {
    /// Announces a group.
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {}

    /// Builds one dormant entity. An error fails the load, and the entity counts as not built.
    fn spawn(&mut self, entity: &EntityView<'_>) -> Result<()>;

    /// Wakes a whole group. If that cannot be done in constant time, queue the work and return true
    /// from [`is_behind`](Self::is_behind).
    fn reveal(&mut self, group: Group);

    /// Makes a revealed group dormant for good. It too should take constant time, or be put off.
    fn hide(&mut self, group: Group);

    /// Moves a whole group, dormant or not, to a new [placement](GroupInfo::placement). It is called only
    /// from the game's own calls that [move a zone](Scenes::move_zone) or [the origin](Scenes::move_origin).
    fn place(&mut self, group: Group, placement: [[f32; 4]; 4]) {}

    /// Removes dormant entities. Ranges come from the last entity down, so children go first.
    fn despawn(&mut self, group: Group, indices: Range<u32>);

    /// Says that a group has no entities left.
    fn end(&mut self, group: Group) {}

    /// Whether it has put work off. Scenes then do nothing but have it [catch up](Self::catch_up):
    /// no load is built or done, and no loading screen goes, before it has.
    fn is_behind(&self) -> bool {
        false
    }

    /// Does the next small part of what was put off: at most about a quarter of a millisecond.
    fn catch_up(&mut self) {}

    /// Whether all of a group that is built could be drawn now. A host that compiles pipelines or uploads
    /// by itself says no until it has. The group is not revealed before that, and its load is not done; other
    /// loads go on. It is asked once in each pump, and not for a blocking load.
    fn is_prepared(&mut self, group: Group) -> bool {
        true
    }

    /// Sets the sky, fog and ambient light, in the step that reveals a scene.
    fn set_environment(&mut self, environment: &Environment) {}

    /// Called once for each scene change, at the end of the pump that has revealed all of it, while a loading
    /// screen is still up: the place to put the player and the camera, or to hold the screen.
    fn on_scene_loaded(&mut self, scenes: &mut Scenes, group: Group) {}
}
