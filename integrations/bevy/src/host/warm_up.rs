//! Has Bevy compile pipelines before the entities that need them are shown.
//!
//! Bevy compiles a pipeline when a camera first sees something that needs it. So for a few frames there
//! is a stand-in, with the same kind of mesh and material, that every camera sees and that covers no pixel.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use bevy::camera::visibility::{NoFrustumCulling, RenderLayers};
use bevy::mesh::morph::MeshMorphWeights;
use bevy::mesh::skinning::{SkinnedMesh, SkinnedMeshInverseBindposes};
use bevy::prelude::*;

use super::LOADING_SCREEN_LAYER;
use crate::convert::material::Sketch;
use crate::render::Report;
use crate::shape::Shape;

/// Bevy asks for some pipelines only in an entity's second frame.
const FRAMES_TO_BE_SEEN: u64 = 2;

/// A kind of mesh with a kind of material.
#[derive(Clone)]
pub(super) struct Variant {
    pub(super) shape: Arc<Shape>,
    pub(super) material: Handle<StandardMaterial>,
}

impl Variant {
    pub(super) fn key(shape: &Shape, material_key: u64) -> u64 {
        shape.key ^ material_key
    }

    fn spawn_stand_in(&self, world: &mut World) -> Entity {
        let mesh = Mesh3d(world.add_asset(self.shape.sample()));
        let bind_poses = self
            .shape
            .is_skinned()
            .then(|| world.add_asset::<SkinnedMeshInverseBindposes>(vec![Mat4::IDENTITY]));
        let mut entity = world.spawn((
            Name::new("Pipeline warm-up"),
            (mesh, MeshMaterial3d(self.material.clone())),
            (NoFrustumCulling, RenderLayers::from_layers(&[0, LOADING_SCREEN_LAYER])),
            // Its triangles have no area, but a point has.
            Transform::from_xyz(0.0, -1e9, 0.0),
        ));
        let id = entity.id();
        if let Some(inverse_bindposes) = bind_poses.filter(|_| !entity.is_despawned()) {
            entity.insert(SkinnedMesh { inverse_bindposes, joints: vec![id] });
        }
        if self.shape.has_morph_targets && !entity.is_despawned() {
            entity.insert(MeshMorphWeights::Value { weights: vec![0.0] });
        }
        id
    }
}

#[derive(Default)]
struct Progress {
    /// The kinds of views for which its pipelines are there.
    views: u64,
    is_under_way: bool,
}

enum Trial {
    /// Its stand-in, and the frame by which that has been seen.
    Shown(Entity, u64),
    /// The views that saw it, and the pipelines that were being compiled then and still are.
    Compiling(u64, Vec<usize>),
}

#[derive(Default)]
pub(crate) struct WarmUp {
    pub(crate) is_on: bool,
    /// All three by the variant's key.
    progress: HashMap<u64, Progress>,
    waiting: VecDeque<(u64, Variant)>,
    trials: Vec<(u64, Trial)>,
}

impl WarmUp {
    /// Whether these can be drawn in the views that there are. It starts on those that cannot.
    pub(super) fn has_all(&mut self, variants: &HashMap<u64, Variant>, report: &Report) -> bool {
        let lacking =
            variants.iter().filter(|(key, it)| !self.has(**key, report, || (*it).clone()));
        lacking.count() == 0
    }

    /// Starts on what a model will need, while its textures still load.
    pub(super) fn start_early(
        &mut self,
        world: &mut World,
        shape: &Arc<Shape>,
        sketch: &Sketch,
        report: &Report,
    ) {
        let variant =
            || Variant { shape: shape.clone(), material: world.add_asset(sketch.material.clone()) };
        if self.is_on {
            self.has(Variant::key(shape, sketch.key), report, variant);
        }
    }

    fn has(&mut self, key: u64, report: &Report, variant: impl FnOnce() -> Variant) -> bool {
        let progress = self.progress.entry(key).or_default();
        let is_there = report.views & !progress.views == 0;
        if !is_there && !std::mem::replace(&mut progress.is_under_way, true) {
            self.waiting.push_back((key, variant()));
        }
        is_there
    }

    pub(super) fn is_compiling(&self) -> bool {
        !self.trials.is_empty()
    }

    /// A new device has no pipelines.
    pub(crate) fn forget_all(&mut self) {
        self.progress.values_mut().for_each(|progress| progress.views = 0);
    }

    /// Shows one more stand-in in each frame, since in a browser Bevy compiles on the game's thread.
    pub(super) fn advance(&mut self, world: &mut World, frame: u64, report: Option<&Report>) {
        let Some(report) = report else { return };
        self.trials.retain_mut(|(key, trial)| {
            if let Trial::Shown(stand_in, seen_by) = *trial
                && report.frame >= seen_by
            {
                super::members::despawn(world, stand_in);
                *trial = Trial::Compiling(report.views, report.compiling.clone());
            }
            let Trial::Compiling(views, pipelines) = trial else { return true };
            pipelines.retain(|id| report.compiling.contains(id));
            if pipelines.is_empty() {
                let progress = self.progress.entry(*key).or_default();
                *progress = Progress { views: progress.views | *views, is_under_way: false };
            }
            !pipelines.is_empty()
        });
        if let Some((key, variant)) = self.waiting.pop_front() {
            let seen_by = frame + FRAMES_TO_BE_SEEN - 1;
            self.trials.push((key, Trial::Shown(variant.spawn_stand_in(world), seen_by)));
        }
    }
}
