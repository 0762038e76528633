//! What `Scenes` holds. What it does is in the files that use this one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use glam::Mat4;
use hitchless_core::{
    AnyHandle, Assets, Budget, BuildGuard, Decoded, Error, Handle, Mesh, Priority,
};
use hitchless_formats::ModelSettings;

use super::build::Walk;
use super::load::{LoadOptions, SceneLoad};
use super::scene_ref::{Resolved, SceneRef};
use super::zone_table::Zones;
use crate::data::SceneLoaderSettings;
use crate::file::outline::Outline;
use crate::file::scene::{Scene, SceneSettings};
use crate::group::{EntityId, Group};

/// Something that happened to a scene in the last pump, or in a blocking load before it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SceneEvent {
    /// A scene change has revealed its scene.
    #[non_exhaustive]
    Changed {
        /// What the load adds.
        group: Group,
        /// Its registered name, or else its path.
        scene: Arc<str>,
    },
    /// A load of any kind has failed.
    #[non_exhaustive]
    Failed {
        /// What the load adds.
        group: Group,
        /// Why.
        error: Error,
    },
    /// A load has made no progress for the [set time](Scenes::set_stall_time). It goes on waiting.
    #[non_exhaustive]
    Stalled {
        /// What the load adds.
        group: Group,
        /// The paths of up to ten assets.
        waiting_for: Vec<String>,
    },
    /// The last entity of a group has been taken down.
    #[non_exhaustive]
    Unloaded {
        /// Which.
        group: Group,
    },
}

/// Loads scenes into a [`SceneHost`](crate::SceneHost). It belongs to the engine thread, and its
/// [`pump`](Self::pump) takes the place of the streamer's.
///
/// A worker cannot reach it:
///
/// ```compile_fail,E0277
/// let streamer = hitchless_core::Streamer::builder().build();
/// let mut scenes = hitchless_scene::Scenes::new(streamer.assets());
/// streamer.assets().tasks().spawn(Default::default(), move |_| scenes.load_async("a.scene.json"));
/// ```
pub struct Scenes {
    pub(super) assets: Assets,
    pub(super) models: ModelSettings,
    pub(super) names: HashMap<String, SceneRef>,
    pub(super) ids: HashMap<u32, String>,
    pub(super) preloads: HashMap<String, (SceneSettings, Handle<Scene>)>,
    pub(super) loads: BTreeMap<Group, Active>,
    /// Groups that are revealed.
    pub(super) shown: BTreeMap<Group, Built>,
    /// Groups that are being taken down, oldest first.
    pub(super) leaving: VecDeque<(Group, Built)>,
    /// The latest scene change, and the scene that is running.
    pub(super) change: Option<SceneLoad>,
    pub(super) current: Option<(Group, Arc<str>)>,
    pub(super) cover: Cover,
    pub(super) loaders: BTreeMap<EntityId, LoaderState>,
    pub(super) zones: Zones,
    pub(super) agenda: Agenda,
    pub(super) stall_time: Duration,
    /// Since the last pump ended.
    pub(super) happened: Vec<SceneEvent>,
    /// Scene changes that the host has yet to hear of.
    pub(super) unannounced: Vec<Group>,
    pub(super) events: Vec<SceneEvent>,
    pub(super) placeholder: Option<Decoded<Mesh>>,
    pub(super) last_group: u64,
    pub(super) on_this_thread: PhantomData<*const ()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Change,
    Additive,
    Cover,
}

/// A group's entities in the host.
pub(super) struct Built {
    pub(super) name: Arc<str>,
    pub(super) entities: u32,
    pub(super) persistent: bool,
    /// The group whose component added it with no call from the game.
    pub(super) added_by: Option<Group>,
    /// Keeps its assets loaded until its last entity is gone.
    pub(super) scene: Handle<Scene>,
}

/// A load that has not ended.
pub(super) struct Active {
    pub(super) load: SceneLoad,
    pub(super) options: LoadOptions,
    pub(super) skips_cover: bool,
    pub(super) added_by: Option<Group>,
    /// `None` while the old scene has to go first.
    pub(super) handle: Option<Handle<Scene>>,
    /// From when the host has been told of the group.
    pub(super) walk: Option<Walk>,
    pub(super) role: Role,
    pub(super) scene: Resolved,
    pub(super) placement: Mat4,
    /// With `unload_first`: the new scene's files, and the old scene's assets that it names too.
    pub(super) outline: Option<Handle<Outline>>,
    pub(super) kept: Option<Vec<AnyHandle>>,
    /// From the end of reading: the assets' progress then, and building's share of the rest.
    pub(super) scale: Option<(f64, f64)>,
    pub(super) revealed: bool,
    /// Whether the host has yet to finish revealing it.
    pub(super) revealing: bool,
    /// When progress last rose, unless the stall since then has been reported.
    pub(super) rose_at: Option<Duration>,
    /// Stands for it in the progress tracker, until it is built.
    pub(super) build: Option<BuildGuard>,
}

/// The loading screen.
#[derive(Default)]
pub(super) struct Cover {
    /// The loading scene, with its assets kept loaded so that it is up at once.
    pub(super) scene: Option<(SceneRef, Option<Handle<Scene>>)>,
    pub(super) delay: Duration,
    pub(super) budget: Option<Budget>,
    pub(super) held: bool,
    /// From `load_scene` until the cover goes.
    pub(super) load: Option<SceneLoad>,
    /// The scene change that it covers. One that starts after that has ended does not keep it up.
    pub(super) change: Option<SceneLoad>,
    pub(super) shown_at: Option<Duration>,
}

impl Cover {
    pub(super) fn is_in_use(&self) -> bool {
        self.load.is_some()
    }
}

pub(super) struct LoaderState {
    pub(super) settings: SceneLoaderSettings,
    pub(super) load: Option<SceneLoad>,
}

/// What is to be done, in this pump or the next.
#[derive(Default)]
pub(super) struct Agenda {
    pub(super) to_hide: VecDeque<Group>,
    pub(super) building: BTreeSet<(Reverse<Priority>, Group)>,
    /// Revealed groups whose scene loaders have yet to be started, from this entity on.
    pub(super) starting: VecDeque<EntityId>,
    /// With `unload_first`, the last group that has to be gone.
    pub(super) room_after: u64,
    /// Loads that have just been built, or that wait for the host to finish revealing them.
    pub(super) built: Vec<Group>,
    /// How many loads are still to be looked at in this round, and the last that was.
    pub(super) to_advance: usize,
    pub(super) advanced: u64,
    /// Whether the loading screen and the zones are still to be looked at in this round.
    pub(super) tending: bool,
    /// Whether they have been since a load last was. With one step a frame, the two take turns.
    pub(super) has_tended: bool,
    /// Whose turn it is among tending, building and taking down.
    pub(super) turn: usize,
}

impl Agenda {
    pub(super) fn is_clear(&self) -> bool {
        self.to_hide.is_empty() && self.starting.is_empty()
    }
}

hitchless_core::__opaque_debug!(Scenes);
