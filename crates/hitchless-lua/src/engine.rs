//! `Engine` and `ThreadPoolManager`.

use std::rc::Rc;

use hitchless::{Assets, Shutdown};
use mlua::{Function, Lua, Result, Table};

use crate::args::Args;
use crate::game::Game;
use crate::module::Module;

fn threads(args: &mut Args<'_>) -> Result<Option<usize>> {
    match args.take::<Option<u64>>("count")? {
        Some(1025..) => Err(args.refuse("count", "at most 1024")),
        count => Ok(count.map(|count| count as usize)),
    }
}

pub(crate) fn register(
    lua: &Lua,
    runtime: &Table,
    assets: &Assets,
    game: &Rc<dyn Game>,
) -> Result<()> {
    let engine = Module::new(lua, runtime, "Engine")?;
    engine.getter("asyncLoading", assets, |assets| Ok(assets.async_loading()))?;
    engine.setter("asyncLoading", assets, |assets, args| {
        args.take("value").map(|on| assets.set_async_loading(on))
    })?;
    engine.function("setMaxResourceLoadingThreads", assets, |_, assets, args| {
        threads(args)?
            .map(|count| assets.set_workers(count))
            .ok_or_else(|| args.refuse("count", "a whole number, not nil"))
    })?;
    engine.function("getQueuedResourceCount", assets, |_, assets, _| Ok(assets.pending()))?;
    engine.function("isAsyncThread", assets, |_, assets, _| Ok(assets.is_async_thread()))?;
    engine.function("commitThreadQueue", game, |_, game, _| {
        game.with_streamer(|streamer| streamer.flush())
    })?;
    engine.function("getGpuMemory", game, |lua, game, _| {
        let stats = game.with_streamer(|streamer| streamer.stats())?;
        lua.create_table_from([
            ("usedBytes", stats.gpu_bytes),
            ("peakBytes", stats.peak_gpu_bytes),
            ("cachedBytes", stats.gpu_cached_bytes),
            ("detailBytes", stats.gpu_detail_bytes),
            ("blurred", stats.blurred as u64),
        ])
    })?;
    for name in ["spawn", "waitUntil"] {
        engine.table.raw_set(name, runtime.get::<Function>(name)?)?;
    }
    for name in ["onSceneLoaded", "onSceneFailed"] {
        let (getter, setter): (Function, Function) =
            runtime.get::<Function>("event")?.call(name)?;
        engine.getters.set(name, getter)?;
        engine.setters.set(name, setter)?;
    }

    let (pool, tasks) = (Module::new(lua, runtime, "ThreadPoolManager")?, &assets.tasks());
    pool.function("initialize", tasks, |_, tasks, args| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        threads(args).map(|count| tasks.start(count.unwrap_or(cores)))
    })?;
    pool.function("shutdown", tasks, |_, tasks, args| {
        let how = if args.take::<Option<bool>>("cancel")? == Some(true) {
            Shutdown::Cancel
        } else {
            Shutdown::Finish
        };
        tasks.shut_down(how).map_err(mlua::Error::runtime)
    })?;
    pool.function("getQueueSize", tasks, |_, tasks, _| Ok(tasks.queue_size()))
}
