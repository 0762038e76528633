//! Runs the `Script` components of what is shown, each in an environment of its own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use glam::Vec3;
use hitchless::scene::{EntityId, Scenes};
use hitchless::{Streamer, Value};
use hitchless_lua::mlua::prelude::*;
use hitchless_lua::{Bindings, describe, mlua};

use crate::components::{Component, Kind, Script, Widget};
use crate::input::{Input, Inputs};
use crate::stage::{Entity, Stage};
use crate::watchdog::Watchdog;

const STARTS_IN_A_FRAME: usize = 64;

pub(crate) struct Scripts {
    lua: Lua,
    bindings: Rc<Bindings>,
    stage: Rc<RefCell<Stage>>,
    running: BTreeMap<EntityId, (Arc<Script>, LuaTable)>,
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
        Ok(Self { lua, bindings, stage: stage.clone(), running: BTreeMap::new(), keys, watchdog })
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
        let mut errors = self.start_and_stop();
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
    fn start_and_stop(&mut self) -> Vec<String> {
        let (stage, mut errors, mut due) = (self.stage.borrow(), Vec::new(), Vec::new());
        for (&group, cast) in &stage.shown {
            for &(index, ref component) in &cast.components {
                let Component::Script(file, properties) = component else { continue };
                let id = EntityId { group, index };
                let is_new = |script: &Arc<Script>| {
                    self.running.get(&id).is_none_or(|(old, _)| !Arc::ptr_eq(old, script))
                };
                errors.extend(file.error().map(|error| error.to_string()));
                if let Some(script) =
                    file.get().filter(is_new).filter(|_| due.len() < STARTS_IN_A_FRAME)
                {
                    due.push((id, script, format!("@{}", file.path()), properties.clone()));
                }
            }
        }
        let is_over = |id: &EntityId, _: &mut _| {
            !stage.shown.contains_key(&id.group) || due.iter().any(|it| it.0 == *id)
        };
        let over: Vec<_> = self.running.extract_if(.., is_over).collect();
        drop(stage);
        let mut outcomes: Vec<_> =
            over.iter().map(|(_, (_, own))| self.bindings.disown(own)).collect();
        outcomes.extend(due.into_iter().map(|(id, script, name, properties)| {
            let own = self.lua.create_table()?;
            self.running.insert(id, (script.clone(), own.clone()));
            own.set_metatable(Some(
                self.lua.create_table_from([("__index", self.lua.globals())])?,
            ))?;
            own.set(
                "entity",
                EntityRef {
                    id,
                    stage: self.stage.clone(),
                    bindings: Rc::downgrade(&self.bindings),
                },
            )?;
            own.set("properties", to_lua(&self.lua, &properties)?)?;
            let chunk =
                self.lua.load(&*script.0).set_name(name).set_mode(mlua::chunk::ChunkMode::Text);
            self.bindings.as_owner(&own, || chunk.set_environment(own.clone()).exec())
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

#[derive(Clone)]
struct EntityRef {
    id: EntityId,
    stage: Rc<RefCell<Stage>>,
    bindings: std::rc::Weak<Bindings>,
}

impl EntityRef {
    fn with_cast<T>(&self, act: impl FnOnce(&mut crate::stage::Cast) -> T) -> LuaResult<T> {
        let mut stage = self.stage.borrow_mut();
        stage
            .shown
            .get_mut(&self.id.group)
            .map(act)
            .ok_or_else(|| LuaError::runtime("this entity is gone"))
    }

    fn change(&self, act: impl FnOnce(&mut Entity)) -> LuaResult<()> {
        self.with_cast(|cast| {
            act(&mut cast.entities[self.id.index as usize]);
            cast.propagate(self.id.index);
        })
    }

    fn add_field<T: FromLua + IntoLua + Clone + 'static>(
        fields: &mut impl LuaUserDataFields<Self>,
        name: &str,
        of: fn(&mut Entity) -> &mut T,
    ) {
        fields.add_field_method_get(name, move |_, it| {
            it.with_cast(|cast| of(&mut cast.entities[it.id.index as usize]).clone())
        });
        fields.add_field_method_set(name, move |_, it, value| {
            it.change(|entity| *of(entity) = value)
        });
    }

    /// `of` gives the field in the widgets that have it.
    fn add_ui_field<T: FromLua + IntoLua + Clone + 'static>(
        fields: &mut impl LuaUserDataFields<Self>,
        name: &'static str,
        of: fn(&mut Widget) -> Option<&mut T>,
    ) {
        let access = move |it: &Self, value: Option<T>| {
            let found = it.with_cast(|cast| {
                let field =
                    cast.components_of(it.id.index).find_map(|component| match component {
                        Component::Widget(widget) => of(widget),
                        _ => None,
                    })?;
                *field = value.unwrap_or_else(|| field.clone());
                Some(field.clone())
            });
            found?.ok_or_else(|| {
                LuaError::runtime(format_args!("this entity has no UI with a {name}"))
            })
        };
        fields.add_field_method_get(name, move |_, it| access(it, None));
        fields.add_field_method_set(name, move |_, it, value| access(it, Some(value)).map(drop));
    }
}

impl LuaUserData for EntityRef {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        Self::add_field(fields, "name", |entity| &mut entity.name);
        Self::add_field(fields, "position", |entity| &mut entity.transform.position);
        Self::add_field(fields, "rotation", |entity| &mut entity.transform.rotation);
        Self::add_field(fields, "scale", |entity| &mut entity.transform.scale);
        Self::add_field(fields, "visible", |entity| &mut entity.visible);
        Self::add_field(fields, "alpha", |entity| &mut entity.alpha);
        Self::add_ui_field(fields, "text", |it| {
            matches!(it.kind, Kind::Text { .. } | Kind::Button { .. }).then_some(&mut it.text)
        });
        Self::add_ui_field(fields, "value", |it| {
            matches!(it.kind, Kind::Bar { .. }).then_some(&mut it.value)
        });
        Self::add_ui_field(fields, "color", |it| Some(&mut it.color));
        Self::add_ui_field(fields, "offset", |it| Some(&mut it.offset));
        fields.add_field_method_get("sceneLoader", |_, it| {
            it.bindings.upgrade().map(|all| all.scene_loader(it.id)).transpose()
        });
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        // mlua's own refusal has no file and line.
        methods.add_meta_method(LuaMetaMethod::NewIndex, |_, _, key: String| {
            Err::<(), _>(LuaError::runtime(format_args!("an entity has no {key} to set")))
        });
        methods.add_method("find", |_, it, name: Box<str>| {
            let index =
                it.with_cast(|cast| cast.entities.iter().position(|entity| entity.name == name))?;
            Ok(index
                .map(|index| Self { id: EntityId { index: index as u32, ..it.id }, ..it.clone() }))
        });
        methods.add_method("lookAt", |_, it, target: [f32; 3]| {
            it.change(|entity| {
                entity.transform.rotation =
                    crate::render::facing(entity.transform.position.into(), Vec3::from(target))
                        .to_array()
            })
        });
        methods.add_method("play", |_, it, ()| {
            it.with_cast(|cast| {
                for component in cast.components_of(it.id.index) {
                    if let Component::Sound(sound) = component {
                        sound.wants_to_play = true;
                    }
                }
            })
        });
    }
}
