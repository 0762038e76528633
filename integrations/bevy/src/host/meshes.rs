//! Brings the meshes that workers have made into the world. A large one enters it once it is on the GPU.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use bevy::prelude::*;
use hitchless::__private::lock;

use super::Host;
use super::backlog::Awaited;
use crate::convert::{Arrival, Install, StagedMesh};
use crate::costs::Chore;
use crate::render::{Handover, MeshUpload};

/// For the first mesh of a shape, Bevy sets up an allocator, whose tables take megabytes.
const NEW_SLAB: std::time::Duration = std::time::Duration::from_millis(2);

/// The meshes that the render world is uploading, each with whether that is over.
pub(super) type MeshesInFlight =
    bevy::platform::collections::HashMap<AssetId<Mesh>, (Weak<StagedMesh>, Arc<AtomicBool>)>;

impl Host {
    pub(crate) fn receive(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Mesh { mesh, file, sketch } => {
                let is_wanted =
                    !self.is_recovering && !self.undrawn_models.contains_key(file.as_str());
                let Some(mesh) = mesh.upgrade().filter(|_| is_wanted) else { return };
                self.install_mesh(&mesh);
                if let Some((sketch, report)) = sketch.zip(self.report.as_ref()) {
                    self.warm_up.start_early(&mut self.world, &mesh.shape, &sketch, report);
                }
            }
            Arrival::Other(asset) => {
                if let Some(asset) = asset.upgrade() {
                    self.install(&*asset);
                }
            }
        }
    }

    /// Returns whether the world has it now. Otherwise it is on its way.
    pub(super) fn install_mesh(&mut self, mesh: &Arc<StagedMesh>) -> bool {
        if mesh.is_installed() {
            return true;
        }
        if self.report.is_some() && self.shapes.insert(mesh.shape.key) {
            self.assets.charge(NEW_SLAB);
        }
        let packed = lock(&mesh.packed).take();
        if let Some(packed) = packed.filter(|_| self.report.is_some()) {
            let (handle, is_over) = (mesh.handle.clone(), Arc::<AtomicBool>::default());
            self.meshes.insert(handle.id(), (Arc::downgrade(mesh), is_over.clone()));
            let upload = MeshUpload { handle, shape: mesh.shape.clone(), packed, is_over };
            self.world.resource_mut::<Handover>().meshes.push(upload);
            self.charge(Chore::Asset, 1.0);
        } else if !self.meshes.contains_key(&mesh.handle.id()) {
            self.install(&***mesh);
            self.charge(Chore::MeshMib, mesh.bytes as f64 / f64::from(1 << 20));
        }
        mesh.is_installed()
    }

    /// Installs those that are uploaded, and gives up those that nobody wants. If the renderer has
    /// stopped, the rest are left to Bevy.
    pub(super) fn land_meshes(&mut self) {
        let has_stopped = self.report.is_none();
        let ended = self.meshes.extract_if(|_, (mesh, is_over)| {
            has_stopped || mesh.strong_count() == 0 || is_over.load(SeqCst)
        });
        for (id, (mesh, is_over)) in ended.collect::<Vec<_>>() {
            let is_uploaded = is_over.swap(true, SeqCst);
            if mesh.upgrade().is_some_and(|mesh| mesh.install(&mut self.world)) && is_uploaded {
                self.world.resource_mut::<Handover>().uploaded_meshes.push(id);
            }
            self.resume(Awaited::Mesh(id));
        }
    }
}
