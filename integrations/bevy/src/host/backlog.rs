//! The work that the host has put off, an entity at a time.

use std::time::Duration;

use bevy::prelude::*;
use hitchless::model::Material;
use hitchless::scene::Group;
use hitchless::{Dependency, Event, EventKind, Terrain};

use super::Host;
use super::assembly::{Assembly, Bare, Content};
use super::looks::Look;
use crate::convert::{Part, transform};
use crate::costs::Chore;

/// A step of catching up ends with whichever of these it reaches first.
const STEP_ENTITIES: usize = 48;
const STEP_CHARGE: Duration = Duration::from_micros(100);

pub(super) enum Job {
    /// Spawns a model's nodes below an entity.
    Expand {
        content: Content,
        entity: Entity,
        mirrored: bool,
        assembly: Option<Assembly>,
    },
    Dress(Bare),
    /// Spawns a terrain's chunks below an entity.
    Ground {
        group: Group,
        entity: Entity,
        terrain: Dependency<Terrain>,
        material: Option<Dependency<Material>>,
        mirrored: bool,
        next: usize,
    },
    /// Brings a group's entities into line with whether it is shown.
    Toggle(Group),
    Despawn {
        group: Group,
        keep: usize,
    },
}

/// What follows a step of a job that is not done.
pub(super) enum Step {
    GoesOn,
    /// The upload of this mesh.
    Awaits(AssetId<Mesh>),
}

/// What a job is parked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Awaited {
    Asset(hitchless::AssetId),
    Mesh(AssetId<Mesh>),
}

fn unfinished<T>(asset: &Dependency<T>) -> Option<hitchless::AssetId> {
    (!asset.state().is_done()).then(|| asset.id())
}

impl Job {
    fn group(&self) -> Group {
        match self {
            Self::Expand { content, .. } => content.group,
            Self::Dress(bare) => bare.placing.content.group,
            Self::Ground { group, .. } | Self::Toggle(group) | Self::Despawn { group, .. } => {
                *group
            }
        }
    }

    fn awaited(&self) -> Option<hitchless::AssetId> {
        let (drawn, material) = match self {
            Self::Expand { content, .. } => (unfinished(&content.model), &content.material),
            Self::Dress(Bare { placing, .. }) => {
                (unfinished(&placing.content.model), &placing.content.material)
            }
            Self::Ground { terrain, material, .. } => (unfinished(terrain), material),
            Self::Toggle(_) | Self::Despawn { .. } => return None,
        };
        drawn.or_else(|| unfinished(material.as_ref()?))
    }
}

impl Host {
    /// Takes note of what happened in a pump.
    pub(crate) fn hear(&mut self, events: &[Event]) {
        for event in events {
            match event.kind {
                EventKind::Ready | EventKind::Failed => self.resume(Awaited::Asset(event.id)),
                EventKind::Reloaded | EventKind::Swapped => self.follow_change(event),
                _ => {}
            }
        }
    }

    fn park(&mut self, job: Job, awaited: Awaited) {
        if let Some(members) = self.groups.get_mut(&job.group()) {
            members.parked += 1;
            self.waiting.entry(awaited).or_default().push(job);
        }
    }

    pub(super) fn resume(&mut self, awaited: Awaited) {
        for job in self.waiting.remove(&awaited).into_iter().flatten() {
            if let Some(members) = self.groups.get_mut(&job.group()) {
                members.parked -= 1;
                self.backlog.push_back(job);
            }
        }
    }

    pub(super) fn work_off(&mut self) {
        self.charged = Duration::ZERO;
        for _ in 0..STEP_ENTITIES {
            let Some(mut job) = self.backlog.pop_front() else { return };
            if let Some(asset) = job.awaited() {
                self.park(job, Awaited::Asset(asset));
                continue;
            }
            match self.advance(&mut job) {
                Some(Step::GoesOn) => self.backlog.push_front(job),
                Some(Step::Awaits(mesh)) => self.park(job, Awaited::Mesh(mesh)),
                None => {}
            }
            if self.charged >= STEP_CHARGE {
                return;
            }
        }
    }

    /// Does about one entity's worth. `None` once the job is done, or its entities are gone.
    fn advance(&mut self, job: &mut Job) -> Option<Step> {
        match job {
            Job::Dress(bare) => return self.dress(bare),
            Job::Expand { content, entity, mirrored, assembly } => {
                if assembly.is_none() {
                    *assembly = self.assemble(content.clone(), None, *entity);
                }
                let Some(assembly) = assembly else {
                    let marker = self.missing_model();
                    self.add(content.group, *entity, marker);
                    return None;
                };
                let slot = assembly.next()?;
                let parent = slot.parent.map_or(*entity, |parent| assembly.entities[parent]);
                let place = transform(&assembly.placing.model.nodes[slot.node].transform);
                let node = self.add(content.group, parent, (place, slot.name.clone()))?;
                assembly.place(node, *mirrored != slot.mirrored, |bare| {
                    self.backlog.push_back(Job::Dress(bare))
                });
            }
            Job::Ground { group, entity, terrain, material, mirrored, next } => {
                let terrain = terrain.get()?;
                let part = terrain.attachment.as_ref()?.downcast_ref::<Vec<Part>>()?.get(*next)?;
                if !self.install_mesh(&part.mesh) {
                    return Some(Step::Awaits(part.mesh.handle.id()));
                }
                *next += 1;
                let look = Look::of_file(material.as_ref()).unwrap_or(Look::Ground);
                self.draw(*group, *entity, part, (&look, *mirrored), Transform::IDENTITY)?;
            }
            Job::Toggle(group) => {
                let members = self.groups.get_mut(group)?;
                members.toggled_in = self.frame;
                members.toggle_next(&mut self.world).then_some(())?;
                self.charge(Chore::Toggle, 1.0);
            }
            Job::Despawn { group, keep } => {
                self.groups.get_mut(group)?.despawn_next(&mut self.world, *keep).then_some(())?;
                self.charge(Chore::Despawn, 1.0);
            }
        }
        Some(Step::GoesOn)
    }
}
