//! Has the browser decode a picture that our decoders cannot cut, where there are no workers.
//!
//! A `VideoFrame` gives the bitmap's pixels back as they are; a canvas would premultiply them.

use futures_channel::{mpsc, oneshot};
use hitchless_core::{Bytes, LoadContext, Picture, Result};
use js_sys::{Array, Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Blob, ColorSpaceConversion, ImageBitmap, ImageBitmapOptions, PremultiplyAlpha};

/// About what a pump can make mips of and upload.
const STRIP_BYTES: u32 = 1 << 20;

#[wasm_bindgen]
extern "C" {
    type VideoFrame;

    #[wasm_bindgen(constructor, catch)]
    fn new(image: &ImageBitmap, init: &Object) -> Result<VideoFrame, JsValue>;
    #[wasm_bindgen(method, getter)]
    fn format(this: &VideoFrame) -> Option<String>;
    #[wasm_bindgen(method, js_name = copyTo)]
    fn copy_to(this: &VideoFrame, destination: &Uint8Array, options: &Object) -> Promise;
    #[wasm_bindgen(method)]
    fn close(this: &VideoFrame);
}

/// A first row, a number of rows, and who wants them with the order of their channels.
type Wish = (u32, u32, oneshot::Sender<(Vec<u8>, String)>);

fn object(members: &[(&str, JsValue)]) -> Result<Object, JsValue> {
    let object = Object::new();
    members
        .iter()
        .try_for_each(|(key, value)| Reflect::set(&object, &(*key).into(), value).map(drop))?;
    Ok(object)
}

async fn serve(
    file: Bytes,
    size: [u32; 2],
    mut wishes: mpsc::UnboundedReceiver<Wish>,
) -> Result<(), JsValue> {
    let (blob, options) = (
        Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(&*file)))?,
        ImageBitmapOptions::new(),
    );
    options.set_color_space_conversion(ColorSpaceConversion::None);
    options.set_premultiply_alpha(PremultiplyAlpha::None);
    let window = web_sys::window().ok_or(JsValue::NULL)?;
    let bitmap: ImageBitmap = JsFuture::from(
        window.create_image_bitmap_with_blob_and_image_bitmap_options(&blob, &options)?,
    )
    .await?
    .unchecked_into();
    let frame = VideoFrame::new(&bitmap, &object(&[("timestamp", 0.into())])?);
    let is_whole = [bitmap.width(), bitmap.height()] == size;
    bitmap.close();
    let frame = frame?;
    let copy_all = async {
        let order = frame
            .format()
            .filter(|order| is_whole && (order.starts_with("RGB") || order.starts_with("BGR")))
            .ok_or(JsValue::NULL)?;
        while let Ok((y, rows, reply)) = wishes.recv().await {
            let rect = object(&[
                ("x", 0.into()),
                ("y", y.into()),
                ("width", size[0].into()),
                ("height", rows.into()),
            ])?;
            let strip = Uint8Array::new_with_length(4 * size[0] * rows);
            JsFuture::from(frame.copy_to(&strip, &object(&[("rect", rect.into())])?)).await?;
            drop(reply.send((strip.to_vec(), order.clone())));
        }
        Ok(())
    };
    let outcome = copy_all.await;
    frame.close();
    outcome
}

/// Fills `picture`. False, with nothing filled, if there are workers or the browser cannot do it.
pub(super) async fn fill(
    ctx: &LoadContext,
    file: Bytes,
    [width, height]: [u32; 2],
    picture: &mut Picture<'_>,
) -> Result<bool> {
    if ctx.is_on_worker() {
        return Ok(false);
    }
    let (wishes, wished) = mpsc::unbounded();
    spawn_local(async move { drop(serve(file, [width, height], wished).await) });
    let tall = (STRIP_BYTES / 4).div_ceil(width);
    let ask = |y: u32| {
        let (reply, strip) = oneshot::channel();
        drop(wishes.unbounded_send((y, tall.min(height - y), reply)));
        strip
    };
    // The browser answers only between frames, so a few strips are asked for ahead.
    let mut asked = (0..height).step_by(tall as usize).map(ask);
    let (mut coming, mut is_begun): (std::collections::VecDeque<_>, _) =
        (asked.by_ref().take(3).collect(), false);
    while let Some(strip) = coming.pop_front() {
        let Ok((mut strip, order)) = strip.await else {
            return if is_begun {
                Err(hitchless_core::Error::malformed("the browser has failed to decode it"))
            } else {
                Ok(false)
            };
        };
        coming.extend(asked.next());
        is_begun = true;
        let (is_bgr, opaque) = (order.starts_with('B'), if order.ends_with('X') { 255 } else { 0 });
        for row in strip.chunks_mut(4 * width as usize) {
            for texel in row.as_chunks_mut::<4>().0 {
                let [a, g, b, alpha] = *texel;
                *texel = if is_bgr { [b, g, a, alpha | opaque] } else { [a, g, b, alpha | opaque] };
            }
            picture.push_row(row).await?;
        }
    }
    Ok(true)
}
