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

/// A figure of this process's memory, such as `VmRSS`, in MiB.
pub(crate) fn own_memory(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find(|line| line.starts_with(field));
    let kib = line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok());
    kib.unwrap_or(f64::NAN) / 1024.0
}

/// The report of `hitchless load` in a fresh process, with 64 open files at most.
pub(crate) struct Run(pub(crate) Value);

impl Run {
    pub(crate) fn new(root: &Path, args: &[&str]) -> Self {
        Self::with_variables(root, args, &[])
    }

    pub(crate) fn with_variables(root: &Path, args: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::start(env!("CARGO_BIN_EXE_hitchless").as_ref(), root, args, variables)
    }

    pub(crate) fn of_program(program: &Path, root: &Path, args: &[&str]) -> Self {
        Self::start(program, root, args, &[])
    }

    fn start(program: &Path, root: &Path, args: &[&str], variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(if cfg!(unix) { Path::new("sh") } else { program });
        if cfg!(unix) {
            command.args(["-c", "ulimit -n 64 && exec \"$0\" \"$@\""]).arg(program);
        }
        command.envs(variables.iter().copied());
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
