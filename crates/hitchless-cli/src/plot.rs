//! Draws frame times as an SVG.

use std::fmt::Write;

const COLORS: [&str; 6] = ["#1f77b4", "#d62728", "#2ca02c", "#9467bd", "#e08a00", "#666666"];

/// One panel for each run, all on the same scales. Each is a name and its frames in milliseconds.
/// A frame takes up at least `period`, at whose height a line is drawn.
pub(crate) fn frame_times(title: &str, runs: &[(&str, Vec<f64>)], period: f64) -> String {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    let worst = |frames: &[f64]| frames.iter().copied().fold(0.0, f64::max);
    let tallest =
        (runs.iter().map(|(_, frames)| worst(frames)).fold(1.0, f64::max) / 50.0).ceil() * 50.0;
    let longest = runs
        .iter()
        .map(|(_, frames)| frames.iter().map(|it| it.max(period)).sum())
        .fold(1.0, f64::max);
    let height = 60 + 150 * runs.len();
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{height}" font-family="sans-serif" font-size="13">
<rect width="800" height="{height}" fill="white"/><text x="70" y="22" font-size="15">{}</text>
<text x="70" y="{y}">0 s</text><text x="780" y="{y}" text-anchor="end">{:.1} s</text>
"#,
        escape(title),
        longest / 1000.0,
        y = height - 12,
    );
    for (index, ((name, frames), color)) in runs.iter().zip(COLORS.iter().cycle()).enumerate() {
        let (floor, mut elapsed) = (180.0 + 150.0 * index as f64, 0.0);
        let mut path = format!("M70 {floor}");
        for frame in frames {
            elapsed += frame.max(period);
            let _ = write!(
                path,
                "V{:.1}H{:.1}",
                floor - 120.0 * frame / tallest,
                70.0 + 710.0 * elapsed / longest
            );
        }
        let beat = floor - 120.0 * period / tallest;
        let (top, name, worst) = (floor - 120.0, escape(name), worst(frames));
        let _ = writeln!(
            svg,
            r##"<path d="{path}V{floor}Z" fill="{color}"/><path d="M70 {top}V{floor}H780" fill="none" stroke="#444"/>
<path d="M70 {beat:.1}H780" stroke="#444" stroke-dasharray="3 5"/>
<text x="64" y="{floor}" text-anchor="end">0</text><text x="64" y="{top}" dy="10" text-anchor="end">{tallest} ms</text>
<text x="780" y="{top}" text-anchor="end" fill="{color}">{name}: worst frame {worst:.0} ms</text>"##
        );
    }
    svg + "</svg>\n"
}
