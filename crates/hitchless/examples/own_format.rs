//! A maze game with a file format and a source of its own: text maps, in a pack that is built in.

use hitchless::{
    Asset, AssetPath, Bytes, Dependency, Error, ErrorKind, LoadContext, Loader, ReadContext,
    Result, Source,
};

/// Files one after another, each below a line with its name.
const PACK: &str = "\
== mazes/cellar.maze
key ../items/brass.item
#####
#..##
##.k#
== items/brass.item
a brass key
== mazes/tower.maze
key ../items/brass.item
###
#?#
";

struct Pack(&'static str);

impl Source for Pack {
    async fn read(&self, path: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
        let mut files = self.0.split("== ").filter_map(|file| file.split_once('\n'));
        let found = files.find(|(name, _)| *name == path.as_str());
        found
            .map(|(_, text)| text.into())
            .ok_or_else(|| Error::new(ErrorKind::NotFound, "it is not in the pack"))
    }
}

struct Maze {
    key: Dependency<String>,
    floor: usize,
}

impl Asset for Maze {
    type Settings = ();
}

struct MazeLoader;

impl Loader for MazeLoader {
    type Asset = Maze;

    fn extensions(&self) -> &[&str] {
        &["maze"]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Maze> {
        let bytes = ctx.read().await?;
        let mut lines = str::from_utf8(&bytes).map_err(Error::malformed)?.lines();
        let key = lines.next().and_then(|line| line.strip_prefix("key "));
        let key = key.ok_or_else(|| Error::malformed("a maze begins with its key").at(1, 1))?;
        let mut maze = Maze { key: ctx.depend(&ctx.path().sibling(key), ()), floor: 0 };
        for (line, row) in (2..).zip(lines) {
            for (column, tile) in (1..).zip(row.chars()) {
                match tile {
                    '#' => {}
                    '.' | 'k' => maze.floor += 1,
                    _ => {
                        return Err(
                            Error::malformed(format_args!("{tile:?} is no tile")).at(line, column)
                        );
                    }
                }
            }
            ctx.checkpoint().await;
        }
        Ok(maze)
    }
}

fn play() -> Vec<String> {
    let mut streamer = hitchless::builder()
        .source(Pack(PACK))
        .loader(MazeLoader)
        .loader_fn(&["item"], |bytes| Ok(String::from_utf8_lossy(bytes).trim().to_owned()))
        .build();
    let mazes = ["cellar", "tower"]
        .map(|name| streamer.assets().load::<Maze>(&format!("mazes/{name}.maze")));
    while !mazes.iter().all(|maze| maze.is_done()) {
        streamer.pump();
        std::thread::sleep(std::time::Duration::from_millis(16));
    }
    let tell = |handle: &hitchless::Handle<Maze>| match handle.wait() {
        Ok(maze) => format!("{} steps lead to {}", maze.floor, maze.key.get().unwrap_or_default()),
        Err(error) => error.to_string(),
    };
    mazes.iter().map(tell).collect()
}

fn main() {
    play().iter().for_each(|line| println!("{line}"));
}

#[test]
fn one_maze_loads_with_its_key_and_the_other_names_its_fault() {
    assert_eq!(play(), ["4 steps lead to a brass key", "mazes/tower.maze:3:2: '?' is no tile"]);
}
