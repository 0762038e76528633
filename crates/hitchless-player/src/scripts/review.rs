//! Looks through a script as it loads: for its syntax, for slips, and for the modules and scenes that it names.

use hitchless::__private::nearest;
use hitchless::scene::notation::doubt_key;
use hitchless::scene::{Mention, MentionKind};
use hitchless::{Error, LoadContext, Result};
use hitchless_lua::describe;
use hitchless_lua::mlua::chunk::ChunkMode;
use hitchless_lua::mlua::{Lua, StdLib};

use super::modules::path_of_module;
use super::tokens::Token::{self, Name, Sign, Text};
use super::tokens::tokens;
use crate::script_file::Script;

const HANDLERS: [&str; 4] = ["onStart", "onUpdate", "onKey", "onClick"];
const TAKE_A_SCENE: [&str; 5] =
    ["loadScene", "loadAsync", "loadAdditiveAsync", "preloadScene", "setLoadingScene"];

/// Fails if the script does not compile, or a module that it requires does not load.
pub(crate) async fn review(ctx: &LoadContext, text: &str) -> Result<Vec<Mention>> {
    compile(text)?;
    let (tokens, lines) = tokens(text);
    let (mut mentions, mut modules, mut slips) = (Vec::new(), Vec::new(), Slips::new(&tokens));
    for (at, &line) in lines.iter().enumerate() {
        let (before, rest) = (at.checked_sub(1).map(|at| tokens[at]), &tokens[at..]);
        let mut mention = |kind, target: &str| {
            mentions.push(Mention { kind, target: target.into(), position: Some((line, 0)) });
        };
        match *rest {
            [Text(text), ..] if text.contains('.') => mention(MentionKind::Text, text),
            // A field of something else.
            _ if matches!(before, Some(Sign('.' | ':'))) => {}
            [Name("require"), Text(name), ..]
            | [Name("require"), Sign('('), Text(name), Sign(')'), ..] => {
                modules.push((ctx.depend::<Script>(&path_of_module(name), ()), line));
            }
            [
                Name("SceneManager"),
                Sign('.'),
                Name(call),
                Sign('('),
                Text(scene),
                Sign(',' | ')'),
                ..,
            ] if TAKE_A_SCENE.contains(&call) => {
                mention(MentionKind::Scene, scene);
            }
            _ => {
                if let Some(slip) = slips.at(before, rest) {
                    ctx.warn(format_args!("line {line}: {slip}"));
                }
            }
        }
        if at % 4096 == 4095 {
            ctx.checkpoint().await;
        }
    }
    // A script that needs its modules is made again when one is saved.
    for (module, line) in modules {
        ctx.need(&module).await.map_err(|error| error.named_at(ctx.path().as_str(), line, 0))?;
    }
    Ok(mentions)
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

/// Finds handlers that are never called, and keys that are never pressed.
struct Slips<'a> {
    /// Whether the script has a `keys` of its own.
    hides_keys: bool,
    /// What `onKey` calls its first argument, until the next function with a name begins.
    key_argument: Option<&'a str>,
}

impl<'a> Slips<'a> {
    fn new(tokens: &[Token<'_>]) -> Self {
        let hides_keys =
            tokens.windows(2).any(|pair| matches!(pair, [Name("keys"), Sign('=' | ',')]));
        Self { hides_keys, key_argument: None }
    }

    fn at(&mut self, before: Option<Token<'a>>, rest: &[Token<'a>]) -> Option<String> {
        match *rest {
            [Name("function"), Name(name), Sign('('), first, ..]
            | [Name(name), Sign('='), Name("function"), Sign('('), first, ..] => {
                self.key_argument = match first {
                    Name(argument) if name == "onKey" => Some(argument),
                    _ => None,
                };
                let handler = nearest(name, HANDLERS)?;
                match before {
                    Some(Name("local")) if name == handler => {
                        Some(format!("{name} is local, so the player does not call it"))
                    }
                    Some(Name("local") | Sign('{' | ',')) => None,
                    _ => (name != handler).then(|| {
                        format!("no handler is named \"{name}\"; did you mean \"{handler}\"?")
                    }),
                }
            }
            [Name("keys"), Sign('.'), Name(key), ..]
            | [Name("keys"), Sign('['), Text(key), Sign(']'), ..]
                if !self.hides_keys =>
            {
                doubt_key(key)
            }
            [Name(argument), Sign('=' | '~'), Sign('='), Text(key), next, ..]
                if self.key_argument == Some(argument) && next != Sign('.') =>
            {
                doubt_key(key)
            }
            _ => None,
        }
    }
}
