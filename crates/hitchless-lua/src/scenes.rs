//! `SceneManager`, its loads, and the `SceneLoader` component.

use std::rc::Rc;
use std::time::Duration;

use hitchless::scene::{
    EntityId, Group, LoadOptions, SceneLoad, SceneLoader, SceneLoaderSettings, SceneRef, Scenes,
    notation,
};
use mlua::{
    Function, IntoLua, Lua, Result, Table, UserData, UserDataFields, UserDataMethods, Value,
};

use crate::args::{Arg, Args, assigned, refuse_other_fields, wait_method};
use crate::assets::{priority, texts};
use crate::game::Game;
use crate::module::Module;

impl Arg for SceneRef {
    const EXPECTED: &str = "a scene's name, path or id";
    fn from(value: &Value) -> Option<Self> {
        let by_id = || Some(u32::try_from(<u64 as Arg>::from(value)?).ok()?.into());
        <String as Arg>::from(value).map(|text| text.as_str().into()).or_else(by_id)
    }
}

/// One number, or a list of them.
fn numbers(value: &Value) -> Option<Vec<f32>> {
    let number = |value: &Value| Some(<f64 as Arg>::from(value)? as f32);
    match value.as_table() {
        Some(list) => list.sequence_values().map(|item| number(&item.ok()?)).collect(),
        None => Some(vec![number(value)?]),
    }
}

impl Arg for [f32; 3] {
    const EXPECTED: &str = "three numbers";
    fn from(value: &Value) -> Option<Self> {
        numbers(value)?.try_into().ok()
    }
}

struct Rotation([f32; 4]);

impl Arg for Rotation {
    const EXPECTED: &str = notation::A_ROTATION;
    fn from(value: &Value) -> Option<Self> {
        notation::rotation(&numbers(value)?).map(Self)
    }
}

struct Scale([f32; 3]);

impl Arg for Scale {
    const EXPECTED: &str = notation::A_SCALE;
    fn from(value: &Value) -> Option<Self> {
        notation::scale(&numbers(value)?).map(Self)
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
            "rotation" => options.transform.rotation = args.convert::<Rotation>(&key, &value)?.0,
            "scale" => options.transform.scale = args.convert::<Scale>(&key, &value)?.0,
            "priority" => options.priority = priority(args, args.convert(&key, &value)?)?,
            _ => {
                return Err(args.refuse("options", format_args!("without the unknown key '{key}'")));
            }
        }
    }
    Ok(options)
}

pub(crate) fn register(lua: &Lua, runtime: &Table, game: &Rc<dyn Game>) -> Result<()> {
    let module = Module::new(lua, runtime, "SceneManager")?;
    module.function("loadScene", game, |_, game, args| {
        game.load_scene(args.take("scene")?, options(args)?).map(Load)
    })?;
    module.function("loadAsync", game, |_, game, args| {
        let (scene, options) = (args.take::<SceneRef>("scene")?, options(args)?);
        game.with_scenes(|scenes| Load(scenes.load_async_with(scene, options)))
    })?;
    module.function("loadAdditiveAsync", game, |_, game, args| {
        let (scene, options) = (args.take::<SceneRef>("scene")?, options(args)?);
        game.with_scenes(|scenes| Load(scenes.load_additive_async_with(scene, options)))
    })?;
    module.function("unload", game, |_, game, args| {
        let group = Group::from_bits(args.take("group")?);
        game.with_scenes(|scenes| scenes.unload(group))
    })?;
    module.function("setPriority", game, |_, game, args| {
        let (group, name) = (Group::from_bits(args.take("group")?), args.take("priority")?);
        let priority = priority(args, Some(name))?;
        game.with_scenes(|scenes| scenes.set_priority(group, priority))
    })?;
    module.function("getSceneLoader", game, |lua, game, args| {
        let group = Group::from_bits(args.take("group")?);
        let index = args.take::<u64>("index")?.try_into().unwrap_or(u32::MAX);
        component(lua, game, EntityId { group, index })
    })?;
    module.function("setLoadingScene", game, |_, game, args| {
        let scene = args.take::<Option<SceneRef>>("scene")?;
        game.with_scenes(|scenes| match scene {
            Some(scene) => scenes.set_loading_scene(scene),
            None => scenes.clear_loading_scene(),
        })
    })?;
    module.getter("loadingDelay", game, |game| {
        game.with_scenes(|scenes| scenes.loading_delay().as_secs_f64())
    })?;
    module.setter("loadingDelay", game, |game, args| {
        let delay = Duration::try_from_secs_f64(args.take("value")?)
            .map_err(|_| args.refuse("value", "seconds from 0"))?;
        game.with_scenes(|scenes| scenes.set_loading_delay(delay))
    })?;
    module.getter("waitForZones", game, |game| game.with_scenes(|it| it.wait_for_zones()))?;
    module.setter("waitForZones", game, |game, args| {
        let wait = args.take("value")?;
        game.with_scenes(|scenes| scenes.set_wait_for_zones(wait))
    })?;
    module.getter("waitForDetail", game, |game| game.with_scenes(|it| it.wait_for_detail()))?;
    module.setter("waitForDetail", game, |game, args| {
        let wait = args.take("value")?;
        game.with_scenes(|scenes| scenes.set_wait_for_detail(wait))
    })?;
    module.getter("isSharp", game, |game| game.with_scenes(|scenes| scenes.is_sharp()))?;
    module.function("moveOrigin", game, |_, game, args| {
        game.move_origin([args.take("x")?, args.take("y")?, args.take("z")?])
    })?;
    module.function("getOrigin", game, |_, game, _| {
        let [x, y, z] = game.with_scenes(|scenes| scenes.origin())?;
        Ok((x, y, z))
    })?;
    module.function("getZoneProgress", game, |_, game, args| {
        let place: [f64; 3] = [args.take("x")?, args.take("y")?, args.take("z")?];
        let zones = game.with_scenes(|scenes| scenes.zone_progress(place.map(|at| at as f32)))?;
        Ok((zones.progress(), zones.failed))
    })?;
    module.getter("loading", game, |game| game.with_scenes(|scenes| scenes.is_loading()))?;
    module.getter("loadingProgress", game, |game| game.with_scenes(|it| it.loading_progress()))?;
    module.getter("currentScene", game, |game| {
        game.with_scenes(|scenes| scenes.current_scene().map(|(_, name)| name.to_owned()))
    })?;
    for (name, set, note) in [
        ("holdLoading", Scenes::hold_loading as fn(&mut Scenes), "note_holder"),
        ("releaseLoading", Scenes::release_loading, "forget_holder"),
    ] {
        let note: Function = runtime.get(note)?;
        module.function(name, game, move |_, game, _| {
            game.with_scenes(set)?;
            note.call::<()>(())
        })?;
    }
    runtime.set("release_loading", module.table.get::<Function>("releaseLoading")?)?;
    module.function("preloadScene", game, |_, game, args| {
        let scene: SceneRef = args.take("scene")?;
        game.with_scenes(|scenes| scenes.preload_scene(scene))?.map_err(mlua::Error::runtime)
    })?;
    module.function("getPreloadProgress", game, |_, game, args| {
        let scene: SceneRef = args.take("scene")?;
        game.with_scenes(|scenes| {
            let progress = scenes.preload_progress(scene.clone());
            (progress, scenes.preload_error(scene).map(|error| error.to_string()))
        })
    })?;
    module.function("cancelPreload", game, |_, game, args| {
        let scene: SceneRef = args.take("scene")?;
        game.with_scenes(|scenes| scenes.cancel_preload(scene))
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
        refuse_other_fields(methods, "a load", &["allowActivation"]);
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

struct Component(Rc<dyn Game>, EntityId);

pub(crate) fn component(lua: &Lua, game: &Rc<dyn Game>, entity: EntityId) -> Result<Value> {
    let exists = game.with_scenes(|scenes| scenes.scene_loader(entity).is_some())?;
    exists.then(|| Component(game.clone(), entity)).into_lua(lua)
}

impl Component {
    fn with<T>(&self, act: impl FnOnce(&mut SceneLoader<'_>) -> T) -> Result<T> {
        let result = self.0.with_scenes(|scenes| scenes.scene_loader(self.1).as_mut().map(act))?;
        result.ok_or_else(|| mlua::Error::runtime("this SceneLoader's entity is gone"))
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
        let settable =
            &["scene", "additive", "applyEnvironment", "loadOnStart", "activateWhenReady"];
        refuse_other_fields(methods, "a SceneLoader", settable);
        methods.add_method("begin", |_, own, ()| own.with(|loader| loader.begin()));
        methods.add_method("activate", |_, own, ()| own.with(|loader| loader.activate()));
    }
}
