//! What one of the engine's loaders can name and make. It is all noted during the callback, and started
//! once that has returned.

use std::any::Any;
use std::ffi::c_char;
use std::sync::mpsc::Sender;

use hitchless::{
    Asset, Bytes, Dependency, Error, ErrorKind, LoadContext, Loader, Mesh, MeshData, MeshSettings,
    ModelSettings, Result, Texture, TextureDesc, TextureSettings,
};

use crate::boundary::*;
use crate::content::mesh::hl_mesh_data;
use crate::content::texture::hl_texture;
use crate::handles::hl_load_context;
use crate::requests::hl_type::{HL_TYPE_MODEL, HL_TYPE_SOUND, HL_TYPE_TEXTURE};
use crate::requests::{Request, Starter, TypeTest, hl_asset_options};
use crate::table;

/// What an `hl_load_context` stands for.
pub(crate) struct Context {
    parts: Sender<Part>,
    /// The streamer's.
    models: ModelSettings,
    is_cancelled: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Context {
    pub(crate) fn new(ctx: &LoadContext, parts: Sender<Part>, models: &ModelSettings) -> Self {
        Self { parts, models: models.clone(), is_cancelled: Box::new(ctx.cancel_check()) }
    }
}

/// One call of a loader.
pub(crate) enum Part {
    File(String, Request),
    Embedded(Bytes, Request),
    Texture(MadeTexture, TextureSettings),
    Mesh(MadeMesh, MeshSettings),
    Warning(String),
}

impl Part {
    /// `index` is the number of dependencies so far, which names one that has no file.
    pub(crate) fn add_to(self, ctx: &LoadContext, index: usize) -> Option<Dependency<dyn Any>> {
        let label = index.to_string();
        match self {
            Self::File(path, request) => {
                let path = ctx.path().sibling(&path);
                let started =
                    request.start(&path, request.asset_type(&(ctx, &*path)), &Naming(ctx));
                started.or_else(|| Some(ctx.depend_any(&path)))
            }
            Self::Embedded(bytes, request) => {
                request.start(&label, request.asset_type(&AsPicture), &Embedding(ctx, bytes))
            }
            Self::Texture(made, settings) => {
                Some(ctx.derive(None, &label, settings, made).untyped())
            }
            Self::Mesh(made, settings) => Some(ctx.derive(None, &label, settings, made).untyped()),
            Self::Warning(text) => {
                ctx.warn(text);
                None
            }
        }
    }
}

/// What the extension of a path stands for.
impl TypeTest for (&LoadContext, &str) {
    fn holds_for<T: Asset>(&self) -> bool {
        self.0.loads_as::<T>(self.1)
    }
}

/// Embedded bytes have no extension, and are a picture unless their options say otherwise.
struct AsPicture;

impl TypeTest for AsPicture {
    fn holds_for<T: Asset>(&self) -> bool {
        std::any::TypeId::of::<T>() == std::any::TypeId::of::<Texture>()
    }
}

struct Naming<'a>(&'a LoadContext);

impl Starter for Naming<'_> {
    type Started = Dependency<dyn Any>;

    fn start<T: Asset>(&self, path: &str, settings: T::Settings) -> Self::Started {
        self.0.depend::<T>(path, settings).untyped()
    }
}

struct Embedding<'a>(&'a LoadContext, Bytes);

impl Starter for Embedding<'_> {
    type Started = Dependency<dyn Any>;

    fn start<T: Asset>(&self, label: &str, settings: T::Settings) -> Self::Started {
        self.0.embed::<T>(label, self.1.clone(), settings).untyped()
    }
}

pub(crate) struct MadeTexture(TextureDesc, Bytes);

impl Loader for MadeTexture {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        let Self(whole, data) = self;
        let halvings = ctx.halvings_to_fit(whole, settings)?;
        if halvings >= whole.levels {
            return Err(Error::new(
                ErrorKind::TooLarge,
                "the texture has no level that is small enough",
            ));
        }
        let top = halvings + ctx.streamed_level(&whole.from_level(halvings), settings);
        let desc = whole.from_level(top);
        let desc = if settings.mips { desc } else { desc.with_levels(1) };
        let start = whole.level_range(top).start;
        let levels = data.slice(start..start + desc.byte_len() as usize);
        ctx.upload_texture(desc, levels.expect("its size has been checked"), settings.keep_data)
    }
}

pub(crate) struct MadeMesh(MeshData);

impl Loader for MadeMesh {
    type Asset = Mesh;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &MeshSettings) -> Result<Mesh> {
        ctx.upload_mesh(self.0.clone(), settings).await
    }
}

fn add(context: hl_load_context, make: impl FnOnce(&ModelSettings) -> Outcome<Part>) -> hl_status {
    call(|| {
        let own = table::get::<Context>(context.id)?;
        own.parts.send(make(&own.models)?).map_err(|_| table::stale(context.id))
    })
}

/// Inside `load`: names a file, relative to the one being loaded, that must end loading before this
/// asset is ready. It is the same asset that hl_load gives with no options. This call and the next four each add
/// one dependency, in order; see hl_asset_get_dependency.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_context_depend(
    context: hl_load_context,
    path: *const c_char,
) -> hl_status {
    // SAFETY: the same contract, and the options may be null.
    unsafe { hl_load_context_depend_with(context, path, std::ptr::null()) }
}

/// The same with options, which may be null. Their `priority` and `strict` are those of the asset being loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_context_depend_with(
    context: hl_load_context,
    path: *const c_char,
    options: *const hl_asset_options,
) -> hl_status {
    add(context, |models| {
        Ok(Part::File(path.text("path")?.to_owned(), Request::new(options, models)?))
    })
}

/// Inside `load`: has the library decode a file that lies inside this one, which is copied. It is a picture of
/// any format, unless the options say HL_TYPE_SOUND, or HL_TYPE_MODEL for a glTF.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_context_embed(
    context: hl_load_context,
    data: *const u8,
    size: usize,
    options: *const hl_asset_options,
) -> hl_status {
    add(context, |models| {
        let request = Request::new(options, models)?;
        match request.asset_type(&AsPicture) {
            HL_TYPE_TEXTURE | HL_TYPE_SOUND | HL_TYPE_MODEL => {
                Ok(Part::Embedded(data.slice(size, "data")?.into(), request))
            }
            _ => Err(bad_argument("asset_type", "is of no picture, sound or model")),
        }
    })
}

/// Inside `load`: makes a texture of the `data` of `texture`, which is copied, in any format that the uploader
/// takes. No mips are made. Those that it has stream, and `max_size` leaves the largest out. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_context_create_texture(
    context: hl_load_context,
    texture: *const hl_texture,
    options: *const hl_asset_options,
) -> hl_status {
    add(context, |models| {
        let (desc, data) = texture.options("texture")?.read()?;
        Ok(Part::Texture(MadeTexture(desc, data), Request::new(options, models)?.picture))
    })
}

/// Inside `load`: makes a mesh of `data`, which is copied, in the streamer's vertex layout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_context_create_mesh(
    context: hl_load_context,
    data: *const hl_mesh_data,
) -> hl_status {
    add(context, |models| {
        Ok(Part::Mesh(MadeMesh(data.options("data")?.read()?), models.meshes.clone()))
    })
}

/// Inside `load`: notes something that the file's author should know.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_context_warn(
    context: hl_load_context,
    message: *const c_char,
) -> hl_status {
    add(context, |_| Ok(Part::Warning(message.text("message")?.to_owned())))
}

/// Inside `load`: returns HL_ERROR_CANCELLED once nobody wants the asset, upon which a long `load` can return that.
#[unsafe(no_mangle)]
pub extern "C" fn hl_load_context_checkpoint(context: hl_load_context) -> hl_status {
    call(|| match (table::get::<Context>(context.id)?.is_cancelled)() {
        true => Err(Failure(hl_status::HL_ERROR_CANCELLED, "the load was cancelled".into())),
        false => Ok(()),
    })
}
