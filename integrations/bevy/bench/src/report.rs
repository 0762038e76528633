//! Turns the samples into tables and a plot.

use std::collections::BTreeMap;

use crate::measure::{PERIOD, Phase, Sample, median};
use crate::work::{Peer, Work};

type Figure = fn(&Sample) -> f64;

impl Phase {
    fn worst(&self) -> f64 {
        self.frames.iter().copied().fold(0.0, f64::max)
    }

    fn added(&self) -> f64 {
        self.worst() - self.idle
    }

    fn missed(&self) -> f64 {
        self.frames.iter().filter(|&&frame| frame > PERIOD.as_secs_f64() * 1000.0).count() as f64
    }
}

const TIME: Figure = |it| it.load.time;
const MISSED: Figure = |it| it.load.missed();
const WORST: Figure = |it| it.load.worst();
const ADDED: Figure = |it| it.load.added();
const ADDED_OUT: Figure = |it| it.unload.added();
const MEMORY: Figure = |it| it.peak_mib - it.idle_mib;

fn columns(work: Work) -> Vec<(&'static str, Figure)> {
    match work {
        Work::Urgent => vec![("Time to ready", TIME), ("Frames", |it| it.load.frames.len() as f64)],
        Work::Cancel => vec![
            ("CPU time spent afterwards", |it| it.cpu_ms_after_cancel),
            ("Worst frame adds", ADDED),
        ],
        _ => vec![
            ("Time", TIME),
            ("Idle frame", |it| it.load.idle),
            ("Worst frame adds", ADDED),
            ("Missed", MISSED),
            ("Peak above idle, MiB", MEMORY),
            ("Unload: time", |it| it.unload.time),
            ("Its worst frame adds", ADDED_OUT),
        ],
    }
}

/// Each is a peer's figure, over the least that its rivals have in the same round if it has any.
const TARGETS: [(Work, &str, Peer, Figure, &[Peer], f64); 19] = {
    use Peer::*;
    const BEVY: &[Peer] = &[Default, Tuned, Uncapped];
    [
        (Work::Heavy, "time over the fastest Bevy's", Alone, TIME, BEVY, 0.6),
        (Work::Heavy, "missed frames", Alone, MISSED, &[], 0.0),
        (Work::Heavy, "missed frames", Plugin, MISSED, &[], 1.0),
        (Work::Heavy, "missed frames", PluginPipelined, MISSED, &[], 0.0),
        (Work::Heavy, "missed frames", Warming, MISSED, &[], 1.0),
        (Work::Heavy, "missed frames", WarmingPipelined, MISSED, &[], 0.0),
        (Work::Heavy, "worst frame", Plugin, WORST, &[], 20.0),
        (Work::Heavy, "worst frame", Warming, WORST, &[], 20.0),
        (Work::Heavy, "what unloading adds to the worst frame", Plugin, ADDED_OUT, &[], 5.0),
        (Work::Heavy, "time over default Bevy's", Plugin, TIME, &[Default], 1.0),
        (Work::Cooked, "time over the fastest Bevy's on the raw files", Alone, TIME, BEVY, 0.2),
        (Work::Cooked, "time over Bevy's on the same blocks", Alone, TIME, &[SameBlocks], 1.0),
        (Work::Cooked, "time over default Bevy's on the raw files", Plugin, TIME, &[Default], 0.25),
        (
            Work::Cooked,
            "time over default Bevy's on the raw files",
            Warming,
            TIME,
            &[Default],
            0.25,
        ),
        (Work::Cooked, "missed frames", Alone, MISSED, &[], 0.0),
        (
            Work::Entities,
            "what the worst frame adds over Bevy's, in",
            Plugin,
            ADDED,
            &[Default],
            0.05,
        ),
        (Work::Entities, "the same, out", Plugin, ADDED_OUT, &[Default], 0.05),
        (Work::SmallFiles, "time over the fastest Bevy's", Alone, TIME, BEVY, 0.25),
        (Work::SmallFiles, "memory over the leanest Bevy's", Alone, MEMORY, BEVY, 0.25),
    ]
};

fn show(value: f64) -> String {
    let digits = match value.abs() {
        size if size >= 20.0 || size.fract() == 0.0 => 0,
        1.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{value:.digits$}")
}

/// The samples of each work and peer, by round.
#[derive(Default)]
pub(crate) struct Results(BTreeMap<Work, BTreeMap<Peer, Vec<Sample>>>);

impl Results {
    pub(crate) fn add(&mut self, work: Work, peer: Peer, sample: Sample) {
        self.0.entry(work).or_default().entry(peer).or_default().push(sample);
    }

    pub(crate) fn tables(&self) -> String {
        let mut text =
            "| Work | Peer | Figure | Median | Range | Target |\n|---|---|---|---|---|---|\n"
                .to_owned();
        for (work, name, peer, figure, rivals, most) in TARGETS {
            let Some(peers) = self.0.get(&work) else { continue };
            let best =
                |round: usize| rivals.iter().map(|it| figure(&peers[it][round])).reduce(f64::min);
            let rounds = peers[&peer].iter().enumerate();
            let mut values: Vec<_> =
                rounds.map(|(n, it)| figure(it) / best(n).unwrap_or(1.0)).collect();
            values.sort_by(f64::total_cmp);
            let (range, middle) =
                ([values[0], values[values.len() - 1]].map(show).join(" to "), median(values));
            let verdict = if middle <= most { "" } else { ": **missed**" };
            let (work, peer, middle) = (work.title(), peer.title(), show(middle));
            text += &format!(
                "| {work} | {peer} | {name} | {middle} | {range} | at most {most}{verdict} |\n"
            );
        }
        for (work, peers) in &self.0 {
            let (names, figures): (Vec<_>, Vec<_>) = columns(*work).into_iter().unzip();
            text += &format!(
                "\n| {} | {} |\n|{}\n",
                work.title(),
                names.join(" | "),
                "---|".repeat(names.len() + 1)
            );
            for (peer, samples) in peers {
                let cell = |figure: &Figure| show(median(samples.iter().map(figure).collect()));
                text += &format!(
                    "| {} | {} |\n",
                    peer.title(),
                    figures.iter().map(cell).collect::<Vec<_>>().join(" | ")
                );
            }
        }
        text
    }

    /// The first work, and for each peer the round with its median worst frame.
    pub(crate) fn plot(&self) -> String {
        let Some((work, peers)) = self.0.first_key_value() else { return String::new() };
        let typical = |(peer, samples): (&Peer, &Vec<Sample>)| {
            let mut loads: Vec<_> = samples.iter().map(|it| &it.load).collect();
            loads.sort_by(|a, b| a.worst().total_cmp(&b.worst()));
            (peer.title(), loads[loads.len() / 2].frames.clone())
        };
        const SHOWN: [Peer; 5] = [
            Peer::Default,
            Peer::DefaultPipelined,
            Peer::Warming,
            Peer::WarmingPipelined,
            Peer::Alone,
        ];
        let runs: Vec<_> =
            peers.iter().filter(|(peer, _)| SHOWN.contains(peer)).map(typical).collect();
        crate::plot::frame_times(
            &format!("{}: frame times at 60 Hz", work.title()),
            &runs,
            PERIOD.as_secs_f64() * 1000.0,
        )
    }
}
