//! Loopback ports that stay free until a child binds them.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Result, bail};

/// Below the kernel's ephemeral range, so that no outgoing connection takes one.
const PORTS: Range<u16> = 20000..32000;

/// Holding a port's UDP twin tells other sandboxes that it is taken, for exactly as long as this process lives.
static CLAIMS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());

/// A TCP port that is free, and that no other caller on this machine gets while this process runs.
pub fn free_port() -> Result<u16> {
    // A shared sandbox can outlive the process that claimed a port, so processes start far apart.
    let offset = std::process::id() as usize * 97 % PORTS.len();
    for port in PORTS.cycle().skip(offset).take(PORTS.len()) {
        if let Ok(claim) = UdpSocket::bind((Ipv4Addr::LOCALHOST, port))
            && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
        {
            CLAIMS.lock().expect("pushing does not panic").push(claim);
            return Ok(port);
        }
    }
    bail!("no free port in {PORTS:?}")
}
