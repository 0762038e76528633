//! `require`, from the project's own files.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use hitchless::{Assets, Handle};
use hitchless_lua::Bindings;
use hitchless_lua::mlua::prelude::*;

use super::{new_globals, run_file};
use crate::script_file::Script;

/// Lua's own, which are globals already.
pub(super) const LIBRARIES: [&str; 5] = ["coroutine", "math", "string", "table", "utf8"];

/// `lib.doors` is the file `lib/doors.lua`.
pub(super) fn path_of_module(name: &str) -> String {
    format!("{}.lua", name.strip_suffix(".lua").unwrap_or(name).replace('.', "/"))
}

#[derive(Default)]
struct Module {
    text: Arc<str>,
    /// If no script has brought it along. The handle keeps the file watched.
    file: Option<Handle<Script>>,
    /// Once it has begun to run.
    globals: Option<LuaTable>,
    /// Once it has run.
    value: Option<LuaValue>,
    /// The modules that have required it as they ran, and so hold its value.
    users: HashSet<String>,
}

/// A module runs once, and again after it or a module that it holds has changed. All scripts get the same value.
pub(super) struct Modules {
    assets: Assets,
    bindings: Weak<Bindings>,
    by_path: RefCell<HashMap<String, Module>>,
    /// The modules that are running, innermost last.
    running: RefCell<Vec<String>>,
}

impl Modules {
    pub(super) fn install(
        lua: &Lua,
        assets: &Assets,
        bindings: &Rc<Bindings>,
    ) -> LuaResult<Rc<Self>> {
        let modules = Rc::new(Self {
            assets: assets.clone(),
            bindings: Rc::downgrade(bindings),
            by_path: RefCell::default(),
            running: RefCell::default(),
        });
        let own = modules.clone();
        let require = lua.create_function(move |lua, name: String| own.require(lua, &name))?;
        lua.globals().set("require", require).map(|()| modules)
    }

    fn bindings(&self) -> LuaResult<Rc<Bindings>> {
        self.bindings.upgrade().ok_or_else(|| LuaError::runtime("the game has ended"))
    }

    /// Takes in the modules that a script has brought along.
    pub(super) fn learn_from(&self, script: &Script) -> LuaResult<()> {
        script.modules.iter().try_for_each(|(path, text)| self.learn(path, text))
    }

    fn learn(&self, path: &str, text: &Arc<str>) -> LuaResult<()> {
        let mut all = self.by_path.borrow_mut();
        let has_changed =
            std::mem::replace(&mut all.entry(path.into()).or_default().text, text.clone()) != *text;
        drop(all);
        if has_changed { self.forget_value(path) } else { Ok(()) }
    }

    fn forget_value(&self, path: &str) -> LuaResult<()> {
        let mut open = vec![path.to_owned()];
        while let Some(path) = open.pop() {
            let globals = self.by_path.borrow_mut().get_mut(&path).and_then(|module| {
                module.value = None;
                open.extend(module.users.drain());
                module.globals.take()
            });
            globals.map_or(Ok(()), |globals| self.bindings()?.disown(&globals))?;
        }
        Ok(())
    }

    fn with<T>(&self, path: &str, act: impl FnOnce(&mut Module) -> T) -> T {
        act(self.by_path.borrow_mut().entry(path.into()).or_default())
    }

    fn require(&self, lua: &Lua, name: &str) -> LuaResult<LuaValue> {
        if LIBRARIES.contains(&name) {
            return lua.globals().get(name);
        }
        let path = path_of_module(name);
        if self.by_path.borrow().get(&path).is_none_or(|module| module.file.is_some()) {
            let file = self.assets.load::<Script>(&path);
            let script = file.wait().map_err(LuaError::runtime)?;
            self.learn(&path, &script.text).and_then(|()| self.learn_from(&script))?;
            self.with(&path, |module| module.file = Some(file));
        }
        let value = match self.with(&path, |module| module.value.clone()) {
            Some(value) => value,
            None => self.run(lua, &path)?,
        };
        self.with(&path, |module| module.users.extend(self.running.borrow().last().cloned()));
        Ok(value)
    }

    fn run(&self, lua: &Lua, path: &str) -> LuaResult<LuaValue> {
        if self.running.borrow().iter().any(|running| running == path) {
            let round = self.running.borrow().join(" -> ");
            return Err(LuaError::runtime(format_args!(
                "a module requires itself: {round} -> {path}"
            )));
        }
        let (globals, bindings) = (new_globals(lua)?, self.bindings()?);
        let text = self.with(path, |module| {
            module.globals = Some(globals.clone());
            module.text.clone()
        });
        self.running.borrow_mut().push(path.into());
        let outcome = bindings.as_owner(&globals, || run_file(lua, &text, path, &globals));
        self.running.borrow_mut().pop();
        let value = outcome.or_else(|error| self.forget_value(path).and(Err(error)))?;
        // As in Lua's own `require`.
        let value = if value.is_nil() { LuaValue::Boolean(true) } else { value };
        self.with(path, |module| module.value = Some(value.clone()));
        Ok(value)
    }
}
