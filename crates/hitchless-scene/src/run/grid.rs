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
}

/// A search for every box on the way from one point to another. It also finds some that are only
/// near the way, and may find one more than once. The grid may change between its steps.
pub(super) struct Search {
    way: [Vec3; 2],
    /// The grids below this level have been searched, or have their cells in `cells`.
    next_level: i32,
    cells: BTreeSet<Cell>,
    /// The least id that is still to be found in the first of `cells`.
    next_id: u64,
}

/// What one step of a [`Search`] gave.
pub(super) enum Found {
    Box(u64),
    Nothing,
    End,
}

impl Search {
    pub(super) fn along(way: [Vec3; 2]) -> Self {
        Self { way, next_level: 0, cells: BTreeSet::new(), next_id: 0 }
    }

    /// Takes a bounded time, however many boxes there are.
    pub(super) fn step(&mut self, grid: &Grid) -> Found {
        let Some(&cell) = self.cells.first() else {
            let Some((&level, _)) = grid.levels.range(self.next_level..).next() else {
                return Found::End;
            };
            self.cells = cells_along(level, self.way);
            self.next_level = level + 1;
            return Found::Nothing;
        };
        if let Some(&(_, id)) = grid.entries.range((cell, self.next_id)..=(cell, u64::MAX)).next() {
            self.next_id = id + 1;
            return Found::Box(id);
        }
        self.cells.pop_first();
        self.next_id = 0;
        Found::Nothing
    }
}

/// The cells that a way touches within [`MOST_CELLS`] cells of its start.
fn cells_along(level: i32, [from, to]: [Vec3; 2]) -> BTreeSet<Cell> {
    // Pieces no longer than a cell, so that each touches only the cells of its corners.
    let pieces = ((to - from).abs().max_element() / 2.0_f32.powi(level)).ceil().max(1.0);
    let at = |piece: u16| cell(level, from.lerp(to, f32::from(piece) / pieces));
    let mut cells = BTreeSet::new();
    for piece in 0..(pieces as u16).min(MOST_CELLS) {
        cells.extend(between(level, [at(piece), at(piece + 1)]));
    }
    cells
}
