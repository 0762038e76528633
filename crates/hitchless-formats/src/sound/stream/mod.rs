//! Music on its way from a worker to an audio thread.
//!
//! | Part | Job | Thread |
//! |---|---|---|
//! | `MusicStream` | Copies samples out of the ring | The audio thread |
//! | `MusicControl` | Carries orders to the feeder, and the stream's state to the game | Any |
//! | `Feeder` | One long-lived future that follows the orders and keeps the ring full | A worker |
//! | `Cursor` | Decodes from a place in the file, in short steps | The feeder's |
//!
//! Each seek or change of loop begins an *epoch*. A block of samples bears the epoch in which it was
//! decoded, and the reader skips the blocks of earlier ones.

mod control;
mod cursor;
mod feeder;
mod reader;
mod ring;

pub use control::MusicControl;
pub use reader::MusicStream;
