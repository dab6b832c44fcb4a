fn main() {
    // The loader exports the same names, and our table must point at our functions, not at its.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // Our threads outlive `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libferrule.so");
    println!("cargo::rerun-if-changed=build.rs");
}
