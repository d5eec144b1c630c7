//! Keeps a preview's TCP listeners on private loopback addresses, with a [`Forwarder`] in front.
//!
//! The guard carries `bind` and `listen` out itself, on its own copy of the socket. So unlike its
//! other checks, these cannot be passed by changing an argument in the meantime.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, sockopt};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use super::caller::CallingThread;
use crate::runner::sandbox::{Forwarder, LOOPBACK, Serving};

/// The listeners of one command.
pub struct Listeners {
    serving: Serving,
    /// The private addresses of its IPv4 sockets and of its IPv6 ones. They differ, as many servers
    /// listen on one port with a socket of each kind.
    private: [Ipv4Addr; 2],
    /// The ports that it has asked to serve to other machines.
    public_ports: BTreeSet<u16>,
    forwarders: BTreeMap<u16, Vec<Forwarder>>,
}

impl Listeners {
    /// Fails if this system does not let the guard copy a command's sockets.
    pub fn new(serving: &Serving) -> Result<Listeners> {
        let own = pidfd_open(getpid(), PidfdFlags::empty())?;
        pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty()).context(
            "a preview needs the system call pidfd_getfd, to keep the board's cookie from it. In a \
             container, allow that with --cap-add SYS_PTRACE",
        )?;
        let [second, third, fourth, _] = getrandom::u32()?.to_ne_bytes();
        let address = |kind: u8| Ipv4Addr::new(127, 64 + second % 128, third, kind + fourth % 100);
        Ok(Listeners {
            serving: serving.clone(),
            private: [address(1), address(101)],
            public_ports: BTreeSet::new(),
            forwarders: BTreeMap::new(),
        })
    }

    /// Carries out the call that has this number, if it is one that makes a listener.
    pub fn answer(
        &mut self,
        number: libc::c_long,
        caller: &CallingThread,
    ) -> Option<io::Result<()>> {
        match number {
            libc::SYS_bind => self.bind(caller),
            libc::SYS_listen => Some(self.listen(caller)),
            libc::SYS_connect => {
                self.free_unused_ports();
                None
            }
            _ => None,
        }
    }

    /// Carries out a `bind` of a TCP socket, on the port that is asked for. There is no result for
    /// any other, which is left to the kernel.
    fn bind(&mut self, caller: &CallingThread) -> Option<io::Result<()>> {
        let socket = caller.copy_descriptor(0).ok()?;
        if !is_for_tcp(&socket).ok()? {
            return None;
        }
        let wanted = caller.internet_address(1)?;
        if wanted.ip().to_canonical().is_loopback() {
            self.public_ports.remove(&wanted.port());
        } else {
            self.public_ports.insert(wanted.port());
        }
        Some(self.bind_privately(&socket, wanted.port()))
    }

    /// Carries out a `listen`.
    fn listen(&mut self, caller: &CallingThread) -> io::Result<()> {
        let socket = caller.copy_descriptor(0)?;
        let backlog = caller.int(1);
        if sockopt::socket_domain(&socket)? == AddressFamily::UNIX {
            return Ok(rustix::net::listen(&socket, backlog)?);
        }
        if !is_for_tcp(&socket)? {
            return Err(Errno::ACCESS.into());
        }
        if address_of(&socket)?.port() == 0 {
            self.bind_privately(&socket, 0)?;
        }
        let port = self.private_port_of(&socket)?;
        self.forward(port)?;
        rustix::net::listen(&socket, backlog)?;
        // A socket that had its address from `connect` may have given that up since the check.
        if let Err(refusal) = self.private_port_of(&socket) {
            rustix::net::shutdown(&socket, rustix::net::Shutdown::Both)?;
            return Err(refusal);
        }
        Ok(())
    }

    /// Frees the ports on which the command no longer listens, so that it finds them free.
    fn free_unused_ports(&mut self) {
        let private = self.private.map(IpAddr::from);
        self.forwarders.retain(|port, _| private.iter().any(|ip| is_taken(*ip, *port)));
    }

    fn bind_privately(&mut self, socket: &OwnedFd, mut port: u16) -> io::Result<()> {
        self.free_unused_ports();
        if port == 0 {
            port = TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0))?.local_addr()?.port();
        }
        if !self.forwarders.contains_key(&port) && LOOPBACK.iter().any(|ip| is_taken(*ip, port)) {
            return Err(Errno::ADDRINUSE.into());
        }
        let [for_ipv4, for_ipv6] = self.private;
        let mut address = IpAddr::from(for_ipv4);
        if sockopt::socket_domain(socket)? == AddressFamily::INET6 {
            sockopt::set_ipv6_v6only(socket, false)?;
            address = for_ipv6.to_ipv6_mapped().into();
        }
        Ok(rustix::net::bind(socket, &SocketAddr::new(address, port))?)
    }

    /// A socket's port. It is an error if the socket is not on a private address.
    fn private_port_of(&self, socket: &OwnedFd) -> io::Result<u16> {
        let address = address_of(socket)?;
        if !self.private.map(IpAddr::from).contains(&address.ip().to_canonical()) {
            return Err(Errno::ACCESS.into());
        }
        Ok(address.port())
    }

    /// Listens on a port in the command's place, unless that is done already.
    fn forward(&mut self, port: u16) -> io::Result<()> {
        if self.forwarders.contains_key(&port) {
            return Ok(());
        }
        let mut addresses = LOOPBACK.to_vec();
        // A debugger or a database that listens only on loopback must stay on this machine.
        if port == self.serving.port || self.public_ports.contains(&port) {
            addresses.extend(&self.serving.public_addresses);
        }
        let mut forwarders = Vec::new();
        for ip in addresses {
            match Forwarder::start(SocketAddr::new(ip, port), self.private.map(IpAddr::from)) {
                Ok(forwarder) => forwarders.push(forwarder),
                Err(error) if ip.is_ipv6() && error.kind() != io::ErrorKind::AddrInUse => {
                    log::debug!("This machine does not have {ip}: {error}");
                }
                Err(error) => return Err(error),
            }
        }
        self.forwarders.insert(port, forwarders);
        Ok(())
    }
}

fn is_for_tcp(socket: &OwnedFd) -> io::Result<bool> {
    let family = sockopt::socket_domain(socket)?;
    let is_for_the_internet = [AddressFamily::INET, AddressFamily::INET6].contains(&family);
    Ok(is_for_the_internet && sockopt::socket_type(socket)? == SocketType::STREAM)
}

fn address_of(socket: &OwnedFd) -> io::Result<SocketAddr> {
    Ok(rustix::net::getsockname(socket)?.try_into()?)
}

/// Whether a server could not bind a port. The trial does not listen, so nobody can connect to it.
fn is_taken(ip: IpAddr, port: u16) -> bool {
    let family = if ip.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let try_to_bind = || {
        let trial =
            rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        sockopt::set_socket_reuseaddr(&trial, true)?;
        rustix::net::bind(&trial, &SocketAddr::new(ip, port))
    };
    try_to_bind() == Err(Errno::ADDRINUSE)
}
