//! Runs other people's encoders and decoders, in a folder of their own.

use std::process::Command;

use hitchless::{Builder, from_folder};

pub(crate) struct Workshop(tempfile::TempDir);

impl Workshop {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Runs a line of shell, in which `magick` is ImageMagick 6 or 7, and returns what it prints.
    pub(crate) fn run(&self, line: &str) -> Vec<u8> {
        let alias = r#"command -v magick >/dev/null || magick() { convert-im6 "$@"; }"#;
        let ffmpeg = r#"ffmpeg() { command ffmpeg -nostdin -v error -y "$@"; }"#;
        let mut shell = Command::new("sh");
        shell.current_dir(self.0.path()).args(["-ec", &format!("{alias}\n{ffmpeg}\n{line}")]);
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub(crate) fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn builder(&self) -> Builder {
        from_folder(self.0.path()).cache_limit(0)
    }
}
