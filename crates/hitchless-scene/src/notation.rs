//! The ways in which people write colours, rotations, scales and keys, in files and in scripts.

use glam::{EulerRot, Quat};
use hitchless_core::__private::nearest;

/// What a colour is for. That decides how a hex colour is read, and which numbers look like a slip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorUse {
    /// It is shown as it is, and stays sRGB.
    Screen,
    /// It is linear, and at most 1.
    Surface,
    /// It is linear, and may be brighter than 1.
    Light,
}

/// What each of these may be, for errors.
pub const A_COLOR: &str = "a colour: three or four numbers, or text such as \"#ff8800\"";
#[allow(missing_docs)]
pub const A_ROTATION: &str = "three angles in degrees, or the four numbers of a quaternion";
#[allow(missing_docs)]
pub const A_SCALE: &str = "one number or three";

/// The keys besides those of letters, digits and `F1` to `F24`, as the web names them. Windowing libraries
/// call the Meta keys Super.
const KEYS: &str = "Enter Space Escape Tab Backspace Delete Insert Home End PageUp PageDown ArrowUp ArrowDown \
    ArrowLeft ArrowRight ShiftLeft ShiftRight ControlLeft ControlRight AltLeft AltRight MetaLeft MetaRight SuperLeft \
    SuperRight CapsLock NumLock ScrollLock PrintScreen Pause ContextMenu Backquote Backslash BracketLeft BracketRight \
    Comma Equal Minus Period Quote Semicolon Slash IntlBackslash IntlRo IntlYen NumpadAdd NumpadSubtract NumpadMultiply \
    NumpadDivide NumpadDecimal NumpadComma NumpadEnter NumpadEqual";

/// Red, green, blue and alpha, of three or four numbers.
pub fn color(numbers: &[f32]) -> Option<[f32; 4]> {
    match *numbers {
        [red, green, blue] => Some([red, green, blue, 1.0]),
        _ => numbers.try_into().ok(),
    }
}

/// A colour as CSS writes it, with three, four, six or eight digits after a `#`. Those are sRGB.
pub fn hex_color(text: &str, usage: ColorUse) -> Option<[f32; 4]> {
    let digits = text.strip_prefix('#').filter(|digits| matches!(digits.len(), 3 | 4 | 6 | 8))?;
    let digits: Vec<u32> = digits.chars().map(|it| it.to_digit(16)).collect::<Option<_>>()?;
    let channels = digits.chunks(if digits.len() < 6 { 1 } else { 2 });
    let channels = channels.map(|pair| (16 * pair[0] + pair[pair.len() - 1]) as f32 / 255.0);
    let mut color = color(&channels.collect::<Vec<_>>())?;
    if usage != ColorUse::Screen {
        for part in &mut color[..3] {
            *part =
                if *part <= 0.04045 { *part / 12.92 } else { ((*part + 0.055) / 1.055).powf(2.4) };
        }
    }
    Some(color)
}

/// A warning, if the numbers look like those of a paint program.
pub fn doubt_color(color: [f32; 4], usage: ColorUse) -> Option<&'static str> {
    let brightest = if usage == ColorUse::Light { 63.0 } else { 1.0 };
    let are_bytes = color.iter().all(|part| (0.0..=255.0).contains(part) && part.fract() == 0.0);
    let is_too_bright = color.iter().any(|&part| part > brightest);
    (are_bytes && is_too_bright).then_some(
        "a colour goes from 0 to 1, not to 255; divide by 255, or write text such as \"#ff8800\"",
    )
}

/// A quaternion, of itself or of the degrees about X, Y and Z. The turn about Z comes first, and that
/// about Y last.
pub fn rotation(numbers: &[f32]) -> Option<[f32; 4]> {
    let Ok(degrees) = <[f32; 3]>::try_from(numbers) else { return numbers.try_into().ok() };
    let [x, y, z] = degrees.map(f32::to_radians);
    Some(Quat::from_euler(EulerRot::YXZ, y, x, z).into())
}

/// A warning, unless its length is 1, as far as two written decimals can say.
pub fn doubt_rotation(quaternion: [f32; 4]) -> Option<&'static str> {
    ((Quat::from_array(quaternion).length() - 1.0).abs() > 0.02).then_some(
        "this rotation is no unit quaternion; for degrees, write three numbers such as [0, 90, 0]",
    )
}

/// The scale along each axis, of one number or three.
pub fn scale(numbers: &[f32]) -> Option<[f32; 3]> {
    match *numbers {
        [all] => Some([all; 3]),
        _ => numbers.try_into().ok(),
    }
}

/// A warning, unless a key of the keyboard has this name.
pub fn doubt_key(name: &str) -> Option<String> {
    let letters = ('A'..='Z').map(|letter| format!("Key{letter}"));
    let digits = (0..10).flat_map(|digit| [format!("Digit{digit}"), format!("Numpad{digit}")]);
    let others = (1..=24).map(|number| format!("F{number}")).chain(KEYS.split(' ').map(Into::into));
    let all: Vec<String> = letters.chain(digits).chain(others).collect();
    if all.iter().any(|known| known == name) {
        return None;
    }
    let whole = match &*name.to_lowercase() {
        "esc" => "Escape".into(),
        "return" => "Enter".into(),
        "ctrl" => "ControlLeft".into(),
        "shift" | "alt" | "control" => format!("{name}Left"),
        "up" | "down" | "left" | "right" => format!("Arrow{name}"),
        _ if name.len() == 1 && name.parse::<u8>().is_ok() => format!("Digit{name}"),
        _ if name.len() == 1 => format!("Key{name}"),
        _ => name.into(),
    };
    Some(match nearest(&whole, all.iter().map(String::as_str)) {
        Some(near) => format!("no key is named \"{name}\"; did you mean \"{near}\"?"),
        None => format!("no key is named \"{name}\"; keys have names such as KeyW and Space"),
    })
}
