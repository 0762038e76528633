//! Runs the real streamer with no threads and no real time, for tests of loaders and games.
//!
//! ```
//! use hitchless_core::testkit::Sim;
//! use hitchless_core::{State, Streamer};
//!
//! let text = |bytes: &[u8]| Ok(String::from_utf8_lossy(bytes).into_owned());
//! let mut sim = Sim::new(7, Streamer::builder().loader_fn(&["txt"], text));
//! sim.source.insert("hello.txt", "hello");
//! sim.source.hold("hello.txt");
//!
//! let hello = sim.assets().load::<String>("hello.txt");
//! sim.frames(3);
//! assert_eq!(hello.state(), State::Reading);
//!
//! sim.source.release("hello.txt");
//! sim.run_until_idle();
//! assert_eq!(*hello.get().unwrap(), "hello");
//! ```

mod clock;
mod sim;
mod source;
mod uploader;

pub use crate::base::work_count::work_done;
pub use clock::VirtualClock;
pub use sim::Sim;
pub use source::GatedSource;
pub use uploader::{Call, Recorded, RecordingUploader};
