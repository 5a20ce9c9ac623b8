//! The moments at which the crash test kills the process. Outside that test they do nothing.

/// Marks a moment between two changes to the disk.
pub(crate) fn point() {
    point_after(|| ());
}

/// Marks the moment before a write that a kill could cut short. `first_half` runs only if the process dies here.
#[cfg(not(test))]
pub(crate) fn point_after(_first_half: impl FnOnce()) {}

#[cfg(test)]
pub(crate) use armed::{die_at, point_after};

#[cfg(test)]
mod armed {
    use std::sync::atomic::{AtomicI64, Ordering};

    use rustix::process::{Signal, getpid, kill_process};

    static POINTS_LEFT: AtomicI64 = AtomicI64::new(-1);

    /// Lets this many points pass, and kills the process at the next.
    pub(crate) fn die_at(point: u32) {
        POINTS_LEFT.store(point.into(), Ordering::SeqCst);
    }

    pub(crate) fn point_after(first_half: impl FnOnce()) {
        if POINTS_LEFT.fetch_sub(1, Ordering::SeqCst) == 0 {
            first_half();
            kill_process(getpid(), Signal::KILL).unwrap();
        }
    }
}
