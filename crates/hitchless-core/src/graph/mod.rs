//! The part of the asset graph that every thread shares.
//!
//! | Part | Is | Changed by |
//! |---|---|---|
//! | [`Slot`](slot::Slot) | An asset's identity, and what its handles give now | The pump, which publishes |
//! | [`Version`](version::Version) | One result, which never changes | Nobody |
//! | [`Attempt`](attempt::Attempt) | One run of a loader, which may yield a version | Its loader and its uploads |
//! | [`Claim`](claim::Claim) | One reason to keep an asset, with a priority | Its holder |
//!
//! Whatever happens to them is sent as a [`Message`](message::Message) to the
//! [ledger](crate::ledger), which decides on the engine thread what follows from it. Nothing here
//! makes that thread wait for another.

pub(crate) mod attempt;
pub(crate) mod builds;
pub(crate) mod claim;
pub(crate) mod cycles;
pub(crate) mod detail;
pub(crate) mod device;
pub(crate) mod event;
pub(crate) mod findings;
pub(crate) mod key;
pub(crate) mod message;
pub(crate) mod meter;
pub(crate) mod progress;
pub(crate) mod shared;
pub(crate) mod slot;
pub(crate) mod table;
pub(crate) mod version;
pub(crate) mod want;
