//! Why a module cannot be built.

use std::fmt;

use ferrule_format::spirv::Malformed;

use crate::reader::Id;

pub type Result<T> = std::result::Result<T, Error>;

/// A line for the build log.
#[derive(Debug)]
pub struct Error {
    message: String,
    /// The id that was used before it was defined, if that is the error.
    pub(crate) undefined: Option<Id>,
}

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { message, undefined: None }
    }

    pub(crate) fn undefined(id: Id, expected: &str) -> Self {
        Self { message: format!("%{id} is not {expected} that is defined here"), undefined: Some(id) }
    }

    /// Says where the error is.
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Self {
        Self::new(malformed.to_string())
    }
}

macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format!($($message)*)))
    };
}

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            fail!($($message)*);
        }
    };
}

/// The value of one of the specification's enumerations that a word stands for.
macro_rules! enumerant {
    ($kind:ident, $word:expr) => {{
        let word = $word;
        spirv::$kind::from_u32(word)
            .ok_or_else(|| $crate::Error::new(format!("{word} is not a known {}", stringify!($kind))))
    }};
}
