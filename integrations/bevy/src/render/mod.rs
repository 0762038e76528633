//! The render world's part: it uploads within the budget, and tells the main world how far it is.

mod meshes;
mod pipelines;
mod textures;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bevy::prelude::*;
use bevy::render::mesh::RenderMesh;
use bevy::render::mesh::allocator::allocate_and_free_meshes;
use bevy::render::render_asset::{AssetExtractionSystems, prepare_assets};
use bevy::render::{ExtractSchedule, MainWorld, Render, RenderStartup, RenderSystems};
use hitchless::__private::lock;
use hitchless::{Budget, Texture, UploadPump};

use self::meshes::{MeshQueue, MeshWriter};
pub(crate) use self::meshes::{MeshUpload, Packed};

/// What the main world leaves for the render world in each frame.
#[derive(Resource, Default)]
pub(crate) struct Handover {
    /// The number of the main world's frame.
    pub(crate) frame: u64,
    pub(crate) images: Vec<(Handle<Image>, Image, Texture)>,
    pub(crate) unused_images: Vec<AssetId<Image>>,
    pub(crate) meshes: Vec<MeshUpload>,
    /// Meshes that are new in the main world, and on the GPU already.
    pub(crate) uploaded_meshes: Vec<AssetId<Mesh>>,
    /// `None` if nothing is left of this frame's.
    pub(crate) budget: Option<Budget>,
}

/// What the render world says of the last frame that it has drawn.
#[derive(Clone, Default)]
pub(crate) struct Report {
    /// As in [`Handover::frame`].
    pub(crate) frame: u64,
    /// What the uploads took, and when Bevy had prepared the assets and meshes, by the library's clock.
    pub(crate) upload_time: Duration,
    pub(crate) prepared_at: Duration,
    /// A bit for each kind of view that was drawn. Each kind needs pipelines of its own.
    pub(crate) views: u64,
    /// The ids of the pipelines that are being compiled.
    pub(crate) compiling: Vec<usize>,
}

/// In both worlds.
#[derive(Resource, Clone, Default)]
pub(crate) struct Reports(Arc<Mutex<Report>>);

impl Reports {
    pub(crate) fn latest(&self) -> Report {
        lock(&self.0).clone()
    }
}

#[derive(Resource)]
struct Uploads {
    pump: UploadPump,
    assets: hitchless::Assets,
    budget: Option<Budget>,
    /// Of this frame, so far.
    report: Report,
}

pub(crate) fn install(
    render_app: &mut SubApp,
    pump: UploadPump,
    assets: &hitchless::Assets,
    reports: Reports,
) {
    let extraction = (
        (take_handover, meshes::hide_uploaded).chain().before(AssetExtractionSystems),
        meshes::show_uploaded.after(AssetExtractionSystems),
    );
    let preparation = (
        meshes::announce.before(allocate_and_free_meshes),
        upload.after(prepare_assets::<RenderMesh>),
    );
    render_app
        .insert_resource(Uploads { pump, assets: assets.clone(), budget: None, report: default() })
        .insert_resource(reports)
        .init_resource::<textures::StandIns>()
        .init_resource::<MeshQueue>()
        .init_resource::<pipelines::Seen>()
        .add_systems(
            RenderStartup,
            (meshes::start_again, pipelines::start_again, textures::drop_stale_bind_groups),
        )
        .add_systems(ExtractSchedule, extraction)
        .add_systems(Render, textures::stand_in.in_set(RenderSystems::ExtractCommands))
        .add_systems(Render, preparation.in_set(RenderSystems::PrepareAssets))
        .add_systems(
            Render,
            note_prepared.after(RenderSystems::PrepareMeshes).before(RenderSystems::CreateViews),
        )
        .add_systems(
            Render,
            pipelines::survey
                .pipe(publish)
                .after(RenderSystems::Render)
                .before(RenderSystems::Cleanup),
        );
}

fn take_handover(
    mut main: ResMut<MainWorld>,
    mut uploads: ResMut<Uploads>,
    mut stand_ins: ResMut<textures::StandIns>,
    mut meshes: ResMut<MeshQueue>,
) {
    let mut from = main.resource_mut::<Handover>();
    stand_ins.new.append(&mut from.images);
    stand_ins.unused.append(&mut from.unused_images);
    meshes.take(&mut from);
    (uploads.report.frame, uploads.budget) = (from.frame, from.budget);
}

/// Meshes get the first half of the budget, and what the textures leave of the rest.
fn upload(mut uploads: ResMut<Uploads>, mut meshes: MeshWriter) {
    let Uploads { pump, assets, budget, report } = &mut *uploads;
    report.upload_time = Duration::ZERO;
    let Some(budget) = *budget else { return };
    let (start, mut mesh_bytes) = (assets.now(), budget.byte_cap() / 2);
    let spent = || assets.now().saturating_sub(start);

    let written = meshes.write(assets, mesh_bytes, || spent() < budget.time() / 2);
    mesh_bytes = mesh_bytes.saturating_sub(written);
    let rest = Budget::new(budget.time().saturating_sub(spent()));
    if let Some(overrun) = pump.pump(rest.with_byte_cap(budget.byte_cap().saturating_sub(written)))
    {
        debug!("an upload passed the budget: {overrun:?}");
    }
    if mesh_bytes > 0 && spent() < budget.time() / 4 * 3 {
        meshes.write(assets, mesh_bytes, || spent() < budget.time() / 4 * 3);
    }
    report.upload_time = spent();
}

fn note_prepared(mut uploads: ResMut<Uploads>) {
    uploads.report.prepared_at = uploads.assets.now();
}

fn publish(
    In((views, compiling)): In<(u64, Vec<usize>)>,
    uploads: Res<Uploads>,
    reports: Res<Reports>,
) {
    *lock(&reports.0) = Report { views, compiling, ..uploads.report };
}
