//! Keeps this process's keys from the commands that it starts.

use std::env;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;

/// Blanks the environment that the system shows of this process, in `/proc` and to `ps`, and on Linux closes its memory
/// to the user's other processes. The process itself still has every variable.
///
/// # Safety
///
/// No other thread may be running, as at the start of `main`.
#[allow(unsafe_code, reason = "the standard library has no way to the original strings")]
pub unsafe fn conceal_environment() {
    let can_be_set = |name: &[u8]| !name.is_empty() && !name.contains(&b'=');
    for (name, _) in env::vars_os().filter(|(name, _)| can_be_set(name.as_bytes())) {
        let (Ok(terminated), Some(value)) = (CString::new(name.as_bytes()), env::var_os(&name)) else { continue };
        // SAFETY: no other thread uses the environment. `original` is the writable string that held the value, which is
        // never freed, and which nothing refers to once a copy has taken its place.
        unsafe {
            let original = libc::getenv(terminated.as_ptr());
            env::remove_var(&name);
            env::set_var(&name, &value);
            if !original.is_null() && original != libc::getenv(terminated.as_ptr()) {
                original.write_bytes(0, value.len());
            }
        }
    }
    crate::system::guard_memory();
}
