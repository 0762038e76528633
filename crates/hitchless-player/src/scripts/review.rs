//! Looks through a script as it loads: for its syntax, for slips, and for the modules and scenes that it names.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use hitchless::scene::{Mention, MentionKind};
use hitchless::{Error, LoadContext, Result, Value};
use hitchless_lua::describe;
use hitchless_lua::mlua::chunk::ChunkMode;
use hitchless_lua::mlua::{Lua, StdLib};

use super::modules::{LIBRARIES, path_of_module};
use super::slips::Slips;
use super::tokens::Token::{Name, Sign, Text};
use super::tokens::{is_redefined, tokens};
use crate::script_file::{Script, text_of};

const TAKE_A_SCENE: [&str; 5] =
    ["loadScene", "loadAsync", "loadAdditiveAsync", "preloadScene", "setLoadingScene"];

/// A `require` with its name in quotes.
struct Required {
    path: String,
    /// The file and the line that it stands in.
    by: (String, u32),
    /// Whether it runs whenever the script starts, since it stands in no function and under no condition.
    is_certain: bool,
}

/// Adds the script's modules and mentions. It fails if the script or a module does not compile, or if a module
/// that is certain to be required cannot be read.
pub(crate) async fn review(ctx: &LoadContext, script: &mut Script) -> Result<()> {
    let own = ctx.path().to_string();
    let mut open: VecDeque<_> = look_through(ctx, &own, &script.text.clone(), script).await?.into();
    let mut seen = HashSet::from([own]);
    // Modules may require each other, so they are files of the script, and no assets that it depends on.
    while let Some(Required { path, by: (file, line), is_certain }) = open.pop_front() {
        if seen.contains(&path) {
            continue;
        }
        let locate = |error: Error| error.in_file(&path).named_at(&file, line, 0);
        let text: Arc<str> = match ctx.read_file(&path).await.map_err(locate) {
            Ok(bytes) => text_of(ctx, &bytes).map_err(locate)?,
            Err(error) if is_certain => return Err(error),
            Err(error) => {
                ctx.warn(format_args!("a `require` will fail if it runs: {error}"));
                continue;
            }
        };
        let more = look_through(ctx, &path, &text, script).await.map_err(locate)?;
        open.extend(
            more.into_iter().map(|it| Required { is_certain: it.is_certain && is_certain, ..it }),
        );
        script.modules.push((path.clone(), text));
        seen.insert(path);
    }
    Ok(())
}

/// Adds the mentions in one file to `script`, and gives its `require`s.
async fn look_through(
    ctx: &LoadContext,
    path: &str,
    text: &str,
    script: &mut Script,
) -> Result<Vec<Required>> {
    compile(text)?;
    let (tokens, lines) = tokens(text);
    let is_module = path != ctx.path().as_str();
    let (mut required, mut slips, mut depth) = (Vec::new(), Slips::new(&tokens, is_module), 0);
    let [has_require, has_scenes] =
        ["require", "SceneManager"].map(|name| !is_redefined(&tokens, name));
    for (at, &line) in lines.iter().enumerate() {
        let (before, rest) = (at.checked_sub(1).map(|at| tokens[at]), &tokens[at..]);
        let mut mention = |kind, target: &str| {
            let mention = Mention { kind, target: target.into(), position: Some((line, 0)) };
            script.mentions.push((path.to_owned(), mention));
        };
        // The first argument of a call whose name has so many tokens, if all of it stands in quotes.
        let argument = |name_len: usize| match *rest.get(name_len..)? {
            [Text(text), ..] | [Sign('('), Text(text), Sign(',' | ')'), ..] => Some(text),
            _ => None,
        };
        match *rest {
            [Text(text), ..] if text.contains('.') => mention(MentionKind::Text, text),
            // A field of something else.
            _ if matches!(before, Some(Sign('.' | ':'))) => continue,
            [Name("function" | "if" | "do" | "repeat"), ..] => depth += 1,
            [Name("end" | "until"), ..] => depth -= 1,
            [Name("require"), ..] if has_require => {
                if let Some(name) = argument(1).filter(|name| !LIBRARIES.contains(name)) {
                    let is_certain = depth == 0 && !matches!(before, Some(Name("and" | "or")));
                    required.push(Required {
                        path: path_of_module(name),
                        by: (path.into(), line),
                        is_certain,
                    });
                }
            }
            [Name("SceneManager"), Sign('.'), Name(call), ..]
                if has_scenes && TAKE_A_SCENE.contains(&call) =>
            {
                argument(3).into_iter().for_each(|scene| mention(MentionKind::Scene, scene));
            }
            [Name("AssetLoader"), Sign('.'), Name("load"), ..] if let Some(file) = argument(3) => {
                mention(MentionKind::File(String::new(), Value::Null), file);
            }
            _ => {}
        }
        match slips.at(before, rest) {
            Some(slip) if is_module => ctx.warn(format_args!("in {path}, line {line}: {slip}")),
            Some(slip) => ctx.warn(format_args!("line {line}: {slip}")),
            None if at % 4096 == 4095 => ctx.checkpoint().await,
            None => {}
        }
    }
    Ok(required)
}

fn compile(text: &str) -> Result<()> {
    let outcome = Lua::new_with(StdLib::NONE, Default::default()).and_then(|lua| {
        lua.load(text).set_name("=").set_mode(ChunkMode::Text).into_function().map(drop)
    });
    outcome.map_err(|error| {
        // With no name, Lua begins with `:line: `.
        let message = describe(&error);
        let parts = message.strip_prefix(':').and_then(|rest| rest.split_once(": "));
        match parts.and_then(|(line, cause)| Some((line.parse().ok()?, cause))) {
            Some((line, cause)) => Error::malformed(cause).at(line, 0),
            None => Error::malformed(message),
        }
    })
}
