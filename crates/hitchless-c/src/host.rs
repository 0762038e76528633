//! The engine's scene host.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::ops::Range;
use std::sync::Arc;

use hitchless::scene::{EntityView, Environment, Group, GroupInfo, SceneHost};
use hitchless::{AssetId, Dependency, Result, Value};

use crate::boundary::*;
use crate::content::hl_transform;
use crate::handles::hl_asset;
use crate::owner::Owner;
use crate::uploader::attempt;
use crate::{json, table};

/// An entity to build. Its assets are the library's, and last until its group has ended.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_entity {
    pub size: u32,
    pub group: u64,
    /// From 0, parents first. It depends only on the files.
    pub index: u32,
    /// An index in the same group, or -1.
    pub parent: i64,
    pub name: *const c_char,
    /// Relative to its parent.
    pub transform: hl_transform,
    /// As the columns of a matrix.
    pub world: [[f32; 4]; 4],
    /// 0 for none. One that has failed wants a placeholder. It is of HL_TYPE_CUSTOM if one of the engine's
    /// loaders has the file's extension.
    pub model: hl_asset,
    /// If the scene is a glTF, the one node of `model` that this stands for; else -1.
    pub model_node: i32,
    pub terrain: hl_asset,
    /// In place of the model's own.
    pub material: hl_asset,
    /// A JSON object, or null.
    pub components: *const c_char,
    /// In place of `model` and `model_node`, for a node that the file hides. It may be a joint, or be
    /// shown later.
    pub hidden_model: hl_asset,
    pub hidden_node: i32,
    /// Whether it has a StreamingZone, which follows hl_move_entity.
    pub has_zone: bool,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 3],
}

impl Sized32 for hl_entity {}

/// A scene's sky, ambient light and fog.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_environment {
    pub size: u32,
    /// 0 for none. It is the library's, and lasts until the next environment.
    pub sky: hl_asset,
    pub has_ambient: bool,
    pub ambient: [f32; 3],
    pub fog_color: [f32; 3],
    /// 0 for no fog.
    pub fog_density: f32,
}

impl Sized32 for hl_environment {}

/// The engine's side of scenes, all optional and called on the engine thread. A group is begun, built dormant,
/// perhaps revealed and hidden, taken down and ended.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_scene_host {
    pub size: u32,
    pub user: *mut c_void,
    pub begin: Option<
        extern "C" fn(
            user: *mut c_void,
            group: u64,
            scene: *const c_char,
            entities: u32,
            is_cover: bool,
        ),
    >,
    /// A failure fails the load.
    pub spawn: Option<extern "C" fn(user: *mut c_void, entity: *const hl_entity) -> u32>,
    /// These two cannot be cut, so they should flip one switch.
    pub reveal: Option<extern "C" fn(user: *mut c_void, group: u64)>,
    pub hide: Option<extern "C" fn(user: *mut c_void, group: u64)>,
    /// From the last entity down.
    pub despawn: Option<extern "C" fn(user: *mut c_void, group: u64, first: u32, count: u32)>,
    pub end: Option<extern "C" fn(user: *mut c_void, group: u64)>,
    pub set_environment:
        Option<extern "C" fn(user: *mut c_void, environment: *const hl_environment)>,
    /// Once for each scene change, while a loading screen is still up. This and the next two are called
    /// at the end of a pump, and may make the engine thread's calls.
    pub on_scene_loaded: Option<extern "C" fn(user: *mut c_void, group: u64)>,
    pub on_scene_failed: Option<extern "C" fn(user: *mut c_void, group: u64, error: *const c_char)>,
    /// After 5 s with no progress, with one path a line.
    pub on_scene_stalled:
        Option<extern "C" fn(user: *mut c_void, group: u64, waiting_for: *const c_char)>,
    /// Says where a whole group is, as the 16 numbers of a matrix, column after column: right after `begin`,
    /// and whenever its zone or the origin is moved. The transform of an entity with no parent is relative
    /// to it.
    pub place: Option<extern "C" fn(user: *mut c_void, group: u64, placement: *const f32)>,
}

impl Sized32 for hl_scene_host {}

/// How many handles of ended groups one step releases.
const RELEASES_PER_STEP: usize = 32;

/// The handles that one group has been lent.
type Lent = BTreeMap<AssetId, hl_asset>;

pub(crate) struct Host {
    pub(crate) callbacks: hl_scene_host,
    owner: Arc<Owner>,
    /// By the bits of the group.
    lent: BTreeMap<u64, Lent>,
    /// What ended groups were lent, until `catch_up` has released it.
    returned: Vec<Lent>,
    sky: hl_asset,
}

impl Host {
    pub(crate) fn new(callbacks: hl_scene_host, owner: &Arc<Owner>) -> Self {
        Self {
            callbacks,
            owner: owner.clone(),
            lent: BTreeMap::new(),
            returned: Vec::new(),
            sky: hl_asset { id: 0 },
        }
    }

    fn lend<T: ?Sized>(&mut self, group: Group, asset: Option<&Dependency<T>>) -> hl_asset {
        let Some(asset) = asset else { return hl_asset { id: 0 } };
        let lent = self.lent.entry(group.to_bits()).or_default();
        *lent.entry(asset.id()).or_insert_with(|| hl_asset::new(&self.owner, asset))
    }

    fn tell(&self, callback: Option<extern "C" fn(*mut c_void, u64)>, group: Group) {
        if let Some(callback) = callback {
            callback(self.callbacks.user, group.to_bits());
        }
    }
}

impl SceneHost for Host {
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {
        if let Some(begin) = self.callbacks.begin {
            begin(
                self.callbacks.user,
                group.to_bits(),
                c_text(info.scene).as_ptr(),
                info.entities,
                info.is_cover,
            );
        }
        self.place(group, info.placement);
    }

    fn place(&mut self, group: Group, placement: [[f32; 4]; 4]) {
        if let Some(place) = self.callbacks.place {
            place(self.callbacks.user, group.to_bits(), placement.as_flattened().as_ptr());
        }
    }

    fn spawn(&mut self, view: &EntityView<'_>) -> Result<()> {
        let (group, name) = (view.id.group, c_text(view.name));
        let components = (!view.components.is_empty())
            .then(|| c_text(&json::to_text(&Value::Object(view.components.clone()))));
        let entity = hl_entity {
            group: group.to_bits(),
            index: view.id.index,
            parent: view.parent.map_or(-1, i64::from),
            name: name.as_ptr(),
            transform: view.transform.into(),
            world: view.world,
            model: match view.custom_model {
                Some(custom) => self.lend(group, Some(custom)),
                None => self.lend(group, view.model),
            },
            hidden_model: self.lend(group, view.hidden_node.map(|(model, _)| model)),
            hidden_node: view.hidden_node.map_or(-1, |(_, node)| node as i32),
            has_zone: view.has_zone,
            model_node: view.model_node.map_or(-1, |node| node as i32),
            terrain: self.lend(group, view.terrain),
            material: self.lend(group, view.material),
            components: components.as_ref().map_or(std::ptr::null(), |text| text.as_ptr()),
            ..hl_entity::zeroed()
        };
        attempt(self.callbacks.spawn, |spawn| spawn(self.callbacks.user, &entity))
    }

    fn reveal(&mut self, group: Group) {
        self.tell(self.callbacks.reveal, group);
    }

    fn hide(&mut self, group: Group) {
        self.tell(self.callbacks.hide, group);
    }

    fn despawn(&mut self, group: Group, indices: Range<u32>) {
        if let Some(despawn) = self.callbacks.despawn {
            despawn(self.callbacks.user, group.to_bits(), indices.start, indices.len() as u32);
        }
    }

    fn end(&mut self, group: Group) {
        self.tell(self.callbacks.end, group);
        if let Some(lent) = self.lent.remove(&group.to_bits()) {
            self.returned.push(lent);
        }
    }

    fn is_behind(&self) -> bool {
        !self.returned.is_empty()
    }

    fn catch_up(&mut self) {
        for _ in 0..RELEASES_PER_STEP {
            let Some(lent) = self.returned.last_mut() else { return };
            match lent.pop_first() {
                Some((_, asset)) => table::remove(asset.id),
                None => drop(self.returned.pop()),
            }
        }
    }

    fn set_environment(&mut self, environment: &Environment) {
        table::remove(self.sky.id);
        self.sky = match &environment.sky {
            Some(sky) => hl_asset::new(&self.owner, sky),
            None => hl_asset { id: 0 },
        };
        let (fog_color, fog_density) =
            environment.fog.map(|fog| (fog.color, fog.density)).unwrap_or_default();
        let environment = hl_environment {
            sky: self.sky,
            has_ambient: environment.ambient.is_some(),
            ambient: environment.ambient.unwrap_or_default(),
            fog_color,
            fog_density,
            ..hl_environment::zeroed()
        };
        if let Some(set) = self.callbacks.set_environment {
            set(self.callbacks.user, &environment);
        }
    }
}
