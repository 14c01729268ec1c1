//! A slow network: it stands before a real server, and from a chosen byte on lets the answers through one by one.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::http;

/// Far below any timeout, so that no single read waits for long.
const PAUSE: Duration = Duration::from_millis(50);
/// Then the relay hangs up, and the test fails.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Relay {
    pub port: u16,
    state: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    /// Of all answers, over all connections.
    sent: usize,
    slow_from: Option<usize>,
    open: usize,
    was_outwaited: bool,
}

impl Relay {
    pub fn before(server: u16) -> Self {
        let state = Arc::<(Mutex<State>, Condvar)>::default();
        let shared = state.clone();
        let port = http::listen(move |client| {
            let (state, closed) = &*shared;
            state.lock().unwrap().open += 1;
            let server = TcpStream::connect(("127.0.0.1", server)).unwrap();
            thread::scope(|scope| {
                scope.spawn(|| (io::copy(&mut &client, &mut &server), server.shutdown(Shutdown::Both)));
                _ = (pass_answers(&server, &client, state), client.shutdown(Shutdown::Both));
            });
            state.lock().unwrap().open -= 1;
            closed.notify_all();
        });
        Self { port, state }
    }

    /// Gives the result of `work`, and how many bytes it was sent. `work` must close its connections by itself.
    #[track_caller]
    pub fn watch<T>(&self, slow_from: Option<usize>, work: impl FnOnce() -> T) -> (T, usize) {
        let (state, closed) = &*self.state;
        {
            let mut state = state.lock().unwrap();
            (state.sent, state.slow_from) = (0, slow_from);
        }
        let result = work();
        let (state, _) = closed.wait_timeout_while(state.lock().unwrap(), PATIENCE, |state| state.open > 0).unwrap();
        assert!(state.open == 0 && !state.was_outwaited, "the client stayed, with a trickle from byte {slow_from:?}");
        (result, state.sent)
    }
}

fn pass_answers(mut server: &TcpStream, mut client: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut buffer, opened) = ([0; 16 << 10], Instant::now());
    loop {
        let fast = {
            let state = state.lock().unwrap();
            state.slow_from.map_or(usize::MAX, |from| from.saturating_sub(state.sent))
        };
        if fast == 0 {
            thread::sleep(PAUSE);
            if opened.elapsed() > PATIENCE {
                state.lock().unwrap().was_outwaited = true;
                return Ok(());
            }
        }
        let most = fast.clamp(1, buffer.len());
        let length = server.read(&mut buffer[..most])?;
        if length == 0 {
            return Ok(());
        }
        state.lock().unwrap().sent += length;
        client.write_all(&buffer[..length])?;
    }
}
