//! Gathers the failures, problems and warnings below a node.

use std::collections::HashSet;
use std::sync::Arc;

use super::event::State;
use super::node::{Node, Role};
use crate::base::error::{Error, Warning};

#[derive(Default)]
pub(crate) struct Findings {
    /// Members of a batch that failed.
    pub(crate) failures: Vec<Error>,
    /// Dependencies that failed and were done without.
    pub(crate) problems: Vec<Error>,
    pub(crate) warnings: Vec<Warning>,
}

impl Findings {
    /// Each finding once, in the order in which the assets were named.
    pub(crate) fn below(root: &Arc<Node>) -> Self {
        let mut found = Self { warnings: root.inner.lock().warnings.clone(), ..Self::default() };
        if root.is_done() && !root.inner.lock().has_findings {
            return found;
        }
        let mut seen = HashSet::new();
        let mut trail = vec![(root.clone(), 0)];
        while let Some((node, index)) = trail.last_mut() {
            let is_member = node.role == Role::Batch;
            let Some(child) = node.dependency(*index) else {
                trail.pop();
                continue;
            };
            *index += 1;
            let inner = child.inner.lock();
            let failure = inner.failure.clone().filter(|_| child.state() == State::Failed);
            let clean = child.state() == State::Ready && !inner.has_findings;
            // An asset may be both a failed member and another member's problem.
            if clean || !seen.insert((child.id, is_member && failure.is_some())) {
                continue;
            }
            found.warnings.extend_from_slice(&inner.warnings);
            drop(inner);
            match failure {
                None => trail.push((child, 0)),
                Some(failure) if is_member => found.failures.push(failure),
                Some(failure) => {
                    let askers = trail.iter().rev().take(32);
                    found.problems.push(askers.fold(failure, |e, (by, _)| e.seen_from(&by.name)));
                }
            }
        }
        found
    }
}
