//! Running a function before `main`, which is how a test registers itself.
//!
//! The `inventory` crate does this too, but some of its releases put a warning into the user's
//! crate for every test, and a cap on its version would keep us out of workspaces that need those.
//! Here the system is chosen in this crate, so the user's sees no `cfg` at all.

macro_rules! define_for_section {
    ($section:literal) => {
        /// Has the loader call an `extern "C" fn()`.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! __before_main {
            ($function:path) => {
                // SAFETY: this section holds pointers to functions of this type, for the loader to
                // call.
                #[used]
                #[unsafe(link_section = $section)]
                static BEFORE_MAIN: extern "C" fn() = $function;
            };
        }
    };
}

#[cfg(target_vendor = "apple")]
define_for_section!("__DATA,__mod_init_func,mod_init_funcs");
#[cfg(windows)]
define_for_section!(".CRT$XCU");
#[cfg(not(any(target_vendor = "apple", windows)))]
define_for_section!(".init_array");
