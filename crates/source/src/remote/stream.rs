//! Gives libgit2 connections that keep a [`Deadline`], in place of its own sockets. TLS and SSH run on top of them.
//!
//! libgit2's timeout is for each read, and it calls no callback before the pack, so a server that trickles bytes could
//! hold a fetch for ever. Neither git2 nor libgit2-sys binds `git2/sys/stream.h`, so its types are declared here.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
#[cfg(unix)]
use std::os::fd::{AsRawFd, RawFd as RawSocket};
#[cfg(windows)]
use std::os::windows::io::{AsRawSocket, RawSocket};
use std::time::Duration;
use std::{io, ptr, slice};

use super::deadline::{Connection, Deadline};

const VERSION: c_int = 1;
/// `GIT_STREAM_STANDARD`.
const PLAIN_TCP: c_int = 1;
const NO_SOCKET: RawSocket = !0;

thread_local! {
    /// libgit2 connects on the thread that fetches.
    static DEADLINE: Cell<Option<Deadline>> = const { Cell::new(None) };
}

/// Until it is dropped, the connections that libgit2 makes on this thread end at the deadline.
pub(super) struct Enforcement(());

impl Enforcement {
    pub fn of(deadline: Deadline) -> Self {
        libgit2_sys::init();
        let registration = Registration { version: VERSION, init, wrap: ptr::null() };
        // SAFETY: libgit2 copies the registration under a lock. It refuses only an unknown version.
        unsafe { git_stream_register(PLAIN_TCP, &registration) };
        DEADLINE.set(Some(deadline));
        Self(())
    }
}

impl Drop for Enforcement {
    fn drop(&mut self) {
        DEADLINE.set(None);
    }
}

unsafe extern "C" {
    fn git_stream_register(kind: c_int, registration: *const Registration) -> c_int;
}

/// `git_stream_registration`.
#[repr(C)]
struct Registration {
    version: c_int,
    init: unsafe extern "C" fn(*mut *mut Stream, *const c_char, *const c_char) -> c_int,
    wrap: *const c_void,
}

/// `git_stream`.
#[repr(C)]
struct Methods {
    version: c_int,
    flags: c_uint,
    timeout: c_int,
    connect_timeout: c_int,
    connect: unsafe extern "C" fn(*mut Stream) -> c_int,
    certificate: *const c_void,
    set_proxy: *const c_void,
    read: unsafe extern "C" fn(*mut Stream, *mut c_void, usize) -> isize,
    write: unsafe extern "C" fn(*mut Stream, *const c_char, usize, c_int) -> isize,
    close: unsafe extern "C" fn(*mut Stream) -> c_int,
    free: unsafe extern "C" fn(*mut Stream),
}

/// Up to `socket` it is laid out as libgit2's `git_socket_stream`, where the SSH transport looks for the socket.
#[repr(C)]
struct Stream {
    methods: Methods,
    unused: [*const c_char; 2],
    socket: RawSocket,
    host: String,
    port: String,
    connection: Option<Connection>,
}

impl Stream {
    fn connect(&mut self) -> io::Result<()> {
        let deadline = DEADLINE.get().unwrap_or_else(|| Deadline::after(Duration::MAX));
        let port = self.port.parse().map_err(|_| io::Error::other("the port is not valid"))?;
        let connection = self.connection.insert(Connection::open(&self.host, port, deadline)?);
        #[cfg(unix)]
        let socket = connection.socket().as_raw_fd();
        #[cfg(windows)]
        let socket = connection.socket().as_raw_socket();
        self.socket = socket;
        Ok(())
    }

    fn transfer(&self, doing: &str, work: impl FnOnce(&Connection) -> io::Result<usize>) -> isize {
        let moved = self.connection.as_ref().ok_or(io::ErrorKind::NotConnected.into()).and_then(work);
        moved.map_or_else(|error| self.fail(doing, &error) as isize, usize::cast_signed)
    }

    fn fail(&self, doing: &str, error: &io::Error) -> c_int {
        let message = CString::new(format!("failed to {doing} {}: {error}", self.host)).unwrap_or_default();
        // SAFETY: libgit2 copies the message.
        unsafe { libgit2_sys::git_error_set_str(libgit2_sys::GIT_ERROR_NET as c_int, message.as_ptr()) };
        -1
    }
}

// SAFETY, of all that follows: libgit2 passes two C strings to `init`. To the others it passes the stream that `init`
// made, from one thread at a time and with `free` last, and buffers of the length that it states.

unsafe extern "C" fn init(out: *mut *mut Stream, host: *const c_char, port: *const c_char) -> c_int {
    let [host, port] = [host, port].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
    let methods = Methods {
        version: VERSION,
        flags: 0,
        timeout: 0,
        connect_timeout: 0,
        connect,
        certificate: ptr::null(),
        set_proxy: ptr::null(),
        read,
        write,
        close,
        free,
    };
    let stream = Stream { methods, unused: [ptr::null(); 2], socket: NO_SOCKET, host, port, connection: None };
    unsafe { out.write(Box::into_raw(Box::new(stream))) };
    0
}

unsafe extern "C" fn connect(stream: *mut Stream) -> c_int {
    let stream = unsafe { &mut *stream };
    stream.connect().map_or_else(|error| stream.fail("connect to", &error), |()| 0)
}

unsafe extern "C" fn read(stream: *mut Stream, buffer: *mut c_void, length: usize) -> isize {
    // A slice must not cover uninitialised memory.
    unsafe { buffer.cast::<u8>().write_bytes(0, length) };
    let (stream, buffer) = unsafe { (&*stream, slice::from_raw_parts_mut(buffer.cast(), length)) };
    stream.transfer("read from", |connection| connection.read(buffer))
}

unsafe extern "C" fn write(stream: *mut Stream, bytes: *const c_char, length: usize, _flags: c_int) -> isize {
    let (stream, bytes) = unsafe { (&*stream, slice::from_raw_parts(bytes.cast(), length)) };
    stream.transfer("write to", |connection| connection.write(bytes))
}

unsafe extern "C" fn close(stream: *mut Stream) -> c_int {
    let stream = unsafe { &mut *stream };
    (stream.socket, stream.connection) = (NO_SOCKET, None);
    0
}

unsafe extern "C" fn free(stream: *mut Stream) {
    drop(unsafe { Box::from_raw(stream) });
}
