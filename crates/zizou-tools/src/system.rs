//! What differs between Linux and macOS, apart from their sandboxes.

const IS_MACOS: bool = cfg!(target_os = "macos");

/// Whether a file's name in another letter case means the same file, as it does on the usual disk of a Mac.
pub(crate) const NAMES_IGNORE_CASE: bool = IS_MACOS;

/// What programs must read to run. Most of `/proc` is left out, since it shows other processes.
pub(crate) const PROGRAM_PATHS: &str = if IS_MACOS {
    "/Applications /Library/Developer /System/Library /System/Volumes/Preboot /bin /dev/random /dev/urandom /dev/zero \
     /etc /nix /opt /private/var/db/dyld /private/var/db/timezone /private/var/select /sbin /usr"
} else {
    "/bin /dev/random /dev/urandom /dev/zero /etc /gnu /lib /lib32 /lib64 /nix /opt /proc/cpuinfo /proc/meminfo /sbin \
     /snap /sys/devices/system/cpu /usr"
};

/// The secrets among those, which root could read.
pub(crate) const SECRET_PATHS: &str = if IS_MACOS {
    "/etc/master.passwd /etc/ssh"
} else {
    "/etc/gshadow /etc/gshadow- /etc/shadow /etc/shadow- /etc/ssh /etc/ssl/private"
};

/// The temporary folders and the devices that any program expects to write.
pub(crate) const SHARED_PATHS: &str = if IS_MACOS {
    "/dev/null /dev/ptmx /dev/tty /dev/zero /tmp /var/folders /var/tmp"
} else {
    "/dev/full /dev/null /dev/ptmx /dev/pts /dev/shm /dev/tty /dev/zero /tmp /var/tmp"
};

/// The package caches in the home folder that only this system has.
pub(crate) const OWN_CACHES: &[&str] = if IS_MACOS { &["Library/Caches", "Library/pnpm/store"] } else { &[] };

/// Closes this process's memory to the user's other processes. macOS does so by itself.
pub(crate) fn guard_memory() {
    // It fails only for an argument that the kernel does not know.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}
