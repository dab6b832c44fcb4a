//! The outline of a SPIR-V module: what the library learns without the compiler.
