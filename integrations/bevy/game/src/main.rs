//! One small game, written twice. It runs on Hitchless or, with the argument `bevy`, on Bevy's own loader.

mod on_bevy;
mod on_hitchless;

use bevy::prelude::*;

fn main() -> AppExit {
    let window = Window { fit_canvas_to_parent: true, ..default() };
    let mut app = App::new();
    app.add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }));
    // Bevy's loader needs all its types registered.
    app.world().resource::<AppTypeRegistry>().write().register_derived_types();
    match std::env::args().nth(1).as_deref() {
        Some("bevy") => app.add_plugins(on_bevy::game),
        _ => app.add_plugins(on_hitchless::game),
    };
    app.run()
}
