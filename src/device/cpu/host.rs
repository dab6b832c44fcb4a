//! What the processor and the system say of themselves.

use std::arch::x86_64::{__cpuid, CpuidResult};
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use ferrule_format::{CpuLevel, Digest, Target, abi, cpu};

use crate::device::Properties;

pub fn properties() -> Option<Properties> {
    static MADE: AtomicU32 = AtomicU32::new(0);

    let Some(level) = level() else {
        log::warn!("there is no CPU device, because the processor lacks SSE4.2");
        return None;
    };
    let CpuidResult { ebx, ecx, edx, .. } = __cpuid(0);
    let vendor = text([ebx, edx, ecx]);
    let name = text((0x8000_0002..=0x8000_0004).map(__cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]));
    let identity = Digest::of(&(&vendor, &name, MADE.fetch_add(1, Ordering::Relaxed)));
    let vector_bytes = level.vector_bytes();
    let caches = [libc::_SC_LEVEL2_CACHE_SIZE, libc::_SC_LEVEL3_CACHE_SIZE];
    Some(Properties {
        target: Target::Cpu { level },
        vendor_id: match vendor.as_str() {
            "GenuineIntel" => 0x8086,
            "AuthenticAMD" => 0x1022,
            "HygonGenuine" => 0x1d94,
            _ => 0,
        },
        name,
        vendor,
        driver_version: None,
        uuid: std::array::from_fn(|index| identity.0[index]),
        compute_units: crate::background::cores() as u32,
        clock_mhz: clock_mhz().unwrap_or(0),
        max_local_sizes: [abi::MAX_GROUP_SIZE; 3],
        // A row of groups has fewer than 2^31 work-items, and a grid fewer than 2^63 groups.
        max_groups: [(1 << 21) - 1; 3],
        sub_group_sizes: cpu::SUB_GROUP_SIZES.to_vec(),
        preferred_group_multiple: vector_bytes / 4,
        vector_bytes,
        global_memory: memory(),
        cache_size: caches.map(configured).into_iter().fold(0, u64::max),
        cache_line: 64,
        alignment: abi::MAX_ALIGN,
        error_correction: false,
        unified_memory: true,
        gpu: None,
    })
}

fn level() -> Option<CpuLevel> {
    macro_rules! has {
        ($($feature:tt)+) => { $(std::arch::is_x86_feature_detected!($feature))&&+ };
    }
    let levels = [
        (CpuLevel::V2, has!("ssse3" "sse4.1" "sse4.2" "popcnt" "cmpxchg16b")),
        (CpuLevel::V3, has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe")),
        (CpuLevel::V4, has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl")),
    ];
    levels
        .into_iter()
        .take(ferrule_settings::get().cpu_level.0 - 1)
        .take_while(|&(_, present)| present)
        .last()
        .map(|(level, _)| level)
}

fn text(words: impl IntoIterator<Item = u32>) -> String {
    let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

fn configured(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` takes any name, and answers -1 to one that it doesn't know.
    unsafe { libc::sysconf(name) }.try_into().unwrap_or(0)
}

fn number_in(path: impl AsRef<Path>) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// The highest frequency, or in a virtual machine, which has no such limit to read, the present one.
fn clock_mhz() -> Option<u32> {
    use std::io::BufRead;

    if let Some(khz) = number_in("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") {
        return Some((khz / 1000) as u32);
    }
    let mut lines = std::io::BufReader::new(fs::File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    let line = lines.find(|line| line.starts_with("cpu MHz"))?;
    Some(line.split_once(':')?.1.trim().parse::<f64>().ok()? as u32)
}

/// The machine's memory, or the lowest limit of the process's control group and those above it.
fn memory() -> u64 {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = Path::new(groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or(""));
    let limits =
        own.ancestors().filter_map(|group| number_in(Path::new("/sys/fs/cgroup").join(group).join("memory.max")));
    limits.fold(configured(libc::_SC_PHYS_PAGES) * configured(libc::_SC_PAGESIZE), u64::min)
}
