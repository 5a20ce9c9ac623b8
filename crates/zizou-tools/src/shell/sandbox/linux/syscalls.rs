//! The system calls that a command is refused, for what Landlock and namespaces do not cover.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::system::System;
use crate::Confinement;

/// `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`, which have one number on every architecture.
const NEWER_CHANGES: &[c_long] = &[452, 463, 466, 469];
/// They change a file without opening it for writing.
const CHANGES: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_fremovexattr,
    libc::SYS_fsetxattr,
    libc::SYS_lremovexattr,
    libc::SYS_lsetxattr,
    libc::SYS_removexattr,
    libc::SYS_setxattr,
    libc::SYS_truncate,
    libc::SYS_utimensat,
];
#[cfg(target_arch = "x86_64")]
const OLDER_CHANGES: &[c_long] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_futimesat, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CHANGES: &[c_long] = &[];
/// They leave the process group, which is ended with the command.
const ESCAPES: &[c_long] = &[libc::SYS_setpgid, libc::SYS_setsid];
/// They reach what the kernel keeps for other processes: keys, queues and shared memory.
const SHARED_OBJECTS: &[c_long] = &[
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_request_key,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
];
const SIGNALS: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_pidfd_send_signal,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_tgkill,
    libc::SYS_tkill,
];
/// x86-64 has a second number for each call, with this bit set.
const X32: u32 = 0x4000_0000;
/// A socket's type without its flags.
const TYPE: SeccompCmpOp = SeccompCmpOp::MaskedEq(0xf);

/// A call with no rules is always refused, and any other if one of its rules matches.
#[derive(Default)]
struct Refusals(BTreeMap<i64, Vec<SeccompRule>>);

pub(super) fn filter(confinement: Confinement, system: System) -> Result<Option<BpfProgram>, BackendError> {
    let mut refusals = Refusals::default();
    match confinement {
        Confinement::ReadOnly => refusals.for_reading(system)?,
        Confinement::Offline | Confinement::Registries => refusals.for_network(confinement, system)?,
        Confinement::Workspace | Confinement::Unconfined => return Ok(None),
    }
    // It makes calls that no filter sees.
    refusals.always(&[libc::SYS_io_uring_setup]);
    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into()?;
    let rules =
        BpfProgram::try_from(SeccompFilter::new(refusals.0, SeccompAction::Allow, refuse.clone(), architecture)?)?;
    Ok(Some(without_second_numbers(refuse).into_iter().chain(rules).collect()))
}

/// Refuses all such numbers in one step. A rule for each would double the filter, which is compiled for every command.
fn without_second_numbers(refuse: SeccompAction) -> [sock_filter; 3] {
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, X32, 1),
        step(libc::BPF_RET | libc::BPF_K, refuse.into(), 0),
    ]
}

impl Refusals {
    fn for_reading(&mut self, system: System) -> Result<(), BackendError> {
        for calls in [CHANGES, NEWER_CHANGES, OLDER_CHANGES, ESCAPES, SHARED_OBJECTS, &[libc::SYS_socket]] {
            self.always(calls);
        }
        if !system.limits_signals {
            self.always(SIGNALS);
        }
        // Another process's limits.
        self.when(libc::SYS_prlimit64, &[(0, SeccompCmpOp::Ne, 0)])?;
        self.datagram_pairs()
    }

    fn for_network(&mut self, confinement: Confinement, system: System) -> Result<(), BackendError> {
        let mut families = vec![libc::AF_NETLINK];
        if system.limits_socket_files {
            families.push(libc::AF_UNIX);
        } else {
            self.datagram_pairs()?;
        }
        if system.has_namespaces || confinement == Confinement::Registries {
            families.extend([libc::AF_INET, libc::AF_INET6]);
        }
        if !system.has_namespaces {
            // Landlock's ports are those of plain TCP.
            for family in [libc::AF_INET, libc::AF_INET6] {
                let is_family = (0, SeccompCmpOp::Eq, family);
                self.when(libc::SYS_socket, &[is_family.clone(), (1, TYPE, libc::SOCK_DGRAM)])?;
                self.when(libc::SYS_socket, &[is_family, (2, SeccompCmpOp::Gt, libc::IPPROTO_TCP)])?;
            }
        }
        let is_none_of_them: Vec<_> = families.into_iter().map(|family| (0, SeccompCmpOp::Ne, family)).collect();
        self.when(libc::SYS_socket, &is_none_of_them)
    }

    /// One of such a pair can be pointed at any socket file.
    fn datagram_pairs(&mut self) -> Result<(), BackendError> {
        [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .into_iter()
            .try_for_each(|kind| self.when(libc::SYS_socketpair, &[(1, TYPE, kind)]))
    }

    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    /// Refuses the call when each of these arguments compares so with its value.
    fn when(&mut self, call: c_long, conditions: &[(u8, SeccompCmpOp, c_int)]) -> Result<(), BackendError> {
        let condition = |(argument, comparison, value): (u8, SeccompCmpOp, c_int)| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value.cast_unsigned().into())
        };
        let conditions = conditions.iter().cloned().map(condition).collect::<Result<_, _>>()?;
        self.0.entry(call).or_default().push(SeccompRule::new(conditions)?);
        Ok(())
    }
}
