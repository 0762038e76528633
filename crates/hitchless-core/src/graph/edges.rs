//! Edges between nodes, and what flows along them: priority, progress, and the search for cycles.

use std::collections::HashSet;
use std::sync::Arc;

use super::event::State;
use super::node::{Inner, Lease, Node, Notice, Parent, Role};
use super::tally::Tally;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::priority::Priority;

/// Makes `parent` wait for `child`, unless that would close a cycle. A `required` edge, which
/// makes the parent fail with the child, is only ever added beside a plain one.
pub(crate) fn link(parent: &Arc<Node>, child: Lease, required: bool) -> Result<()> {
    let node = child.node().clone();
    // Nothing can depend on a batch that is still being filled, and an ended node waits for none.
    let may_cycle = parent.role == Role::Asset && !required && !node.is_done();
    let linking = may_cycle.then(|| parent.graph.linking.lock());
    if may_cycle && let Some(round) = path_between(&node, parent) {
        return Err(cycle_error(parent, &round));
    }

    let mut inner = parent.inner.lock();
    if parent.is_done() {
        return Ok(());
    }
    inner.blockers += 1;
    inner.dependencies.push(node.clone());
    inner.leases.push(child);
    let (priority, tallies) = (inner.priority, inner.meter.tallies().to_vec());
    drop(inner);

    let mut inner = node.inner.lock();
    let ended = node.is_done();
    if !ended {
        inner.parents.push(Parent { node: Arc::downgrade(parent), required });
    }
    drop((inner, linking));

    if ended {
        // The loader that is adding this edge still blocks the parent, so this cannot end it.
        let ending = Ending::of(&node);
        ending.tell(parent, &mut parent.inner.lock(), required);
    } else {
        raise(&node, priority);
        tallies.iter().for_each(|tally| follow(&node, tally));
    }
    Ok(())
}

/// What a parent needs to know of a child that has ended.
pub(super) struct Ending {
    failure: Option<Error>,
    problem: Option<Error>,
    has_findings: bool,
}

impl Ending {
    pub(super) fn of(child: &Node) -> Self {
        let inner = child.inner.lock();
        Self {
            failure: inner.failure.clone().filter(|_| child.state() == State::Failed),
            problem: inner.first_problem.clone(),
            has_findings: inner.has_findings,
        }
    }

    pub(super) fn tell(self, parent: &Node, inner: &mut Inner, required: bool) {
        inner.blockers -= 1;
        inner.has_findings |= self.has_findings || self.failure.is_some();
        match &self.failure {
            None => inner.dependencies_ready += 1,
            Some(failure) => {
                inner.dependencies_failed += 1;
                // Every asset on a cycle fails, not just the one that happened to close it.
                let fatal = required || failure.kind() == ErrorKind::Cycle;
                if fatal
                    && matches!(parent.role, Role::Asset | Role::Understudy)
                    && inner.failure.is_none()
                {
                    inner.failure = Some(failure.clone().seen_from(&parent.name));
                }
            }
        }
        if inner.first_problem.is_none() {
            let problem = self.failure.or(self.problem);
            inner.first_problem = problem.map(|problem| problem.seen_from(&parent.name));
        }
    }
}

/// Raises `node` now, and its dependencies in the next pump.
pub(crate) fn raise(node: &Arc<Node>, priority: Priority) {
    let mut inner = node.inner.lock();
    if inner.priority >= priority || node.is_done() {
        return;
    }
    inner.priority = priority;
    let jobs = inner.jobs.clone();
    let uploading = inner.uploaded_bytes < inner.upload_bytes;
    let has_dependencies = !inner.dependencies.is_empty();
    drop(inner);
    jobs.iter().for_each(|job| job.raise(priority));
    if uploading {
        node.graph.upload_changes.push(node.clone());
    }
    if has_dependencies {
        node.graph.notices.push(Notice::Raised(node.clone(), 0));
    }
}

/// The progress of `node` with all that it waits for, short of 1.
pub(crate) fn progress(node: &Arc<Node>) -> f64 {
    let tally = node.inner.lock().tally.get_or_insert_default().clone();
    follow(node, &tally);
    tally.read()
}

/// Makes `root` and all that it waits for report to `tally`, each once.
fn follow(root: &Arc<Node>, tally: &Arc<Tally>) {
    let join = |node: &Node| {
        let mut inner = node.inner.lock();
        !node.is_done() && inner.meter.follow(tally) && !inner.dependencies.is_empty()
    };
    if !join(root) {
        return;
    }
    let mut open = vec![root.clone()];
    while let Some(node) = open.pop() {
        open.extend((0..).map_while(|index| node.dependency(index)).filter(|child| join(child)));
    }
}

/// The nodes on a way from `top` down to `bottom`, both included, if there is one.
///
/// It searches from both ends in step and stops when either runs out, so that joining a short
/// chain to a long one costs the length of the short one.
fn path_between(top: &Arc<Node>, bottom: &Arc<Node>) -> Option<Vec<Arc<Node>>> {
    if Arc::ptr_eq(top, bottom) {
        return Some(vec![top.clone()]);
    }
    top.dependency(0)?;
    let mut down = Search::from(top, |node, index| node.dependency(index).map(Some));
    let mut up = Search::from(bottom, |node, index| {
        let parent = node.inner.lock().parents.get(index).cloned();
        parent.map(|parent| parent.node.upgrade())
    });
    loop {
        if down.step()?.id == bottom.id {
            return Some(down.trail.into_iter().map(|(node, _)| node).collect());
        }
        if up.step()?.id == top.id {
            return Some(up.trail.into_iter().rev().map(|(node, _)| node).collect());
        }
    }
}

/// A node's neighbour at an index: `None` past the last, `Some(None)` for one that is gone.
type Neighbour = fn(&Node, usize) -> Option<Option<Arc<Node>>>;

/// A depth-first search through unfinished nodes that advances one edge at a time.
struct Search {
    trail: Vec<(Arc<Node>, usize)>,
    seen: HashSet<u64>,
    neighbour: Neighbour,
}

impl Search {
    fn from(start: &Arc<Node>, neighbour: Neighbour) -> Self {
        Self { trail: vec![(start.clone(), 0)], seen: HashSet::new(), neighbour }
    }

    /// The node that the search now stands on, or `None` when it has been everywhere.
    fn step(&mut self) -> Option<&Node> {
        let (node, index) = self.trail.last_mut()?;
        let next = (self.neighbour)(node, *index);
        *index += 1;
        match next {
            None => drop(self.trail.pop()),
            Some(Some(next)) if !next.is_done() && self.seen.insert(next.id) => {
                self.trail.push((next, 0));
            }
            Some(_) => {}
        }
        self.trail.last().map(|(node, _)| &**node)
    }
}

fn cycle_error(parent: &Node, round: &[Arc<Node>]) -> Error {
    const SHOWN: usize = 16;
    let mut names: Vec<&str> = round.iter().map(|node| &*node.name).collect();
    let skipped = format!("({} more)", names.len().saturating_sub(SHOWN));
    if names.len() > SHOWN {
        names.splice(SHOWN - 1..names.len() - 1, [skipped.as_str()]);
    }
    let cause = format!("it depends on itself: {} -> {}", parent.name, names.join(" -> "));
    Error::new(ErrorKind::Cycle, cause).in_file(&parent.name)
}
