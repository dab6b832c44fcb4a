//! The runner, on stand-ins for the suites. It needs `libferrule.so` to be built, to find a device.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mock");

struct Rig(TempDir);

struct Output {
    code: i32,
    text: String,
}

impl Rig {
    fn new() -> Self {
        let rig = Self(TempDir::new().unwrap());
        fs::write(rig.path("notes.toml"), "").unwrap();
        rig
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, script: &str, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule-conformance"));
        command.args(["--baselines", "."]).args(arguments).current_dir(&self.0);
        let output = command.env("SCRIPT", script).env("TRACE", self.path("trace")).output().unwrap();
        Output {
            code: output.status.code().unwrap(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }

    /// Runs the mock's tests at a commit, into a file of that name.
    fn run(&self, commit: &str, script: &str, arguments: &str) -> Output {
        let common = ["run", "--cts", MOCK, "--piglit", MOCK, "--device=cpu", "--commit", commit, "--results", commit];
        self.command(script, &common.into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
    }

    /// Merges results into the baselines, and gives a suite's.
    fn record(&self, results: &str, suite: &str) -> toml::Table {
        assert_eq!(self.command("", &["record", results]).code, 0);
        fs::read_to_string(self.path(&format!("{suite}-cpu.toml"))).unwrap().parse().unwrap()
    }

    /// The tests that have started since the last call.
    fn started(&self) -> Vec<String> {
        let trace = fs::read_to_string(self.path("trace")).unwrap_or_default();
        fs::write(self.path("trace"), "").unwrap();
        trace.lines().map(String::from).collect()
    }
}

fn without_seconds(mut baseline: toml::Table) -> toml::Table {
    baseline.iter_mut().for_each(|(_, table)| _ = table.as_table_mut().unwrap().remove("seconds"));
    baseline
}

#[test]
fn each_test_of_a_shared_process_gets_its_own_outcome_and_reason() {
    let rig = Rig::new();
    let script = "a:pass b:skip c:crash d:spoil e:pass f:hang g:crash_at_exit";
    assert_eq!(rig.run("one", script, "api --timeout=3").code, 1);
    let expected = toml::toml! {
        [api]
        commit = "one"
        passed = ["a", "e"]
        skipped = { b = "Skipping: no \"pipes\"" }
        [api.failed]
        c = "the process ended with signal: 9 (SIGKILL)"
        d = "ERROR: 1 is not 2 (from a.cpp:7)"
        f = "timed out after 3s"
        g = "after its last test, the process ended with signal: 9 (SIGKILL)"
    };
    assert_eq!(without_seconds(rig.record("one", "cts")), expected);
    assert!(rig.command("", &["logs", "one", "--only", "api/d"]).text.contains("d...\ncontext\nERROR"));
}

#[test]
fn a_program_that_cannot_start_fails_all_its_tests() {
    let output = Rig::new().run("one", "", "buffers");
    assert!(output.code == 1 && output.text.contains("2 worse"), "{}", output.text);
}

#[test]
fn piglit_is_judged_by_its_words_and_not_its_exit_status() {
    let rig = Rig::new();
    rig.run("one", "", "piglit_program");
    let expected = toml::toml! {
        [piglit_program]
        commit = "one"
        passed = ["build/good"]
        failed = { "build/bad" = "Expecting 1, but got 2", "build/silent" = "the process ended with exit status: 0" }
    };
    assert_eq!(without_seconds(rig.record("one", "piglit")), expected);
}

#[test]
fn only_doing_worse_than_the_baseline_fails_a_run() {
    let rig = Rig::new();
    rig.run("one", "a:pass b:fail c:skip", "api");
    rig.record("one", "cts");
    for (commit, script, code) in [
        ("same", "a:pass b:fail c:skip", 0),
        ("better", "a:pass b:pass c:pass new:pass", 0),
        ("regressed", "a:fail", 1),
        ("skips", "a:skip", 1),
        ("fails", "c:fail", 1),
    ] {
        assert_eq!(rig.run(commit, script, "api").code, code, "{commit}");
        assert_eq!(rig.command("", &["compare", commit]).code, code, "{commit}");
    }
}

#[test]
fn a_note_excuses_a_new_failure_but_no_regression() {
    let rig = Rig::new();
    rig.run("one", "image_old:pass", "api");
    rig.record("one", "cts");
    fs::write(rig.path("notes.toml"), "[[note]]\ntests = ['api/image_*']\nawaits = 'images'").unwrap();
    let output = rig.run("two", "image_new:fail", "api");
    assert!(output.code == 0 && output.text.contains("[awaits images]"), "{}", output.text);
    assert_eq!(rig.run("three", "image_old:fail", "api").code, 1);
}

#[test]
fn a_deadline_saves_what_there_is_and_the_run_resumes() {
    let rig = Rig::new();
    assert_eq!(rig.run("one", "a:pass b:hang c:pass", "api --deadline=5").code, 0);
    assert_eq!(rig.record("one", "cts")["api"]["not_run"], ["b", "c"].to_vec().into());
    assert_eq!(rig.started(), ["a", "b"]);

    let cut_off = fs::read_to_string(rig.path("one")).unwrap() + "[{\"dev";
    fs::write(rig.path("one"), cut_off).unwrap();
    assert_eq!(rig.run("one", "a:pass b:fail c:pass", "api").code, 1);
    assert_eq!(rig.started(), ["b", "c"]);
    assert_eq!(rig.run("one", "a:pass b:pass c:pass", "api --again=failed").code, 0);
    assert_eq!(rig.started(), ["b"]);
}

#[test]
fn a_partial_run_leaves_the_other_tests_with_their_commit() {
    let rig = Rig::new();
    rig.run("one", "a:pass b:pass c:fail", "api");
    rig.record("one", "cts");
    rig.run("two", "a:pass b:pass c:pass", "api --unproven");
    rig.run("never", "a:fail b:fail c:fail", "api --deadline=0");
    rig.record("two", "cts");
    let expected = toml::toml! {
        [api]
        commit = "one"
        passed = ["a", "b", "c"]
        other_commits = { c = "two" }
    };
    assert_eq!(without_seconds(rig.record("never", "cts")), expected);
}

#[test]
fn replacing_drops_only_the_programs_that_ran_on_their_device() {
    let rig = Rig::new();
    let before = "[api]\npassed = ['old']\n[svm]\npassed = ['old']";
    fs::write(rig.path("cts-cpu.toml"), before).unwrap();
    fs::write(rig.path("cts-cuda.toml"), before).unwrap();
    rig.run("one", "new:pass", "api");
    assert_eq!(rig.command("", &["record", "--replace", "one"]).code, 0);
    for (device, program, test) in [("cpu", "api", "new"), ("cpu", "svm", "old"), ("cuda", "api", "old")] {
        let baseline: toml::Table =
            fs::read_to_string(rig.path(&format!("cts-{device}.toml"))).unwrap().parse().unwrap();
        assert_eq!(baseline[program]["passed"], [test].to_vec().into(), "{device} {program}");
    }
}

#[test]
fn a_program_runs_only_the_tests_that_its_entry_names() {
    let rig = Rig::new();
    fs::create_dir_all(rig.path("images/kernel_read_write")).unwrap();
    symlink(format!("{MOCK}/api/test_api"), rig.path("images/kernel_read_write/test_image_streams")).unwrap();
    let arguments = ["run", "--cts=.", "--device=cpu", "--commit=one", "--results=one", "image_streams_orders"];
    assert_eq!(rig.command("2D_CL_FLOAT:fail 2D_CL_UNORM_INT8:pass", &arguments).code, 0);
    assert_eq!(rig.started(), ["2D_CL_UNORM_INT8"]);
}

#[test]
fn shards_divide_the_tests() {
    let rig = Rig::new();
    let script: String = (0..30).map(|number| format!("test_{number}:pass ")).collect();
    let shards = [1, 2, 3].map(|shard| {
        rig.run(&shard.to_string(), &script, &format!("api --shard={shard}/3"));
        rig.started()
    });
    assert!(shards.iter().all(|shard| !shard.is_empty()), "{shards:?}");
    assert_eq!((shards.concat().len(), BTreeSet::from_iter(shards.concat()).len()), (30, 30));
}

#[test]
fn tests_that_were_slow_start_first() {
    let rig = Rig::new();
    let baseline = "[api]\npassed = ['a', 'b', 'c']\nseconds = { b = 64, c = 8 }";
    fs::write(rig.path("cts-cpu.toml"), baseline).unwrap();
    rig.run("one", "a:pass b:pass c:pass", "api -j1");
    assert_eq!(rig.started(), ["b", "c", "a"]);
}

#[test]
fn a_driver_without_the_device_or_a_mistyped_name_is_an_error() {
    let rig = Rig::new();
    for (arguments, message) in [("api --library=notes.toml", "offers no cpu device"), ("apj", "no group or program")] {
        let output = rig.run("one", "a:pass", arguments);
        assert!(output.code == 2 && output.text.contains(message), "{}", output.text);
    }
}

#[test]
fn the_checked_in_baselines_and_notes_are_well_formed() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule-conformance"));
    let output = command.args(["status", "--baselines", concat!(env!("CARGO_MANIFEST_DIR"), "/baselines")]).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}
