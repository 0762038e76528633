//! Runs `hitchless load`, and names the models of Heavy.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

pub(crate) const MIB: f64 = 1_048_576.0;
pub(crate) const HEAVY: [&str; 7] = [
    "heavy/Avocado/Avocado.gltf",
    "heavy/FlightHelmet/FlightHelmet.gltf",
    "heavy/GlamVelvetSofa/GlamVelvetSofa.glb",
    "heavy/SheenChair/SheenChair.gltf",
    "heavy/StainedGlassLamp/StainedGlassLamp.gltf",
    "heavy/ToyCar/ToyCar.gltf",
    "heavy/WaterBottle/WaterBottle.gltf",
];

/// The report of `hitchless load` in a fresh process, with 64 open files at most.
pub(crate) struct Run(pub(crate) Value);

impl Run {
    pub(crate) fn new(root: &Path, args: &[&str]) -> Self {
        let program = env!("CARGO_BIN_EXE_hitchless");
        let mut command = Command::new(if cfg!(unix) { "sh" } else { program });
        if cfg!(unix) {
            command.args(["-c", "ulimit -n 64 && exec \"$0\" \"$@\"", program]);
        }
        let output =
            command.args(["load", "--json", "--root"]).arg(root).args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Self(serde_json::from_slice(&output.stdout).unwrap())
    }

    pub(crate) fn get(&self, pointer: &str) -> f64 {
        self.0.pointer(pointer).and_then(Value::as_f64).unwrap_or(f64::NAN)
    }

    pub(crate) fn memory_above_idle(&self) -> f64 {
        (self.get("/peak_rss_bytes") - self.get("/idle_rss_bytes")) / MIB
    }
}
