//! Serves [`Hitchless::load_asset`](crate::Hitchless::load_asset): the parts of a model, by their labels.

use std::any::{Any, TypeId, type_name};
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use bevy::asset::UntypedAssetId;
use bevy::prelude::*;
use hitchless::__private::{Promise, did_you_mean, lock};
use hitchless::scene::{SceneRef, Scenes};
use hitchless::{AnyHandle, Error, ErrorKind, Event, EventKind, Model, Result, Want};

use crate::convert::Blueprint;
use crate::costs::Chore;
use crate::host::{Host, Look};
use crate::paths::{self, Label};
use crate::tracked::{self, WeakHandle};

type ByName<T> = bevy::platform::collections::HashMap<Box<str>, T>;

/// What a model holds, under the names that Bevy's `Gltf` has. For a scene file it is empty. Either way,
/// all that the scene needs stays loaded while this is held, and nothing is spawned.
#[derive(Asset, TypePath, Clone, Debug, Default)]
#[non_exhaustive]
pub struct Contents {
    /// Each can be given to a [`StreamedScene`](crate::StreamedScene).
    pub scenes: Vec<SceneRef>,
    /// Those that have names.
    pub named_scenes: ByName<SceneRef>,
    /// In the order of the file.
    pub animations: Vec<Handle<AnimationClip>>,
    /// Those that have names.
    pub named_animations: ByName<Handle<AnimationClip>>,
    /// In the order of the file.
    pub materials: Vec<Handle<StandardMaterial>>,
    /// Those that have names.
    pub named_materials: ByName<Handle<StandardMaterial>>,
}

/// An asset of any type, with that type's name.
type Made = (Box<dyn Any>, &'static str);

fn made<A: Asset>(asset: A) -> Made {
    (Box::new(asset), type_name::<A>())
}

/// The game's end of a request.
trait Target: Send {
    fn is_held(&self) -> bool;
    /// The first result goes through Bevy's server, and a later one takes its place.
    fn deliver(&mut self, world: &mut World, path: &str, result: Result<Made>);
}

struct TargetOf<A: Asset>(WeakHandle, Option<Promise<A>>);

impl<A: Asset> Target for TargetOf<A> {
    fn is_held(&self) -> bool {
        self.0.upgrade::<A>().is_some()
    }

    fn deliver(&mut self, world: &mut World, path: &str, result: Result<Made>) {
        let result = result.and_then(|(asset, name)| {
            let cause =
                || format!("it gives a {name}, and was asked for as a {}", type_name::<A>());
            asset.downcast::<A>().map(|it| *it).map_err(|_| Error::new(ErrorKind::Other, cause()))
        });
        match (self.1.take(), result.map_err(|error| error.in_file(path)), self.0.upgrade()) {
            (Some(promise), result, _) => promise.keep(result),
            (None, Ok(asset), Some(handle)) => crate::images::insert(world, &handle, asset),
            (None, Err(error), _) => error!("{error}"),
            (None, Ok(_), None) => {}
        }
    }
}

struct Request {
    /// As the game gave it.
    path: String,
    target: Box<dyn Target>,
    /// Once it is started: the model that it is a part of, and the scene that it keeps loaded.
    model: Option<hitchless::Handle<Model>>,
    scene: Option<AnyHandle>,
}

#[derive(Default)]
struct Table {
    by_path: HashMap<(TypeId, String), (WeakHandle, UntypedAssetId)>,
    requests: HashMap<UntypedAssetId, Request>,
    to_start: VecDeque<UntypedAssetId>,
}

/// The requests whose handles the game holds. Usable on any thread.
#[derive(Clone, Default)]
pub(crate) struct Labels(Arc<Mutex<Table>>);

impl Labels {
    pub(crate) fn request<A: Asset>(&self, server: &AssetServer, path: &str) -> Handle<A> {
        let (table, key) = (&mut *lock(&self.0), (TypeId::of::<A>(), path.to_owned()));
        let known = table.by_path.get(&key).and_then(|(weak, _)| weak.upgrade());
        // Asking again for what has failed tries again.
        if let Some(handle) = known.filter(|handle| !server.load_state(handle).is_failed()) {
            return handle;
        }
        let (handle, promise) = tracked::pending::<A>(server);
        let (id, target) =
            (handle.id().untyped(), TargetOf(WeakHandle::new(&handle), Some(promise)));
        let request =
            Request { path: key.1.clone(), target: Box::new(target), model: None, scene: None };
        table.by_path.insert(key, (WeakHandle::new(&handle), id));
        table.requests.insert(id, request);
        table.to_start.push_back(id);
        handle
    }

    /// Starts the oldest request that has not been started. False if there is none.
    pub(crate) fn start_next(&self, scenes: &Scenes, host: &mut Host) -> bool {
        let table = &mut *lock(&self.0);
        let Some(id) = table.to_start.pop_front() else { return false };
        let Some(request) = table.requests.get_mut(&id) else { return true };
        let (labels, dispatcher) = (self.clone(), host.assets.dispatcher());
        let deliver = move |outcome: Result<()>| {
            dispatcher.post_with(move |host: &mut Host| labels.deliver(host, id, outcome));
        };
        match request.start(scenes, host) {
            Ok(awaited) => awaited.on_done(deliver),
            Err(error) => deliver(Err(error)),
        }
        true
    }

    fn deliver(&self, host: &mut Host, id: UntypedAssetId, outcome: Result<()>) {
        let table = &mut *lock(&self.0);
        let Some(request) = table.requests.get_mut(&id).filter(|it| it.target.is_held()) else {
            return;
        };
        let result = outcome.and_then(|()| request.make(host));
        request.target.deliver(&mut host.world, &request.path, result);
        host.charge(Chore::Asset, 1.0);
    }

    /// Has the parts of each model that was reloaded made again.
    pub(crate) fn hear(&self, events: &[Event], assets: &hitchless::Assets) {
        for event in events.iter().filter(|event| event.kind == EventKind::Reloaded) {
            let is_of_it = |it: &Request| it.model.as_ref().is_some_and(|it| it.id() == event.id);
            for (&id, _) in lock(&self.0).requests.iter().filter(|(_, it)| is_of_it(it)) {
                let labels = self.clone();
                assets
                    .dispatcher()
                    .post_with(move |host: &mut Host| labels.deliver(host, id, Ok(())));
            }
        }
    }

    pub(crate) fn forget(&self, id: UntypedAssetId, host: &mut Host) {
        let table = &mut *lock(&self.0);
        let Some(request) = table.requests.remove(&id) else { return };
        if let Some(model) = request.model.filter(|_| request.scene.is_none()) {
            let reasons = host.undrawn_models.remove(model.path()).filter(|&reasons| reasons > 1);
            host.undrawn_models.extend(reasons.map(|it| (model.path().to_owned(), it - 1)));
        }
        let key = (id.type_id(), request.path);
        if table.by_path.get(&key).is_some_and(|(_, current)| *current == id) {
            table.by_path.remove(&key);
        }
    }
}

impl Request {
    fn label(&self) -> Result<Option<Label>> {
        paths::split(&self.path).1.map(Label::parse).transpose()
    }

    /// Returns what it has to wait for.
    fn start(&mut self, scenes: &Scenes, host: &mut Host) -> Result<AnyHandle> {
        let (file, label) = (paths::split(&self.path).0, self.label()?);
        if paths::is_model(&file) {
            let model = host
                .assets
                .request::<Model>(&file)
                .settings(scenes.model_settings().clone())
                .load();
            if !matches!(label, Some(Label::Material(_))) {
                model.set_want(Want::COARSEST);
            }
            self.model = Some(model.clone());
            if !matches!(label, None | Some(Label::Scene(_))) {
                *host.undrawn_models.entry(model.path().to_owned()).or_default() += 1;
                return Ok(model.into());
            }
        }
        let scene = scenes.request(paths::scene(self.path.as_str().into()));
        // Without a scene, `forget` would take it for a part.
        let scene = scene.inspect_err(|_| self.model = None)?;
        Ok(self.scene.insert(scene.into()).clone())
    }

    fn make(&self, host: &mut Host) -> Result<Made> {
        let Some(handle) = &self.model else { return Ok(made(Contents::default())) };
        let gone = || Error::new(ErrorKind::Other, "the game has removed it from Bevy's assets");
        let model = handle.get().ok_or_else(|| handle.error().unwrap_or_else(gone))?;
        let blueprint = Blueprint::of(&model).ok_or_else(gone)?;
        if self.scene.is_none() {
            handle.warnings().iter().for_each(|warning| warn!("{warning}"));
            handle.problems().iter().for_each(|problem| warn!("{problem}"));
        }
        Ok(match self.label()? {
            None | Some(Label::Scene(_)) => made(contents(host, handle, &model, &blueprint)),
            Some(Label::Animation(which)) => {
                let index = find("animation", &model.animations, |it| &it.name, &which)?;
                made(blueprint.clips[index].copy(&host.world).ok_or_else(gone)?)
            }
            Some(Label::Material(which)) => {
                let index = find("material", &model.materials, |it| &it.name, &which)?;
                made(
                    host.make_material(
                        &Look::Model(handle.id(), model.clone(), Some(index)),
                        false,
                    ),
                )
            }
            Some(Label::Primitive { mesh, primitive }) => {
                let mesh = find("mesh", &model.meshes, |it| &it.name, &mesh)?;
                let parts =
                    blueprint.parts.get(&(mesh, true)).or(blueprint.parts.get(&(mesh, false)));
                let parts = parts.map_or(&[][..], Vec::as_slice);
                let mesh = &parts[find("primitive", parts, |_| "", &primitive.to_string())?].mesh;
                host.charge(Chore::MeshMib, mesh.bytes as f64 / f64::from(1 << 20));
                made(mesh.copy(&host.world).ok_or_else(gone)?)
            }
            Some(Label::BindPoses(skin)) => {
                let skin = &model.skins[find("skin", &model.skins, |_| "", &skin.to_string())?];
                let poses: Vec<_> =
                    skin.inverse_bind_matrices.iter().map(Mat4::from_cols_array_2d).collect();
                made(bevy::mesh::skinning::SkinnedMeshInverseBindposes::from(poses))
            }
        })
    }
}

fn find<T>(what: &str, all: &[T], name: fn(&T) -> &str, wanted: &str) -> Result<usize> {
    let by_index = || wanted.parse().ok().filter(|&index| index < all.len());
    all.iter().position(|it| name(it) == wanted).or_else(by_index).ok_or_else(|| {
        let (count, hint) = (all.len(), did_you_mean(wanted, all.iter().map(name)));
        let cause = format!("the model has no {what} \"{wanted}\" among its {count}{hint}");
        Error::new(ErrorKind::NotFound, cause)
    })
}

fn contents(
    host: &mut Host,
    handle: &hitchless::Handle<Model>,
    model: &Arc<Model>,
    blueprint: &Blueprint,
) -> Contents {
    fn by_name<'a, T: Clone>(names: impl Iterator<Item = &'a String>, all: &[T]) -> ByName<T> {
        let named = names.zip(all).filter(|(name, _)| !name.is_empty());
        named.map(|(name, it)| (name.as_str().into(), it.clone())).collect()
    }
    let scene = |index: usize| SceneRef::of_model(handle.path(), &index.to_string());
    let scenes: Vec<_> = (0..model.scenes.len()).map(scene).collect();
    let animations: Vec<_> = blueprint.clips.iter().map(|clip| clip.handle.clone()).collect();
    blueprint.clips.iter().for_each(|clip| host.install(&**clip));
    let material =
        |index| host.material(&Look::Model(handle.id(), model.clone(), Some(index)), false).0;
    let materials: Vec<_> = (0..model.materials.len()).map(material).collect();
    Contents {
        named_scenes: by_name(model.scenes.iter().map(|it| &it.name), &scenes),
        named_animations: by_name(model.animations.iter().map(|it| &it.name), &animations),
        named_materials: by_name(model.materials.iter().map(|it| &it.name), &materials),
        scenes,
        animations,
        materials,
    }
}
