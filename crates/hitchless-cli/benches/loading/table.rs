//! Gathers samples, and prints their medians beside their targets.

pub(crate) const ROUNDS: usize = 5;

/// Each figure's samples and target, in the order of first mention.
#[derive(Default)]
pub(crate) struct Table(Vec<(String, Option<f64>, Vec<f64>)>);

impl Table {
    pub(crate) fn add(&mut self, work: &str, figure: &str, at_most: Option<f64>, sample: f64) {
        let name = format!("{work} | {figure}");
        match self.0.iter_mut().find(|row| row.0 == name) {
            Some(row) => row.2.push(sample),
            None => self.0.push((name, at_most, vec![sample])),
        }
    }

    pub(crate) fn print(self) {
        println!("| Work | Figure | Median | Range | Target |\n|---|---|---|---|---|");
        for (name, at_most, mut samples) in self.0 {
            samples.sort_by(f64::total_cmp);
            let median = samples[samples.len() / 2];
            let show = |value: f64| {
                format!("{value:.*}", if value >= 20.0 || value.fract() == 0.0 { 0 } else { 2 })
            };
            let verdict =
                |most| format!("at most {most}{}", if median <= most { "" } else { ", MISSED" });
            let (least, most) = (show(samples[0]), show(samples[samples.len() - 1]));
            println!(
                "| {name} | {} | {least} to {most} | {} |",
                show(median),
                at_most.map(verdict).unwrap_or_default()
            );
        }
    }
}
