//! A real HTTP server on loopback, whose every answer a test writes byte by byte.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

pub(crate) trait Connection: Read + Write {}
impl<T: Read + Write> Connection for T {}

pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` gets the number of the request, its head in lower case, and the connection, which is
    /// closed afterwards.
    pub(crate) fn new(
        answer: impl Fn(usize, &str, &mut dyn Connection) + Send + Sync + 'static,
    ) -> Self {
        Self::with_tls(None, answer)
    }

    pub(crate) fn with_tls(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(usize, &str, &mut dyn Connection) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!(
            "http{}://{}/assets",
            if tls.is_some() { "s" } else { "" },
            listener.local_addr().unwrap()
        );
        let (requests, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let server = Self { url, requests: requests.clone() };
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (requests, answer, tls) = (requests.clone(), answer.clone(), tls.clone());
                std::thread::spawn(move || {
                    let mut connection: Box<dyn Connection> = match tls {
                        Some(tls) => Box::new(rustls::StreamOwned::new(
                            rustls::ServerConnection::new(tls).unwrap(),
                            socket,
                        )),
                        None => Box::new(socket),
                    };
                    let lines = BufReader::new(&mut connection).lines().map_while(Result::ok);
                    let head = lines
                        .take_while(|line| !line.is_empty())
                        .collect::<Vec<_>>()
                        .join("\n")
                        .to_lowercase();
                    let mut all = requests.lock().unwrap();
                    let number = all.len();
                    all.push(head.clone());
                    drop(all);
                    answer(number, &head, &mut *connection);
                });
            }
        });
        server
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// Answers with a file below `folder`, or with the range of it that `head` asks for.
pub(crate) fn send_file(to: &mut dyn Connection, head: &str, folder: &std::path::Path) {
    let path = head.split(' ').nth(1).unwrap().trim_start_matches("/assets/");
    let range = head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
    match (std::fs::read(folder.join(path)), range) {
        (Ok(file), Some((first, last))) => {
            match file.get(first.parse().unwrap()..=last.parse().unwrap()) {
                Some(part) => send_whole(
                    to,
                    &format!("206 Partial\ncontent-range: bytes {first}-{last}/{}", file.len()),
                    part,
                ),
                None => send_whole(to, "416 Range Not Satisfiable", b""),
            }
        }
        (Ok(file), None) => send_whole(to, "200 OK", &file),
        (Err(_), _) => send_whole(to, "404 Not Found", b""),
    }
}

/// `head` is the status and any headers, one a line. A client that has gone is no error.
pub(crate) fn send(to: &mut dyn Connection, head: &str, body: &[u8]) {
    let head = format!("HTTP/1.1 {head}\nconnection: close\n\n").replace('\n', "\r\n");
    drop(to.write_all(&[head.as_bytes(), body].concat()).and_then(|()| to.flush()));
}

pub(crate) fn send_whole(to: &mut dyn Connection, head: &str, body: &[u8]) {
    send(to, &format!("{head}\ncontent-length: {}", body.len()), body);
}
