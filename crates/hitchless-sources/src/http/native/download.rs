//! Gets one file, on a thread that may block: tries again, resumes, and asks the cache.

use std::io::Read;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant, SystemTime};

use hitchless_core::{Error, ErrorKind, Result};
use pollster::block_on;
use ureq::http::Response;
use ureq::{Agent, Body};

use super::cache::DiskCache;
use super::{Client, redirects};
use crate::http::link::{Kind, Order};
use crate::http::policy::{SILENCE, Setback};

/// A try that has added to the file does not count as a retry, up to this many.
const MOST_RESUMPTIONS: u32 = 64;
/// Bytes that are read at a time.
const PIECE: usize = 64 << 10;
/// No deflate stream expands by more than this.
const MOST_EXPANSION: u64 = 1032;

struct Unpark(std::thread::Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl From<ureq::Error> for Setback {
    fn from(error: ureq::Error) -> Self {
        use std::io::ErrorKind::{InvalidData, UnexpectedEof};
        use ureq::Error::{BodyStalled, ConnectionFailed, HostNotFound, Io, Protocol, Timeout};
        let (passing, cause) = match error {
            Timeout(_) => (true, SILENCE.to_owned()),
            Io(error) if error.kind() == UnexpectedEof => {
                (true, "the download was cut off".to_owned())
            }
            // Invalid data is how a refused certificate comes.
            Io(error) => (error.kind() != InvalidData, format!("the connection failed: {error}")),
            // These quote the URL, whose query may be a secret.
            ureq::Error::RequireHttpsOnly(_) => {
                (false, "the server redirects from HTTPS to plain HTTP".to_owned())
            }
            ureq::Error::InvalidProxyUrl => (
                false,
                "the proxy in http_proxy, https_proxy or all_proxy is no valid URL".to_owned(),
            ),
            ureq::Error::BadUri(_) => (false, "the server redirects to a bad URL".to_owned()),
            other => {
                let passing =
                    matches!(other, BodyStalled | ConnectionFailed | HostNotFound | Protocol(_));
                (passing, format!("the request failed: {other}"))
            }
        };
        let error = Error::new(ErrorKind::Io, cause);
        if passing { Self::Passing(error, Duration::ZERO) } else { Self::Final(error) }
    }
}

/// What the server has said of the bytes that are coming.
#[derive(Default)]
struct Version {
    etag: Option<String>,
    /// With which the rest of the same bytes can be asked for.
    validator: Option<String>,
    size: Option<u64>,
    is_gzip: bool,
    may_store: bool,
}

pub(super) struct Download<'a> {
    client: &'a Client,
    cache: Option<&'a DiskCache>,
    agent: &'a Agent,
    order: &'a Order,
    body: Vec<u8>,
    version: Version,
    /// The ETag of the copy in the cache.
    cached: Option<String>,
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// What promises the same bytes: a strong tag, or else a date.
fn validator(response: &Response<Body>) -> Option<&str> {
    let tag_or_date = header(response, "etag").or(header(response, "last-modified"));
    tag_or_date.filter(|tag| !tag.starts_with("W/"))
}

/// Hosts let an uploader put any text in this header, so only known compressions count.
fn is_gzip(response: &Response<Body>) -> Result<bool> {
    let listed = header(response, "content-encoding").unwrap_or_default().to_ascii_lowercase();
    let mut names = listed.split(',').map(str::trim);
    match names.clone().find(|name| ["br", "compress", "deflate", "zstd"].contains(name)) {
        Some(name) => {
            let cause = format!("the server sends the encoding {name}, and only gzip is read");
            Err(Error::new(ErrorKind::Unsupported, cause))
        }
        None => Ok(names.any(|name| matches!(name, "gzip" | "x-gzip"))),
    }
}

impl<'a> Download<'a> {
    pub(super) fn new(client: &'a Client, agent: &'a Agent, order: &'a Order) -> Self {
        let cache = client.cache.as_ref().filter(|_| order.kind == Kind::File);
        let cached = cache.and_then(|cache| cache.etag(&order.url));
        Self { client, cache, agent, order, body: Vec::new(), version: Version::default(), cached }
    }

    pub(super) fn run(mut self) -> Result<Vec<u8>> {
        let (mut retries, mut resumptions) = (0, 0);
        loop {
            let had = self.body.len();
            let had_reserved = self.order.reserved();
            let setback = match self.attempt() {
                Ok(bytes) => return Ok(bytes),
                Err(Setback::Final(error)) => return Err(error),
                Err(passing) => passing,
            };
            if self.version.validator.is_none() {
                self.body.clear();
            }
            if self.body.len() > had && resumptions < MOST_RESUMPTIONS {
                (retries, resumptions) = (0, resumptions + 1);
                continue;
            }
            // The server may have given up while the try waited for room, so that try is free.
            if self.order.reserved() > had_reserved {
                continue;
            }
            let until = Instant::now() + setback.delay(retries, &self.client.options)?;
            while let Some(left) = until.checked_duration_since(Instant::now()) {
                self.order.check_wanted(&Waker::from(Arc::new(Unpark(std::thread::current()))))?;
                std::thread::park_timeout(left);
            }
            retries += 1;
        }
    }

    fn attempt(&mut self) -> Result<Vec<u8>, Setback> {
        let range = self.order.kind.range();
        let encoding = if range.is_some() { "identity" } else { "gzip" };
        let mut own = vec![("accept-encoding", encoding.to_owned())];
        let resuming = self.version.validator.as_ref().filter(|_| !self.body.is_empty());
        if let Some(validator) = resuming {
            own.push(("range", format!("bytes={}-", self.body.len())));
            own.push(("if-range", validator.clone()));
        } else if let Some(etag) = &self.cached {
            own.push(("if-none-match", etag.clone()));
        } else if let Some(range) = &range {
            own.push(("range", range.clone()));
        }
        let response = redirects::get(self.agent, &self.order.url, self.client, &own)?;
        match response.status().as_u16() {
            200 | 203 => self.begin(&response)?,
            206 if resuming.is_some() && self.continues(&response) => {}
            206 | 416 if resuming.is_some() => {
                self.version.validator = None;
                return Err(Setback::passing("the server cannot resume the download"));
            }
            206 if range.is_some() && !is_gzip(&response)? => {
                self.begin(&response)?;
                // A range is short, and is asked for again as a whole.
                self.version.validator = None;
            }
            // A range of a compressed copy is of no use, and the reader then asks for the whole.
            206 | 416 if range.is_some() => return Ok(Vec::new()),
            304 if let (Some(cache), Some(etag)) = (self.cache, self.cached.take()) => {
                if let Some(entry) = cache.entry(&self.order.url, &etag) {
                    let mut bytes = Vec::new();
                    block_on(self.order.expect(&mut bytes, entry.size(), 0))?;
                    if entry.read_into(&mut bytes) {
                        return Ok(bytes);
                    }
                }
                return self.attempt();
            }
            status => return Err(Setback::of_status(status, retry_after(&response))),
        }
        self.receive(response.into_body())?;
        let mut bytes = std::mem::take(&mut self.body);
        if self.version.is_gzip {
            bytes = self.unpack(&bytes)?;
        }
        if let (Some(cache), Some(etag), true) =
            (self.cache, &self.version.etag, self.version.may_store)
        {
            drop(cache.write(&self.order.url, etag, &bytes));
        }
        Ok(bytes)
    }

    fn begin(&mut self, response: &Response<Body>) -> Result<()> {
        let (etag, size) = (header(response, "etag"), response.body().content_length());
        let is_gzip = is_gzip(response)?;
        let validator = validator(response).filter(|_| size.is_some());
        // A body that only the end of the connection ends may have been cut off unseen.
        let is_delimited =
            size.is_some() || is_gzip || header(response, "transfer-encoding").is_some();
        let may_store = is_delimited
            && !header(response, "cache-control").is_some_and(|rules| rules.contains("no-store"));
        self.version = Version {
            etag: etag.map(String::from),
            validator: validator.map(String::from),
            size,
            is_gzip,
            may_store,
        };
        self.body.clear();
        block_on(self.order.expect(&mut self.body, size.unwrap_or(0), 0))
    }

    /// Some servers ignore `If-Range`, so the answer must itself say that it is of the same version.
    fn continues(&self, response: &Response<Body>) -> bool {
        let (from, size) = (self.body.len(), self.version.size.unwrap_or(0));
        let range = header(response, "content-range")
            .and_then(|range| range.strip_prefix(&format!("bytes {from}-")));
        range.is_some_and(|rest| rest.ends_with(&format!("/{size}")))
            && validator(response) == self.version.validator.as_deref()
    }

    fn receive(&mut self, body: Body) -> Result<(), Setback> {
        let (mut reader, mut piece) = (body.into_reader(), vec![0; PIECE]);
        loop {
            let len = reader.read(&mut piece).map_err(ureq::Error::from)?;
            let received = (self.body.len() + len) as u64;
            self.order.report(received, self.version.size)?;
            block_on(self.order.grow(&mut self.body, len, 0))?;
            self.body.extend_from_slice(&piece[..len]);
            if len == 0 && self.version.size.is_some_and(|size| size != received) {
                return Err(ureq::Error::Io(std::io::ErrorKind::UnexpectedEof.into()).into());
            } else if len == 0 {
                return Ok(());
            }
        }
    }

    fn unpack(&self, packed: &[u8]) -> Result<Vec<u8>, Setback> {
        let damaged = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::UnexpectedEof => ureq::Error::Io(error).into(),
            _ => Setback::Final(Error::malformed(format_args!(
                "the server's gzip is damaged: {error}"
            ))),
        };
        let beside = packed.len() as u64;
        // A gzip ends with its unpacked size. That is only a hint, as it may be cut off or have parts.
        let stated = packed.last_chunk().map_or(0, |&size| u32::from_le_bytes(size).into());
        let mut plain = Vec::new();
        if stated <= self.order.limit().min(beside * MOST_EXPANSION) {
            block_on(self.order.expect(&mut plain, stated, beside))?;
        }
        let mut decoder = flate2::bufread::MultiGzDecoder::new(packed);
        let mut piece = vec![0; PIECE];
        loop {
            let len = decoder.read(&mut piece).map_err(damaged)?;
            if len == 0 {
                return Ok(plain);
            }
            self.order.check_wanted(Waker::noop())?;
            block_on(self.order.grow(&mut plain, len, beside))?;
            plain.extend_from_slice(&piece[..len]);
        }
    }
}

fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let text = header(response, "retry-after")?;
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}
