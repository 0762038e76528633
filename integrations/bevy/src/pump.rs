//! Pumps the library once a frame, and keeps all that the plugin does within one budget.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy::prelude::*;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use hitchless::Streamer;
use hitchless::scene::{SceneEvent, Scenes};
use hitchless::wgpu_29::WgpuUploader;

use crate::costs::LaterCosts;
use crate::environment::SceneEnvironment;
use crate::host::Host;
use crate::render::{Handover, Reports};
use crate::requests::Requests;
use crate::resource::Hitchless;
use crate::screen::{Loading, LoadingSettings};
use crate::swaps::SwappedImages;
use crate::timing::Timing;

/// What has happened to any scene, also to one that no entity has asked for, such as a zone's.
#[derive(Message, Clone, Debug, Deref)]
pub struct SceneMessage(pub SceneEvent);

pub(crate) fn begin_frame(
    mut timing: ResMut<Timing>,
    mut costs: ResMut<LaterCosts>,
    (settings, loading): (Res<LoadingSettings>, Res<Loading>),
    reports: Option<Res<Reports>>,
    mut host: NonSendMut<Host>,
) {
    let budget = settings.budget.filter(|_| loading.is_up).unwrap_or_else(|| host.assets.budget());
    let later = timing.begin_frame(budget, reports.map(|it| it.latest()).as_ref());
    if host.costs.end_frame(later, budget.time()) {
        host.assets.charge(budget.time() / 2);
    }
    host.costs.exchange(costs.bypass_change_detection());
}

/// Goes on with the device that Bevy has made in place of a lost one.
pub(crate) fn follow_device(
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
    (mut streamer, mut host): (NonSendMut<Streamer>, NonSendMut<Host>),
    mut has_seen_the_first: Local<bool>,
) {
    if device.is_changed() && std::mem::replace(&mut *has_seen_the_first, true) {
        streamer.replace_uploader(WgpuUploader::new(device.wgpu_device(), &queue));
        host.warm_up.forget_all();
        host.is_recovering = true;
    }
}

pub(crate) fn pump(world: &mut World) {
    let (Some(mut host), Some(mut scenes), Some(mut streamer)) = (
        world.remove_non_send::<Host>(),
        world.remove_non_send::<Scenes>(),
        world.remove_non_send::<Streamer>(),
    ) else {
        panic!("a system has removed Hitchless's `Scenes` or `Streamer` from the world");
    };
    let report = world.get_resource::<Reports>().map(Reports::latest);
    std::mem::swap(world, &mut host.world);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let frame = host.begin_frame(report);
        host.world.resource_mut::<Handover>().frame = frame;
        host.assets.charge(host.world.resource::<Timing>().owed_before_pump());
        host.advance_warm_up();
        scenes.pump(&mut streamer, &mut host);
    }));
    std::mem::swap(world, &mut host.world);
    world.resource_mut::<Timing>().note_pump(streamer.stats().last_charged);

    host.hear(streamer.events());
    world.resource::<Hitchless>().labels.hear(streamer.events(), &host.assets);
    world.resource_mut::<SwappedImages>().0 = std::mem::take(&mut host.swapped_images);
    if let Some(environment) = host.environment.take() {
        world.insert_resource(SceneEnvironment::new(world.resource(), &environment));
    }
    let loading = Loading { is_up: host.loading_screen_is_up, progress: scenes.loading_progress() };
    world.resource_mut::<Loading>().set_if_neq(loading);
    let events = scenes.events().to_vec();
    world.insert_non_send(host);
    world.insert_non_send(scenes);
    world.insert_non_send(streamer);
    if let Err(panic) = outcome {
        resume_unwind(panic);
    }
    events.into_iter().for_each(|event| announce(world, event));
}

fn announce(world: &mut World, event: SceneEvent) {
    match &event {
        SceneEvent::Failed { error, .. } => error!("{error}"),
        SceneEvent::Stalled { waiting_for: assets, .. } => {
            warn!("a scene is still waiting for {assets:?}")
        }
        SceneEvent::Unloaded { group, .. } => Requests::note_unloaded(world, *group),
        _ => {}
    }
    world.write_message(SceneMessage(event));
}

pub(crate) fn end_frame(mut timing: ResMut<Timing>, mut handover: ResMut<Handover>) {
    handover.budget = timing.end_systems();
}
