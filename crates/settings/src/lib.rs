//! Ferrule's `FERRULE_*` environment variables, and its log.
//!
//! One table defines the variables, their defaults and `docs/settings.md`.

mod logging;
mod value;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use log::LevelFilter;

pub use logging::{init_logging, print};
use value::Value;
pub use value::{Batching, Bytes, CpuLevel, Switch, Variants};

/// A row of the table.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub name: &'static str,
    /// As a user would write it. Empty where the setting is optional.
    pub default: &'static str,
    /// In Markdown.
    pub meaning: &'static str,
}

macro_rules! settings {
    ($($(#[doc = $meaning:literal])+ $field:ident: $type:ty = ($name:literal, $default:literal),)+) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $($(#[doc = $meaning])+ pub $field: $type,)+
        }

        pub const VARIABLES: &[Variable] =
            &[$(Variable { name: $name, default: $default, meaning: concat!($($meaning),+).trim_ascii() }),+];

        impl Settings {
            /// Takes each variable from `lookup`. A value that makes no sense leaves the default, and a complaint.
            pub fn read(lookup: impl Fn(&str) -> Option<OsString>, mut complain: impl FnMut(String)) -> Self {
                Self { $($field: setting($name, $default, lookup($name), &mut complain)),+ }
            }
        }
    };
}

settings! {
    /// The devices to list, separated by commas: `cuda` for every GPU, `cpu` for the CPU. A name may be repeated.
    /// Unset: the GPUs if there are any, else the CPU.
    devices: Option<String> = ("FERRULE_DEVICES", ""),
    /// What to print on standard error: `off`, `error`, `warn`, `info`, `debug` or `trace`. `warn` gives the cause
    /// of every error code, and `debug` each compile and cache hit.
    log: LevelFilter = ("FERRULE_LOG", "off"),
    /// The name that the platform reports, for programs that accept only names they know. Unset: `Ferrule`.
    platform_name: Option<String> = ("FERRULE_PLATFORM_NAME", ""),
    /// Options added to those of every program that is built or compiled.
    build_options: Option<String> = ("FERRULE_BUILD_OPTIONS", ""),
    /// Whether every program is checked as if built with `-cl-ferrule-check`, binaries too: `on` or `off`.
    /// `ferrule run --check` sets it.
    check: Switch = ("FERRULE_CHECK", "off"),
    /// When launches on a GPU are sent in batches: `auto` for bursts of short kernels, `always` or `never`.
    batching: Batching = ("FERRULE_BATCHING", "auto"),
    /// Whether kernels that take a device's time get variants for the facts of their launches: `on` or `off`. `force` is for
    /// tests: every kernel on any device gets them from its first launch, each launch another.
    variants: Variants = ("FERRULE_VARIANTS", "on"),
    /// The highest x86-64 level that the CPU device uses: `2` for SSE4.2, `3` for AVX2, `4` for AVX-512.
    cpu_level: CpuLevel = ("FERRULE_CPU_LEVEL", "4"),
    /// The directory of the compile cache. Unset: `ferrule` under `$XDG_CACHE_HOME`, or else under `~/.cache`.
    cache_dir: Option<PathBuf> = ("FERRULE_CACHE_DIR", ""),
    /// The most that the compile cache keeps on disk. `0` turns the disk cache off.
    cache_size: Bytes = ("FERRULE_CACHE_SIZE", "1G"),
    /// The most address space that one compiler process may take. A build that needs more fails.
    compiler_memory: Bytes = ("FERRULE_COMPILER_MEMORY", "16G"),
    /// The most seconds that the compiler may spend on one program or one kernel. A build that needs more fails.
    compiler_timeout: Duration = ("FERRULE_COMPILER_TIMEOUT", "900"),
    /// Set by `ferrule run` only: the socket at which it listens.
    observer: Option<PathBuf> = ("FERRULE_OBSERVER", ""),
    /// Set by `ferrule run` only: whether it is told the time of each call, build and command.
    timing: Switch = ("FERRULE_TIMING", "off"),
}

fn setting<T: Value>(name: &str, default: &str, given: Option<OsString>, complain: &mut impl FnMut(String)) -> T {
    let parsed = given.filter(|text| !text.is_empty()).and_then(|text| {
        T::parse(&text).map_err(|expected| complain(format!("{name}={text:?} is ignored: expected {expected}"))).ok()
    });
    parsed.unwrap_or_else(|| T::parse(default.as_ref()).expect("the table's defaults are valid"))
}

impl Default for Settings {
    fn default() -> Self {
        Self::read(|_| None, |_| ())
    }
}

/// The settings of this process, read from its environment on first use.
pub fn get() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    // Complaints bypass the log, which is off by default and may be the very setting that is wrong.
    SETTINGS.get_or_init(|| Settings::read(|name| std::env::var_os(name), |text| logging::print("warning", &text)))
}

/// The text of `docs/settings.md`.
pub fn manual() -> String {
    let rows = VARIABLES.iter().map(|Variable { name, default, meaning }| {
        let default = if default.is_empty() { "unset".to_owned() } else { format!("`{default}`") };
        format!("| `{name}` | {default} | {meaning} |\n")
    });
    include_str!("manual.md").replace("{rows}\n", &rows.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let mut complaints = Vec::new();
        let lookup = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
        (Settings::read(lookup, |text| complaints.push(text)), complaints)
    }

    #[test]
    fn variables_replace_their_defaults() {
        let (settings, complaints) =
            read(&[("FERRULE_LOG", "WARN"), ("FERRULE_CACHE_SIZE", "3M"), ("FERRULE_DEVICES", "cpu,cpu")]);
        let (log, cache_size, devices) = (LevelFilter::Warn, Bytes(3 << 20), Some("cpu,cpu".into()));
        assert_eq!(settings, Settings { log, cache_size, devices, ..Settings::default() });
        assert!(complaints.is_empty());
    }

    #[test]
    fn an_empty_variable_is_unset() {
        assert_eq!(read(&[("FERRULE_CACHE_DIR", ""), ("FERRULE_LOG", "")]), (Settings::default(), vec![]));
    }

    #[test]
    fn a_senseless_value_leaves_the_default_and_a_complaint() {
        for (name, value) in [("FERRULE_LOG", "loud"), ("FERRULE_CACHE_SIZE", "-1"), ("FERRULE_COMPILER_TIMEOUT", "0")]
        {
            let (settings, complaints) = read(&[(name, value)]);
            assert_eq!(settings, Settings::default());
            assert!(complaints[0].starts_with(&format!("{name}={value:?} is ignored")), "{complaints:?}");
        }
    }

    #[test]
    fn the_manual_matches_the_table() {
        assert!(
            include_str!("../../../docs/settings.md") == manual(),
            "run `cargo run -p ferrule-settings --example manual > docs/settings.md`"
        );
    }
}
