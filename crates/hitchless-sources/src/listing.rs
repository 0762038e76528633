//! Lists a folder of a source that keeps whole paths in order.

use std::ops::Bound;

use hitchless_core::AssetPath;

/// `first_from` gives the first path from a bound on. It is asked once for each name, so that a lock
/// around the paths is never held for long.
pub(crate) fn names_in(
    folder: &AssetPath,
    first_from: impl Fn(Bound<String>) -> Option<String>,
) -> Vec<String> {
    let prefix = if folder.as_str().is_empty() { String::new() } else { format!("{folder}/") };
    let (mut names, mut from) = (Vec::new(), Bound::Included(prefix.clone()));
    while let Some(below) = first_from(from).as_deref().and_then(|path| path.strip_prefix(&prefix))
    {
        let name = below.split('/').next().unwrap_or(below);
        // '0' follows '/', so this skips all that is in a subfolder.
        from = if name == below {
            Bound::Excluded(format!("{prefix}{name}"))
        } else {
            Bound::Included(format!("{prefix}{name}0"))
        };
        names.push(name.to_owned());
    }
    names
}
