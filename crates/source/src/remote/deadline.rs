//! The time by which a fetch must be over, and connections that end with it.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(super) struct Deadline {
    started: Instant,
    timeout: Duration,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self { started: Instant::now(), timeout }
    }

    pub fn has_passed(self) -> bool {
        self.left().is_zero()
    }

    fn left(self) -> Duration {
        self.timeout.saturating_sub(self.started.elapsed())
    }
}

/// A TCP connection that is shut down at the deadline, which also wakes a library that waits on the socket itself.
pub(super) struct Connection {
    socket: Arc<TcpStream>,
    deadline: Deadline,
    /// Dropping it ends the thread that waits for the deadline.
    _open: mpsc::Sender<()>,
}

impl Connection {
    pub fn open(host: &str, port: u16, deadline: Deadline) -> io::Result<Self> {
        let socket = Arc::new(connect(&resolve(host, port, deadline)?, deadline)?);
        let ((open, closed), watched) = (mpsc::channel(), socket.clone());
        thread::Builder::new().name("git-deadline".into()).spawn(move || {
            if closed.recv_timeout(deadline.left()) == Err(RecvTimeoutError::Timeout) {
                _ = watched.shutdown(Shutdown::Both);
            }
        })?;
        Ok(Self { socket, deadline, _open: open })
    }

    pub fn socket(&self) -> &TcpStream {
        &self.socket
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.in_time(|mut socket| socket.read(buffer))
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.in_time(|mut socket| socket.write(bytes))
    }

    fn in_time(&self, mut transfer: impl FnMut(&TcpStream) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            match transfer(&self.socket) {
                // The shutdown must not pass for the end of the server's answer.
                _ if self.deadline.has_passed() => return Err(ErrorKind::TimedOut.into()),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }
}

/// The system's resolver cannot be interrupted. One that is late is left to give up by its own timeout.
fn resolve(host: &str, port: u16, deadline: Deadline) -> io::Result<Vec<SocketAddr>> {
    let ((sender, answer), name) = (mpsc::channel(), (host.to_owned(), port));
    let look_up = move || _ = sender.send(name.to_socket_addrs().map(Vec::from_iter));
    thread::Builder::new().name("git-resolve".into()).spawn(look_up)?;
    answer.recv_timeout(deadline.left()).unwrap_or(Err(ErrorKind::TimedOut.into()))
}

/// Each address gets a share of the time, so that one that drops packets does not hide the others.
fn connect(addresses: &[SocketAddr], deadline: Deadline) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("it has no address");
    for (tried, address) in addresses.iter().enumerate() {
        let share = deadline.left() / u32::try_from(addresses.len() - tried).unwrap_or(u32::MAX);
        match TcpStream::connect_timeout(address, share) {
            Ok(socket) => return Ok(socket),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
