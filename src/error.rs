//! An OpenCL error code with its reason in words.

use opencl_sys::cl_int;

#[derive(Clone, Debug)]
pub struct Error {
    pub code: cl_int,
    /// The name of the code's constant.
    pub name: &'static str,
    pub reason: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.name, self.reason)
    }
}

/// Makes an [`Error`] from the name of a code and a format string.
macro_rules! error {
    ($code:ident, $($reason:tt)+) => {
        $crate::error::Error { code: opencl_sys::$code, name: stringify!($code), reason: format!($($reason)+) }
    };
}

/// Returns an [`Error`].
macro_rules! bail {
    ($($error:tt)+) => {
        return Err(error!($($error)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            bail!($($error)+);
        }
    };
}
