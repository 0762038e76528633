//! Runs the `Script` components of what is shown, each in an environment of its own.

mod additions;
mod entity;
mod modules;
mod review;
mod slips;
mod tokens;
mod watchdog;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use hitchless::scene::{EntityId, Group, SceneEvent, SceneLoad, Scenes};
use hitchless::{Streamer, Value};
use hitchless_lua::mlua::prelude::*;
use hitchless_lua::{Bindings, describe, mlua};

use self::additions::Additions;
use self::entity::EntityRef;
use self::modules::Modules;
pub(crate) use self::review::review;
use self::watchdog::Watchdog;
use crate::components::Component;
use crate::input::{Input, Inputs};
use crate::script_file::Script;
use crate::stage::Stage;

const STARTS_IN_A_FRAME: usize = 64;

pub(crate) struct Scripts {
    lua: Lua,
    bindings: Rc<Bindings>,
    stage: Rc<RefCell<Stage>>,
    running: BTreeMap<EntityId, (Arc<Script>, LuaTable)>,
    modules: Rc<Modules>,
    additions: Additions,
    keys: LuaTable,
    watchdog: Watchdog,
}

impl Scripts {
    pub(crate) fn new(
        streamer: &Rc<RefCell<Streamer>>,
        scenes: &Rc<RefCell<Scenes>>,
        stage: &Rc<RefCell<Stage>>,
    ) -> LuaResult<Self> {
        // A project may come from anywhere, so its scripts get no files and no processes.
        let libraries = LuaStdLib::COROUTINE
            | LuaStdLib::MATH
            | LuaStdLib::STRING
            | LuaStdLib::TABLE
            | LuaStdLib::UTF8;
        let lua = Lua::new_with(libraries, Default::default())?;
        ["dofile", "load", "loadfile"]
            .iter()
            .try_for_each(|name| lua.globals().set(*name, LuaNil))?;
        let print = lua.create_function(|_, values: LuaVariadic<LuaValue>| {
            let texts = values.iter().map(LuaValue::to_string).collect::<LuaResult<Vec<_>>>()?;
            eprintln!("{}", texts.join(" ").replace(char::is_control, " "));
            Ok(())
        })?;
        let (keys, watchdog) = (lua.create_table()?, Watchdog::install(&lua)?);
        lua.globals().set("print", print).and(lua.globals().set("keys", &keys))?;
        let bindings = Rc::new(Bindings::register(&lua, streamer, scenes, stage)?);
        let modules = Modules::install(&lua, streamer.borrow().assets(), &bindings)?;
        let additions = Additions::install(&lua, &bindings)?;
        Ok(Self {
            lua,
            bindings,
            stage: stage.clone(),
            running: BTreeMap::new(),
            modules,
            additions,
            keys,
            watchdog,
        })
    }

    /// After each pump, with the groups that have begun to be built again.
    pub(crate) fn hear(&mut self, events: &[SceneEvent], rebuilt: Vec<(Group, SceneLoad)>) {
        self.additions.hear(events, rebuilt);
    }

    /// One frame. Returns the errors in scripts.
    pub(crate) fn update(
        &mut self,
        scenes: &RefCell<Scenes>,
        inputs: &Inputs,
        clicked: &[EntityId],
        seconds: f32,
    ) -> Vec<String> {
        self.watchdog.start_frame();
        let mut errors = self.start_and_stop(scenes);
        for input in &inputs.new {
            if let Input::Key(key, is_down) = input {
                errors.extend(
                    self.keys
                        .set(key.as_str(), is_down.then_some(true))
                        .err()
                        .map(|e| describe(&e)),
                );
            }
        }
        for (id, (_, own)) in &self.running {
            let spawn =
                |name: &str, args: LuaMultiValue| match own.raw_get::<Option<LuaFunction>>(name)? {
                    Some(body) => self
                        .lua
                        .globals()
                        .get::<LuaTable>("Engine")?
                        .call_function("spawn", (body, args)),
                    None => Ok(()),
                };
            let outcome = self.bindings.as_owner(own, || {
                spawn("onStart", LuaMultiValue::new()).and(own.raw_set("onStart", LuaNil))?;
                for input in &inputs.new {
                    if let Input::Key(key, is_down) = input
                        && { scenes.borrow().gets_input(id.group, !is_down) }
                    {
                        spawn("onKey", (key.as_str(), *is_down).into_lua_multi(&self.lua)?)?;
                    }
                }
                clicked
                    .iter()
                    .filter(|it| *it == id)
                    .try_for_each(|_| spawn("onClick", LuaMultiValue::new()))?;
                // With async loading off, a script before may have changed the scene.
                let is_shown = self.stage.borrow().shown.contains_key(&id.group);
                let update = own.raw_get::<Option<LuaFunction>>("onUpdate")?.filter(|_| is_shown);
                // One that has failed would fail in every frame.
                update
                    .map_or(Ok(()), |update| update.call(seconds))
                    .inspect_err(|_| drop(own.raw_set("onUpdate", LuaNil)))
            });
            errors.extend(outcome.err().map(|error| describe(&error)));
        }
        errors.extend(self.bindings.update());
        errors
    }

    /// Also starts anew a script whose file has been reloaded.
    fn start_and_stop(&mut self, scenes: &RefCell<Scenes>) -> Vec<String> {
        let (stage, mut errors, mut due) = (self.stage.borrow(), Vec::new(), Vec::new());
        for (&group, cast) in &stage.shown {
            for &(index, ref component) in &cast.components {
                let Component::Script(file, properties) = component else { continue };
                let id = EntityId { group, index };
                let is_new = |script: &Arc<Script>| {
                    self.running.get(&id).is_none_or(|(old, _)| !Arc::ptr_eq(old, script))
                };
                if let Some(error) = file.error() {
                    errors.push(error.to_string());
                    if cast.is_cover {
                        // It may be the one that was to do this.
                        scenes.borrow_mut().release_loading();
                    }
                }
                if let Some(script) =
                    file.get().filter(is_new).filter(|_| due.len() < STARTS_IN_A_FRAME)
                {
                    due.push((id, script, file.clone(), properties.clone(), cast.is_cover));
                }
            }
        }
        let is_over = |id: &EntityId, _: &mut _| {
            !stage.shown.contains_key(&id.group) || due.iter().any(|it| it.0 == *id)
        };
        let over: Vec<_> = self.running.extract_if(.., is_over).collect();
        drop(stage);
        let ended: Vec<_> = over.iter().map(|(id, (_, own))| (id.group, own)).collect();
        self.additions.end(&ended, &mut scenes.borrow_mut());
        let mut outcomes: Vec<_> =
            over.iter().map(|(_, (_, own))| self.bindings.disown(own)).collect();
        outcomes.extend(due.into_iter().map(|(id, script, file, properties, is_cover)| {
            let own = new_globals(&self.lua)?;
            self.running.insert(id, (script.clone(), own.clone()));
            self.modules.learn_from(&script)?;
            if is_cover {
                self.bindings.release_loading_on_failure(&own)?;
            }
            own.set(
                "entity",
                EntityRef {
                    id,
                    stage: self.stage.clone(),
                    bindings: Rc::downgrade(&self.bindings),
                },
            )?;
            own.set("properties", to_lua(&self.lua, &properties)?)?;
            self.bindings
                .as_owner(&own, || run_file(&self.lua, &script.text, file.path(), &own).map(drop))
        }));
        errors.extend(outcomes.iter().filter_map(|outcome| outcome.as_ref().err().map(describe)));
        errors
    }

    /// Collects all garbage, and gives the bytes that are left.
    pub(crate) fn collect(&self) -> usize {
        drop(self.lua.gc_collect().and_then(|()| self.lua.gc_collect()));
        self.lua.used_memory()
    }
}

/// The globals of one script or module, behind which are those that all share.
fn new_globals(lua: &Lua) -> LuaResult<LuaTable> {
    let globals = lua.create_table()?;
    globals.set_metatable(Some(lua.create_table_from([("__index", lua.globals())])?))?;
    Ok(globals)
}

fn run_file(lua: &Lua, text: &str, path: &str, globals: &LuaTable) -> LuaResult<LuaValue> {
    let chunk = lua.load(text).set_name(format!("@{path}"));
    chunk.set_mode(mlua::chunk::ChunkMode::Text).set_environment(globals.clone()).call(())
}

fn to_lua(lua: &Lua, value: &Value) -> LuaResult<LuaValue> {
    match value {
        Value::Bool(flag) => flag.into_lua(lua),
        // Lua would print 3.0.
        _ if let Some(whole) = value.as_i64() => whole.into_lua(lua),
        // The same bits, as Lua reads a hexadecimal number.
        Value::LargeUnsigned(whole) => whole.cast_signed().into_lua(lua),
        Value::Number(number) => number.into_lua(lua),
        Value::String(text) => text.as_str().into_lua(lua),
        Value::Array(items) => {
            items.iter().map(|item| to_lua(lua, item)).collect::<LuaResult<Vec<_>>>()?.into_lua(lua)
        }
        Value::Object(members) => {
            let pairs = members.iter().map(|(key, value)| Ok((key.as_str(), to_lua(lua, value)?)));
            pairs.collect::<LuaResult<BTreeMap<_, _>>>()?.into_lua(lua)
        }
        _ => Ok(LuaNil),
    }
}
