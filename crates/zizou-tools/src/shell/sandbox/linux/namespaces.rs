//! Entering namespaces. What runs between fork and exec here makes only system calls.

use std::ffi::CStr;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, open};
use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use rustix::process::{DumpableBehavior, getegid, geteuid, set_dumpable_behavior};
use rustix::thread::{CapabilitySet, UnshareFlags, capabilities, move_into_link_name_space};

const BACKLOG: i32 = 128;
/// For the two namespaces and the listener.
const MESSAGE_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

/// How a process comes by a mount namespace of its own.
pub(super) enum Entry {
    /// An administrator needs no user namespace, and in one would lose its rights to other users' files.
    AsAdministrator,
    /// In a new user namespace, as the same user and group.
    AsUser {
        user_map: String,
        group_map: String,
    },
    Join(Arc<OwnNetwork>),
}

impl Entry {
    pub(super) fn fresh() -> Self {
        if is_administrator() {
            return Self::AsAdministrator;
        }
        let to_itself = |id: u32| format!("{id} {id} 1");
        Self::AsUser { user_map: to_itself(geteuid().as_raw()), group_map: to_itself(getegid().as_raw()) }
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        match self {
            Self::AsAdministrator => {}
            Self::AsUser { user_map, group_map } => {
                // The maps of a process that guards its memory belong to root.
                set_dumpable_behavior(DumpableBehavior::Dumpable)?;
                unshare(UnshareFlags::NEWUSER)?;
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", user_map)?;
                write(c"/proc/self/gid_map", group_map)?;
            }
            Self::Join(own) => {
                for namespace in own.user.iter().chain([&own.network]) {
                    move_into_link_name_space(namespace.as_fd(), None)?;
                }
            }
        }
        unshare(UnshareFlags::NEWNS)?;
        // No mount that is made here may show outside.
        Ok(mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
    }
}

/// A network with a loopback and nothing else. It lasts for as long as this does.
#[derive(Debug)]
pub(super) struct OwnNetwork {
    /// The user namespace that owns it, unless that is the current one.
    user: Option<OwnedFd>,
    network: OwnedFd,
}

impl OwnNetwork {
    /// Also returns a socket that listens inside. Whoever holds it can accept from there, and connect from here.
    pub(super) fn create() -> io::Result<(Self, TcpListener)> {
        Self::create_and(|| Ok(()))
    }

    /// A short-lived child makes the network, takes the further `step`, and sends the handles back.
    #[allow(unsafe_code, reason = "only a process with one thread can make a user namespace")]
    pub(super) fn create_and(step: fn() -> io::Result<()>) -> io::Result<(Self, TcpListener)> {
        let (ours, theirs) = UnixDatagram::pair()?;
        let entry = Entry::fresh();
        let in_child = move || {
            entry.enter()?;
            unshare(UnshareFlags::NEWNET)?;
            step()?;
            send_handles(&theirs)
        };
        let mut child = Command::new("/bin/sh");
        child.args(["-c", ":"]).env_clear().stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: the closure only makes system calls. It takes no lock and allocates nothing.
        unsafe { child.pre_exec(in_child) }.status()?;

        let [user, network, listener] = receive_handles(&ours)?;
        Ok((Self { user: (!is_administrator()).then_some(user), network }, listener.into()))
    }
}

fn is_administrator() -> bool {
    capabilities(None).is_ok_and(|held| held.effective.contains(CapabilitySet::SYS_ADMIN))
}

fn send_handles(channel: &UnixDatagram) -> io::Result<()> {
    let listener = net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    start_loopback(&listener)?;
    net::bind(&listener, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0))?;
    net::listen(&listener, BACKLOG)?;
    let user = open(c"/proc/self/ns/user", OFlags::CLOEXEC, Mode::empty())?;
    let network = open(c"/proc/self/ns/net", OFlags::CLOEXEC, Mode::empty())?;

    let handles = [user.as_fd(), network.as_fd(), listener.as_fd()];
    let mut space = [MaybeUninit::uninit(); MESSAGE_SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&handles));
    net::sendmsg(channel, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

fn receive_handles(channel: &UnixDatagram) -> io::Result<[OwnedFd; 3]> {
    let mut space = [MaybeUninit::uninit(); MESSAGE_SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    net::recvmsg(
        channel,
        &mut [IoSliceMut::new(&mut [0])],
        &mut control,
        RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT,
    )?;
    let handles = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(handles)) => handles.collect(),
        _ => Vec::new(),
    };
    handles.try_into().map_err(|_| io::ErrorKind::InvalidData.into())
}

#[allow(unsafe_code, reason = "rustix cannot set an interface's flags")]
fn start_loopback(socket: &OwnedFd) -> io::Result<()> {
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as _ },
    };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    // SAFETY: this request takes an `ifreq`, and only reads it.
    let status = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[allow(unsafe_code, reason = "rustix has no safe unshare")]
fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: the danger is in unsharing the table of file descriptors, which no caller asks for.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())?;
    Ok(())
}
