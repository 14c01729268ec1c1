//! Just enough of an HTTP server.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

pub struct Request {
    pub method: String,
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

/// Serves until the tests end, and returns the port.
pub fn listen(connection: impl Fn(TcpStream) + Clone + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let connection = connection.clone();
            thread::spawn(move || connection(stream));
        }
    });
    port
}

/// A server that accepts connections and never answers.
pub fn silent() -> u16 {
    listen(|mut stream| _ = io::copy(&mut stream, &mut io::sink()))
}

pub fn response(status: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub fn serve(stream: impl Read + Write, answer: impl Fn(Request) -> Vec<u8>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let reply = answer(read_request(&mut stream)?);
        stream.get_mut().write_all(&reply).and_then(|()| stream.get_mut().flush()).ok()?;
    }
}

fn read_line(stream: &mut impl BufRead) -> Option<String> {
    stream.lines().next()?.ok()
}

fn read_request(stream: &mut impl BufRead) -> Option<Request> {
    let start = read_line(stream)?;
    let mut words = start.split(' ').map(String::from);
    let (method, target) = (words.next()?, words.next()?);
    let mut headers = HashMap::new();
    while let Some((name, value)) = read_line(stream)?.split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let mut body = vec![0; headers.get("content-length").map_or(Ok(0), |length| length.parse()).ok()?];
    stream.read_exact(&mut body).ok()?;
    Some(Request { method, target, headers, body })
}
