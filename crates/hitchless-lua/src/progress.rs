//! `ResourceProgress`.

use hitchless::{Assets, BuildKind};
use mlua::{Lua, Result, Table};

use crate::module::Module;

const KINDS: [(&str, BuildKind); 8] = [
    ("Texture", BuildKind::Texture),
    ("Model", BuildKind::Model),
    ("Sound", BuildKind::Sound),
    ("Shader", BuildKind::Shader),
    ("Material", BuildKind::Material),
    ("Scene", BuildKind::Scene),
    ("Terrain", BuildKind::Terrain),
    ("Other", BuildKind::Other),
];

pub(crate) fn register(lua: &Lua, runtime: &Table, assets: &Assets) -> Result<()> {
    let (module, tracker) = (Module::new(lua, runtime, "ResourceProgress")?, &assets.tracker());
    module.function("hasActiveBuilds", tracker, |_, tracker, _| Ok(tracker.has_active_builds()))?;
    module.function("getOverallProgress", tracker, |lua, tracker, _| {
        let (overall, table) = (tracker.overall(), lua.create_table()?);
        let current = overall.current.as_ref();
        let kind = KINDS.iter().find(|(_, kind)| Some(*kind) == current.map(|build| build.kind));
        table.set("totalProgress", overall.total_progress)?;
        table.set("totalBuilds", overall.total_builds)?;
        table.set("completedBuilds", overall.completed_builds)?;
        table.set("failedBuilds", overall.failed_builds)?;
        table.set("currentBuildName", current.map_or("", |build| &build.name))?;
        table.set("currentBuildType", kind.map_or("", |(name, _)| name))?;
        table.set("hasActiveBuilds", current.is_some())?;
        Ok(table)
    })?;
    module.function("startBuild", tracker, |_, tracker, args| {
        let (id, kind) = (args.take("id")?, args.take::<String>("type")?);
        tracker.start_build(id, args.choose("type", &kind, &KINDS)?, &args.take::<String>("name")?);
        Ok(())
    })?;
    module.function("updateProgress", tracker, |_, tracker, args| {
        tracker.update_progress(args.take("id")?, args.take("progress")?);
        Ok(())
    })?;
    module.function("completeBuild", tracker, |_, tracker, args| {
        args.take("id").map(|id| tracker.complete_build(id))
    })?;
    module.function("failBuild", tracker, |_, tracker, args| {
        let (id, cause) = (args.take("id")?, args.take::<Option<String>>("cause")?);
        tracker.fail_build(id, cause.as_deref().unwrap_or("a script has failed it"));
        Ok(())
    })
}
