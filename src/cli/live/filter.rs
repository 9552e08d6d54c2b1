//! Lets the kernel leave out what cannot be DNS, so that it neither fills the buffer nor counts as
//! dropped. This is classic BPF, on packets that start with their IP header.

use nix::libc::{
    ARPHRD_LOOPBACK, BPF_ABS, BPF_B, BPF_H, BPF_IMM, BPF_IND, BPF_JA, BPF_JEQ, BPF_JMP, BPF_JSET,
    BPF_LD, BPF_LDX, BPF_MSH, BPF_RET, BPF_W, ETH_P_IP, ETH_P_IPV6, IPPROTO_TCP, IPPROTO_UDP,
    PACKET_OUTGOING, SKF_AD_HATYPE, SKF_AD_OFF, SKF_AD_PKTTYPE, SKF_AD_PROTOCOL,
};
use socket2::SockFilter;

/// The flag for more fragments, and the offset (RFC 791 §3.1).
const FRAGMENT_BITS: u32 = 0x3fff;
const IPV6_HEADER_BYTES: u32 = 40;

/// Keeps TCP and UDP on these ports, and all other IP, which may be fragments or tunnels.
pub fn only(ports: &[u16]) -> Vec<SockFilter> {
    let step = |code: u32, value: u32| SockFilter::new(code as u16, 0, 0, value);
    // Skips so many steps if the test holds, and so many if not.
    let branch =
        |test: u32, value: u32, yes, no| SockFilter::new((BPF_JMP | test) as u16, yes, no, value);
    let about = |field: i32| step(BPF_LD | BPF_W | BPF_ABS, (SKF_AD_OFF + field) as u32);
    let (keep, leave) = (|| step(BPF_RET, u32::MAX), || step(BPF_RET, 0));
    let mut program = vec![
        // Loopback shows each packet as it leaves and as it arrives.
        about(SKF_AD_PKTTYPE),
        branch(BPF_JEQ, PACKET_OUTGOING.into(), 0, 2),
        about(SKF_AD_HATYPE),
        branch(BPF_JEQ, ARPHRD_LOOPBACK.into(), 3, 0),
        about(SKF_AD_PROTOCOL),
        branch(BPF_JEQ, ETH_P_IP as u32, 2, 0),
        branch(BPF_JEQ, ETH_P_IPV6 as u32, 6, 0),
        leave(),
        // Each version leaves its header's length in X, and its protocol in A.
        step(BPF_LD | BPF_H | BPF_ABS, 6),
        branch(BPF_JSET, FRAGMENT_BITS, 7, 0),
        step(BPF_LDX | BPF_B | BPF_MSH, 0),
        step(BPF_LD | BPF_B | BPF_ABS, 9),
        step(BPF_JMP | BPF_JA, 2),
        step(BPF_LDX | BPF_IMM, IPV6_HEADER_BYTES),
        step(BPF_LD | BPF_B | BPF_ABS, 6),
        branch(BPF_JEQ, IPPROTO_UDP as u32, 2, 0),
        branch(BPF_JEQ, IPPROTO_TCP as u32, 1, 0),
        keep(),
    ];
    for offset in [0, 2] {
        program.push(step(BPF_LD | BPF_H | BPF_IND, offset));
        program.extend(ports.iter().flat_map(|&port| [branch(BPF_JEQ, port.into(), 0, 1), keep()]));
    }
    program.push(leave());
    program
}
