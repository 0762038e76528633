//! Apps on a real device, and pictures of what they draw.

use std::path::Path;
use std::sync::mpsc;

use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::gpu_readback::{Readback, ReadbackComplete};
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::{TextureFormat, TextureUsages};

use crate::game::{Game, asset_plugin};

pub(crate) const SIDE: u32 = 192;

/// It compiles pipelines in the frame that first needs them, unless it is to do so `in_background`.
pub(crate) fn rendering_app(root: &Path, pipelined: bool, in_background: bool) -> App {
    let exit_condition = bevy::window::ExitCondition::DontExit;
    let mut plugins = DefaultPlugins
        .set(WindowPlugin { primary_window: None, exit_condition, ..default() })
        .set(asset_plugin(root, false))
        .set(RenderPlugin { synchronous_pipeline_compilation: !in_background, ..default() })
        .disable::<bevy::log::LogPlugin>();
    if !pipelined {
        plugins = plugins.disable::<PipelinedRenderingPlugin>();
    }
    let mut app = App::new();
    app.add_plugins(plugins);
    // Bevy's loader needs all its types registered.
    app.world().resource::<AppTypeRegistry>().write().register_derived_types();
    app
}

pub(crate) fn rendering_game(root: &Path, pipelined: bool) -> Game {
    Game::new(rendering_app(root, pipelined, false), root, hitchless::builder().workers(2))
}

pub(crate) fn target(game: &mut Game) -> Handle<Image> {
    let mut target = Image::new_target_texture(SIDE, SIDE, TextureFormat::Rgba8UnormSrgb, None);
    target.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    game.world().add_asset(target)
}

/// It looks at the square from -1 to 1 in x and y, which nearly fills its picture.
pub(crate) fn camera(game: &mut Game) -> (Entity, Handle<Image>) {
    let target = target(game);
    let view = (RenderTarget::Image(target.clone().into()), Tonemapping::None, Msaa::Off);
    (game.spawn((Camera3d::default(), view, Transform::from_xyz(0.0, 0.0, 2.6))), target)
}

pub(crate) fn shoot(game: &mut Game, target: &Handle<Image>) -> Vec<u8> {
    game.frames(5);
    read_back(game, target)
}

/// The number of pixels.
pub(crate) fn differing(a: &[u8], b: &[u8]) -> usize {
    let pixels = a.chunks(4).zip(b.chunks(4));
    pixels.filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 6)).count()
}

/// Saves pictures, one below another, if `HITCHLESS_PICTURES` names a folder.
pub(crate) fn show(name: &str, pictures: &[&[u8]]) {
    if let Some(folder) = std::env::var_os("HITCHLESS_PICTURES") {
        save(&Path::new(&folder).join(format!("{name}.png")), SIDE, pictures.concat());
    }
}

pub(crate) fn read_back(game: &mut Game, image: &Handle<Image>) -> Vec<u8> {
    let (send, receive) = mpsc::channel();
    let mut reader = game.world().spawn(Readback::texture(image.clone()));
    let reader =
        reader.observe(move |done: On<ReadbackComplete>| _ = send.send(done.data.clone())).id();
    let mut data = None;
    game.until(|_| receive.try_recv().map(|bytes| data = Some(bytes)).is_ok());
    game.world().despawn(reader);
    data.unwrap()
}

pub(crate) fn save(path: &Path, side: u32, pixels: Vec<u8>) {
    let mut image = Image::new_target_texture(
        side,
        pixels.len() as u32 / 4 / side,
        TextureFormat::Rgba8UnormSrgb,
        None,
    );
    image.data = Some(pixels);
    image.try_into_dynamic().unwrap().save(path).unwrap();
}
