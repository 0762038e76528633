//! Gives a model's node what hangs on it, in the shape that Bevy's own loader does.

use std::f32::consts::PI;

use bevy::animation::AnimatedBy;
use bevy::camera::ScalingMode;
use bevy::camera::visibility::{DynamicSkinnedMeshBounds, NoAutoAabb};
use bevy::mesh::morph::{MeshMorphWeights, MorphWeights};
use bevy::mesh::skinning::SkinnedMesh;
use bevy::prelude::*;
use hitchless::Value;
use hitchless::model::{self, LightKind};
use hitchless::scene::Group;

use super::Host;
use super::assembly::{Bare, Placing};
use super::backlog::Step;
use super::looks::Look;
use super::members::Withheld;
use super::warm_up::Variant;
use crate::components::Extras;
use crate::convert::{Install, Notes, Part, mirrors, transform};
use crate::costs::Chore;

/// For a light whose file gives it no end.
const LIGHT_RANGE: f32 = 20.0;

impl Host {
    /// Spawns the node's next mesh, or at last adds all the rest. `None` once it is done.
    pub(super) fn dress(&mut self, bare: &mut Bare) -> Option<Step> {
        let Placing { content, model, blueprint, .. } = &*bare.placing;
        let layout = bare.placing.layout();
        let node = &model.nodes[layout.slots[bare.slot].node];
        let parts =
            node.mesh.map_or(&[][..], |mesh| &blueprint.parts[&(mesh, node.skin.is_some())]);
        if bare.drawn == parts.len() * node.instances.len().max(1) {
            self.finish(bare, node, parts);
            return None;
        }
        let part = &parts[bare.drawn % parts.len()];
        if !self.install_mesh(&part.mesh) {
            return Some(Step::Awaits(part.mesh.handle.id()));
        }
        let place = node.instances.get(bare.drawn / parts.len()).copied().unwrap_or_default();
        bare.drawn += 1;

        let own = Look::Model(content.model.id(), model.clone(), part.material);
        let look = Look::of_file(content.material.as_ref()).unwrap_or(own);
        let mirrored = bare.mirrored != mirrors(&place);
        let drawn =
            self.draw(content.group, bare.entity, part, (&look, mirrored), transform(&place))?;
        if part.morph_targets > 0 {
            self.insert(drawn, MeshMorphWeights::Reference(bare.entity));
        }
        if let Some((skin, skeleton)) =
            node.skin.zip(bare.skeleton.as_ref()).filter(|_| part.mesh.shape.is_skinned())
        {
            self.install(&*blueprint.skins[skin]);
            let joint =
                |node: &usize| layout.slot_of.get(node).map_or(bare.entity, |&at| skeleton[at]);
            let skin = SkinnedMesh {
                inverse_bindposes: blueprint.skins[skin].handle.clone(),
                joints: model.skins[skin].joints.iter().map(joint).collect(),
            };
            self.insert(drawn, (skin, DynamicSkinnedMeshBounds));
        }
        Some(Step::GoesOn)
    }

    /// `None` if it is gone: an observer may despawn it at any insert.
    fn insert(&mut self, entity: Entity, bundle: impl Bundle) -> Option<()> {
        self.world.get_entity_mut(entity).ok()?.insert(bundle);
        Some(())
    }

    pub(crate) fn install(&mut self, asset: &dyn Install) {
        if asset.install(&mut self.world) {
            self.charge(Chore::Asset, 1.0);
        }
    }

    /// Has an entity get Bevy's glTF components when it wakes.
    pub(super) fn annotate(&mut self, group: Group, entity: Entity, notes: Option<&Notes>) {
        if let Some(notes) = notes
            && let Some(members) = self.groups.get_mut(&group)
        {
            members.give(&mut self.world, entity, Withheld::Notes(notes.clone()));
        }
    }

    /// The part's mesh must be installed.
    pub(super) fn draw(
        &mut self,
        group: Group,
        parent: Entity,
        part: &Part,
        (look, mirrored): (&Look, bool),
        place: Transform,
    ) -> Option<Entity> {
        let (material, key) = self.material(look, mirrored);
        let key = Variant::key(&part.mesh.shape, key);
        let variant = || Variant { shape: part.mesh.shape.clone(), material: material.clone() };
        self.groups.get_mut(&group)?.variants.entry(key).or_insert_with(variant);
        // Without `NoAutoAabb` Bevy would walk the mesh again for each new entity.
        let mesh = (Mesh3d(part.mesh.handle.clone()), part.bounds, NoAutoAabb);
        let drawn =
            self.add(group, parent, (mesh, MeshMaterial3d(material), part.name.clone(), place))?;
        self.annotate(group, drawn, part.notes.as_ref());
        Some(drawn)
    }

    fn finish(&mut self, bare: &Bare, node: &model::Node, parts: &[Part]) -> Option<()> {
        let Placing { content, model, blueprint, .. } = &*bare.placing;
        let layout = bare.placing.layout();
        let slot = &layout.slots[bare.slot];
        self.annotate(content.group, bare.entity, slot.notes.as_ref());
        if node.extras != Value::Null {
            self.insert(bare.entity, Extras(node.extras.clone()))?;
        }
        if let Some(most) = parts.iter().map(|part| part.morph_targets).max().filter(|&n| n > 0) {
            let of_mesh = &model.meshes[node.mesh?].weights;
            let mut weights = if node.weights.is_empty() { of_mesh } else { &node.weights }.clone();
            weights.resize(most, 0.0);
            let weights = MorphWeights::new(weights, Some(parts[0].mesh.handle.clone())).ok()?;
            self.insert(bare.entity, weights)?;
        }
        if let Some(target) = slot.target {
            self.insert(bare.entity, (target, AnimatedBy(bare.top)))?;
        }
        let camera = node.camera.filter(|_| self.with_cameras).map(|at| &model.cameras[at]);
        if let Some(camera) = camera {
            let dormant = Camera { is_active: false, ..default() };
            self.insert(bare.entity, (Camera3d::default(), dormant, projection(camera)))?;
        }

        let members = self.groups.get_mut(&content.group)?;
        if !node.visible {
            members.give(&mut self.world, bare.entity, Withheld::Concealment);
        }
        if camera.is_some() && layout.first_camera == Some(slot.node) {
            members.give(&mut self.world, bare.entity, Withheld::ActiveCamera);
        }
        if slot.target.is_some() && slot.parent.is_none() {
            members.give(
                &mut self.world,
                bare.entity,
                Withheld::Player(blueprint.animations.clone()),
            );
            blueprint.clips.iter().for_each(|clip| self.install(&**clip));
        }
        let light = &model.lights[node.light?];
        let shining = self.light(content.group, bare.entity, light)?;
        self.annotate(content.group, shining, Notes::of_extras(&light.extras).as_ref());
        Some(())
    }

    fn light(&mut self, group: Group, parent: Entity, light: &model::Light) -> Option<Entity> {
        // glTF says that the colour is linear. Bevy's loader takes it as sRGB, and so do we.
        let (color, name) = (Color::srgb_from_array(light.color), Name::new(light.name.clone()));
        let (intensity, range) = (4.0 * PI * light.intensity, light.range.unwrap_or(LIGHT_RANGE));
        match light.kind {
            LightKind::Point => {
                self.add(group, parent, (name, PointLight { color, intensity, range, ..default() }))
            }
            LightKind::Spot { inner_angle, outer_angle } => {
                let radius = light.range.unwrap_or(0.0);
                let spot = SpotLight {
                    color,
                    intensity,
                    range,
                    radius,
                    inner_angle,
                    outer_angle,
                    ..default()
                };
                self.add(group, parent, (name, spot))
            }
            _ => {
                let sun = DirectionalLight { color, illuminance: light.intensity, ..default() };
                self.add(group, parent, (name, sun))
            }
        }
    }
}

fn projection(camera: &model::Camera) -> Projection {
    let usual = PerspectiveProjection { near: camera.near, ..default() };
    let far = camera.far.unwrap_or(usual.far);
    match camera.projection {
        model::Projection::Orthographic { half_width, .. } => {
            Projection::Orthographic(OrthographicProjection {
                near: camera.near,
                far,
                // As Bevy's loader has it, though glTF means twice this.
                scaling_mode: ScalingMode::FixedHorizontal { viewport_width: half_width },
                ..OrthographicProjection::default_3d()
            })
        }
        model::Projection::Perspective { y_fov, aspect_ratio } => {
            let aspect_ratio = aspect_ratio.unwrap_or(usual.aspect_ratio);
            Projection::Perspective(PerspectiveProjection {
                fov: y_fov,
                far,
                aspect_ratio,
                ..usual
            })
        }
        _ => Projection::Perspective(usual),
    }
}
