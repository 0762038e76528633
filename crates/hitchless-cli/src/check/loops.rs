//! Finds the scenes that add themselves without end, through zones and `SceneLoader`s.

use std::collections::{BTreeMap, HashMap};

use hitchless::{Error, ErrorKind};

use super::inventory::Inventory;

/// A longer way round is cut short in its error.
const MOST_NAMES: usize = 32;

/// For each scene, those that it adds by itself, each with the place that names it.
pub(super) type Additions = BTreeMap<usize, Vec<(usize, Place)>>;

/// A file, and a line and column in it.
pub(super) type Place = (String, Option<(u32, u32)>);

pub(super) fn at(error: Error, (file, position): &Place) -> Error {
    position.iter().fold(error.in_file(file), |error, &(line, column)| error.at(line, column))
}

pub(super) fn find(additions: &Additions, inventory: &Inventory) -> Vec<Error> {
    // For each scene that has been met, its place on the trail while it is there.
    let (mut met, mut errors) = (HashMap::new(), Vec::new());
    let steps_from = |scene: usize| (scene, additions.get(&scene).into_iter().flatten());
    for &start in additions.keys() {
        if met.contains_key(&start) {
            continue;
        }
        met.insert(start, Some(0));
        let mut trail = vec![steps_from(start)];
        while let Some((scene, steps)) = trail.last_mut() {
            let Some((next, place)) = steps.next() else {
                met.insert(*scene, None);
                trail.pop();
                continue;
            };
            match met.get(next) {
                None => {
                    met.insert(*next, Some(trail.len()));
                    trail.push(steps_from(*next));
                }
                Some(&Some(first)) => {
                    let round =
                        trail[first..].iter().take(MOST_NAMES).map(|it| it.0).chain([*next]);
                    let names: Vec<_> =
                        round.map(|scene| inventory.scenes[&scene].as_str()).collect();
                    let cause = format!("a scene adds itself without end: {}", names.join(" -> "));
                    errors.push(at(Error::new(ErrorKind::Cycle, cause), place));
                }
                Some(None) => {}
            }
        }
    }
    errors
}
