//! A panic inside one run, kept as that run's failure.

use std::any::Any;
use std::backtrace::Backtrace;
use std::cell::RefCell;

thread_local! {
    static LAST_BACKTRACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Adds to the process's panic hook, so that the journal of a run that crashes holds a backtrace.
pub fn keep_backtraces() {
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        LAST_BACKTRACE.set(Some(format!("{panic}\n{}", Backtrace::force_capture())));
        earlier(panic);
    }));
}

/// The message and the backtrace of a panic that this thread has just caught.
pub(crate) fn describe(panic: &(dyn Any + Send)) -> (String, String) {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    (format!("the agent crashed: {}", message.unwrap_or("no message")), LAST_BACKTRACE.take().unwrap_or_default())
}
