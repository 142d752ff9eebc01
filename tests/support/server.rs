//! A scripted HTTP server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    /// Where a `Range` header says to start.
    pub from: usize,
    pub body: String,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` gives the raw response, which may be cut short or empty.
    pub fn start(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (request, answer) = (read_request(&stream), answer.clone());
                requests.lock().unwrap().push(request.clone());
                std::thread::spawn(move || stream.write_all(&answer(&request)));
            }
        });
        server
    }

    pub fn response(status: u16, body: impl AsRef<[u8]>) -> Vec<u8> {
        let head = format!(
            "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            body.as_ref().len()
        );
        [head.as_bytes(), body.as_ref()].concat()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let mut input = BufReader::new(stream);
    let head: Vec<String> = input
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let number = |prefix: &str| {
        head.iter()
            .find_map(|line| {
                line.to_lowercase()
                    .strip_prefix(prefix)?
                    .trim_end_matches('-')
                    .parse()
                    .ok()
            })
            .unwrap_or(0)
    };
    let mut body = String::new();
    let _ = input
        .take(number("content-length: ") as u64)
        .read_to_string(&mut body);
    let path = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or_default();
    Request {
        path: path.into(),
        from: number("range: bytes="),
        body,
    }
}
