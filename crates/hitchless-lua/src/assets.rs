//! `AssetLoader`, and the handles and batches that it gives.

use std::rc::Rc;

use hitchless::{AnyHandle, Assets, Batch, Budget, Download, Error, Priority, Want};
use mlua::{Lua, Result, Table, UserData, UserDataFields, UserDataMethods};

use crate::args::{Args, refuse_other_fields, wait_method};
use crate::holdings::{Held, Holdings};
use crate::module::Module;

pub(crate) fn priority(args: &Args<'_>, name: Option<String>) -> Result<Priority> {
    let all = [
        ("low", Priority::LOW),
        ("normal", Priority::NORMAL),
        ("high", Priority::HIGH),
        ("urgent", Priority::URGENT),
    ];
    name.map_or(Ok(Priority::NORMAL), |name| args.choose("priority", &name, &all))
}

pub(crate) fn texts(errors: &[Error]) -> Vec<String> {
    errors.iter().map(Error::to_string).collect()
}

const MIB: f64 = 1024.0 * 1024.0;

/// The arguments of `setWant`.
fn want(args: &mut Args<'_>) -> Result<Want> {
    let want = Want::pixels_per_unit(args.take::<f64>("pixelsPerUnit")? as f32);
    Ok(want.with_importance(args.take::<Option<f64>>("importance")?.unwrap_or(1.0) as f32))
}

pub(crate) fn register(
    lua: &Lua,
    runtime: &Table,
    assets: &Assets,
    holdings: &Rc<Holdings>,
) -> Result<()> {
    let module = Module::new(lua, runtime, "AssetLoader")?;
    let both = &(assets.clone(), holdings.clone());
    module.function("load", both, |_, (assets, holdings), args| {
        let (path, name): (String, _) = (args.take("path")?, args.take("priority")?);
        let priority = priority(args, name)?;
        let handle = assets.load_any(&path);
        handle.set_priority(priority);
        Ok(holdings.hold(handle))
    })?;
    module.function("preload", both, |_, (assets, holdings), args| {
        let (paths, name): (Vec<String>, _) = (args.take("paths")?, args.take("priority")?);
        Ok(holdings.hold(assets.preload_at(paths, priority(args, name)?)))
    })?;
    module.function("getDownloadSize", both, |_, (assets, holdings), args| {
        Ok(holdings.hold(AnyHandle::from(assets.download_size(args.take::<Vec<String>>("paths")?))))
    })?;
    module.function("download", both, |_, (assets, holdings), args| {
        Ok(holdings.hold(AnyHandle::from(assets.download(args.take::<Vec<String>>("paths")?))))
    })?;
    module.function("clearCache", assets, |_, assets, _| {
        assets.clear_cache();
        Ok(())
    })?;
    module.function("startStreaming", assets, |_, assets, _| {
        assets.start_streaming();
        Ok(())
    })?;
    module.getter("gpuBudget", assets, |assets| {
        Ok(assets.gpu_budget().map_or(f64::INFINITY, |bytes| bytes as f64 / MIB))
    })?;
    module.setter("gpuBudget", assets, |assets, args| {
        let count = Some(args.take::<f64>("value")?).filter(|count| *count > 0.0);
        let count = count.ok_or_else(|| args.refuse("value", "MiB above 0"))?;
        assets.set_gpu_budget(count.is_finite().then_some((count * MIB) as u64));
        Ok(())
    })?;
    module.getter("uploadBudget", assets, |assets| {
        let budget = assets.budget();
        Ok(if budget == Budget::UNLIMITED {
            f64::INFINITY
        } else {
            budget.time().as_nanos() as f64 / 1e6
        })
    })?;
    module.setter("uploadBudget", assets, |assets, args| {
        let millis = Some(args.take::<f64>("value")?).filter(|millis| *millis > 0.0);
        let millis = millis.ok_or_else(|| args.refuse("value", "milliseconds above 0"))?;
        assets.set_budget(Budget::from_millis(millis));
        Ok(())
    })
}

impl<T: Clone + 'static> Held<T> {
    fn add_release(methods: &mut impl UserDataMethods<Self>) {
        // As in a table, a field that it does not have is nil.
        methods.add_meta_method("__index", |_, _, ()| Ok(mlua::Nil));
        let release = |_: &Lua, held: &mut Self, ()| {
            held.release();
            Ok(())
        };
        methods.add_method_mut("release", release);
        methods.add_meta_method_mut("__close", release);
    }

    fn add_set_want(methods: &mut impl UserDataMethods<Self>, set: fn(&T, Want)) {
        methods.add_method("setWant", move |_, held, values| {
            set(&held.get()?, want(&mut Args::new("setWant", values))?);
            Ok(())
        });
    }

    fn add_set_priority(methods: &mut impl UserDataMethods<Self>, set: fn(&T, Priority)) {
        methods.add_method("setPriority", move |_, held, values| {
            let mut args = Args::new("setPriority", values);
            let name = args.take("priority")?;
            set(&held.get()?, priority(&args, Some(name))?);
            Ok(())
        });
    }
}

impl UserData for Held<AnyHandle> {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("path", |_, held| Ok(held.get()?.path().to_owned()));
        fields.add_field_method_get("state", |_, held| Ok(format!("{:?}", held.get()?.state())));
        fields.add_field_method_get("progress", |_, held| Ok(held.get()?.progress()));
        fields.add_field_method_get("isDone", |_, held| Ok(held.get()?.is_done()));
        fields.add_field_method_get("isReady", |_, held| Ok(held.get()?.is_ready()));
        fields.add_field_method_get("error", |_, held| {
            Ok(held.get()?.error().map(|e| e.to_string()))
        });
        fields.add_field_method_get("problems", |_, held| Ok(texts(&held.get()?.problems())));
        let detail = |held: &Self| held.get().map(|handle| handle.detail());
        fields.add_field_method_get("residentLevel", move |_, held| {
            detail(held).map(|it| Some(it?.resident))
        });
        fields.add_field_method_get("wantedLevel", move |_, held| {
            detail(held).map(|it| Some(it?.wanted))
        });
        let download = |held: &Self| Ok(held.get()?.typed::<Download>().and_then(|it| it.get()));
        fields.add_field_method_get("totalBytes", move |_, held| {
            download(held).map(|it| Some(it?.total_bytes))
        });
        fields.add_field_method_get("missingBytes", move |_, held| {
            download(held).map(|it| Some(it?.missing_bytes))
        });
        fields.add_field_function_get("wait", |lua, _| wait_method(lua));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        Self::add_release(methods);
        Self::add_set_priority(methods, AnyHandle::set_priority);
        Self::add_set_want(methods, AnyHandle::set_want);
        refuse_other_fields(methods, "a handle", &[]);
    }
}

impl UserData for Held<Batch> {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("progress", |_, held| Ok(held.get()?.progress()));
        fields.add_field_method_get("isDone", |_, held| Ok(held.get()?.is_done()));
        fields.add_field_method_get("total", |_, held| Ok(held.get()?.total()));
        fields.add_field_method_get("loaded", |_, held| Ok(held.get()?.loaded()));
        fields.add_field_method_get("failures", |_, held| Ok(texts(&held.get()?.failures())));
        fields.add_field_method_get("error", |_, held| {
            Ok(held.get()?.failures().first().map(Error::to_string))
        });
        fields.add_field_function_get("wait", |lua, _| wait_method(lua));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        Self::add_release(methods);
        Self::add_set_priority(methods, Batch::set_priority);
        Self::add_set_want(methods, Batch::set_want);
        refuse_other_fields(methods, "a batch", &[]);
    }
}
