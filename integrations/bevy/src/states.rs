//! Moves a state on when a set of loads is done.

use std::sync::Arc;

use bevy::prelude::*;
use bevy::state::state::FreelyMutableState;
use hitchless::scene::Stage;

use crate::components::LoadProgress;

type SetState = Arc<dyn Fn(&mut World) + Send + Sync>;

fn setter<S: FreelyMutableState>(state: S) -> SetState {
    Arc::new(move |world| match world.get_resource_mut::<NextState<S>>() {
        Some(mut next) => next.set(state.clone()),
        None => error!("cannot go to {state:?}, since the app has no such state"),
    })
}

/// Sets a state once some loads have ended, and then removes itself. Meanwhile the [`LoadProgress`] of
/// its entity is that of them all, so give it an entity of its own.
///
/// ```
/// # use bevy::prelude::*;
/// # use hitchless_bevy::{Hitchless, StreamedScene, WhenLoaded};
/// # #[derive(States, Clone, Debug, PartialEq, Eq, Hash)]
/// # enum Game { Playing, Broken }
/// fn load(mut commands: Commands, hitchless: Res<Hitchless>) {
///     let level = commands.spawn(StreamedScene::new("level.glb")).id();
///     let map = hitchless.image("map.png");
///     commands.spawn(WhenLoaded::go_to(Game::Playing).scene(level).asset(&map).or_else(Game::Broken));
/// }
/// ```
#[derive(Component, Reflect, Clone)]
#[reflect(opaque, Component, Clone)]
#[require(LoadProgress)]
#[must_use]
pub struct WhenLoaded {
    next: SetState,
    after_failure: Option<SetState>,
    scenes: Vec<Entity>,
    assets: Vec<UntypedHandle>,
    /// How many of each, from the first, are known to be loaded.
    loaded: [usize; 2],
}

impl WhenLoaded {
    /// With nothing to wait for yet.
    pub fn go_to<S: FreelyMutableState>(state: S) -> Self {
        let (scenes, assets) = default();
        Self { next: setter(state), after_failure: None, scenes, assets, loaded: [0; 2] }
    }

    /// Waits for an entity's `StreamedScene` or `Preload`. A scene that is built and held counts as loaded,
    /// and one that is despawned as failed.
    pub fn scene(mut self, entity: Entity) -> Self {
        self.scenes.push(entity);
        self
    }

    /// Waits for an asset and its dependencies, whether Hitchless loads it or Bevy.
    pub fn asset<A: Asset>(mut self, handle: &Handle<A>) -> Self {
        self.assets.push(handle.clone().untyped());
        self
    }

    /// Goes to this state instead if a load has failed. Otherwise a failure counts as an end.
    pub fn or_else<S: FreelyMutableState>(self, state: S) -> Self {
        Self { after_failure: Some(setter(state)), ..self }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Loading(f64),
    Loaded,
    Failed,
}

/// Adds up the statuses of `items`, and moves `loaded` on. Returns the sum of their shares, how many have
/// ended, and whether any has failed.
fn tally<T>(items: &[T], loaded: &mut usize, status: impl Fn(&T) -> Status) -> (f64, usize, bool) {
    *loaded += items[*loaded..].iter().take_while(|it| status(it) == Status::Loaded).count();
    let start = (*loaded as f64, *loaded, false);
    items[*loaded..].iter().map(status).fold(start, |(sum, ended, failed), status| match status {
        Status::Loading(share) => (sum + share, ended, failed),
        _ => (sum + 1.0, ended + 1, failed || status == Status::Failed),
    })
}

pub(crate) fn advance(
    mut waits: Query<(Entity, &mut WhenLoaded, &mut LoadProgress)>,
    loads: Query<&LoadProgress, Without<WhenLoaded>>,
    server: Res<AssetServer>,
    mut commands: Commands,
) {
    let of_scene = |entity: &Entity| match loads.get(*entity).map(|it| (it.stage, it.fraction)) {
        Ok((Stage::Ready | Stage::Done, _)) => Status::Loaded,
        Ok((Stage::Failed | Stage::Cancelled, _)) | Err(_) => Status::Failed,
        Ok((_, fraction)) => Status::Loading(fraction),
    };
    let of_asset = |handle: &UntypedHandle| match server.get_recursive_dependency_load_state(handle)
    {
        Some(state) if state.is_failed() => Status::Failed,
        Some(state) if !state.is_loaded() => Status::Loading(0.0),
        // One that the server does not know was made in code.
        _ => Status::Loaded,
    };
    for (entity, wait, mut progress) in &mut waits {
        let wait = wait.into_inner();
        let scenes = tally(&wait.scenes, &mut wait.loaded[0], of_scene);
        let assets = tally(&wait.assets, &mut wait.loaded[1], of_asset);
        let (count, has_failed) = (wait.scenes.len() + wait.assets.len(), scenes.2 || assets.2);
        let set_state = match &wait.after_failure {
            Some(after_failure) if has_failed => after_failure.clone(),
            _ if scenes.1 + assets.1 == count => wait.next.clone(),
            _ => {
                let fraction = progress.fraction.max((scenes.0 + assets.0) / count as f64);
                progress.set_if_neq(LoadProgress { stage: Stage::Loading, fraction });
                continue;
            }
        };
        *progress = match has_failed {
            true => LoadProgress { stage: Stage::Failed, ..*progress },
            false => LoadProgress { stage: Stage::Done, fraction: 1.0 },
        };
        commands.entity(entity).remove::<WhenLoaded>();
        commands.queue(move |world: &mut World| set_state(world));
    }
}
