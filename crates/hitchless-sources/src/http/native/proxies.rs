//! Chooses a proxy from the environment, as curl does. ureq would take the first variable that is set,
//! whatever the scheme.

use ureq::http::Uri;
use ureq::{Error, Proxy};

pub(super) struct Proxies {
    http: Option<String>,
    https: Option<String>,
    exceptions: String,
}

/// The value of the first of `names` that has one, in lower or else upper case.
fn variable(names: &[&str]) -> Option<String> {
    let names = names.iter().flat_map(|name| [(*name).to_owned(), name.to_uppercase()]);
    names.filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
}

impl Proxies {
    pub(super) fn from_environment() -> Self {
        Self {
            http: variable(&["http_proxy", "all_proxy"]),
            https: variable(&["https_proxy", "all_proxy"]),
            exceptions: variable(&["no_proxy"]).unwrap_or_default(),
        }
    }

    /// A proxy that is not valid is an error, since the player may not want to connect directly.
    pub(super) fn for_uri(&self, uri: &Uri) -> Result<Option<Proxy>, Error> {
        let named = if uri.scheme_str() == Some("https") { &self.https } else { &self.http };
        let is_excepted = self.excepts(uri.host().unwrap_or_default());
        named.as_deref().filter(|_| !is_excepted).map(Proxy::new).transpose()
    }

    fn excepts(&self, host: &str) -> bool {
        let host = host.to_ascii_lowercase();
        let listed = self.exceptions.split([',', ' ']).filter(|entry| !entry.is_empty());
        ["localhost", "127.0.0.1", "[::1]"].into_iter().chain(listed).any(|entry| {
            let entry = entry.to_ascii_lowercase();
            let domain = entry.trim_start_matches(['*', '.']);
            match entry.strip_suffix('*') {
                Some(start) => host.starts_with(start),
                None => host
                    .strip_suffix(domain)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
            }
        })
    }
}
