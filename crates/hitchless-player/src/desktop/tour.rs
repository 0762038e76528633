//! Scripted input: steps that wait for something, press something, or take notes.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use hitchless::GpuHolder;
use hitchless::scene::SceneHost;
use hitchless::scene::notation::doubt_key;

use crate::{Input, Player, ZoneState};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
enum Step {
    FirstScene,
    Frames(u32),
    Scene(String),
    Text(String),
    Click(String),
    Send(Input),
    Screenshot(PathBuf),
    Mark(String),
    Settle,
    Sharp,
}

/// Steps, one a line or between semicolons. Parse it from text.
#[derive(Clone, Debug, Default)]
pub struct Tour {
    steps: VecDeque<Step>,
    /// When the first step began.
    since: Option<Duration>,
    is_optional: bool,
}

/// The player's state at a `mark` step.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Mark {
    pub name: String,
    pub scene: Option<String>,
    pub texts: Vec<String>,
    pub bars: Vec<f32>,
    /// Dormant ones included.
    pub entities: usize,
    pub groups: usize,
    pub zones: Vec<ZoneState>,
    pub sounds_started: usize,
    pub gpu_bytes: u64,
    /// The largest twenty.
    pub gpu_holders: Vec<GpuHolder>,
    pub cached_bytes: u64,
    pub lua_bytes: usize,
}

impl FromStr for Tour {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut steps = VecDeque::new();
        for step in text.split([';', '\n']).map(str::trim).filter(|step| !step.is_empty()) {
            let (verb, rest) =
                step.split_once(' ').map_or((step, ""), |(verb, rest)| (verb, rest.trim()));
            let key = |is_down| Step::Send(Input::Key(rest.to_owned(), is_down));
            match (verb, rest.parse()) {
                ("settle", _) => steps.push_back(Step::Settle),
                ("sharp", _) => steps.push_back(Step::Sharp),
                _ if rest.is_empty() => {
                    return Err(format!("\"{step}\" is no step, or lacks its argument"));
                }
                ("frames", Ok(count)) => steps.push_back(Step::Frames(count)),
                ("scene", _) => steps.push_back(Step::Scene(rest.into())),
                ("text", _) => steps.push_back(Step::Text(rest.into())),
                ("click", _) => steps.extend([
                    Step::Click(rest.into()),
                    Step::Send(Input::Button(true)),
                    Step::Send(Input::Button(false)),
                ]),
                ("key" | "down" | "up", _) if let Some(doubt) = doubt_key(rest) => {
                    return Err(doubt);
                }
                ("key", _) => steps.extend([key(true), key(false)]),
                ("down" | "up", _) => steps.push_back(key(verb == "down")),
                ("screenshot", _) => steps.push_back(Step::Screenshot(rest.into())),
                ("mark", _) => steps.push_back(Step::Mark(rest.into())),
                _ => return Err(format!("\"{step}\" is no step")),
            }
        }
        steps.push_front(Step::FirstScene);
        Ok(Self { steps, ..Self::default() })
    }
}

impl Tour {
    /// The same, for a run that may end before it does.
    #[must_use]
    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// The next step, unless the run may end without it.
    pub(super) fn owed(&self) -> Option<String> {
        self.steps.front().filter(|_| !self.is_optional).map(|step| format!("{step:?}"))
    }

    pub(super) fn is_over(&self) -> bool {
        self.steps.is_empty()
    }

    /// Takes the next step if it can, after a frame. Returns the screenshot that is to be taken.
    pub(super) fn advance(
        &mut self,
        player: &mut Player,
        marks: &mut Vec<Mark>,
    ) -> Result<Option<PathBuf>, String> {
        let Some(step) = self.steps.front_mut() else { return Ok(None) };
        let find = |wanted: &str| {
            let found = player.texts().iter().filter(|(text, _)| text.contains(wanted));
            found.min_by_key(|(text, _)| text.len()).map(|(_, at)| *at)
        };
        let is_done = match step {
            Step::FirstScene => player.scene().is_some(),
            Step::Frames(left) => {
                *left = left.saturating_sub(1);
                self.since = None;
                *left == 0
            }
            Step::Scene(name) => player.scene().as_ref() == Some(name),
            Step::Text(text) => find(text).is_some(),
            Step::Click(label) => find(label).map(|at| player.input(Input::Pointer(at))).is_some(),
            Step::Send(input) => {
                player.input(input.clone());
                true
            }
            Step::Mark(name) => {
                marks.push(Mark::of(name, player));
                true
            }
            Step::Settle => {
                let is_idle = player.streamer.borrow().is_idle()
                    && player.streamer.borrow().stats().cached_bytes == 0;
                player.scripts.collect();
                player.assets().clear_cache();
                is_idle && player.scene().is_some()
            }
            Step::Sharp => player.scenes.borrow().is_sharp() && !player.stage.borrow().is_behind(),
            Step::Screenshot(_) => true,
        };
        let now = player.assets().now();
        if !is_done && now - *self.since.get_or_insert(now) > PATIENCE {
            return Err(format!("the tour has waited {} s for {step:?}", PATIENCE.as_secs()));
        }
        self.since.take_if(|_| is_done);
        Ok(if let Some(Step::Screenshot(path)) = self.steps.pop_front_if(|_| is_done) {
            Some(path)
        } else {
            None
        })
    }
}

impl Mark {
    fn of(name: &str, player: &Player) -> Self {
        let (stats, stage) = (player.streamer.borrow().stats(), player.stage.borrow());
        Self {
            name: name.to_owned(),
            scene: player.scene(),
            texts: player.texts().iter().map(|(text, _)| text.clone()).collect(),
            bars: player.bars().to_vec(),
            entities: stage.entity_count(),
            groups: stage.shown.len(),
            zones: player.zones(),
            sounds_started: player.audio.started,
            gpu_bytes: stats.gpu_bytes,
            gpu_holders: player.streamer.borrow().gpu_holders(20),
            cached_bytes: stats.cached_bytes,
            lua_bytes: player.scripts.collect(),
        }
    }
}
