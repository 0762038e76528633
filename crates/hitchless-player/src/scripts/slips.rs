//! Finds the handlers that are never called, the keys that are never pressed, and the functions that do not exist.

use hitchless::__private::{did_you_mean, nearest};
use hitchless::scene::notation::doubt_key;
use hitchless_lua::ANNOTATIONS;

use super::tokens::Token::{self, Name, Sign, Text};
use super::tokens::is_redefined;

const HANDLERS: [&str; 4] = ["onStart", "onUpdate", "onKey", "onClick"];
const TABLES: [&str; 3] = ["SceneManager", "AssetLoader", "Engine"];

pub(super) struct Slips<'a> {
    /// A module has no handlers.
    is_module: bool,
    /// Those of `keys` and the library's tables that the script has not replaced with its own.
    globals: Vec<&'static str>,
    /// What `onKey` calls its first argument, until the next function with a name begins.
    key_argument: Option<&'a str>,
}

/// The fields of one of the library's tables.
fn fields_of(table: &str) -> impl Iterator<Item = &'static str> + Clone {
    let heading = format!("---@class {table}");
    let lines = ANNOTATIONS.lines().skip_while(move |line| *line != heading).skip(1);
    lines.map_while(|line| line.strip_prefix("---@field ")?.split([' ', '?']).next())
}

impl<'a> Slips<'a> {
    pub(super) fn new(tokens: &[Token<'_>], is_module: bool) -> Self {
        // Among the arguments of a function, it may be the script's own too.
        let lists_keys =
            tokens.windows(2).any(|pair| matches!(pair, [Name("keys"), Sign(',' | ')')]));
        let globals = TABLES.into_iter().chain((!lists_keys).then_some("keys"));
        let globals = globals.filter(|name| !is_redefined(tokens, name));
        Self { is_module, globals: globals.collect(), key_argument: None }
    }

    /// The slip that begins with the first of `rest`, if one does.
    pub(super) fn at(&mut self, before: Option<Token<'a>>, rest: &[Token<'a>]) -> Option<String> {
        match *rest {
            [Name("function"), Name(name), Sign('('), first, ..]
            | [Name(name), Sign('='), Name("function"), Sign('('), first, ..]
                if !self.is_module =>
            {
                self.key_argument = match first {
                    Name(argument) if name == "onKey" => Some(argument),
                    _ => None,
                };
                doubt_handler(name, before)
            }
            [Name("keys"), Sign('.'), Name(key), ..]
            | [Name("keys"), Sign('['), Text(key), Sign(']'), ..]
                if self.globals.contains(&"keys") =>
            {
                doubt_key(key)
            }
            [Name(table), Sign('.'), Name(call), Sign('(') | Text(_), ..]
                if self.globals.contains(&table) && fields_of(table).all(|field| field != call) =>
            {
                Some(format!(
                    "{table} has no function \"{call}\"{}",
                    did_you_mean(call, fields_of(table))
                ))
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

fn doubt_handler(name: &str, before: Option<Token<'_>>) -> Option<String> {
    let handler = nearest(name, HANDLERS)?;
    match before {
        Some(Name("local")) if name == handler => {
            Some(format!("{name} is local, so the player does not call it"))
        }
        Some(Name("local") | Sign('{' | ',')) => None,
        _ => (name != handler)
            .then(|| format!("no handler is named \"{name}\"; did you mean \"{handler}\"?")),
    }
}
