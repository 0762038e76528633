//! Puts together one global table.

use hitchless::__private::did_you_mean;
use mlua::{Function, IntoLuaMulti, Lua, Result, Table};

use crate::args::Args;

pub(crate) struct Module<'a> {
    lua: &'a Lua,
    name: &'static str,
    pub(crate) table: Table,
    pub(crate) getters: Table,
    pub(crate) setters: Table,
}

impl<'a> Module<'a> {
    pub(crate) fn new(lua: &'a Lua, runtime: &Table, name: &'static str) -> Result<Self> {
        let (getters, setters) = (lua.create_table()?, lua.create_table()?);
        let hint = lua.create_function(|_, (wanted, names): (String, Vec<String>)| {
            Ok(did_you_mean(&wanted, names.iter().map(String::as_str)))
        })?;
        let table = runtime.get::<Function>("module")?.call((name, &getters, &setters, hint))?;
        Ok(Self { lua, name, table, getters, setters })
    }

    /// Puts `body`, with its own clone of `state`, into `table`.
    fn add<S: Clone + 'static, R: IntoLuaMulti>(
        &self,
        table: &Table,
        key: &str,
        state: &S,
        body: impl Fn(&Lua, &S, &mut Args<'_>) -> Result<R> + 'static,
    ) -> Result<()> {
        let (call, state) = (format!("{}.{key}", self.name), state.clone());
        table.raw_set(
            key,
            self.lua.create_function(move |lua, values| {
                body(lua, &state, &mut Args::new(&call, values))
            })?,
        )
    }

    pub(crate) fn function<S: Clone + 'static, R: IntoLuaMulti>(
        &self,
        key: &str,
        state: &S,
        body: impl Fn(&Lua, &S, &mut Args<'_>) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add(&self.table, key, state, body)
    }

    pub(crate) fn getter<S: Clone + 'static, R: IntoLuaMulti>(
        &self,
        key: &str,
        state: &S,
        body: impl Fn(&S) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add(&self.getters, key, state, move |_, state, _| body(state))
    }

    pub(crate) fn setter<S: Clone + 'static>(
        &self,
        key: &str,
        state: &S,
        body: impl Fn(&S, &mut Args<'_>) -> Result<()> + 'static,
    ) -> Result<()> {
        self.add(&self.setters, key, state, move |_, state, args| body(state, args))
    }
}
