//! libFuzzer's entry point. `guided.sh` puts it in place of `main`, in a scratch copy of the crate.

use std::sync::LazyLock;

use crate::targets::{ALL, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("TARGET").expect("TARGET is set");
    let found = ALL.iter().find(|(name, _)| *name == wanted);
    found.expect("TARGET is one of targets::ALL").1
});

/// A panic cannot leave this function, so it aborts, which libFuzzer takes for a crash.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, length: usize) -> i32 {
    // SAFETY: libFuzzer passes a buffer of that length, which outlives the call.
    TARGET(unsafe { std::slice::from_raw_parts(data, length) });
    0
}
