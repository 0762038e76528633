//! Builds, reveals and takes down scenes in a Bevy world.
//!
//! Bevy has no switch for a whole group that is cheap, so each entity is spawned hidden and is
//! revealed by itself. All that would take long goes to a backlog, which the pump works off.

mod assembly;
mod backlog;
mod changes;
mod dress;
mod looks;
mod members;
mod meshes;
mod reflect;
mod warm_up;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use bevy::prelude::*;
use hitchless::scene::{EntityView, Environment, Group, GroupInfo, SceneHost};
use hitchless::{Error, ErrorKind, Result};

use self::assembly::{Assembly, Content};
use self::backlog::{Awaited, Job};
pub(crate) use self::looks::Look;
use self::looks::Looks;
pub(crate) use self::members::LOADING_SCREEN_LAYER;
use self::members::{Members, Withheld};
use self::meshes::MeshesInFlight;
use self::warm_up::WarmUp;
use crate::components::{Followed, SceneEntity, SceneGroup};
use crate::convert::transform;
use crate::costs::{Chore, CostModel};
use crate::images::Images;
use crate::render::Report;

/// A renderer that has drawn none of this many frames has stopped, and nothing waits for it.
const MOST_FRAMES_BEHIND: u64 = 8;

pub(crate) struct Host {
    /// The game's during a pump, and an empty one otherwise.
    pub(crate) world: World,
    pub(crate) assets: hitchless::Assets,
    pub(crate) costs: CostModel,
    pub(crate) looks: Looks,
    /// The entities that have asked for groups.
    pub(crate) owners: HashMap<Group, Entity>,
    /// Whether the loading screen is revealed.
    pub(crate) loading_screen_is_up: bool,
    /// Set by a reveal, and taken after the pump.
    pub(crate) environment: Option<Environment>,
    /// The new places of groups. They are given outside a pump, when the world is not at hand.
    pub(crate) moved_roots: Vec<(Entity, Mat4)>,
    /// The images that show another texture since this was last taken.
    pub(crate) swapped_images: Vec<AssetId<Image>>,
    /// The models whose meshes are installed only when they are drawn, with how many reasons there are.
    pub(crate) undrawn_models: HashMap<String, usize>,
    /// While the models come back for a new device. The entities keep the meshes that they have.
    pub(crate) is_recovering: bool,
    pub(crate) warm_up: WarmUp,
    /// The number of this frame, and the renderer's report, unless there is none that runs.
    frame: u64,
    report: Option<Report>,
    meshes: MeshesInFlight,
    /// The keys of the shapes of all meshes so far.
    shapes: std::collections::HashSet<u64>,
    with_cameras: bool,
    groups: HashMap<Group, Members>,
    backlog: VecDeque<Job>,
    waiting: HashMap<Awaited, Vec<Job>>,
    /// Since the last step of catching up began.
    charged: Duration,
    reflector: reflect::Reflector,
}

impl Host {
    pub(crate) fn new(
        world: &World,
        assets: &hitchless::Assets,
        images: Images,
        with_cameras: bool,
        load_image: impl Fn(&str) -> Handle<Image> + 'static,
    ) -> Self {
        Self {
            world: World::new(),
            assets: assets.clone(),
            costs: default(),
            looks: Looks::new(images),
            owners: default(),
            loading_screen_is_up: false,
            environment: None,
            moved_roots: default(),
            swapped_images: default(),
            undrawn_models: default(),
            is_recovering: false,
            warm_up: default(),
            frame: 0,
            report: None,
            meshes: default(),
            shapes: default(),
            with_cameras,
            groups: default(),
            backlog: default(),
            waiting: default(),
            charged: default(),
            reflector: reflect::Reflector::new(world, load_image),
        }
    }

    pub(crate) fn charge(&mut self, chore: Chore, count: f64) {
        let time = self.costs.count(chore, count);
        self.charged = self.charged.saturating_add(time);
        self.assets.charge(time);
    }

    /// Takes up what the renderer, if there is one, has done. Returns the number of the new frame.
    pub(crate) fn begin_frame(&mut self, report: Option<Report>) -> u64 {
        self.frame += 1;
        self.report = report.filter(|report| self.frame - report.frame <= MOST_FRAMES_BEHIND);
        self.is_recovering &= self.assets.pending() > 0;
        self.land_meshes();
        self.frame
    }

    pub(crate) fn advance_warm_up(&mut self) {
        self.warm_up.advance(&mut self.world, self.frame, self.report.as_ref());
        self.assets.leave_a_core(self.warm_up.is_compiling());
    }

    /// `above` is the entity that stands for the model's scene.
    fn assemble(
        &mut self,
        content: Content,
        scene: Option<usize>,
        above: Entity,
    ) -> Option<Assembly> {
        let group = content.group;
        let assembly = Assembly::new(content, scene)?;
        let notes = assembly.placing.layout().notes.as_ref();
        match (notes, self.world.get_entity_mut(above)) {
            // The top of a group is never dormant.
            (Some(notes), Ok(mut top)) if top.contains::<SceneGroup>() => notes.insert(&mut top),
            _ => self.annotate(group, above, notes),
        }
        Some(assembly)
    }

    /// Stops building or revealing a group that is about to be taken down.
    pub(crate) fn abandon(&mut self, group: Group) {
        if let Some(members) = self.groups.get_mut(&group) {
            (members.is_abandoned, members.is_shown) = (true, false);
        }
    }

    /// Spawns a hidden entity of `group`. `None` if the group is on its way out. Where the game has
    /// despawned the parent, it is a placeholder, so that the rest is still built.
    fn add(&mut self, group: Group, parent: Entity, bundle: impl Bundle) -> Option<Entity> {
        let members = self.groups.get_mut(&group)?;
        self.world.get_entity(members.root).ok().filter(|_| !members.is_abandoned)?;
        if self.world.get_entity(parent).is_err() {
            return Some(Entity::PLACEHOLDER);
        }
        let entity = members.add(self.world.spawn((bundle, Visibility::Hidden, ChildOf(parent))));
        if members.is_shown && members.awake + 1 == members.all.len() {
            self.backlog.push_back(Job::Toggle(group));
        }
        self.charge(Chore::Spawn, 1.0);
        Some(entity)
    }

    fn toggle(&mut self, group: Group, shown: bool) {
        let Some(members) = self.groups.get_mut(&group) else { return };
        members.is_shown = shown;
        if members.is_loading_screen {
            self.loading_screen_is_up = shown;
        }
        self.backlog.push_back(Job::Toggle(group));
    }
}

impl SceneHost for Host {
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {
        let name = Name::new(info.scene.to_owned());
        let owner = self.owners.get(&group).filter(|&&owner| self.world.get_entity(owner).is_ok());
        let mut root = self.world.spawn((SceneGroup(group), name, Visibility::Inherited));
        match owner {
            Some(&owner) => root.insert((Transform::IDENTITY, ChildOf(owner))),
            None => root.insert(Transform::from_matrix(Mat4::from_cols_array_2d(&info.placement))),
        };
        self.groups.insert(group, Members::new(root.id(), owner.is_some(), info.is_cover));
    }

    fn spawn(&mut self, view: &EntityView<'_>) -> Result<()> {
        let gone =
            || Error::new(ErrorKind::Cancelled, "the game has despawned the scene's entities");
        let group = view.id.group;
        let components = self.reflector.build(view)?;
        let members = self.groups.get_mut(&group).ok_or_else(gone)?;
        let parent = view.parent.map_or(members.root, |index| members.named[index as usize]);
        let mirrored = Mat4::from_cols_array_2d(&view.world).determinant() < 0.0;
        let model = view.model.or(view.hidden_node.map(|(model, _)| model));
        let is_node = view.model_node.is_some() || view.hidden_node.is_some();
        let content = model.map(|model| Content::new(group, model, view.material));

        // A glTF that is a scene comes a node at a time.
        let mut assembly = members.assembly.take();
        if is_node && assembly.is_none() {
            assembly = content.clone().and_then(|it| self.assemble(it, view.model_scene, parent));
        }
        let bundle = (transform(&view.transform), SceneEntity(view.id));
        let name = assembly.as_ref().and_then(Assembly::next).map(|slot| slot.name.clone());
        let entity = match name.or((!view.name.is_empty()).then(|| view.name.to_owned().into())) {
            Some(name) => self.add(group, parent, (bundle, name)),
            None => self.add(group, parent, bundle),
        }
        .ok_or_else(gone)?;
        let draws = view.model.is_some() || view.terrain.is_some();
        if (view.has_zone || (draws && self.assets.is_streaming()))
            && let Ok(mut entity) = self.world.get_entity_mut(entity)
        {
            entity.insert(Followed);
        }
        if let Some(custom) = view.custom_model {
            warn_once!("the plugin does not draw custom models, such as {}", custom.path());
        }

        let members = self.groups.get_mut(&group).ok_or_else(gone)?;
        members.named.push(entity);
        components.into_iter().for_each(|it| members.withhold(entity, Withheld::Reflected(it)));
        if let Some(mut assembly) = assembly {
            assembly.place(entity, mirrored, |bare| self.backlog.push_back(Job::Dress(bare)));
            members.assembly = assembly.next().is_some().then_some(assembly);
        } else if let Some(content) = content.filter(|_| !is_node) {
            self.backlog.push_back(Job::Expand { content, entity, mirrored, assembly: None });
        }
        if let Some(terrain) = view.terrain {
            let (terrain, material) = (terrain.clone(), view.material.cloned());
            self.backlog.push_back(Job::Ground {
                group,
                entity,
                terrain,
                material,
                mirrored,
                next: 0,
            });
        }
        Ok(())
    }

    fn reveal(&mut self, group: Group) {
        self.toggle(group, true);
        if let Some(members) = self.groups.get_mut(&group) {
            // Fog needs other pipelines.
            members.changes_views |= self.environment.as_ref().is_some_and(|it| it.fog.is_some());
        }
    }

    fn hide(&mut self, group: Group) {
        self.toggle(group, false);
    }

    /// A group that an entity has asked for is placed by that entity.
    fn place(&mut self, group: Group, placement: [[f32; 4]; 4]) {
        let members = self.groups.get(&group).filter(|it| !it.has_owner);
        self.moved_roots.extend(members.map(|it| (it.root, Mat4::from_cols_array_2d(&placement))));
    }

    /// A scene's entity stands for any number of Bevy's, so the same share of those goes.
    fn despawn(&mut self, group: Group, indices: Range<u32>) {
        let count = self.groups.get(&group).map_or(0, |members| members.all.len() as u64);
        let keep = (count * u64::from(indices.start) / u64::from(indices.end)) as usize;
        self.backlog.push_back(Job::Despawn { group, keep });
    }

    fn end(&mut self, group: Group) {
        if let Some(members) = self.groups.remove(&group) {
            members::despawn(&mut self.world, members.root);
            self.assets.discard(members);
        }
    }

    fn is_behind(&self) -> bool {
        !self.backlog.is_empty()
    }

    fn catch_up(&mut self) {
        self.work_off();
    }

    fn is_prepared(&mut self, group: Group) -> bool {
        let Some(members) = self.groups.get_mut(&group) else { return true };
        if members.parked > 0 {
            return false;
        }
        let Some(report) = self.report.as_ref().filter(|_| self.warm_up.is_on) else { return true };
        if members.is_shown && members.changes_views {
            return report.frame >= members.toggled_in
                && self.warm_up.has_all(&members.variants, report);
        }
        members.was_prepared =
            members.was_prepared || self.warm_up.has_all(&members.variants, report);
        members.was_prepared
    }

    fn set_environment(&mut self, environment: &Environment) {
        self.environment = Some(environment.clone());
    }
}
