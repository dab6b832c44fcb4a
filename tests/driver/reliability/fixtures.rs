//! Program binaries and packs of each version of their formats, made of `fixtures/program.cl`.

use ferrule_client::{Local, Program, Range};

use crate::support::{Rig, each_device};

#[track_caller]
fn runs(d: &Rig, binary: &[u8]) {
    let (program, out) = (Program::from_binary(&d.context, d.device, binary).unwrap(), d.zeroed::<i32>(4));
    program.build("").unwrap();
    d.run(&program, "weigh", Range::new([4]).local([4]), &[&out, &Local(16), &3.0_f32]);
    assert_eq!(d.read::<i32>(&out), [9000, 900, 90, 9]);
}

#[test]
fn a_binary_of_version_1_runs() {
    let (cpu, cuda) = (include_bytes!("fixtures/cpu-1.bin"), include_bytes!("fixtures/cuda-1.bin"));
    each_device(|d| runs(d, if d.is_gpu() { cuda } else { cpu }));
}

#[test]
fn a_pack_of_version_1_runs() {
    each_device(|d| runs(d, include_bytes!("fixtures/pack-1.bin")));
}
