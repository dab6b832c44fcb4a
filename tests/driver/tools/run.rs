//! `ferrule run --profile`, `--trace` and `--check`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

use ferrule_client::{Program, Queue, sys};
use tinyjson::JsonValue;

use super::Desk;
use crate::support::{Child, Rig, assemble, child, each_device};

const SOURCE: &str = "
    kernel void step(global float *x) { x[get_global_id(0)] += 1; }
    kernel void table(global float *x) {
        float t[100];
        for (int i = 0; i < 100; i++) t[i] = x[i];
        x[0] = t[(int)x[0] % 100];
    }";

/// `ferrule run` with these options, and `before` ahead of the child's own command.
fn under(desk: &Desk, options: &str, before: &[&str], mut child: Child) -> Command {
    let (mut command, child) = (desk.command(&format!("run {options} --")), child.command());
    command.args(before).arg(child.get_program()).args(child.get_args());
    command.envs(child.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

fn report(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The words of each row with this name.
fn rows<'a>(report: &'a str, name: &str) -> Vec<Vec<&'a str>> {
    let rows = report.lines().filter(|line| line.ends_with(&format!("  {name}")));
    rows.map(|line| line.split_whitespace().collect()).collect()
}

fn count(report: &str, name: &str) -> usize {
    rows(report, name).iter().map(|row| row[2].parse::<usize>().unwrap()).sum()
}

fn events(desk: &Desk) -> Vec<JsonValue> {
    desk.text("t.json").parse::<JsonValue>().unwrap().try_into().unwrap()
}

fn text(value: &JsonValue) -> &str {
    value.get::<String>().unwrap()
}

fn number(value: &JsonValue) -> f64 {
    *value.get().unwrap()
}

fn devices() -> usize {
    let mut count = 0;
    each_device(|_| count += 1);
    count
}

/// Seven launches of `step`, one of `table`, a write and a fill of 1 MiB, and a read. Nothing is released.
fn work(d: &Rig) {
    let (program, x) = (d.build(SOURCE, ""), d.zeroed::<f32>(1 << 18));
    let kernels = ["step", "table"].map(|name| program.kernel(name).unwrap());
    kernels.iter().for_each(|kernel| kernel.set_args(&[&x]).unwrap());
    d.queue.write(&x, 0, &vec![5.0_f32; 1 << 18]).unwrap();
    d.queue.fill(&x, 2.0_f32, 0, 1 << 20).unwrap();
    (0..7).for_each(|_| d.queue.launch(&kernels[0], 1 << 18).unwrap());
    d.queue.launch(&kernels[1], 1).unwrap();
    assert_eq!(d.read::<f32>(&x), vec![9.0; 1 << 18]);
    std::mem::forget((program, x, kernels, d.queue.clone(), d.context.clone()));
}

#[test]
fn a_profile_counts_the_work_of_every_process_however_it_ends() {
    let program = child(|| {
        each_device(work);
        if std::env::var_os("ABRUPT").is_some() {
            // SAFETY: it has no precondition.
            unsafe { libc::_exit(3) };
        }
    });
    let twice = ["sh", "-c", r#""$@" & ABRUPT=1 "$@"; status=$?; wait; exit $status"#, "sh"];
    let output = under(&Desk::with(&[]), "--profile", &twice, program).output().unwrap();
    let (report, runs) = (report(&output), 2 * devices());
    assert!(output.status.code() == Some(3) && report.contains("used OpenCL in 2 processes"), "{report}");
    for (name, each) in [("step", 7), ("table", 1), ("fill", 1), ("device to host", 1), ("program step and 1 more", 1)]
    {
        assert_eq!(count(&report, name), each * runs, "{name}: {report}");
    }
    assert_eq!(rows(&report, "fill")[0][5..7].join(" "), format!("{runs}.00 MiB"), "{report}");
    assert!(count(&report, "clBuildProgram") == runs && rows(&report, "fill")[0][8] == "GB/s", "{report}");
    each_device(|d| {
        let own = report.split_once(&format!("Kernels on {}:", d.device.name().unwrap())).unwrap().1;
        let table = &rows(own, "table")[0];
        assert_eq!(own.lines().nth(1).unwrap().contains("registers  spills"), d.is_gpu(), "{report}");
        if d.is_gpu() {
            assert!(table[9].parse::<u32>().unwrap() >= 8 && table[10..14] == ["0", "B", "400", "B"], "{report}");
        }
    });
}

#[test]
fn a_profile_tells_spilled_registers_from_arrays() {
    let values = || (0..100).map(|index| format!("v{index}"));
    let source = format!(
        "kernel void crowded(global volatile float *x) {{ {} {} }}",
        String::from_iter(values().map(|value| format!("float {value} = x[0];"))),
        String::from_iter(values().map(|value| format!("x[1] = {value};"))),
    );
    let run = |d: &Rig| d.run(&d.build(&source, "-cl-nv-maxrregcount=32"), "crowded", 1, &[&d.zeroed::<f32>(2)]);
    let report = report(&under(&Desk::with(&[]), "--profile", &[], child(|| each_device(run))).output().unwrap());
    assert_eq!(count(&report, "crowded"), devices(), "{report}");
    for row in rows(&report, "crowded").iter().filter(|row| row.len() > 13) {
        assert!(row[9] == "32" && row[10].parse::<f32>().unwrap() > 200.0 && row[12..14] == ["0", "B"], "{report}");
    }
}

#[test]
fn a_trace_has_a_track_for_each_thread_and_queue_and_keeps_names_as_text() {
    const NAME: &str = "a\"},{\\b</c>";
    let module = format!(
        "OpCapability Addresses\nOpCapability Kernel\nOpMemoryModel Physical64 OpenCL\nOpEntryPoint Kernel %k {NAME:?}
        %void = OpTypeVoid\n%type = OpTypeFunction %void\n%k = OpFunction %void None %type\n%l = OpLabel\nOpReturn
        OpFunctionEnd"
    );
    let module = assemble(&module, "spv1.0");
    let program = child(|| {
        each_device(|d| {
            work(d);
            let program: Program = d.build_il(&module, "");
            let other = || {
                let queue = Queue::new(&d.context, d.device, sys::CL_QUEUE_PROFILING_ENABLE).unwrap();
                let event = queue.launch_event(&program.kernel(NAME).unwrap(), 1, &[]).unwrap();
                event.wait().unwrap();
                assert!(event.time(sys::CL_PROFILING_COMMAND_END).unwrap() > 0);
            };
            let thread = std::thread::Builder::new().name(NAME.into());
            std::thread::scope(|scope| thread.spawn_scoped(scope, other).unwrap().join().unwrap());
        });
    });
    let desk = Desk::with(&[]);
    let output = under(&desk, "--trace t.json", &[], program).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", report(&output));

    let events = events(&desk);
    let named = |name: &'static str| events.iter().filter(move |event| text(&event["name"]) == name);
    let tid = |event: &JsonValue| number(&event["tid"]) as u64;
    let tracks: HashMap<_, _> = named("thread_name").map(|event| (tid(event), text(&event["args"]["name"]))).collect();
    let on = |name| Vec::from_iter(named(name).map(|event| tracks[&tid(event)]));
    assert_eq!(on("clWaitForEvents"), vec![NAME; devices()]);
    assert_eq!((on("step").len(), on(NAME).len()), (7 * devices(), devices()));
    assert!(on("step").iter().all(|track| track.starts_with("queue ") && !on(NAME).contains(track)));
    assert_eq!(number(&named("step").next().unwrap()["args"]["global_size"][0]), 262144.0);

    // A queue's commands don't overlap, and each lies between its own enqueue and the end of the read that follows.
    let span = |event: &JsonValue| [0.0, number(&event["dur"])].map(|more| number(&event["ts"]) + more);
    let steps: Vec<_> = named("step").map(span).collect();
    assert!(steps.windows(2).all(|pair| pair[0][1] <= pair[1][0] + 0.002), "{steps:?}");
    let (first, read) = (named("clEnqueueNDRangeKernel").next().unwrap(), named("clEnqueueReadBuffer").next().unwrap());
    assert!(span(first)[0] < steps[0][0] && steps[6][1] < span(read)[1], "{first:?} {steps:?} {read:?}");
}

#[test]
fn a_program_that_is_stopped_still_has_its_profile_and_a_whole_trace() {
    let program = child(|| {
        each_device(work);
        println!("ready");
        loop {
            std::thread::park();
        }
    });
    let desk = Desk::with(&[]);
    let mut command = under(&desk, "--profile --trace t.json", &[], program);
    let mut running = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(running.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap() == "ready"));
    // SAFETY: the process is this test's own child, and has not been waited for.
    unsafe { libc::kill(running.id() as i32, libc::SIGTERM) };
    let output = running.wait_with_output().unwrap();
    assert_eq!((output.status.code(), count(&report(&output), "step")), (Some(128 + libc::SIGTERM), 7 * devices()));
    assert_eq!(events(&desk).iter().filter(|event| text(&event["name"]) == "step").count(), 7 * devices());
}

#[test]
fn a_checked_run_fails_only_if_a_launch_went_out_of_bounds() {
    let sound = child(|| each_device(work));
    let careless = child(|| {
        each_device(|d| {
            let (kernel, x) = (d.build(SOURCE, "").kernel("step").unwrap(), d.zeroed::<f32>(99));
            kernel.set_args(&[&x]).unwrap();
            (0..2).for_each(|_| drop(d.queue.launch(&kernel, 100).and_then(|()| d.queue.finish())));
        });
    });
    let desk = Desk::with(&[]);
    let output = under(&desk, "--check", &[], sound).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", report(&output));

    let output = under(&desk, "--check --profile", &[], careless).output().unwrap();
    let (report, launches) = (report(&output), 2 * devices());
    assert!(output.status.code() == Some(1) && count(&report, "step") == launches, "{report}");
    assert!(report.contains("offset 396 of argument 0 (x)") && report.contains("(99), at <kernel>:2:"), "{report}");
    assert!(report.ends_with(&format!("ferrule: {launches} launches went out of bounds\n")), "{report}");
}

#[test]
fn a_trace_that_cannot_be_written_is_an_error() {
    let desk = Desk::with(&[("script", b"exit 0")]);
    desk.refuses("run --trace missing/t.json -- true", "missing/t.json: No such file");
    desk.refuses("run --trace script -- sh script", "one of its arguments");
    desk.refuses("run --trace /dev/full -- true", "No space");
    desk.refuses("run --trace t.json -- no-such-program", "no-such-program: No such file");
}

#[test]
fn a_verbose_build_logs_a_gpus_registers_and_memory() {
    each_device(|d| {
        let log = d.build(SOURCE, "-cl-nv-verbose").log(d.device).unwrap();
        let table = log.lines().find(|line| line.starts_with("kernel 'table': Used "));
        let tail = "0 bytes spilled, 400 bytes of private memory, 0 bytes of local memory";
        assert_eq!(table.is_some_and(|line| line.ends_with(tail)), d.is_gpu(), "{log}");
    });
}
