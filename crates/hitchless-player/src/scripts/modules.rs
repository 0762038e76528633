//! `require`, from the project's own files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use hitchless::{Assets, Handle};
use hitchless_lua::Bindings;
use hitchless_lua::mlua::prelude::*;

use super::{new_globals, run_file};
use crate::script_file::Script;

/// `lib.doors` is the file `lib/doors.lua`.
pub(super) fn path_of_module(name: &str) -> String {
    format!("{}.lua", name.strip_suffix(".lua").unwrap_or(name).replace('.', "/"))
}

struct Module {
    /// It keeps the file loaded, and so watched.
    _file: Handle<Script>,
    script: Arc<Script>,
    globals: LuaTable,
    /// `None` while it runs.
    value: Option<LuaValue>,
}

/// A module runs once, and again after its file is saved. All scripts get the same value.
pub(super) struct Modules {
    assets: Assets,
    bindings: Weak<Bindings>,
    by_path: RefCell<HashMap<String, Module>>,
}

impl Modules {
    pub(super) fn install(lua: &Lua, assets: &Assets, bindings: &Rc<Bindings>) -> LuaResult<()> {
        let modules = Self {
            assets: assets.clone(),
            bindings: Rc::downgrade(bindings),
            by_path: RefCell::default(),
        };
        let require = lua.create_function(move |lua, name: String| modules.require(lua, &name))?;
        lua.globals().set("require", require)
    }

    fn require(&self, lua: &Lua, name: &str) -> LuaResult<LuaValue> {
        let bindings =
            self.bindings.upgrade().ok_or_else(|| LuaError::runtime("the game has ended"))?;
        // Unless its name is put together as the script runs, it has been loaded with the script.
        let file = self.assets.load::<Script>(&path_of_module(name));
        let (script, path) = (file.wait().map_err(LuaError::runtime)?, file.path().to_owned());
        if let Some(known) = self.by_path.borrow().get(&path) {
            if Arc::ptr_eq(&known.script, &script) {
                let circle = || LuaError::runtime(format_args!("{path} requires itself"));
                return known.value.clone().ok_or_else(circle);
            }
            bindings.disown(&known.globals)?;
        }
        let globals = new_globals(lua)?;
        let module =
            Module { _file: file, script: script.clone(), globals: globals.clone(), value: None };
        self.by_path.borrow_mut().insert(path.clone(), module);
        let outcome = bindings.as_owner(&globals, || run_file(lua, &script, &path, &globals));
        // As in Lua's own `require`.
        let outcome =
            outcome.map(|value| if value.is_nil() { LuaValue::Boolean(true) } else { value });
        let mut all = self.by_path.borrow_mut();
        match (&outcome, all.get_mut(&path)) {
            (Ok(value), Some(module)) => module.value = Some(value.clone()),
            _ => {
                all.remove(&path);
                bindings.disown(&globals)?;
            }
        }
        outcome
    }
}
