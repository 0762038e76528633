//! A loading screen with a true bar. Give it a model or a scene in the `assets` folder.

use bevy::prelude::*;
use hitchless_bevy::{HitchlessPlugin, Loading, LoadingScreen, StreamedScene};

#[derive(Component)]
struct Bar;

fn start(mut commands: Commands) {
    let bar = (Bar, Node { height: px(24), ..default() }, BackgroundColor(Color::WHITE));
    let screen = Node { width: vw(100), height: vh(100), padding: vh(30).all(), ..default() };
    commands.spawn((LoadingScreen, screen, BackgroundColor(Color::BLACK), children![bar]));
    let level = std::env::args().nth(1).unwrap_or("level.scene.json".into());
    commands.spawn(StreamedScene::behind_loading_screen(level.as_str()));
}

fn fill(loading: Res<Loading>, mut bar: Single<&mut Node, With<Bar>>) {
    bar.width = percent(100.0 * loading.progress);
}

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, HitchlessPlugin::default().without_cameras()))
        .add_systems(Startup, (start, look))
        .add_systems(Update, fill)
        .run();
}

/// A camera and a sun, as any game has.
fn look(mut commands: Commands) {
    let place = Transform::from_xyz(0.6, 0.6, 1.2).looking_at(0.3 * Vec3::Y, Vec3::Y);
    let tones = bevy::core_pipeline::tonemapping::Tonemapping::AcesFitted;
    commands.spawn((Camera3d::default(), tones, place));
    commands.spawn((DirectionalLight::default(), place));
}
