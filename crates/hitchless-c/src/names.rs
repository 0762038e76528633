//! Copies of text that end in a zero, and outlast the call that gave them.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use crossbeam_skiplist::SkipSet;
use hitchless::Value;

use crate::boundary::c_text;
use crate::json;

/// Each text once, for as long as this lives. Nothing here waits for another thread.
#[derive(Default)]
pub(crate) struct Names(SkipSet<CString>);

/// For the few texts that last as long as the process.
pub(crate) static FOR_GOOD: LazyLock<Names> = LazyLock::new(Names::default);

impl Names {
    pub(crate) fn keep(&self, text: &str) -> *const c_char {
        if text.is_empty() { c"".as_ptr() } else { self.0.get_or_insert(c_text(text)).as_ptr() }
    }

    pub(crate) fn keep_lines(&self, items: &[impl ToString]) -> *const c_char {
        self.keep(&join_lines(items))
    }

    /// Null for a value that is.
    pub(crate) fn keep_json(&self, value: &Value) -> *const c_char {
        match value {
            Value::Null => std::ptr::null(),
            value => self.keep(&json::to_text(value)),
        }
    }
}

pub(crate) fn join_lines(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}
