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

fn unfinished<T>(asset: &Dependency<T>) -> Option<hitchless::AssetId> {
    (!asset.state().is_done()).then(|| asset.id())
}

impl Job {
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
                EventKind::Ready | EventKind::Failed if !self.waiting.is_empty() => {
                    self.backlog.extend(self.waiting.remove(&event.id).into_iter().flatten());
                }
                EventKind::Reloaded => self.looks.outdate(event.id),
                _ => {}
            }
        }
    }

    pub(super) fn work_off(&mut self) {
        self.charged = Duration::ZERO;
        for _ in 0..STEP_ENTITIES {
            let Some(mut job) = self.backlog.pop_front() else { return };
            if let Some(asset) = job.awaited() {
                self.waiting.entry(asset).or_default().push(job);
            } else if self.advance(&mut job).is_some() {
                self.backlog.push_front(job);
            }
            if self.charged >= STEP_CHARGE {
                return;
            }
        }
    }

    /// Does about one entity's worth. `None` once the job is done, or its entities are gone.
    fn advance(&mut self, job: &mut Job) -> Option<()> {
        match job {
            Job::Dress(bare) => return self.dress(bare),
            Job::Expand { content, entity, mirrored, assembly } => {
                if assembly.is_none() {
                    *assembly = Assembly::new(content.clone());
                }
                let Some(assembly) = assembly else {
                    let marker = self.looks.missing_model(&mut self.world);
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
                *next += 1;
                let look = Look::of_file(material.as_ref()).unwrap_or(Look::Ground);
                self.draw(*group, *entity, part, (&look, *mirrored), Transform::IDENTITY)?;
            }
            Job::Toggle(group) => {
                self.groups.get_mut(group)?.toggle_next(&mut self.world).then_some(())?;
                self.charge(self.costs.toggle);
            }
            Job::Despawn { group, keep } => {
                self.groups.get_mut(group)?.despawn_next(&mut self.world, *keep).then_some(())?;
                self.charge(self.costs.despawn);
            }
        }
        Some(())
    }
}
