//! `hitchless check`: finds every fault in some files and in all that they name.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::io::{self, Write};

use hitchless::scene::{Project, Scene, SceneSettings, is_scene_file};
use hitchless::{
    AnyHandle, AssetId, AssetPath, Assets, ErrorKind, ModelSettings, TextureSettings, WarningKind,
};
use serde::Serialize;

use crate::files::Files;
use crate::load::report::Finding;
use crate::terminal::{Plain, size};

#[derive(Default, Serialize)]
struct Report {
    ok: bool,
    files: usize,
    errors: BTreeSet<Finding>,
    warnings: BTreeSet<Finding>,
    /// Parents before children.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tree: Vec<Branch>,
}

#[derive(Serialize)]
struct Branch {
    depth: usize,
    path: String,
    file_bytes: u64,
    memory_bytes: u64,
    failed: bool,
}

pub(crate) fn run(files: &Files, json: bool, tree: bool) -> io::Result<bool> {
    let mut streamer = files.builder().build();
    let assets = streamer.assets().clone();
    let (mut report, mut queue, mut seen) = (Report::default(), VecDeque::new(), HashSet::new());
    let mut is_project_named = false;
    for file in files.expand(&assets) {
        match file {
            Ok(path) if is_project(&path) => is_project_named = true,
            Ok(path) => queue.push_back((is_scene_file(&path), path)),
            Err(error) => _ = report.errors.insert((&error).into()),
        }
    }
    let project = assets.load::<Project>(Project::FILE);
    let outcome = project.wait();
    let listed = outcome.as_ref().map_or(&[][..], |project| &project.scenes);
    // What has no extension is taken for a name that the game registers.
    let is_path =
        |scene: &&str| scene.contains('.') && listed.iter().all(|(name, _)| name != scene);
    let is_absent = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    if is_project_named || (files.has_root() && !is_absent) {
        report.note(&project.clone().into());
        let first = outcome.iter().flat_map(|it| it.start_scene.iter().chain(&it.loading_scene));
        let scenes = first.map(String::as_str).filter(is_path);
        let scenes = scenes.chain(listed.iter().map(|(_, path)| path.as_str()));
        queue.extend(scenes.map(|path| (true, path.to_owned())));
    }
    while let Some((is_scene, path)) = queue.pop_front() {
        let normal = AssetPath::new(&path).map_or(path.clone(), |path| path.to_string());
        if !seen.insert((is_scene, normal)) {
            continue;
        }
        let handle = if is_scene { request(&assets, &path, tree) } else { assets.load_any(&path) };
        report.note(&handle);
        if let Some(scene) = handle.typed::<Scene>().and_then(|scene| scene.get()) {
            queue.extend(scene.linked_scenes().filter(is_path).map(|path| (true, path.to_owned())));
        }
        if tree {
            grow(&mut report.tree, handle);
        }
        streamer.pump();
    }
    (report.ok, report.files) = (report.errors.is_empty(), seen.len());

    let mut out = io::stdout().lock();
    if json {
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
    } else {
        report.print(&mut out)?;
    }
    Ok(report.ok)
}

fn is_project(path: &str) -> bool {
    AssetPath::new(path).is_ok_and(|path| path.as_str() == Project::FILE)
}

/// Unless sizes are wanted, a scene's pictures are decoded but hardly kept, as it may have many.
fn request(assets: &Assets, path: &str, full_size: bool) -> AnyHandle {
    let textures = if full_size {
        TextureSettings::default()
    } else {
        TextureSettings::default().with_max_size(64)
    };
    let settings = SceneSettings::default()
        .with_keep_going(true)
        .with_models(ModelSettings::default().with_textures(textures));
    assets.request::<Scene>(path).settings(settings).load().into()
}

/// Adds `root` and what it pulls in, each asset once. The steps of loading one file are one branch.
fn grow(tree: &mut Vec<Branch>, root: AnyHandle) {
    let mut seen: HashSet<AssetId> = HashSet::new();
    let mut open: Vec<(Option<usize>, AnyHandle)> = vec![(None, root)];
    while let Some((parent, handle)) = open.pop() {
        if !seen.insert(handle.id()) {
            continue;
        }
        let index =
            parent.filter(|&parent| tree[parent].path == handle.path()).unwrap_or_else(|| {
                let (depth, path) =
                    (parent.map_or(0, |parent| tree[parent].depth + 1), handle.path().to_owned());
                tree.push(Branch {
                    depth,
                    path,
                    file_bytes: 0,
                    memory_bytes: 0,
                    failed: handle.error().is_some(),
                });
                tree.len() - 1
            });
        // An embedded asset's bytes are in its parent's file.
        let embedded = parent.is_some_and(|parent| {
            handle.path().strip_prefix(&tree[parent].path).is_some_and(|rest| rest.starts_with('#'))
        });
        tree[index].file_bytes =
            tree[index].file_bytes.max(if embedded { 0 } else { handle.file_bytes() });
        tree[index].memory_bytes += handle.memory_bytes();
        open.extend(handle.dependencies().into_iter().rev().map(|child| (Some(index), child)));
    }
}

impl Report {
    /// Waits for an asset, and adds all that is wrong with it.
    fn note(&mut self, handle: &AnyHandle) {
        let failure = handle.wait().err();
        let scene = handle.typed::<Scene>().and_then(|scene| scene.get());
        let locate = |error| scene.iter().fold(error, |error, scene| scene.locate(error));
        let faults = scene.iter().flat_map(|scene| scene.faults().to_vec());
        let errors =
            failure.into_iter().chain(handle.problems().into_iter().map(locate)).chain(faults);
        self.errors.extend(errors.map(|error| Finding::from(&error)));
        for warning in handle.warnings() {
            let is_fault = warning.kind == WarningKind::LetterCase;
            if is_fault { &mut self.errors } else { &mut self.warnings }.insert((&warning).into());
        }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        for family in self.tree.chunk_by(|_, next| next.depth > 0) {
            writeln!(out, "{:>10} {:>10}", "files", "memory")?;
            for Branch { depth, path, file_bytes, memory_bytes, failed } in family {
                let (indent, note) = ("  ".repeat(*depth), if *failed { " (failed)" } else { "" });
                writeln!(
                    out,
                    "{:>10} {:>10}  {indent}{}{note}",
                    size(*file_bytes),
                    size(*memory_bytes),
                    Plain(path)
                )?;
            }
            let sum = |of: fn(&Branch) -> u64| size(family.iter().map(of).sum());
            writeln!(
                out,
                "{:>10} {:>10}  in all\n",
                sum(|b| b.file_bytes),
                sum(|b| b.memory_bytes)
            )?;
        }
        self.warnings
            .iter()
            .try_for_each(|found| writeln!(out, "warning: {}", Plain(&found.message)))?;
        self.errors
            .iter()
            .try_for_each(|found| writeln!(out, "error: {}", Plain(&found.message)))?;
        writeln!(
            out,
            "Files checked: {}. Errors: {}. Warnings: {}.",
            self.files,
            self.errors.len(),
            self.warnings.len()
        )
    }
}
