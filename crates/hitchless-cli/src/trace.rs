//! Records the work of every thread, and writes it in Chrome's trace event format.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hitchless::__private::lock;
use hitchless::{Builder, Clock, Span, Tracer};
use serde_json::json;

use crate::terminal::about;

/// What `--trace` asks for: a trace, and the file that it goes to.
pub(crate) struct TraceFile<'a> {
    pub(crate) trace: Trace,
    path: &'a Path,
    file: File,
}

impl<'a> TraceFile<'a> {
    /// Call it before the work, so that a bad name costs no run.
    pub(crate) fn create(path: &'a Path) -> io::Result<Self> {
        let file = File::create(path).map_err(about(path))?;
        Ok(Self { trace: Trace::new(), path, file })
    }

    pub(crate) fn attach(&self, builder: Builder) -> Builder {
        builder.clock(self.trace.clone()).tracer(self.trace.clone())
    }

    pub(crate) fn write(self) -> io::Result<()> {
        self.trace.write(self.file).map_err(about(self.path))
    }
}

/// Also the streamer's clock, so that its spans and the program's share a time line.
#[derive(Clone)]
pub(crate) struct Trace {
    epoch: Instant,
    threads: Arc<Mutex<Vec<(String, Track)>>>,
}

/// One thread's spans. Each has its own lock, so that tracing makes no thread wait for another.
type Track = Arc<Mutex<Vec<Entry>>>;

struct Entry {
    name: &'static str,
    asset: Box<str>,
    start: Duration,
    duration: Duration,
}

impl Trace {
    fn new() -> Self {
        Self { epoch: Instant::now(), threads: Arc::default() }
    }

    /// Records a span of the calling thread that ends now.
    pub(crate) fn add_since(&self, name: &'static str, start: Instant) {
        self.add_span(name, start..Instant::now());
    }

    pub(crate) fn add_span(&self, name: &'static str, Range { start, end }: Range<Instant>) {
        self.add(Entry {
            name,
            asset: "".into(),
            start: start - self.epoch,
            duration: end - start,
        });
    }

    fn add(&self, entry: Entry) {
        thread_local! {
            // The program makes one trace at most.
            static TRACK: OnceCell<Track> = const { OnceCell::new() };
        }
        let new_track = || {
            let (name, track) =
                (std::thread::current().name().unwrap_or("?").to_owned(), Track::default());
            lock(&self.threads).push((name, track.clone()));
            track
        };
        TRACK.with(|track| lock(track.get_or_init(new_track)).push(entry));
    }

    fn write(&self, file: File) -> io::Result<()> {
        let micros = |time: Duration| time.as_nanos() as f64 / 1000.0;
        let mut out = BufWriter::new(file);
        let process =
            json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "hitchless"}});
        write!(out, "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{process}")?;
        for (tid, (name, track)) in (1..).zip(lock(&self.threads).iter()) {
            let thread = json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": tid, "args": {"name": name}});
            write!(out, ",\n{thread}")?;
            let mut entries = lock(track);
            // Viewers nest spans best when the outer one comes first.
            entries.sort_by_key(|entry| (entry.start, std::cmp::Reverse(entry.duration)));
            for Entry { name, asset, start, duration } in entries.iter() {
                let event = json!({
                    "ph": "X", "pid": 1, "tid": tid, "cat": name, "name": format!("{name} {asset}").trim_end(),
                    "ts": micros(*start), "dur": micros(*duration),
                });
                write!(out, ",\n{event}")?;
            }
        }
        writeln!(out, "\n]}}")?;
        out.flush()
    }
}

impl Clock for Trace {
    fn now(&self) -> Duration {
        self.epoch.elapsed()
    }
}

impl Tracer for Trace {
    fn record(&self, span: &Span<'_>) {
        let (name, start, duration) = (span.step.name(), span.start, span.duration);
        self.add(Entry { name, asset: span.asset.into(), start, duration });
    }
}
