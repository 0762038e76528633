//! Finds the boxes along a way, at a cost that does not depend on the boxes elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3;

type Cell = (i32, [i32; 3]);

const MOST_CELLS: u16 = 64;

/// Each box is filed in a grid whose cells are at least its size, so in at most eight cells.
#[derive(Default)]
pub(super) struct Grid {
    entries: BTreeSet<(Cell, u64)>,
    /// How many boxes each grid has, by the logarithm of its cell size.
    levels: BTreeMap<i32, usize>,
}

fn cell(level: i32, point: Vec3) -> [i32; 3] {
    point.to_array().map(|at| (f64::from(at) / 2.0_f64.powi(level)).floor() as i32)
}

fn cells([min, max]: [Vec3; 2]) -> (i32, impl Iterator<Item = Cell>) {
    let size = (0..3).map(|axis| f64::from(max[axis]) - f64::from(min[axis])).fold(0.0, f64::max);
    let level = (size.log2().ceil() as i32).clamp(0, 140);
    (level, between(level, [cell(level, min), cell(level, max)]))
}

/// The cells of a block that is at most two long on each axis.
fn between(level: i32, corners: [[i32; 3]; 2]) -> impl Iterator<Item = Cell> {
    (0..8).map(move |pick: usize| (level, [0, 1, 2].map(|axis| corners[pick >> axis & 1][axis])))
}

impl Grid {
    pub(super) fn insert(&mut self, id: u64, bounds: [Vec3; 2]) {
        let (level, cells) = cells(bounds);
        *self.levels.entry(level).or_default() += 1;
        self.entries.extend(cells.map(|cell| (cell, id)));
    }

    pub(super) fn remove(&mut self, id: u64, bounds: [Vec3; 2]) {
        let (level, cells) = cells(bounds);
        cells.for_each(|cell| _ = self.entries.remove(&(cell, id)));
        self.levels.entry(level).and_modify(|count| *count -= 1);
        self.levels.retain(|_, count| *count > 0);
    }

    /// Every box on the way from one point to another, and some that are near it, perhaps more
    /// than once. A way is followed for at most [`MOST_CELLS`] cells of each grid.
    pub(super) fn along(&self, [from, to]: [Vec3; 2]) -> impl Iterator<Item = u64> {
        self.levels.keys().flat_map(move |&level| {
            // Pieces no longer than a cell, so that each touches only the cells of its corners.
            let pieces = ((to - from).abs().max_element() / 2.0_f32.powi(level)).ceil().max(1.0);
            let at = move |piece: u16| cell(level, from.lerp(to, f32::from(piece) / pieces));
            let cells: BTreeSet<Cell> = (0..(pieces as u16).min(MOST_CELLS))
                .flat_map(|n| between(level, [at(n), at(n + 1)]))
                .collect();
            let boxes = |cell| self.entries.range((cell, 0)..=(cell, u64::MAX)).map(|(_, id)| *id);
            cells.into_iter().flat_map(boxes)
        })
    }
}
