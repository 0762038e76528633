//! The core of Hitchless: the frame budget, the workers, the asset graph and upload planning.
//!
//! It knows no file format, graphics API, ECS or async runtime, and two streamers in one process
//! do not meet. Games depend on the `hitchless` crate, which re-exports all of this.
//!
//! Goals, in order: no dropped frame; every load ends, and says how; loads end soon; a small API.

// From the bottom up: each module uses only those above it in this list.
mod base;

mod budget;
mod work;

mod dispatch;
mod graph;

mod gpu;
mod residency;

mod ledger;

mod load;

mod engine;

mod api;

pub mod testkit;

mod debug;

#[cfg(test)]
mod interleavings;

pub use api::assets::{Assets, Request};
pub use api::batch::Batch;
pub use api::builder::Builder;
pub use api::handle::{AnyHandle, Handle};
pub use api::scope::{AsyncScope, Decoded};
pub use api::streamer::{Streamer, UploadPump};
pub use api::task::{Shutdown, Task, TaskContext, TaskPool};
pub use api::tracker::{Build, BuildGuard, BuildId, OverallProgress, ProgressTracker};
pub use base::bytes::{Bytes, BytesMut};
pub use base::clock::Clock;
pub use base::error::{Error, ErrorKind, Result, Warning, WarningKind};
pub use base::limits::Limits;
pub use base::path::AssetPath;
pub use base::priority::Priority;
pub use base::trace::{Span, Step, Tracer};
pub use budget::Budget;
pub use budget::frame::Overrun;
#[doc(hidden)]
pub use budget::work::SlicedWork;
pub use dispatch::dispatcher::Dispatcher;
pub use dispatch::reply::Reply;
pub use engine::stats::Stats;
pub use gpu::buffer::Buffer;
pub use gpu::format::{BlockFormat, ColorSpace, TextureFormat};
pub use gpu::memory::MemoryUploader;
pub use gpu::mesh::{IndexFormat, Indices, Mesh, MeshSettings, VertexFormat, VertexStream};
pub use gpu::mesh_data::{Attribute, MeshData, Topology};
pub use gpu::shape::{BufferDesc, TextureDesc, TextureKind, TextureRegion, Usage};
pub use gpu::texture::{Texture, TextureSettings};
pub use gpu::uploader::{Capabilities, TextureFactory, Uploader, WholeTexture};
pub use graph::detail::Detail;
pub use graph::event::{AssetId, BuildKind, Event, EventKind, State};
pub use graph::want::Want;
#[doc(hidden)]
pub use graph::{findings::Findings, version::Pinned};
pub use ledger::holders::GpuHolder;
pub use load::asset::Asset;
pub use load::context::{Child, LoadContext};
pub use load::cooked::Download;
pub use load::dependency::Dependency;
pub use load::file::{ChangeListener, OpenFile, Watch};
pub use load::loader::Loader;
pub use load::picture::Picture;
pub use load::read::{ReadContext, Turn, Turns};
pub use load::source::Source;
pub use work::executor::LentWork;

/// For the other crates of Hitchless, which depend on this exact version. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::base::spelling::{did_you_mean, fold, nearest};
    pub use crate::base::sync::lock;
    pub use crate::base::work_count::count_work;
    pub use crate::gpu::staging::{StagedRows, Staging, StagingFactory};
    pub use crate::graph::detail::Level;
    pub use crate::load::cooked::{
        Ahead, COARSEST_GEOMETRY, Chunks, Content, CookedFile, CookedSource, FormReader,
        GEOMETRY_LEVEL, SOURCE_FORM, bytes_to_fetch_ahead,
    };
    pub use crate::load::packed_mesh::PackedMesh;
    pub use crate::load::shared_read::SharedRead;
    pub use crate::load::source::AnySource;
    pub use crate::load::texture_writer::TextureWriter;
    pub use crate::work::job::BoxFuture;
    pub use crate::work::promise::{Outcome, Promise, promise};
    pub use crate::work::spare::give_way;
}
