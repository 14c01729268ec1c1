//! A stand-in for a host that is sent JSON: GitHub, GitLab, Slack or a receiver of events.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Call {
    pub at: Instant,
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Call {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// A status line's code with any headers after it, and a body. `None` never answers.
pub type Answer = Option<(&'static str, &'static str)>;

pub struct Host {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Host {
    /// `answer` gets all calls so far, the new one last.
    pub fn start(answer: impl Fn(&[Call]) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let calls = host.calls.clone();
        thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(call) = read(&stream) else { continue };
                let mut calls = calls.lock().unwrap();
                calls.push(call);
                match answer(&calls) {
                    Some((head, body)) => {
                        let length = body.len();
                        _ = write!(
                            stream,
                            "HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
                        );
                    }
                    None => unanswered.push(stream),
                }
            }
        });
        host
    }

    pub fn accepting() -> Self {
        Self::start(|_| Some(("200 OK", "ok")))
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    /// One field of each call's JSON.
    pub fn heard(&self, field: &str) -> Vec<String> {
        self.calls().iter().map(|call| call.json()[field].as_str().unwrap().to_owned()).collect()
    }
}

fn read(stream: &TcpStream) -> Option<Call> {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.strip_prefix("POST ")?.split(' ').next()?.to_owned();
    let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
    let mut body = String::new();
    reader.take(headers.get("content-length")?.parse().ok()?).read_to_string(&mut body).ok()?;
    Some(Call { at: Instant::now(), path, headers, body })
}
