//! Judges the name of a scene that is neither in the project's list nor a file.

use hitchless::__private::did_you_mean;
use hitchless::scene::Project;
use hitchless::{Error, ErrorKind};

use super::Report;
use super::loops::{self, Place};
use crate::load::report::Finding;
use crate::project::Settings;

/// An error about an unknown scene lists this many known ones.
const NAMES_LISTED: usize = 8;

pub(super) fn note(report: &mut Report, settings: &Settings, name: &str, place: &Place) {
    let finding =
        |cause: String| Finding::from(&loops::at(Error::new(ErrorKind::NotFound, cause), place));
    let Some(project) = settings.project() else {
        // A game with no settings file registers its scenes in code.
        if settings.is_absent() {
            let cause =
                format!("the scene \"{name}\" is not checked, since no {} lists it", Project::FILE);
            report.warnings.insert(finding(cause));
        }
        return;
    };
    let names = || project.scenes.iter().map(|(name, _)| name.as_str());
    let (unknown, hint) = (format!("no scene is named \"{name}\""), did_you_mean(name, names()));
    if !settings.is_for_player() {
        report.warnings.extend((!hint.is_empty()).then(|| finding(unknown + &hint)));
        return;
    }
    let listed: Vec<_> = names().take(NAMES_LISTED).map(|name| format!("\"{name}\"")).collect();
    let hint = match listed.len() {
        _ if !hint.is_empty() => hint,
        0 => format!("; list it under [scenes] in {}", Project::FILE),
        all if all == project.scenes.len() => format!("; [scenes] has {}", listed.join(", ")),
        _ => format!("; [scenes] has {} and more", listed.join(", ")),
    };
    report.errors.insert(finding(unknown + &hint));
}
