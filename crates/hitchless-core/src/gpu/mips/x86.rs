//! AVX2 forms of the pixel loops, chosen at run time. Each gives the bytes that the portable form
//! gives, does as many pixels as suit it, and returns their number.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::srgb::{LIGHT_SHIFT, TABLES, Tables};
use super::{Mean, filter};

type Pixel = [u8; 4];

pub(super) fn halve(
    kind: Mean,
    top: &[Pixel],
    bottom: &[Pixel],
    out: &mut [Pixel],
    round: u32,
) -> usize {
    if !is_x86_feature_detected!("avx2") {
        return 0;
    }
    // SAFETY: the processor has AVX2.
    unsafe { halve_avx2(kind, top, bottom, out, round) }
}

pub(super) fn widen_rgb(rgb: &[u8], rgba: &mut [u8]) -> usize {
    if !is_x86_feature_detected!("avx2") {
        return 0;
    }
    // SAFETY: the processor has AVX2.
    unsafe { widen_avx2(rgb, rgba) }
}

#[target_feature(enable = "avx2")]
fn widen_avx2(rgb: &[u8], rgba: &mut [u8]) -> usize {
    let spread = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    let opaque = _mm_set1_epi32(0xff00_0000_u32.cast_signed());
    let mut done = 0;
    for out in rgba.as_chunks_mut::<16>().0 {
        let Some(four) = rgb.get(3 * done..).and_then(<[u8]>::first_chunk::<16>) else { break };
        *out = cast(_mm_or_si128(_mm_shuffle_epi8(cast(*four), spread), opaque));
        done += 4;
    }
    done
}

#[target_feature(enable = "avx2")]
fn halve_avx2(kind: Mean, top: &[Pixel], bottom: &[Pixel], out: &mut [Pixel], round: u32) -> usize {
    let tables = &*TABLES;
    let blocks = out.as_chunks_mut::<8>().0;
    let rows = top.as_chunks::<16>().0.iter().zip(bottom.as_chunks::<16>().0);
    for ((top, bottom), out) in rows.zip(blocks.iter_mut()) {
        let ([a, b], [c, d]) = (left_and_right(top), left_and_right(bottom));
        let mean = if kind != Mean::Bytes {
            mean_srgb(tables, [a, b, c, d])
        } else {
            Some(mean([a, b, c, d], round))
        };
        match mean {
            Some(mean) => *out = cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(mean)),
            None => filter::halve_srgb(kind, top, bottom, out),
        }
    }
    blocks.len() * 8
}

/// The left and the right pixel of eight pairs, in the order 0 1 4 5 2 3 6 7.
#[target_feature(enable = "avx2")]
fn left_and_right(pixels: &[Pixel; 16]) -> [__m256i; 2] {
    let [low, high]: [__m256; 2] = cast(*pixels);
    cast([
        _mm256_shuffle_ps::<0b10_00_10_00>(low, high),
        _mm256_shuffle_ps::<0b11_01_11_01>(low, high),
    ])
}

#[target_feature(enable = "avx2")]
fn mean(quad: [__m256i; 4], round: u32) -> __m256i {
    let mut low = _mm256_set1_epi16(round as i16);
    let mut high = low;
    for pixels in quad {
        low = _mm256_add_epi16(low, _mm256_and_si256(pixels, _mm256_set1_epi16(0xff)));
        high = _mm256_add_epi16(high, _mm256_srli_epi16::<8>(pixels));
    }
    _mm256_or_si256(
        _mm256_srli_epi16::<2>(low),
        _mm256_slli_epi16::<8>(_mm256_srli_epi16::<2>(high)),
    )
}

/// `None` where alpha varies within a quad, which needs a division.
#[target_feature(enable = "avx2")]
fn mean_srgb(tables: &Tables, quad: [__m256i; 4]) -> Option<__m256i> {
    let [a, b, c, d] = quad;
    let differing = _mm256_or_si256(_mm256_xor_si256(a, b), _mm256_xor_si256(a, c));
    let differing = _mm256_or_si256(differing, _mm256_xor_si256(a, d));
    if _mm256_testz_si256(differing, differing) == 1 {
        return Some(a);
    }
    let (byte, alpha) = (_mm256_set1_epi32(0xff), _mm256_set1_epi32(0xff00_0000_u32.cast_signed()));
    if _mm256_testz_si256(differing, alpha) == 0 {
        return None;
    }
    let mut result = _mm256_and_si256(a, alpha);
    for shift in [0, 8, 16] {
        let shift = _mm256_set1_epi32(shift);
        let mut sum = _mm256_setzero_si256();
        for pixels in quad {
            let index = _mm256_and_si256(_mm256_srlv_epi32(pixels, shift), byte);
            // SAFETY: each index is below 256, the length of the table.
            let light =
                unsafe { _mm256_i32gather_epi32::<4>(tables.to_light.as_ptr().cast(), index) };
            sum = _mm256_add_epi32(sum, light);
        }
        let step = _mm256_srli_epi32::<{ LIGHT_SHIFT.cast_signed() + 2 }>(sum);
        // SAFETY: the mean of four lights is below 2^16, so each step is in the table, which has
        // three spare bytes for the rest of the word that is read.
        let words = unsafe { _mm256_i32gather_epi32::<1>(tables.to_byte.as_ptr().cast(), step) };
        result = _mm256_or_si256(result, _mm256_sllv_epi32(_mm256_and_si256(words, byte), shift));
    }
    Some(result)
}
