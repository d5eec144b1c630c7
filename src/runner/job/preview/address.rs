//! Where a preview listens: its ports, and the addresses at which other machines reach it.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, ToSocketAddrs, UdpSocket};

use anyhow::{Context, Result, bail, ensure};

use crate::model::preview::is_local;
use crate::runner::config;
use crate::runner::sandbox::LOOPBACK;

/// Previews' ports begin above those that Linux hands out to outgoing connections, so one that is
/// free now is still free after set-up.
const FIRST_PORT: u16 = 61_000;
const BLOCKS: u16 = 400;
/// A tree's commands may use this many ports, from `$RELAY_PORT` on.
const PORTS_PER_BLOCK: u16 = 10;

/// A block of free ports, which no other preview on this machine takes while this is held.
pub struct ReservedPorts {
    pub first: u16,
    /// A UDP socket on the block's last port. It is a lock that ends with this process.
    _lock: UdpSocket,
}

impl ReservedPorts {
    pub fn find() -> Result<ReservedPorts> {
        // A new address each time keeps one preview from another's cache and service workers.
        let start = (getrandom::u32()? % u32::from(BLOCKS)) as u16;
        for block in (start..BLOCKS).chain(0..start) {
            let first = FIRST_PORT + block * PORTS_PER_BLOCK;
            let last = first + PORTS_PER_BLOCK - 1;
            let Ok(lock) = UdpSocket::bind((Ipv4Addr::LOCALHOST, last)) else { continue };
            if (first..=last).all(is_free) {
                return Ok(ReservedPorts { first, _lock: lock });
            }
        }
        bail!("No port from {FIRST_PORT} on is free for a preview.")
    }
}

fn is_free(port: u16) -> bool {
    let everywhere: [IpAddr; 2] = [Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()];
    // On macOS, a server that has the port on loopback alone does not stand in the way of those.
    everywhere.into_iter().chain(LOOPBACK).all(|ip| {
        !TcpListener::bind((ip, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
    })
}

/// This machine's own addresses for a `preview_host`. For a name of loopback there are none.
///
/// Behind a NAT that host is not this machine's own address, so the one that leads there is taken.
pub fn public_addresses(host: &str, port: u16) -> Result<Vec<IpAddr>> {
    if is_local(host) {
        return Ok(Vec::new());
    }
    let advice = format!("Set preview_host in {} to this machine's IP address.", config::PATH);
    let found = (host, port).to_socket_addrs();
    let mut addresses = Vec::new();
    for address in found.with_context(|| format!("{host} cannot be looked up. {advice}"))? {
        let any: IpAddr = if address.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        // Connecting a UDP socket sends nothing, and only picks a route.
        let routed = UdpSocket::bind((any, 0)).and_then(|socket| {
            socket.connect(address)?;
            socket.local_addr()
        });
        match routed {
            Ok(own) if own.ip().is_loopback() || addresses.contains(&own.ip()) => {}
            Ok(own) => addresses.push(own.ip()),
            Err(error) => log::debug!("There is no route to {address}: {error}"),
        }
    }
    ensure!(!addresses.is_empty(), "Here, {host} is no address that others can reach. {advice}");
    Ok(addresses)
}
