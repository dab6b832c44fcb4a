//! The processor and the version of PTX to ask LLVM for.

/// The compute capabilities that LLVM knows. PTX for one runs on all later ones.
const PROCESSORS: &[u32] = &[70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

/// Releases of CUDA, with the PTX that each brought.
const RELEASES: &[(u32, u32)] = &[
    (11070, 77),
    (11080, 78),
    (12000, 80),
    (12010, 81),
    (12020, 82),
    (12030, 83),
    (12040, 84),
    (12050, 85),
    (12070, 86),
    (12080, 87),
    (12090, 88),
    (13000, 90),
];

pub fn processor(arch: u32) -> Option<String> {
    PROCESSORS.iter().rfind(|&&known| known <= arch).map(|known| format!("sm_{known}"))
}

/// The newest PTX that both LLVM and the driver have, so that inline PTX may use all that the GPU does.
pub fn features(cuda: u32) -> Option<String> {
    RELEASES.iter().rfind(|&&(release, _)| release <= cuda).map(|(_, ptx)| format!("+ptx{ptx}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn newer_hardware_and_drivers_get_the_newest_that_is_known() {
        assert_eq!([69, 89, 135].map(processor), [None, Some("sm_89".into()), Some("sm_121".into())]);
        assert_eq!([11000, 12060, 14000].map(features), [None, Some("+ptx85".into()), Some("+ptx90".into())]);
    }
}
