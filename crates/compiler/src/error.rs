//! Failures, which become build logs.

pub type Result<T, E = ferrule_format::protocol::Failure> = std::result::Result<T, E>;

macro_rules! failure {
    ($cause:ident, $prefix:literal, $($format:tt)*) => {
        ferrule_format::protocol::Failure {
            cause: ferrule_format::protocol::Cause::$cause,
            log: format!("{}: {}\n", $prefix, format_args!($($format)*)),
        }
    };
}

/// A fault in the user's program.
macro_rules! rejected {
    ($($format:tt)*) => { $crate::error::failure!(Program, "error", $($format)*) };
}

/// A fault in the compiler.
macro_rules! internal {
    ($($format:tt)*) => { $crate::error::failure!(Compiler, "internal compiler error", $($format)*) };
}

pub(crate) use {failure, internal, rejected};
