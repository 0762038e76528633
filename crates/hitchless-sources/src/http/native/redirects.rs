//! Follows redirects, and keeps the game's headers from any other server than its own.

use oxiri::Iri;
use ureq::http::{Response, Uri};
use ureq::{Agent, Body, Error};

use super::Client;

const MOST_REDIRECTS: usize = 10;

/// Asks for `url`. `own` are the headers that every server gets.
pub(super) fn get(
    agent: &Agent,
    url: &str,
    client: &Client,
    own: &[(&str, String)],
) -> Result<Response<Body>, Error> {
    let parse = |url: &str| url.parse::<Uri>().map_err(|_| Error::BadUri(String::new()));
    let (first, mut url) = (parse(url)?, url.to_owned());
    let mut is_trusted = true;
    for _ in 0..=MOST_REDIRECTS {
        let uri = parse(&url)?;
        // For good, or another server could choose what the game asks its own for.
        is_trusted &= is_same_server(&first, &uri);
        let mut request = agent.get(&uri);
        // A request with a configuration of its own does not share the agent's TLS sessions.
        if let Some(proxy) = client.proxies.for_uri(&uri)? {
            request = request.config().proxy(Some(proxy)).build();
        }
        for (name, value) in client.headers.iter().filter(|_| is_trusted) {
            request = request.header(name, value);
        }
        for (name, value) in own {
            request = request.header(*name, value);
        }
        let response = request.call()?;
        let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
        let Some(location) = response.headers().get("location").filter(|_| is_redirect) else {
            return Ok(response);
        };
        let location = String::from_utf8_lossy(location.as_bytes()).replace(' ', "%20");
        url = Iri::parse_unchecked(url)
            .resolve_unchecked(&oxiri::IriRef::parse_unchecked(location))
            .into_inner();
    }
    Err(Error::TooManyRedirects)
}

/// The same scheme, host and port; or the same host, moved from HTTP to HTTPS on the usual ports.
fn is_same_server(first: &Uri, next: &Uri) -> bool {
    let place = |uri: &Uri| {
        let is_secure = uri.scheme_str() == Some("https");
        (is_secure, uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 }))
    };
    let is_same_host =
        first.host().zip(next.host()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
    let is_upgrade = (place(first), place(next)) == ((false, 80), (true, 443));
    is_same_host && (place(first) == place(next) || is_upgrade)
}
