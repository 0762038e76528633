//! Joins an OBJ's material libraries into one text that ufbx reads rightly.
//!
//! ufbx takes one library, and takes the first words of a picture's name for the arguments of the option
//! before it. So each name is replaced by a number here, and looked up again afterwards.

use std::collections::HashMap;

use hitchless_core::LoadContext;

#[derive(Default)]
pub(super) struct Libraries {
    pub(super) text: String,
    /// The number of each picture, by the folder of its library and its name as it is written.
    numbers: HashMap<(String, String), usize>,
}

impl Libraries {
    pub(super) fn add(&mut self, ctx: &LoadContext, path: &str, library: &str) {
        let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        for line in library.replace("\\\r\n", " ").replace("\\\n", " ").split(['\r', '\n']) {
            let line = line.trim();
            let (key, rest) = first_word(line);
            match key {
                "newmtl" if rest.is_empty() => self.text.push_str("newmtl unnamed"),
                "refl" | "decal" => {
                    ctx.warn(format_args!("the {key} texture in {path} is left out"));
                }
                _ if key.starts_with("map_") || matches!(key, "bump" | "disp" | "norm") => {
                    let name = after_options(rest);
                    if !name.is_empty() {
                        let next = self.numbers.len();
                        let picture = (folder.to_owned(), name.to_owned());
                        let number = *self.numbers.entry(picture).or_insert(next);
                        self.text.push_str(&line[..line.len() - name.len()]);
                        self.text.push_str(&format!("picture{number}"));
                    }
                }
                _ => self.text.push_str(line),
            }
            self.text.push('\n');
        }
    }

    /// The folder and the name that each picture's name in the text stands for.
    pub(super) fn pictures(self) -> HashMap<String, (String, String)> {
        self.numbers.into_iter().map(|(real, number)| (format!("picture{number}"), real)).collect()
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t']).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn after_options(mut text: &str) -> &str {
    loop {
        let (option, mut rest) = first_word(text);
        let is_option =
            option.strip_prefix('-').is_some_and(|it| it.starts_with(char::is_alphabetic));
        if !is_option || rest.is_empty() {
            return text;
        }
        let most_arguments = match option {
            "-o" | "-s" | "-t" => 3,
            "-mm" => 2,
            _ => 1,
        };
        for index in 0..most_arguments {
            let (word, after) = first_word(rest);
            if after.is_empty() || (index > 0 && word.parse::<f32>().is_err()) {
                break;
            }
            rest = after;
        }
        text = rest;
    }
}
