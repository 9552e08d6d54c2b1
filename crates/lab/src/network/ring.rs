//! A packet socket with a receive ring (packet(7)).
//!
//! Without root, a socket's buffer holds a few hundred packets, and loses bursts. A ring has no such
//! limit, and no safe interface in any library that builds without libpcap.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use std::num::NonZeroUsize;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::libc::{self, sockaddr_ll, tpacket_req, tpacket_stats, tpacket2_hdr};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use nix::sys::socket::{AddressFamily, SockFlag, SockProtocol, SockType, socket};

/// The kernel's header and a frame of the lab's MTU.
const SLOT_BYTES: usize = 2048;
const BLOCK_BYTES: usize = 1 << 16;
const RING_BYTES: NonZeroUsize = NonZeroUsize::new(32 << 20).expect("it is not zero");
const SLOTS: usize = RING_BYTES.get() / SLOT_BYTES;

/// A frame on any link of the namespace.
pub struct Frame {
    /// Since 1970.
    pub time: Duration,
    pub link: u32,
    pub is_loopback: bool,
    pub is_outgoing: bool,
    /// How long it was, which is more than `bytes` if it was cut.
    pub length: u32,
    pub bytes: Vec<u8>,
}

pub struct Ring {
    socket: OwnedFd,
    memory: NonNull<c_void>,
    next: usize,
}

// SAFETY: the mapping belongs to this value alone, and is tied to no thread.
unsafe impl Send for Ring {}

fn set<T>(socket: &OwnedFd, option: i32, value: &T) -> io::Result<()> {
    let (pointer, size) = (std::ptr::from_ref(value).cast(), size_of::<T>() as u32);
    // SAFETY: the kernel reads `size` bytes of a live value.
    Errno::result(unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_PACKET, option, pointer, size)
    })?;
    Ok(())
}

impl Ring {
    pub fn open() -> io::Result<Self> {
        let socket = socket(
            AddressFamily::Packet,
            SockType::Raw,
            SockFlag::SOCK_CLOEXEC,
            SockProtocol::EthAll,
        )?;
        set(&socket, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V2 as i32))?;
        let layout = tpacket_req {
            tp_block_size: BLOCK_BYTES as u32,
            tp_block_nr: (RING_BYTES.get() / BLOCK_BYTES) as u32,
            tp_frame_size: SLOT_BYTES as u32,
            tp_frame_nr: SLOTS as u32,
        };
        set(&socket, libc::PACKET_RX_RING, &layout)?;
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let memory = unsafe { mmap(None, RING_BYTES, access, MapFlags::MAP_SHARED, &socket, 0) }?;
        Ok(Self { socket, memory, next: 0 })
    }

    /// The next frame, if one has come.
    pub fn take(&mut self) -> Option<Frame> {
        // SAFETY: the slot lies within the mapping, is aligned, and starts with its status word,
        // which the kernel writes atomically.
        let (slot, status) = unsafe {
            let slot = self.memory.as_ptr().cast::<u8>().add(self.next * SLOT_BYTES);
            (slot, AtomicU32::from_ptr(slot.cast()))
        };
        if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
            return None;
        }
        // SAFETY: the kernel leaves the slot alone until its status is reset. It has put the header
        // first, and the address after it.
        let (header, address, all) = unsafe {
            let address =
                slot.add(size_of::<tpacket2_hdr>().next_multiple_of(libc::TPACKET_ALIGNMENT));
            let all = std::slice::from_raw_parts(slot, SLOT_BYTES);
            (slot.cast::<tpacket2_hdr>().read(), address.cast::<sockaddr_ll>().read(), all)
        };
        let start = usize::from(header.tp_mac);
        let frame = Frame {
            time: Duration::new(header.tp_sec.into(), header.tp_nsec),
            link: address.sll_ifindex as u32,
            is_loopback: address.sll_hatype == libc::ARPHRD_LOOPBACK,
            is_outgoing: address.sll_pkttype == libc::PACKET_OUTGOING,
            length: header.tp_len,
            bytes: all.get(start..start + header.tp_snaplen as usize).unwrap_or_default().into(),
        };
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.next = (self.next + 1) % SLOTS;
        Some(frame)
    }

    /// Waits for a frame, or a signal.
    pub fn wait(&self, most: Duration) {
        _ = ppoll(
            &mut [PollFd::new(self.socket.as_fd(), PollFlags::POLLIN)],
            Some(most.into()),
            None,
        );
    }

    /// Sends a frame on a link. A full link loses it.
    pub fn send(&self, link: u32, bytes: &[u8]) {
        let address = sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: 0,
            sll_ifindex: link as i32,
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 0,
            sll_addr: [0; 8],
        };
        let (to, size) = ((&raw const address).cast(), size_of::<sockaddr_ll>() as u32);
        // SAFETY: the kernel reads the two live values, within their sizes.
        unsafe {
            libc::sendto(self.socket.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), 0, to, size)
        };
    }

    /// How many frames found the ring full.
    pub fn lost(&self) -> io::Result<u32> {
        let (mut counts, mut size) =
            (tpacket_stats { tp_packets: 0, tp_drops: 0 }, size_of::<tpacket_stats>() as u32);
        let (socket, into) = (self.socket.as_raw_fd(), (&raw mut counts).cast());
        // SAFETY: the kernel writes at most `size` bytes of a live value.
        Errno::result(unsafe {
            libc::getsockopt(socket, libc::SOL_PACKET, libc::PACKET_STATISTICS, into, &mut size)
        })?;
        Ok(counts.tp_drops)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: frames are copies, so nothing points into the mapping.
        _ = unsafe { munmap(self.memory, RING_BYTES.get()) };
    }
}
