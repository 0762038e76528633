//! Keeps attempts from waiting for each other in a circle. Only loaders come here.

use std::collections::HashSet;
use std::sync::Arc;

use super::attempt::Attempt;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::MutexGuard;

/// Lets `parent` wait for `child` unless that would close a cycle. Add the edge before dropping the
/// result.
pub(super) fn admit<'a>(
    parent: &'a Arc<Attempt>,
    child: &Arc<Attempt>,
) -> Result<MutexGuard<'a, ()>> {
    let linking = parent.identity().graph.linking.lock();
    if let Some(round) = path_between(child, parent) {
        return Err(cycle_error(parent, &round));
    }
    child.parents().lock().push(Arc::downgrade(parent));
    Ok(linking)
}

/// The attempts on a way from `top` down to `bottom`, both included, if there is one.
///
/// It searches from both ends in step and stops when either runs out, so that joining a short
/// chain to a long one costs the length of the short one.
fn path_between(top: &Arc<Attempt>, bottom: &Arc<Attempt>) -> Option<Vec<Arc<Attempt>>> {
    if Arc::ptr_eq(top, bottom) {
        return Some(vec![top.clone()]);
    }
    top.dependencies().edges().get(0)?;
    let mut down = Search::from(top, |attempt, index| {
        attempt.dependencies().edges().get(index).map(|edge| edge.slot.loading())
    });
    let mut up = Search::from(bottom, |attempt, index| {
        attempt.parents().lock().get(index).map(|parent| parent.upgrade())
    });
    loop {
        if down.step()?.id() == bottom.id() {
            return Some(down.trail.into_iter().map(|(attempt, _)| attempt).collect());
        }
        if up.step()?.id() == top.id() {
            return Some(up.trail.into_iter().rev().map(|(attempt, _)| attempt).collect());
        }
    }
}

/// An attempt's neighbour at an index: `None` past the last, `Some(None)` for one that has ended.
type Neighbour = fn(&Attempt, usize) -> Option<Option<Arc<Attempt>>>;

/// A depth-first search through unfinished attempts that advances one edge at a time.
struct Search {
    trail: Vec<(Arc<Attempt>, usize)>,
    seen: HashSet<u64>,
    neighbour: Neighbour,
}

impl Search {
    fn from(start: &Arc<Attempt>, neighbour: Neighbour) -> Self {
        Self { trail: vec![(start.clone(), 0)], seen: HashSet::new(), neighbour }
    }

    /// The attempt that the search now stands on, or `None` when it has been everywhere.
    fn step(&mut self) -> Option<&Attempt> {
        let (attempt, index) = self.trail.last_mut()?;
        let next = (self.neighbour)(attempt, *index);
        *index += 1;
        match next {
            None => drop(self.trail.pop()),
            Some(Some(next)) if !next.is_closed() && self.seen.insert(next.id()) => {
                self.trail.push((next, 0));
            }
            Some(_) => {}
        }
        self.trail.last().map(|(attempt, _)| &**attempt)
    }
}

fn cycle_error(parent: &Attempt, round: &[Arc<Attempt>]) -> Error {
    const SHOWN: usize = 16;
    let mut names: Vec<&str> = round.iter().map(|attempt| &**attempt.name()).collect();
    let skipped = format!("({} more)", names.len().saturating_sub(SHOWN));
    if names.len() > SHOWN {
        names.splice(SHOWN - 1..names.len() - 1, [skipped.as_str()]);
    }
    let cause = format!("it depends on itself: {} -> {}", parent.name(), names.join(" -> "));
    Error::new(ErrorKind::Cycle, cause).in_file(parent.name())
}
