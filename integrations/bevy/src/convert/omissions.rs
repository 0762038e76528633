//! Gathers what a model has and Bevy cannot draw, for one warning of each kind.

use std::collections::BTreeMap;

use hitchless::LoadContext;

/// For each kind: the first part that has it, and how many do.
#[derive(Default)]
pub(super) struct Omissions(BTreeMap<String, (String, usize)>);

impl Omissions {
    /// `what` is a whole sentence, and `part` is such as "mesh".
    pub(super) fn add(
        &mut self,
        what: impl Into<String>,
        (part, index, name): (&str, usize, &str),
    ) {
        let place = || match name {
            "" => format!("{part} {index}"),
            _ => format!("the {part} \"{name}\""),
        };
        self.0.entry(what.into()).or_insert_with(|| (place(), 0)).1 += 1;
    }

    pub(super) fn warn(self, ctx: &LoadContext) {
        for (what, (first, count)) in self.0 {
            match count - 1 {
                0 => ctx.warn(format_args!("{first}: {what}")),
                more => ctx.warn(format_args!("{first}, and {more} more: {what}")),
            }
        }
    }
}
