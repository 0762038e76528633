//! Cuts Lua that is known to compile into names, texts and signs.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// Or a keyword, or a number.
    Name(&'a str),
    /// What is between the quotes, with its escapes as they are written.
    Text(&'a str),
    Sign(char),
}

/// Each token with its line.
pub(super) fn tokens(mut rest: &str) -> (Vec<Token<'_>>, Vec<u32>) {
    let (mut tokens, mut lines, mut line) = (Vec::new(), Vec::new(), 1);
    while let Some(first) = rest.chars().next() {
        let is_of_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let (token, len) = if let Some(comment) = rest.strip_prefix("--") {
            let to_line_end = || comment.find(['\r', '\n']).unwrap_or(comment.len());
            (None, 2 + long_text(comment).map_or_else(to_line_end, |(_, len)| len))
        } else if let Some((text, len)) = long_text(rest).or_else(|| quoted(rest)) {
            (Some(Token::Text(text)), len)
        } else if is_of_name(first) {
            let len = rest.find(|it| !is_of_name(it)).unwrap_or(rest.len());
            (Some(Token::Name(&rest[..len])), len)
        } else {
            ((!first.is_whitespace()).then_some(Token::Sign(first)), first.len_utf8())
        };
        if let Some(token) = token {
            tokens.push(token);
            lines.push(line);
        }
        line += rest[..len].matches('\n').count() as u32;
        rest = &rest[len..];
    }
    (tokens, lines)
}

/// Whether the script gives a name a meaning of its own anywhere.
pub(super) fn is_redefined(tokens: &[Token<'_>], name: &str) -> bool {
    tokens.windows(2).any(|pair| match *pair {
        [Token::Name(found), Token::Sign('=')]
        | [Token::Name("local" | "function"), Token::Name(found)] => found == name,
        _ => false,
    })
}

/// The text in `[[ ]]` or `[=[ ]=]` at the start, and the length with its brackets.
fn long_text(source: &str) -> Option<(&str, usize)> {
    let after = source.strip_prefix('[')?;
    let level = after.bytes().take_while(|&byte| byte == b'=').count();
    let inside = after[level..].strip_prefix('[')?;
    let len = inside.find(&format!("]{}]", "=".repeat(level)))?;
    Some((&inside[..len], len + 2 * (level + 2)))
}

fn quoted(source: &str) -> Option<(&str, usize)> {
    let quote = source.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let mut is_escaped = false;
    let len = source[1..].find(|it| {
        let is_end = it == quote && !is_escaped;
        is_escaped = it == '\\' && !is_escaped;
        is_end
    })?;
    Some((&source[1..=len], len + 2))
}
