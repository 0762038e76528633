//! The game: a menu, a loading state, a character with a clip from a second file, and markers from extras.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::gltf::GltfExtras;
use bevy::prelude::*;
use hitchless_bevy::{Contents, Hitchless, HitchlessPlugin, StreamedScene};

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Screen {
    #[default]
    Menu,
    Loading,
    Playing,
}

#[derive(Resource)]
struct Loads {
    dance: Handle<AnimationClip>,
    scenes: [Handle<Contents>; 2],
}

pub(crate) fn game(app: &mut App) {
    app.add_plugins(HitchlessPlugin::default());
    app.init_state::<Screen>()
        .add_systems(Startup, look)
        .add_systems(OnEnter(Screen::Menu), show_menu)
        .add_systems(Update, start_on_space.run_if(in_state(Screen::Menu)))
        .add_systems(OnEnter(Screen::Loading), load)
        .add_systems(Update, wait_for_loads.run_if(in_state(Screen::Loading)))
        .add_systems(OnEnter(Screen::Playing), spawn_level)
        .add_systems(Update, (dance, place_lamps).run_if(in_state(Screen::Playing)));
}

fn load(mut commands: Commands, assets: Res<Hitchless>) {
    let dance = assets.load_asset("moves.gltf#Animation0");
    let scenes = ["yard.gltf#Scene0", "worm.gltf#Scene0"].map(|path| assets.load_asset(path));
    commands.insert_resource(Loads { dance, scenes });
}

fn wait_for_loads(loads: Res<Loads>, server: Res<AssetServer>, mut commands: Commands) {
    let has_scenes = loads.scenes.iter().all(|scene| server.is_loaded_with_dependencies(scene));
    if has_scenes && server.is_loaded_with_dependencies(&loads.dance) {
        commands.set_state(Screen::Playing);
    }
}

fn spawn_level(mut commands: Commands) {
    commands.spawn(StreamedScene::new("yard.gltf#Scene0"));
    commands.spawn(StreamedScene::new("worm.gltf#Scene0"));
}

fn dance(
    mut players: Query<(Entity, &mut AnimationPlayer), Added<AnimationPlayer>>,
    loads: Res<Loads>,
    mut graphs: ResMut<Assets<AnimationGraph>>,
    mut commands: Commands,
) {
    for (entity, mut player) in &mut players {
        let (graph, node) = AnimationGraph::from_clip(loads.dance.clone());
        player.play(node).repeat();
        commands.entity(entity).insert(AnimationGraphHandle(graphs.add(graph)));
    }
}

fn place_lamps(
    markers: Query<(Entity, &GltfExtras), Added<GltfExtras>>,
    server: Res<AssetServer>,
    mut commands: Commands,
) {
    for (marker, _) in markers.iter().filter(|(_, extras)| extras.value.contains("lamp")) {
        commands.entity(marker).with_child(glowing(&server, Sphere::new(0.3)));
        info!("a lamp is placed");
    }
}

fn glowing(server: &AssetServer, shape: impl Into<Mesh>) -> impl Bundle {
    let base_color = Color::srgb(1.0, 0.9, 0.3);
    let material = StandardMaterial { base_color, unlit: true, ..default() };
    (Mesh3d(server.add(shape.into())), MeshMaterial3d(server.add(material)))
}

fn look(mut commands: Commands) {
    let place = Transform::from_xyz(0.0, 3.0, 7.0).looking_at(Vec3::Y / 2.0, Vec3::Y);
    commands.spawn((Camera3d::default(), Tonemapping::None, Msaa::Off, place));
    commands.spawn((DirectionalLight { illuminance: 3000.0, ..default() }, place));
}

/// The menu has one entry: a triangle that stands for "play".
fn show_menu(mut commands: Commands, server: Res<AssetServer>) {
    let play = Triangle2d::new(vec2(-1.0, -0.5), vec2(1.0, 0.5), vec2(-1.0, 1.5));
    commands.spawn((glowing(&server, play), DespawnOnExit(Screen::Menu)));
    info!("press Space to play");
}

fn start_on_space(keys: Res<ButtonInput<KeyCode>>, mut next: ResMut<NextState<Screen>>) {
    if keys.pressed(KeyCode::Space) {
        next.set(Screen::Loading);
    }
}
