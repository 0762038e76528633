//! `SceneManager`, its loads, and the `SceneLoader` component.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use hitchless::scene::{
    EntityId, Group, LoadOptions, SceneHost, SceneLoad, SceneLoader, SceneLoaderSettings, SceneRef,
    Scenes,
};
use mlua::{IntoLua, Lua, Result, Table, UserData, UserDataFields, UserDataMethods, Value};

use crate::args::{Arg, Args, assigned, borrow, wait_method};
use crate::assets::{priority, texts};
use crate::module::Module;

impl Arg for SceneRef {
    const EXPECTED: &str = "a scene's name, path or id";
    fn from(value: &Value) -> Option<Self> {
        let by_id = || Some(u32::try_from(<u64 as Arg>::from(value)?).ok()?.into());
        <String as Arg>::from(value).map(|text| text.as_str().into()).or_else(by_id)
    }
}

impl<const N: usize> Arg for [f32; N] {
    const EXPECTED: &str = if N == 3 { "three numbers" } else { "four numbers" };
    fn from(value: &Value) -> Option<Self> {
        let items = value
            .as_table()?
            .sequence_values()
            .map(|item| Some(<f64 as Arg>::from(&item.ok()?)? as f32));
        items.collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

fn options(args: &mut Args<'_>) -> Result<LoadOptions> {
    let Some(table) = args.take::<Option<Table>>("options")? else {
        return Ok(LoadOptions::default());
    };
    let mut options = LoadOptions::default();
    for pair in table.pairs::<Value, Value>() {
        let (key, value) = pair?;
        let key = key.to_string()?;
        match key.as_str() {
            "allowActivation" => options.allow_activation = args.convert(&key, &value)?,
            "strict" => options.strict = args.convert(&key, &value)?,
            "unloadFirst" => options.unload_first = args.convert(&key, &value)?,
            "showAtOnce" => options.show_at_once = args.convert(&key, &value)?,
            "applyEnvironment" => options.apply_environment = args.convert(&key, &value)?,
            "persistent" => options.persistent = args.convert(&key, &value)?,
            "position" => options.transform.position = args.convert(&key, &value)?,
            "rotation" => options.transform.rotation = args.convert(&key, &value)?,
            "scale" => options.transform.scale = args.convert(&key, &value)?,
            "priority" => options.priority = priority(args, args.convert(&key, &value)?)?,
            _ => {
                return Err(args.refuse("options", format_args!("without the unknown key '{key}'")));
            }
        }
    }
    Ok(options)
}

pub(crate) fn register<H: SceneHost>(
    lua: &Lua,
    runtime: &Table,
    scenes: &Rc<RefCell<Scenes>>,
    host: &Rc<RefCell<H>>,
) -> Result<()> {
    let module = Module::new(lua, runtime, "SceneManager")?;
    module.function("loadScene", &(scenes.clone(), host.clone()), |_, (scenes, host), args| {
        let (scene, mut scenes): (SceneRef, _) = (args.take("scene")?, borrow(scenes)?);
        Ok(Load(scenes.load_scene_with(&mut *borrow(host)?, scene, options(args)?)))
    })?;
    module.function("loadAsync", scenes, |_, scenes, args| {
        let scene: SceneRef = args.take("scene")?;
        Ok(Load(borrow(scenes)?.load_async_with(scene, options(args)?)))
    })?;
    module.function("loadAdditiveAsync", scenes, |_, scenes, args| {
        let scene: SceneRef = args.take("scene")?;
        Ok(Load(borrow(scenes)?.load_additive_async_with(scene, options(args)?)))
    })?;
    module.function("unload", scenes, |_, scenes, args| {
        Ok(borrow(scenes)?.unload(Group::from_bits(args.take("group")?)))
    })?;
    module.function("setPriority", scenes, |_, scenes, args| {
        let (group, name) = (Group::from_bits(args.take("group")?), args.take("priority")?);
        let priority = priority(args, Some(name))?;
        borrow(scenes).map(|mut scenes| scenes.set_priority(group, priority))
    })?;
    module.function("setLoadingScene", scenes, |_, scenes, args| {
        let scene = args.take::<Option<SceneRef>>("scene")?;
        borrow(scenes).map(|mut scenes| match scene {
            Some(scene) => scenes.set_loading_scene(scene),
            None => scenes.clear_loading_scene(),
        })
    })?;
    module.getter("loadingDelay", scenes, |scenes| {
        Ok(borrow(scenes)?.loading_delay().as_secs_f64())
    })?;
    module.setter("loadingDelay", scenes, |scenes, args| {
        let delay = Duration::try_from_secs_f64(args.take("value")?)
            .map_err(|_| args.refuse("value", "seconds from 0"))?;
        borrow(scenes).map(|mut scenes| scenes.set_loading_delay(delay))
    })?;
    module.getter("waitForZones", scenes, |scenes| Ok(borrow(scenes)?.wait_for_zones()))?;
    module.setter("waitForZones", scenes, |scenes, args| {
        let wait = args.take("value")?;
        borrow(scenes).map(|mut scenes| scenes.set_wait_for_zones(wait))
    })?;
    module.getter("waitForDetail", scenes, |scenes| Ok(borrow(scenes)?.wait_for_detail()))?;
    module.setter("waitForDetail", scenes, |scenes, args| {
        let wait = args.take("value")?;
        borrow(scenes).map(|mut scenes| scenes.set_wait_for_detail(wait))
    })?;
    module.getter("isSharp", scenes, |scenes| Ok(borrow(scenes)?.is_sharp()))?;
    module.function("moveOrigin", &(scenes.clone(), host.clone()), |_, (scenes, host), args| {
        let offset = [args.take("x")?, args.take("y")?, args.take("z")?];
        borrow(scenes)?.move_origin(&mut *borrow(host)?, offset);
        Ok(())
    })?;
    module.function("getOrigin", scenes, |_, scenes, _| {
        Ok(<(f64, f64, f64) as From<_>>::from(borrow(scenes)?.origin()))
    })?;
    module.function("getZoneProgress", scenes, |_, scenes, args| {
        let place: [f64; 3] = [args.take("x")?, args.take("y")?, args.take("z")?];
        let zones = borrow(scenes)?.zone_progress(place.map(|at| at as f32));
        Ok((zones.progress(), zones.failed))
    })?;
    module.getter("loading", scenes, |scenes| Ok(borrow(scenes)?.is_loading()))?;
    module.getter("loadingProgress", scenes, |scenes| Ok(borrow(scenes)?.loading_progress()))?;
    module.getter("currentScene", scenes, |scenes| {
        Ok(borrow(scenes)?.current_scene().map(|(_, name)| name.to_owned()))
    })?;
    module.function("holdLoading", scenes, |_, scenes, _| {
        borrow(scenes).map(|mut scenes| scenes.hold_loading())
    })?;
    module.function("releaseLoading", scenes, |_, scenes, _| {
        borrow(scenes).map(|mut scenes| scenes.release_loading())
    })?;
    module.function("preloadScene", scenes, |_, scenes, args| {
        borrow(scenes)?.preload_scene(args.take::<SceneRef>("scene")?).map_err(mlua::Error::runtime)
    })?;
    module.function("getPreloadProgress", scenes, |_, scenes, args| {
        Ok(borrow(scenes)?.preload_progress(args.take::<SceneRef>("scene")?))
    })?;
    module.function("cancelPreload", scenes, |_, scenes, args| {
        let scene: SceneRef = args.take("scene")?;
        borrow(scenes).map(|mut scenes| scenes.cancel_preload(scene))
    })
}

struct Load(SceneLoad);

impl UserData for Load {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("progress", |_, load| Ok(load.0.progress()));
        fields.add_field_method_get("stage", |_, load| Ok(format!("{:?}", load.0.stage())));
        fields.add_field_method_get("isDone", |_, load| Ok(load.0.is_done()));
        fields.add_field_method_get("group", |_, load| Ok(load.0.group().to_bits()));
        fields.add_field_method_get("assetCount", |_, load| Ok(load.0.asset_count()));
        fields.add_field_method_get("assetsLoaded", |_, load| Ok(load.0.assets_loaded()));
        fields.add_field_method_get("error", |_, load| Ok(load.0.error().map(|e| e.to_string())));
        fields.add_field_method_get("problems", |_, load| Ok(texts(&load.0.problems())));
        fields.add_field_method_get("allowActivation", |_, load| Ok(load.0.allow_activation()));
        fields.add_field_method_set("allowActivation", |_, load, value| {
            assigned("allowActivation", &value).map(|allow| load.0.set_allow_activation(allow))
        });
        fields.add_field_function_get("wait", |lua, _| wait_method(lua));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        for (name, act) in
            [("activate", SceneLoad::activate as fn(&SceneLoad)), ("cancel", SceneLoad::cancel)]
        {
            methods.add_method(name, move |_, load, ()| {
                act(&load.0);
                Ok(())
            });
        }
    }
}

struct Component(Rc<RefCell<Scenes>>, EntityId);

pub(crate) fn component(
    lua: &Lua,
    scenes: &Rc<RefCell<Scenes>>,
    entity: EntityId,
) -> Result<Value> {
    let exists = borrow(scenes)?.scene_loader(entity).is_some();
    exists.then(|| Component(scenes.clone(), entity)).into_lua(lua)
}

impl Component {
    fn with<T>(&self, act: impl FnOnce(&mut SceneLoader<'_>) -> T) -> Result<T> {
        let gone = || mlua::Error::runtime("this SceneLoader's entity is gone");
        Ok(act(&mut borrow(&self.0)?.scene_loader(self.1).ok_or_else(gone)?))
    }

    fn add_setting<T: Arg + IntoLua + Clone + 'static>(
        fields: &mut impl UserDataFields<Self>,
        name: &'static str,
        field: fn(&mut SceneLoaderSettings) -> &mut T,
    ) {
        fields.add_field_method_get(name, move |_, own| {
            own.with(|loader| field(loader.settings()).clone())
        });
        fields.add_field_method_set(name, move |_, own, value| {
            let value = assigned(name, &value)?;
            own.with(|loader| *field(loader.settings()) = value)
        });
    }
}

impl UserData for Component {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        Self::add_setting(fields, "scene", |settings| &mut settings.scene);
        Self::add_setting(fields, "additive", |settings| &mut settings.additive);
        Self::add_setting(fields, "applyEnvironment", |settings| &mut settings.apply_environment);
        Self::add_setting(fields, "loadOnStart", |settings| &mut settings.load_on_start);
        Self::add_setting(fields, "activateWhenReady", |settings| {
            &mut settings.activate_when_ready
        });
        fields.add_field_method_get("progress", |_, own| own.with(|loader| loader.progress()));
        fields.add_field_method_get("finished", |_, own| own.with(|loader| loader.finished()));
        fields.add_field_method_get("group", |_, own| {
            own.with(|loader| loader.group().map(Group::to_bits))
        });
        fields.add_field_method_get("load", |_, own| {
            own.with(|loader| loader.load().cloned().map(Load))
        });
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("begin", |_, own, ()| own.with(|loader| loader.begin()));
        methods.add_method("activate", |_, own, ()| own.with(|loader| loader.activate()));
    }
}
