//! Finds a scene that adds itself without end, through scene loaders or zones.

use hitchless_core::__private::count_work;
use hitchless_core::{Error, ErrorKind, Result};

use super::groups::Groups;
use crate::group::Group;

/// A circle of up to this many scenes is found as soon as it closes.
const NEAR_ANCESTORS: usize = 16;

/// How a group came to be added by a component, with no call from the game.
#[derive(Clone, Copy)]
pub(super) struct Lineage {
    /// The group that has the component.
    parent: Group,
    /// How many groups were added in a row in this way, this one included.
    depth: u32,
    /// The parent of the last in the row whose depth is a power of two. A longer circle comes round to
    /// it sooner or later (Brent's method), so no check has to walk the whole row.
    landmark: Group,
}

impl Lineage {
    pub(super) fn parent(self) -> Group {
        self.parent
    }

    /// For the scene at `path`, which a component in `parent` adds under `name`. It is an error if
    /// that component is there because of the same scene.
    pub(super) fn check(name: &str, path: &str, parent: Group, groups: &Groups) -> Result<Self> {
        let above = groups.shown(parent).and_then(|parent| parent.lineage());
        let depth = above.map_or(1, |above| above.depth.saturating_add(1));
        let landmark = match above {
            Some(above) if !depth.is_power_of_two() => above.landmark,
            _ => parent,
        };

        let ancestors = std::iter::successors(groups.shown(parent), |child| {
            groups.shown(child.lineage()?.parent)
        });
        let mut names = vec![name];
        for ancestor in ancestors.take(NEAR_ANCESTORS) {
            count_work(1);
            names.push(ancestor.name());
            if ancestor.handle().path() == path {
                return Err(endless(names));
            }
        }
        if let Some(ancestor) = groups.shown(landmark)
            && ancestor.handle().path() == path
        {
            names.extend(["...", ancestor.name()]);
            return Err(endless(names));
        }
        Ok(Self { parent, depth, landmark })
    }
}

/// `names` go from the last that was added to the first.
fn endless(mut names: Vec<&str>) -> Error {
    names.reverse();
    Error::new(ErrorKind::Cycle, format!("it adds itself without end: {}", names.join(" -> ")))
}
