//! The functions that LLVM calls for what the processor has no instruction for.

/// Declares functions of the C library and of Rust's `compiler_builtins`. Only their addresses are taken, so their
/// signatures don't matter.
macro_rules! provide {
    ($($name:ident)+) => {
        unsafe extern "C" {
            $(fn $name();)+
        }

        pub fn address_of(name: &str) -> Option<usize> {
            match name {
                $(stringify!($name) => Some($name as *const () as usize),)+
                _ => None,
            }
        }
    };
}

provide! {
    memcpy memmove memset memcmp bcmp
    fma fmaf fmod fmodf ldexp ldexpf frexp frexpf
    __extendhfsf2 __extendhfdf2 __truncsfhf2 __truncdfhf2
    __divti3 __udivti3 __modti3 __umodti3
}
