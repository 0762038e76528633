//! A file format in which each line tells the loader what to do.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hitchless_core::testkit::{Sim, VirtualClock};
use hitchless_core::*;

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub(crate) dependencies: Vec<Dependency<Script>>,
    pub(crate) textures: Vec<Texture>,
    pub(crate) buffers: Vec<Buffer>,
    /// The sum of its `value` lines and of the scripts that it needs.
    pub(crate) value: u64,
}

impl Asset for Script {
    type Settings = u8;
}

/// The paths whose loaders have returned a value, in order.
pub(crate) type Log = Arc<Mutex<Vec<String>>>;

#[derive(Default)]
pub(crate) struct ScriptLoader {
    pub(crate) clock: VirtualClock,
    pub(crate) log: Log,
}

pub(crate) fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i % 251) as u8).collect()
}

impl Loader for ScriptLoader {
    type Asset = Script;

    fn extensions(&self) -> &[&str] {
        &["s"]
    }

    async fn load(&self, ctx: &LoadContext, _: &u8) -> Result<Script> {
        let text = String::from_utf8(ctx.read().await?.to_vec()).unwrap();
        let mut script = Script::default();
        for line in text.split(';').filter(|line| !line.trim().is_empty()) {
            let words: Vec<&str> = line.split_whitespace().collect();
            let number = |index: usize| words[index].parse::<u64>().unwrap();
            match words[0] {
                "depend" => script.dependencies.push(ctx.depend(words[1], 0)),
                "embed" => {
                    let content = words[2..].join(" ").into();
                    script.dependencies.push(ctx.embed(words[1], content, 0));
                }
                "need" => {
                    let dependency: Dependency<Script> = ctx.depend(words[1], 0);
                    script.value = script.value.wrapping_add(ctx.need(&dependency).await?.value);
                    script.dependencies.push(dependency);
                }
                "value" => script.value = script.value.wrapping_add(number(1)),
                // So many stretches of so many microseconds.
                "work" => {
                    for _ in 0..number(1) {
                        self.clock.advance(Duration::from_micros(number(2)));
                        ctx.checkpoint().await;
                    }
                }
                "indivisible" => {
                    ctx.indivisible(Duration::from_micros(number(1))).await;
                    self.clock.advance(Duration::from_micros(number(1)));
                    ctx.checkpoint().await;
                }
                "children" => {
                    let child = |n| {
                        ctx.child(move |ctx| async move {
                            ctx.reserve(1 << 20).await?;
                            Ok(n)
                        })
                    };
                    for child in (1..=number(1)).map(child).collect::<Vec<_>>() {
                        script.value += child.await?;
                    }
                }
                "reserve" => ctx.reserve(number(1)).await?,
                "texture" => {
                    let desc =
                        TextureDesc::new(number(1) as u32, number(2) as u32, TextureFormat::Rgba8);
                    let layers = words.get(3).map_or(1, |layers| layers.parse().unwrap());
                    let levels = if layers > 1 { desc.full_levels() } else { 1 };
                    let desc = desc
                        .with_layers(
                            if layers > 1 { TextureKind::Array } else { TextureKind::Flat },
                            layers,
                        )
                        .with_levels(levels);
                    ctx.reserve(desc.byte_len()).await?;
                    script.textures.push(ctx.upload_texture(
                        desc,
                        pattern(desc.byte_len() as usize).into(),
                        false,
                    )?);
                }
                "buffer" => {
                    let data = pattern(number(1) as usize).into();
                    script.buffers.push(ctx.upload_buffer(Usage::VERTEX, data, false)?);
                }
                "warn" => ctx.warn(words[1]),
                "panic" => panic!("on purpose"),
                other => return Err(Error::malformed(format_args!("cannot {other}"))),
            }
        }
        self.log.lock().unwrap().push(ctx.path().to_string());
        Ok(script)
    }
}

pub(crate) fn sim_with(seed: u64, builder: Builder, files: &[(&str, &str)]) -> (Sim, Log) {
    let log = Log::default();
    let sim = Sim::with(seed, |clock, _, _| {
        builder.loader(ScriptLoader { clock: clock.clone(), log: log.clone() })
    });
    files.iter().for_each(|&(path, text)| sim.source.insert(path, text));
    (sim, log)
}

/// One worker, so that jobs run in order of priority.
pub(crate) fn sim(files: &[(&str, &str)]) -> Sim {
    sim_with(0, Streamer::builder().workers(1), files).0
}

pub(crate) fn events(sim: &Sim, kind: EventKind) -> Vec<String> {
    let of_kind = sim.streamer.events().iter().filter(|event| event.kind == kind);
    of_kind.map(|event| event.path.to_string()).collect()
}

/// Runs until idle, and returns the paths of all events of a kind on the way.
pub(crate) fn events_until_idle(sim: &mut Sim, kind: EventKind) -> Vec<String> {
    let mut all = Vec::new();
    for _ in 0..10_000 {
        sim.frames(1);
        all.extend(events(sim, kind));
        if sim.streamer.is_idle() {
            return all;
        }
    }
    panic!("never idle");
}
