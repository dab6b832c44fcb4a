#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| ferrule_fuzz::spirv::check(bytes));

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let damaged = ferrule_fuzz::spirv::mutate(bytes, size, seed).filter(|&size| size <= most);
    damaged.unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(bytes, size, most))
});
