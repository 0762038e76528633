//! One piece of work on one file, done with the library's own loaders so that a build holds what a raw
//! load gives.

mod materials;
mod model;
pub(crate) mod runner;
mod scene;

use std::collections::BTreeSet;

use hitchless::__private::SOURCE_FORM;
use hitchless::pack_format::Family;
use hitchless::{
    Asset, Builder, Bytes, Handle, LoadContext, Loader, Music, Result, Shader, Streamer, Terrain,
};
use hitchless_formats::cooked::codec::Decoder;

use crate::outcome::{Form, Outcome, Use};
use crate::output::store::Store;
use crate::picture::{Picture, Target};
use crate::rules::Rule;
use crate::tree::Watched;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Job {
    pub(crate) path: String,
    pub(crate) task: Task,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Task {
    Model,
    Scene,
    /// These four only check a file, and find what it names.
    Material,
    Terrain(Vec<u8>),
    Sound,
    Shader,
    Picture {
        uses: BTreeSet<Use>,
        has_unknown_use: bool,
        keeps_source: bool,
    },
    /// Stores the file as it is.
    Copy,
}

/// What a job works with.
struct Worker<'a> {
    path: &'a str,
    source: Watched,
    store: &'a Store,
    rule: Rule,
    target: Target,
    /// Once the cook has failed, pictures are only checked, so that the list of errors comes soon.
    only_checks: bool,
    outcome: Outcome,
}

/// The bytes of a file.
struct File(Bytes);

impl Asset for File {
    type Settings = ();
}

struct FileLoader;

impl Loader for FileLoader {
    type Asset = File;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<File> {
        ctx.read().await.map(File)
    }
}

/// Reads a file with the library's limits, and with its errors for one that is missing or an impostor.
pub(crate) fn read(source: impl hitchless::Source, path: &str) -> Result<Bytes> {
    let streamer = Streamer::builder().source(source).loader(FileLoader).workers(0).build();
    Ok(streamer.assets().load::<File>(path).wait()?.0.clone())
}

impl Worker<'_> {
    fn run(mut self, task: &Task) -> Result<Outcome> {
        match task {
            Task::Model => self.model()?,
            Task::Scene => self.scene()?,
            Task::Material => self.material()?,
            Task::Terrain(settings) => self.check::<Terrain>(Decoder::new(settings).take()?)?,
            // Music walks the whole file, and keeps none of it.
            Task::Sound => self.check::<Music>(())?,
            Task::Shader => self.check::<Shader>(())?,
            Task::Picture { uses, has_unknown_use, keeps_source } => {
                let (file, has_unknown_use) =
                    (read(self.source.clone(), self.path)?, *has_unknown_use);
                let picture = Picture {
                    name: self.path,
                    prefix: "",
                    file: &file,
                    is_mixed: false,
                    uses,
                    has_unknown_use,
                    rule: self.rule,
                    target: self.target,
                };
                if self.cook_picture(&picture)? || *keeps_source {
                    self.add_form(SOURCE_FORM, &[file])?;
                }
            }
            Task::Copy => self.add_form(SOURCE_FORM, &[read(self.source.clone(), self.path)?])?,
        }
        Ok(Outcome { inputs: self.source.inputs(), ..self.outcome })
    }

    /// A builder whose loads run on this thread.
    fn builder(&self) -> Builder {
        hitchless::builder().source(self.source.clone()).workers(0)
    }

    /// Loads the job's file, and notes the warnings.
    fn load<T: Asset>(
        &mut self,
        streamer: &Streamer,
        settings: T::Settings,
    ) -> Result<(std::sync::Arc<T>, Handle<T>)> {
        let handle = streamer.assets().request::<T>(self.path).settings(settings).load();
        let asset = handle.wait()?;
        self.outcome.warnings.extend(handle.warnings().into_iter().map(|it| (it.path, it.message)));
        Ok((asset, handle))
    }

    fn check<T: Asset>(&mut self, settings: T::Settings) -> Result<()> {
        self.load::<T>(&self.builder().build(), settings).map(drop)
    }

    /// True if the picture's file must be kept.
    fn cook_picture(&mut self, picture: &Picture<'_>) -> Result<bool> {
        if self.only_checks {
            picture.check().map(|()| false)
        } else {
            picture.cook(self.store, &mut self.outcome)
        }
    }

    fn add_form(&mut self, label: &str, sections: &[impl AsRef<[u8]>]) -> Result<()> {
        let chunks = if self.only_checks { Vec::new() } else { self.store.put(sections)? };
        self.outcome.forms.push(Form {
            label: label.to_owned(),
            family: Family::Any,
            chunks,
            quality: None,
        });
        Ok(())
    }
}
