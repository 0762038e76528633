//! Cooks a game's content into a build that Hitchless loads with the least work, and that patches in
//! small pieces. `hitchless cook` is this library with a progress bar.
//!
//! ```no_run
//! use hitchless_cook::{Cook, Target};
//!
//! let report = Cook::new("assets", "build").with_target(Target::Desktop).run(["."])?;
//! println!("A player downloads {} bytes.", report.download_bytes);
//! # Ok::<(), hitchless_cook::Failure>(())
//! ```

// From the bottom up: each module uses only those above it in this list.
mod outcome;
mod report;
mod rules;
mod tree;

mod output;
mod picture;

mod jobs;

mod plan;

mod layout;
mod simplify;
mod summary;

mod cook;

pub use cook::{Cook, Progress};
pub use output::prune::{Pruned, prune};
pub use picture::Target;
pub use report::{Failure, Kind, PictureQuality, Report, Sizes};
