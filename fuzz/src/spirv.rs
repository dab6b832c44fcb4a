//! SPIR-V: the outline that the library takes, and the compiler's reader, up to LLVM's verifier.

use ferrule_format::spirv::Outline;
use ferrule_producers::Producer;
use inkwell::context::Context;

pub fn check(bytes: &[u8]) {
    let Ok(outline) = Outline::read(bytes) else { return };
    assert!(outline.constants.iter().all(|constant| constant.size <= 8 && outline.constant(constant.id).is_some()));

    // The header's last word has no meaning, so it chooses what the caller would.
    let choice = u64::from(u32::from_le_bytes(bytes.as_chunks().0[4]));
    let constants = outline.constants.iter().filter(|_| choice > 1);
    let constants: Vec<_> =
        constants.map(|constant| (constant.id, choice >> 2 & (u64::MAX >> (64 - 8 * constant.size)))).collect();
    match ferrule_spirv::read(&Context::create(), bytes, &constants, &|_| choice % 2 == 0) {
        Ok(module) => drop(ferrule_ir::Module::of(&module).verify()),
        Err(error) => assert!(!error.to_string().is_empty()),
    };
}

/// Damages the first `size` bytes in place, and gives their new size. Changing bytes seldom leaves a module whose
/// instructions fill it, so for three seeds in four this changes whole instructions.
pub fn mutate(bytes: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let damaged = ferrule_producers::damage(&bytes[..size], seed.into()).filter(|_| !seed.is_multiple_of(4))?;
    bytes.get_mut(..damaged.len())?.copy_from_slice(&damaged);
    Some(damaged.len())
}

/// Small modules with what the tests' modules have only amid much else.
pub fn seeds() -> Vec<Vec<u8>> {
    let bodies = [
        "event_t e = async_work_group_strided_copy(l, f, 4, n, 0); wait_group_events(1, &e); prefetch(f, n);",
        "float w; int e; f[0] = fract(f[1], &w) - remquo(w, f[2], &e) + ilogb(w) + nan((uint)e);",
        "f[0] = clamp(step(f[1], 1.f), min(f[2], f[3]), max(f[4], f[5]));",
        "float4 v = vload4(0, f); v[n] = dot(v, v * f[5]); vstore4(v, 0, f); f[9] = fmod(f[1], f[2]);",
        "struct S { int a[3]; float b; } s = {{1, 2, 3}, 4}, t = s; t.a[n] = n; *(global struct S *)f = t;",
    ];
    let compile = |body, producer: Producer| {
        let source = format!("kernel void k(global float *f, local float *l, int n) {{ {body} }}");
        producer.compile(&source, "-cl-fast-relaxed-math").unwrap()
    };
    bodies.into_iter().flat_map(|body| Producer::ALL.map(|producer| compile(body, producer))).collect()
}
