//! The one table of the suites' programs: where each is, its quick arguments, and how long its tests take.

use wildmatch::WildMatch;

use crate::suite::Kind;

#[derive(Debug)]
pub struct Program {
    pub name: &'static str,
    /// Selects several programs at once.
    pub group: &'static str,
    pub kind: Kind,
    /// Within the suite's directory. For piglit, patterns of its tests' files.
    pub path: &'static str,
    pub arguments: &'static [&'static str],
    /// Patterns of the tests that are run.
    pub tests: &'static [&'static str],
    /// Rough seconds for each test that no baseline has timed, by the first pattern that fits its name.
    pub costs: &'static [(&'static str, f64)],
}

const HOST: &str = "host";
const LANGUAGE: &str = "language";
const SPIRV_MODE: &str = "spirv_mode";
const APPLICATIONS: &str = "applications";

const PITCHED: &[&str] = &["use_pitches"];
const STREAMS: &str = "images/kernel_read_write/test_image_streams";

const MUTABLE_DISPATCH: &str =
    "extensions/cl_khr_command_buffer/cl_khr_command_buffer_mutable_dispatch/test_cl_khr_mutable_dispatch";

const fn program(group: &'static str, name: &'static str, path: &'static str) -> Program {
    Program { name, group, kind: Kind::Cts, path, arguments: &[], tests: &["*"], costs: &[] }
}

const fn images(name: &'static str, path: &'static str) -> Program {
    program("images", name, path).of(Kind::CtsImages)
}

const fn application(name: &'static str, path: &'static str) -> Program {
    program(APPLICATIONS, name, path).of(Kind::Pytest)
}

pub static PROGRAMS: &[Program] = &[
    program(HOST, "allocations", "allocations/test_allocations").with(&["single", "10%"]).costs(&[("buffer*", 30.0)]),
    program(HOST, "allocations_multiple", "allocations/test_allocations")
        .with(&["multiple", "10%"])
        .costs(&[("buffer*", 30.0)]),
    program(HOST, "api", "api/test_api").costs(&[("min_max_*", 2.0)]),
    program(HOST, "basic", "basic/test_basic").costs(&[
        ("async_*", 40.0),
        ("bufferreadwriterect", 60.0),
        ("imagedim_pow2", 90.0),
        ("imagedim_*", 20.0),
        ("prefetch", 20.0),
        ("vload_*", 3.0),
        ("vstore_*", 3.0),
        ("vector_*", 20.0),
        ("progvar_*", 10.0),
        ("*", 0.5),
    ]),
    program(HOST, "buffers", "buffers/test_buffers"),
    program(HOST, "compiler", "compiler/test_compiler").costs(&[("large_*", 10.0), ("multi*", 10.0)]),
    program(HOST, "computeinfo", "computeinfo/test_computeinfo"),
    program(HOST, "contractions", "contractions/test_contractions"),
    program(HOST, "device_timer", "device_timer/test_device_timer").costs(&[("device_and_host_timers", 5.0)]),
    program(HOST, "events", "events/test_events").costs(&[("*", 1.0)]),
    program(HOST, "mem_host_flags", "mem_host_flags/test_mem_host_flags"),
    program(HOST, "multiples", "multiple_device_context/test_multiples"),
    program(HOST, "non_uniform_work_group", "non_uniform_work_group/test_non_uniform_work_group").costs(&[("*", 5.0)]),
    program(HOST, "profiling", "profiling/test_profiling"),
    program(HOST, "svm", "SVM/test_svm").costs(&[("*", 1.0)]),
    program(HOST, "thread_dimensions", "thread_dimensions/test_thread_dimensions")
        .with(&["-w"])
        .costs(&[("quick_*", 20.0)]),
    program(HOST, "buffer_device_address", "extensions/cl_ext_buffer_device_address/test_cl_ext_buffer_device_address"),
    program(HOST, "command_buffer", "extensions/cl_khr_command_buffer/test_cl_khr_command_buffer"),
    program(HOST, "mutable_dispatch", MUTABLE_DISPATCH),
    program(HOST, "piglit_api", "bin/cl-api-*").of(Kind::Piglit),
    program(HOST, "piglit_custom", "bin/cl-custom-*").of(Kind::Piglit),
    program(LANGUAGE, "atomics", "atomics/test_atomics").costs(&[("*", 2.0)]),
    program(LANGUAGE, "bruteforce", "math_brute_force/test_bruteforce").with(&["-w"]).costs(&[("*", 5.0)]),
    program(LANGUAGE, "c11_atomics", "c11_atomics/test_c11_atomics").costs(&[("svm_*", 0.2), ("*", 40.0)]),
    program(LANGUAGE, "commonfns", "commonfns/test_commonfns").costs(&[("*", 1.0)]),
    program(LANGUAGE, "conversions", "conversions/test_conversions")
        .of(Kind::CtsConversions)
        .with(&["-w"])
        .costs(&[("*", 15.0)]),
    program(LANGUAGE, "generic_address_space", "generic_address_space/test_generic_address_space"),
    program(LANGUAGE, "geometrics", "geometrics/test_geometrics").costs(&[("*", 1.0)]),
    program(LANGUAGE, "half", "half/test_half").costs(&[("*", 10.0)]),
    program(LANGUAGE, "integer_ops", "integer_ops/test_integer_ops").costs(&[("vector_scalar", 30.0), ("*", 3.0)]),
    program(LANGUAGE, "kernel_clock", "extensions/cl_khr_kernel_clock/test_cl_khr_kernel_clock"),
    program(LANGUAGE, "printf", "printf/test_printf"),
    program(LANGUAGE, "relationals", "relationals/test_relationals").costs(&[("shuffle_*", 20.0), ("*", 2.0)]),
    program(LANGUAGE, "select", "select/test_select").costs(&[("*", 3.0)]),
    program(LANGUAGE, "spirv_new", "spirv_new/test_spirv_new"),
    program(LANGUAGE, "subgroups", "subgroups/test_subgroups").costs(&[("*", 15.0)]),
    program(LANGUAGE, "vectors", "vectors/test_vectors").costs(&[("*", 5.0)]),
    program(LANGUAGE, "workgroups", "workgroups/test_workgroups").costs(&[("*", 2.0)]),
    program(LANGUAGE, "piglit_program", "bin/cl-program-* tests/cl/program/* generated_tests/cl/*").of(Kind::Piglit),
    images("image_copy", "images/clCopyImage/test_cl_copy_images").with(PITCHED),
    images("image_fill", "images/clFillImage/test_cl_fill_images").with(PITCHED),
    images("image_info", "images/clGetInfo/test_cl_get_info"),
    images("image_methods", "images/kernel_image_methods/test_kernel_image_methods").costs(&[("*", 0.5)]),
    images("image_read_write", "images/clReadWriteImage/test_cl_read_write_images").with(PITCHED),
    images("image_samplerless", "images/samplerlessReads/test_samplerless_reads").costs(&[("*", 0.5)]),
    // Every data type in one channel order, every order in one type, and the orders that lack that type.
    images("image_streams_types", STREAMS).with(&["CL_RGBA"]).costs(&[("?D*", 2.0)]),
    images("image_streams_orders", STREAMS).only(&["*_CL_UNORM_INT8"]).costs(&[("*", 60.0)]),
    images("image_streams_depth", STREAMS)
        .with(&["CL_DEPTH"])
        .only(&["2D*_CL_FLOAT", "2D*_CL_UNORM_INT16"])
        .costs(&[("*", 5.0)]),
    images("image_streams_packed", STREAMS)
        .with(&["CL_RGB"])
        .only(&["*_CL_UNORM_SHORT_*", "*_CL_UNORM_INT_101010"])
        .costs(&[("*", 5.0)]),
    program(SPIRV_MODE, "atomics_spirv", "atomics/test_atomics").of(Kind::CtsSpirv).costs(&[("*", 10.0)]),
    program(SPIRV_MODE, "basic_spirv", "basic/test_basic").of(Kind::CtsSpirv).costs(&[("*", 10.0)]),
    program(SPIRV_MODE, "subgroups_spirv", "subgroups/test_subgroups").of(Kind::CtsSpirv).costs(&[("*", 30.0)]),
    application("boost_compute", "try_boost.py").costs(&[("*", 30.0)]),
    application("clblast", "try_clblast.py").costs(&[("*", 3.0)]),
    application("clesperanto", "try_clesperanto.py"),
    application("darktable", "try_darktable.py").costs(&[("*", 20.0)]),
    application("dpctl", "dpctl.tests").with(&["--pyargs"]).costs(&[("*", 0.05)]),
    application("dpnp", "try_dpnp.py"),
    application("ffmpeg", "try_ffmpeg.py").costs(&[("*", 3.0)]),
    application("hashcat", "try_hashcat.py").costs(&[("*", 10.0)]),
    application("opencv", "try_opencv.py"),
    application("openmm", "try_openmm.py").costs(&[("*", 10.0)]),
    application("pyopencl", "pyopencl/test").costs(&[("*", 0.6)]),
    application("tinygrad_ops", "tinygrad/test/runtime/test_ops.py").costs(&[("*", 1.0)]),
    application("tinygrad_training", "try_tinygrad.py").costs(&[("*", 10.0)]),
    application("vkfft", "try_vkfft.py"),
];

impl Program {
    const fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    const fn with(self, arguments: &'static [&'static str]) -> Self {
        Self { arguments, ..self }
    }

    const fn only(self, tests: &'static [&'static str]) -> Self {
        Self { tests, ..self }
    }

    const fn costs(self, costs: &'static [(&'static str, f64)]) -> Self {
        Self { costs, ..self }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        PROGRAMS.iter().find(|program| program.name == name)
    }

    pub fn runs(&self, test: &str) -> bool {
        self.tests.iter().any(|pattern| WildMatch::new(pattern).matches(test))
    }

    pub fn cost(&self, test: &str) -> f64 {
        let fitting = self.costs.iter().find(|(pattern, _)| WildMatch::new(pattern).matches(test));
        fitting.map_or(0.2, |&(_, seconds)| seconds)
    }
}
