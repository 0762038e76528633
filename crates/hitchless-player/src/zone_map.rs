//! The overlay's map of the streaming zones, seen from above.

use egui::{Align2, Color32, FontId, Rect, StrokeKind, pos2, vec2};
use glam::Vec3;
use hitchless::scene::{Scenes, Stage, ZoneInfo};

use crate::overlay::BACKDROP;

const SIDE: f32 = 300.0;
/// The map shows this many, the nearest.
const MOST_ZONES: usize = 200;
const STATES: [(&str, Color32); 5] = [
    ("loaded", Color32::from_rgb(110, 200, 130)),
    ("loading", Color32::from_rgb(255, 190, 60)),
    ("stand-in", Color32::from_rgb(90, 170, 220)),
    ("failed", Color32::from_rgb(255, 110, 110)),
    ("out", Color32::from_gray(150)),
];

/// A zone as the overlay shows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ZoneState {
    /// A path, or a registered name.
    pub scene: String,
    /// Its least and its greatest corner.
    pub bounds: [[f32; 3]; 2],
    /// One of `loaded`, `loading`, `stand-in`, `failed` and `out`.
    pub state: &'static str,
}

/// The zones that are nearest to `eye`, nearest first.
pub(crate) fn nearest_zones(scenes: &Scenes, eye: Vec3) -> Vec<ZoneState> {
    let mut zones: Vec<(ZoneInfo<'_>, &str)> = Vec::new();
    for zone in scenes.zones() {
        let state = match zone.stage {
            None | Some(Stage::Cancelled) => "out",
            Some(Stage::Done) => "loaded",
            Some(Stage::Failed) => "failed",
            Some(_) => "loading",
        };
        match zones.last_mut().filter(|_| zone.is_stand_in) {
            Some((_, own @ "out")) if state == "loaded" => *own = "stand-in",
            Some(_) => {}
            None => zones.push((zone, state)),
        }
    }
    let distance = |zone: &ZoneInfo<'_>| {
        eye.distance(eye.max(zone.bounds[0].into()).min(zone.bounds[1].into())).to_bits()
    };
    zones.sort_by_cached_key(|(zone, _)| distance(zone));
    let nearest = zones.into_iter().take(MOST_ZONES);
    nearest
        .map(|(it, state)| ZoneState { scene: it.scene.into(), bounds: it.bounds, state })
        .collect()
}

/// X runs to the right, and Z down.
pub(crate) fn draw_zones(ui: &egui::Ui, zones: &[ZoneState], eye: Vec3) {
    if zones.is_empty() {
        return;
    }
    let map = Align2::RIGHT_TOP
        .anchor_size(ui.ctx().content_rect().right_top() + vec2(-20.0, 70.0), vec2(SIDE, SIDE));
    let (painter, font) = (ui.painter(), FontId::monospace(15.0));
    let ground = |zone: &ZoneState| {
        let [low, high] = zone.bounds.map(|[x, _, z]| pos2(x, z));
        Rect::from_min_max(low, high)
    };
    let world = zones.iter().map(ground).fold(Rect::from_pos(pos2(eye.x, eye.z)), Rect::union);
    let metres = 1.05 * world.size().max_elem().max(1.0);
    let on_map = |point: egui::Pos2| map.center() + (point - world.center()) * (SIDE / metres);
    painter.rect_filled(map.with_max_y(map.bottom() + 66.0).expand(8.0), 6.0, BACKDROP);
    for zone in zones.iter().rev() {
        let color =
            STATES.iter().find(|(name, _)| *name == zone.state).map_or(Color32::WHITE, |it| it.1);
        let place = Rect::from_min_max(on_map(ground(zone).min), on_map(ground(zone).max));
        let place = Rect::from_center_size(place.center(), place.size().max(vec2(5.0, 5.0)));
        painter.rect(place, 0.0, color.gamma_multiply(0.3), (1.5, color), StrokeKind::Inside);
        let name = zone.scene.rsplit('/').next().and_then(|file| file.split('.').next());
        let label = painter.layout_no_wrap(
            name.unwrap_or_default().into(),
            FontId::proportional(12.0),
            Color32::WHITE,
        );
        if label.size().x <= place.width() && label.size().y <= place.height() {
            painter.galley(place.center() - label.size() / 2.0, label, Color32::WHITE);
        }
    }
    painter.circle(on_map(pos2(eye.x, eye.z)), 4.0, Color32::WHITE, (1.5, Color32::BLACK));
    let counts = STATES.map(|(name, color)| {
        (format!("{} {name}", zones.iter().filter(|zone| zone.state == name).count()), color)
    });
    let scale = (format!("{metres:.0} m across"), Color32::WHITE);
    for (index, (text, color)) in (0_u8..).zip(counts.into_iter().chain([scale])) {
        let at = vec2(SIDE / 2.0 * f32::from(index % 2), 6.0 + 20.0 * f32::from(index / 2));
        painter.text(map.left_bottom() + at, Align2::LEFT_TOP, text, font.clone(), color);
    }
}
