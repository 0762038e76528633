//! Stops a script that runs without end.

use std::cell::Cell;
use std::rc::Rc;

use hitchless_lua::mlua::prelude::*;
use hitchless_lua::mlua::{HookTriggers, VmState};

/// A script that runs longer in one frame is taken to be stuck.
const MILLIONS_OF_STEPS: u32 = 200;

/// Makes `pcall` and `xpcall` pass the stop on, or a loop around them would go on.
const PASS_ON: &str = r#"
    local stops = ...
    local function ended(before, ok, ...)
        if not ok and stops() ~= before then error((...), 0) end
        return ok, ...
    end
    for name, call in pairs({ pcall = pcall, xpcall = xpcall }) do
        _G[name] = function(...) return ended(stops(), call(...)) end
    end
"#;

pub(crate) struct Watchdog {
    millions: Rc<Cell<u32>>,
}

impl Watchdog {
    pub(crate) fn install(lua: &Lua) -> LuaResult<Self> {
        let (millions, stops) = (Rc::new(Cell::new(0)), Rc::new(Cell::new(0_u64)));
        let (counted, stopped) = (millions.clone(), stops.clone());
        lua.set_global_hook(
            HookTriggers::new().every_nth_instruction(1_000_000),
            move |lua, _| {
                counted.set((counted.get() + 1) % MILLIONS_OF_STEPS);
                if counted.get() > 0 {
                    return Ok(VmState::Continue);
                }
                stopped.set(stopped.get() + 1);
                Err(LuaError::runtime(format_args!("{}the script runs without end", place(lua))))
            },
        )?;
        let stops = lua.create_function(move |_, ()| Ok(stops.get()))?;
        lua.load(PASS_ON).set_name("=hitchless").call::<()>(stops)?;
        Ok(Self { millions })
    }

    pub(crate) fn start_frame(&self) {
        self.millions.set(0);
    }
}

/// The innermost line that is in a script's file, as an error starts.
fn place(lua: &Lua) -> String {
    let at = |level| {
        lua.inspect_stack(level, |at| {
            let source = at.source().source?;
            Some(format!("{}:{}: ", source.strip_prefix('@')?, at.current_line()?))
        })
    };
    (0..).map_while(at).flatten().next().unwrap_or_default()
}
