#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| ferrule_fuzz::binaries::check(bytes));
