//! Loads changed files again, and swaps the results in behind the same handles.
//!
//! One job does it all. Each asset that read a changed file gets an understudy, which loads like any
//! other; if that succeeds, the pump exchanges their contents. Then the assets whose loaders saw the
//! old values get theirs, and so on. The game is told at the end, when all agree again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::lookup::fold;
use super::shared::{Loads, Running};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::AssetPath;
use crate::base::priority::Priority;
use crate::base::trace::Step;
use crate::graph::event::EventKind;
use crate::graph::findings::Findings;
use crate::graph::key::Part;
use crate::graph::node::{Lease, Node, Notice};
use crate::work::job::{Job, JobSpec};
use crate::work::promise::promise;

impl Loads {
    pub(crate) fn reload(self: &Arc<Self>, path: &AssetPath) {
        let folded = fold(path.as_str());
        let mut changes = self.changes.lock();
        let has_job = changes.is_some();
        changes.get_or_insert_default().insert(folded);
        drop(changes);
        if has_job {
            return;
        }
        let (id, name) = (self.graph.next_id(), path.shared());
        let spec = JobSpec { name, step: Step::Decode, priority: Priority::NORMAL, id, order: id };
        let job = Job::new(self.executor.clone(), spec);
        let (loads, running, own) = (self.clone(), Running::new(self, None), job.clone());
        job.start(async move {
            while let Some(paths) = loads.next_changes() {
                Round { loads: &loads, job: &own }.run(&paths).await;
            }
            drop(running);
        });
    }

    fn next_changes(&self) -> Option<BTreeSet<String>> {
        let mut changes = self.changes.lock();
        let paths = changes.take().filter(|paths| !paths.is_empty())?;
        *changes = Some(BTreeSet::new());
        Some(paths)
    }
}

struct Round<'a> {
    loads: &'a Arc<Loads>,
    job: &'a Job,
}

impl Round<'_> {
    async fn run(&self, paths: &BTreeSet<String>) {
        drop(self.loads.lookup.forget());
        let changed = |path: &str| paths.contains(&fold(path));
        let (mut wave, mut dependants) = (Vec::new(), BTreeMap::<u64, Vec<Arc<Node>>>::new());
        let mut next = self.loads.graph.next_shared(None);
        while let Some(node) = next {
            for dependency in (0..).map_while(|index| node.dependency(index)) {
                dependants.entry(dependency.id).or_default().push(node.clone());
                self.job.checkpoint().await;
            }
            let origins = node.inner.lock().origins.clone();
            let own = changed(node.key.path.as_str());
            let other = origins.other_files.iter().any(|file| changed(file.as_str()))
                || node.failure().is_some_and(|error| changed(error.path()));
            if let Part::Embedded(_) = node.key.part {
                // The understudy of the file around it makes a new one.
                own.then(|| self.loads.graph.unshare(&node));
            } else if other || (own && origins.own_file) {
                wave.push(Lease::new(&node));
            }
            next = self.loads.graph.next_shared(Some(&node));
            self.job.checkpoint().await;
        }

        let mut news = BTreeMap::<u64, (EventKind, Arc<Node>, Option<Error>)>::new();
        let (mut held, mut kind) = (Vec::new(), EventKind::Reloaded);
        while !wave.is_empty() {
            let mut outdated = BTreeMap::new();
            for (asset, understudy) in self.rehearse(wave).await {
                let node = asset.node().clone();
                match self.swap(&node, understudy.node()).await {
                    Ok(()) => {
                        let needs_it =
                            |by: &&Arc<Node>| by.inner.lock().origins.needed.contains(&node.id);
                        let users = dependants.get(&node.id).into_iter().flatten().filter(needs_it);
                        outdated.extend(users.map(|user| (user.id, Lease::new(user))));
                        // One that has failed against an old dependency may have got through now.
                        let before = news.get(&node.id).map(|(kind, ..)| *kind);
                        let is_saved =
                            matches!(before, Some(EventKind::Reloaded | EventKind::ReloadFailed));
                        news.insert(
                            node.id,
                            (if is_saved { EventKind::Reloaded } else { kind }, node, None),
                        );
                    }
                    Err(error) => {
                        // What it lacks may be a file that is yet to be saved.
                        let mut tried = understudy.node().inner.lock().origins.other_files.clone();
                        let at_fault = AssetPath::new(error.path()).ok();
                        tried.extend(at_fault.filter(|path| *path != node.key.path));
                        let files = &mut node.inner.lock().origins.other_files;
                        files.retain(|file| !tried.contains(file));
                        files.extend(tried);
                        news.insert(node.id, (EventKind::ReloadFailed, node.clone(), Some(error)));
                    }
                }
                held.extend([asset, understudy]);
            }
            (wave, kind) = (outdated.into_values().collect(), EventKind::Changed);
        }

        let swapped = news.iter().filter(|(_, (kind, ..))| *kind != EventKind::ReloadFailed);
        let mut open: Vec<u64> = swapped.map(|(&id, _)| id).collect();
        while let Some(id) = open.pop() {
            for user in dependants.remove(&id).unwrap_or_default() {
                open.push(user.id);
                if user.is_done() {
                    // A fault that the reload has brought must not be taken for a clean asset's.
                    user.inner.lock().has_findings = true;
                    news.entry(user.id).or_insert((EventKind::Changed, user, None));
                }
                self.job.checkpoint().await;
            }
        }
        let news: Vec<_> = news.into_values().collect();
        self.loads.graph.notices.push(Notice::Reloads(news.into_iter(), held));
    }

    /// Starts an understudy for each asset, once that has ended: it may have read the old file.
    async fn rehearse(&self, assets: Vec<Lease>) -> Vec<(Lease, Lease)> {
        let mut pairs = Vec::new();
        for asset in assets {
            let node = asset.node();
            std::future::poll_fn(|cx| node.poll_done(cx.waker())).await;
            let other_files = node.inner.lock().origins.other_files.len();
            if other_files > 0 {
                self.unshare_embedded(node);
            }
            let understudy = self.loads.start_understudy(&node.key);
            pairs.push((asset, understudy));
            self.job.checkpoint().await;
        }
        pairs
    }

    /// What an asset embeds may lie in another file that it reads.
    fn unshare_embedded(&self, node: &Node) {
        let parts = (0..).map_while(|index| node.dependency(index));
        let embedded = parts.filter(|part| matches!(part.key.part, Part::Embedded(_)));
        embedded.for_each(|part| self.loads.graph.unshare(&part));
    }

    async fn swap(&self, node: &Arc<Node>, understudy: &Arc<Node>) -> Result<()> {
        std::future::poll_fn(|cx| understudy.poll_done(cx.waker())).await;
        let inside = format!("{}#", node.key.path);
        let mut problems = Findings::below(understudy).problems.into_iter();
        let broken = problems.find(|problem| problem.path().starts_with(&inside));
        let broken = broken.filter(|_| node.failure().is_none());
        understudy.failure().or(broken).map_or(Ok(()), Err)?;

        let (mut open, mut seen) = (vec![understudy.clone()], HashSet::new());
        while let Some(above) = open.pop() {
            if Arc::ptr_eq(&above, node) {
                let cycle = Error::new(ErrorKind::Cycle, "it would depend on itself");
                return Err(cycle.in_file(&node.name));
            }
            let below = (0..).map_while(|index| above.dependency(index));
            open.extend(below.filter(|below| seen.insert(below.id)));
            self.job.checkpoint().await;
        }
        let (done, outcome) = promise(Error::shut_down);
        self.loads.graph.notices.push(Notice::Swap(node.clone(), understudy.clone(), done));
        std::future::poll_fn(|cx| outcome.poll(cx.waker())).await
    }
}
