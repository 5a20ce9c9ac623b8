//! What differs between Linux and macOS, apart from their sandboxes.

/// Whether a file's name in another letter case means the same file, as it does on the usual disk of a Mac.
pub(crate) const NAMES_IGNORE_CASE: bool = cfg!(target_os = "macos");

/// Closes this process's memory to the user's other processes. macOS does so by itself.
pub(crate) fn guard_memory() {
    // It fails only for an argument that the kernel does not know.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}
