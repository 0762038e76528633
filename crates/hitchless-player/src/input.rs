//! What a window, a page or a tour tells the player.

use std::collections::BTreeSet;

/// One input. Places are in pixels from the top left.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Input {
    /// A key, named as on the web (`KeyW`, `Space`, `F1`), goes down or up.
    Key(String, bool),
    /// The pointer has moved here.
    Pointer([f32; 2]),
    /// Its first button goes down or up.
    Button(bool),
    /// Its wheel has turned this many lines away from the user.
    Wheel(f32),
}

#[derive(Default)]
pub(crate) struct Inputs {
    /// Since the last frame.
    pub(crate) new: Vec<Input>,
    pub(crate) keys_down: BTreeSet<String>,
}

impl Inputs {
    pub(crate) fn push(&mut self, input: Input) {
        let is_news = match &input {
            Input::Key(key, true) => self.keys_down.insert(key.clone()),
            Input::Key(key, false) => self.keys_down.remove(key),
            _ => true,
        };
        self.new.extend(is_news.then_some(input));
    }

    pub(crate) fn was_pressed(&self, name: &str) -> bool {
        self.new.iter().any(|input| matches!(input, Input::Key(key, true) if key == name))
    }
}
