//! `cl_khr_command_buffer` and its mutable dispatch.

use std::ptr::{from_ref, null, null_mut};

use ferrule_client::Arg;

use super::*;
use crate::support::{coded, each_device, enqueued, made, raw};

const MUTABLE: u64 = CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;

struct Recording(cl_command_buffer_khr);

/// What an update changes of one launch.
#[derive(Default)]
struct Change<'a> {
    argument: Option<(u32, &'a dyn Arg)>,
    global: Option<&'a usize>,
}

impl Recording {
    fn new(d: &Rig, flags: u64) -> Self {
        let (queue, list) = (d.queue.raw(), [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0]);
        let make = |code| raw!(clCreateCommandBufferKHR @ clCreateCommandBufferKHR_t, (1, &queue, list.as_ptr(), code));
        Self(made(make).unwrap())
    }

    fn launch(&self, kernel: &Kernel, global: usize, local: usize) -> Coded<cl_mutable_command_khr> {
        let mut dispatch = null_mut();
        coded(raw!(clCommandNDRangeKernelKHR @ clCommandNDRangeKernelKHR_t,
            (self.0, null_mut(), null(), kernel.raw(), 1, null(), &global, &local, 0, null(), null_mut(), &mut dispatch)))?;
        Ok(dispatch)
    }

    fn append(&self, digits: &Digits, digit: u32) -> cl_mutable_command_khr {
        digits.kernel.set_args(&[&digits.number, &digit]).unwrap();
        self.launch(&digits.kernel, 1, 1).unwrap()
    }

    fn finalize(&self) -> Coded<()> {
        coded(raw!(clFinalizeCommandBufferKHR @ clFinalizeCommandBufferKHR_t, (self.0)))
    }

    fn enqueue(&self, queue: &Queue, after: &[&Event]) -> Coded<Event> {
        enqueued(
            after,
            |count, list, event| raw!(clEnqueueCommandBufferKHR @ clEnqueueCommandBufferKHR_t, (1, &mut queue.raw(), self.0, count, list, event)),
        )
    }

    fn update(&self, changes: &[(cl_mutable_command_khr, Change<'_>)]) -> Coded<()> {
        let argument = |(arg_index, value): (u32, &dyn Arg)| {
            let (arg_size, arg_value) = value.parts();
            cl_mutable_dispatch_arg_khr { arg_index, arg_size, arg_value }
        };
        let arguments = Vec::from_iter(changes.iter().map(|(_, change)| change.argument.map(argument)));
        let configs =
            changes.iter().zip(&arguments).map(|((command, change), argument)| cl_mutable_dispatch_config_khr {
                command: *command,
                num_args: argument.is_some().into(),
                num_svm_args: 0,
                num_exec_infos: 0,
                work_dim: 0,
                arg_list: argument.as_ref().map_or(null(), from_ref),
                arg_svm_list: null(),
                exec_info_list: null(),
                global_work_offset: null(),
                global_work_size: change.global.map_or(null(), from_ref),
                local_work_size: null(),
            });
        let configs = Vec::from_iter(configs);
        let mut pointers = Vec::from_iter(configs.iter().map(|config| from_ref(config).cast()));
        let kinds = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; configs.len()];
        coded(raw!(clUpdateMutableCommandsKHR @ clUpdateMutableCommandsKHR_t,
            (self.0, configs.len() as u32, kinds.as_ptr(), pointers.as_mut_ptr())))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        raw!(clReleaseCommandBufferKHR @ clReleaseCommandBufferKHR_t, (self.0));
    }
}

fn argument(index: u32, value: &dyn Arg) -> Change<'_> {
    Change { argument: Some((index, value)), global: None }
}

#[test]
fn each_run_has_the_recorded_arguments_and_keeps_its_place_in_any_queue() {
    each_device(|d| {
        let (digits, recording, other) = (Digits::new(d), Recording::new(d, 0), queue(d, 0));
        recording.append(&digits, 1);
        recording.append(&digits, 2);
        assert_eq!(recording.enqueue(&d.queue, &[]), Err(CL_INVALID_OPERATION));
        recording.finalize().unwrap();
        assert_eq!(
            [recording.finalize().err(), recording.launch(&digits.kernel, 1, 1).err()],
            [Some(CL_INVALID_OPERATION); 2]
        );

        recording.enqueue(&d.queue, &[]).unwrap().wait().unwrap();
        let between = digits.append(&d.queue, 3, &[]);
        let last = recording.enqueue(&other, &[&between]).unwrap();
        assert_eq!(last.info::<u32>(CL_EVENT_COMMAND_TYPE).unwrap(), CL_COMMAND_COMMAND_BUFFER_KHR);
        assert_eq!(digits.read(&other), 12312);
    });
}

#[test]
fn a_long_chain_with_fills_and_copies_runs_in_order_every_time() {
    each_device(|d| {
        let (digits, recording, copies) = (Digits::new(d), Recording::new(d, 0), d.zeroed::<u32>(3));
        let (number, mut expected, mut model) = (digits.number.raw(), Vec::new(), 5_u32);
        let filled = raw!(clCommandFillBufferKHR @ clCommandFillBufferKHR_t,
            (recording.0, null_mut(), null(), number, from_ref(&model).cast(), 4, 0, 4, 0, null(), null_mut(), null_mut()));
        assert_eq!(filled, CL_SUCCESS);
        // An odd multiplier, so that no step's effect is ever shifted out.
        let kernel = d.build("kernel void mix(global uint *x, uint y) { *x = *x * 31 + y; }", "").kernel("mix");
        let kernel = kernel.unwrap();
        for (part, steps) in [1, 70, 700].into_iter().enumerate() {
            for step in 0..steps {
                kernel.set_args(&[&digits.number, &step]).unwrap();
                recording.launch(&kernel, 1, 1).unwrap();
                model = model.wrapping_mul(31).wrapping_add(step);
            }
            let copied = raw!(clCommandCopyBufferKHR @ clCommandCopyBufferKHR_t,
                (recording.0, null_mut(), null(), number, copies.raw(), 0, 4 * part, 4, 0, null(), null_mut(), null_mut()));
            assert_eq!(copied, CL_SUCCESS);
            expected.push(model);
        }
        recording.finalize().unwrap();
        for _ in 0..5 {
            d.queue.fill(&copies, 0_u32, 0, 12).unwrap();
            recording.enqueue(&d.queue, &[]).unwrap();
            assert_eq!(d.read::<u32>(&copies), expected);
        }
    });
}

#[test]
fn a_pending_run_outlives_the_command_buffer_and_what_it_names() {
    each_device(|d| {
        let (digits, recording, gate, mut number) = (Digits::new(d), Recording::new(d, 0), gate(d), [0; 4]);
        recording.append(&digits, 4);
        recording.finalize().unwrap();
        recording.enqueue(&d.queue, &[&gate]).unwrap();
        let read = start_read(&d.queue, &digits.number, &mut number, &[]).unwrap();
        drop((recording, digits));
        gate.set_status(CL_COMPLETE).unwrap();
        read.wait().unwrap();
        assert_eq!(u32::from_ne_bytes(number), 4);
    });
}

#[test]
fn an_update_changes_later_runs_and_not_those_enqueued() {
    each_device(|d| {
        let (digits, recording, gate) = (Digits::new(d), Recording::new(d, MUTABLE), gate(d));
        let [_, second] = [1, 2].map(|digit| recording.append(&digits, digit));
        recording.finalize().unwrap();
        recording.enqueue(&d.queue, &[&gate]).unwrap();
        recording.update(&[(second, argument(1, &3_u32))]).unwrap();
        recording.enqueue(&d.queue, &[]).unwrap();
        gate.set_status(CL_COMPLETE).unwrap();
        assert_eq!(digits.read(&d.queue), 1213);

        let wider = d.zeroed::<u32>(3);
        recording.update(&[(second, Change { global: Some(&2), ..argument(0, &wider) })]).unwrap();
        recording.enqueue(&d.queue, &[]).unwrap();
        assert_eq!((digits.read(&d.queue), d.read::<u32>(&wider)), (12131, vec![3, 3, 0]));
    });
}

#[test]
fn an_update_with_an_error_changes_nothing() {
    each_device(|d| {
        let (digits, recording, fixed) = (Digits::new(d), Recording::new(d, MUTABLE), Recording::new(d, 0));
        let ([first, second], foreign) =
            ([1, 2].map(|digit| recording.append(&digits, digit)), fixed.append(&digits, 3));
        recording.finalize().and(fixed.finalize()).unwrap();
        let after_a_good_one = |bad| recording.update(&[(first, argument(1, &9_u32)), bad]);
        assert_eq!(after_a_good_one((second, argument(1, &9_u64))), Err(CL_INVALID_ARG_SIZE));
        assert_eq!(after_a_good_one((foreign, argument(1, &9_u32))), Err(CL_INVALID_MUTABLE_COMMAND_KHR));
        assert_eq!(fixed.update(&[(foreign, argument(1, &9_u32))]), Err(CL_INVALID_OPERATION));
        recording.enqueue(&d.queue, &[]).unwrap();
        assert_eq!(digits.read(&d.queue), 12);
    });
}

#[test]
fn an_update_may_not_change_whether_groups_are_uniform() {
    each_device(|d| {
        let (kernel, numbers) = (d.build(APPEND, "-cl-std=CL3.0").kernel("append").unwrap(), d.zeroed::<u32>(8));
        kernel.set_args(&[&numbers, &1_u32]).unwrap();
        let recording = Recording::new(d, MUTABLE);
        let [uniform, ragged] = [4, 3].map(|global| recording.launch(&kernel, global, 2).unwrap());
        recording.finalize().unwrap();
        let resize =
            |dispatch, global| recording.update(&[(dispatch, Change { global: Some(&global), argument: None })]);
        assert_eq!([resize(uniform, 5), resize(ragged, 6)], [Err(CL_INVALID_OPERATION); 2]);
        resize(uniform, 6).and(resize(ragged, 5)).unwrap();
        recording.enqueue(&d.queue, &[]).unwrap();
        assert_eq!(d.read::<u32>(&numbers), [11, 11, 11, 11, 11, 1, 0, 0]);
    });
}

#[test]
fn a_mutable_launch_may_get_its_arguments_after_it_is_finalized() {
    each_device(|d| {
        let (digits, recording) = (Digits::new(d), Recording::new(d, MUTABLE));
        assert_eq!(Recording::new(d, 0).launch(&digits.kernel, 1, 1), Err(CL_INVALID_KERNEL_ARGS));
        let dispatch = recording.launch(&digits.kernel, 1, 1).unwrap();
        recording.finalize().unwrap();
        for change in [argument(0, &digits.number), argument(1, &8_u32)] {
            assert_eq!(recording.enqueue(&d.queue, &[]), Err(CL_INVALID_OPERATION));
            recording.update(&[(dispatch, change)]).unwrap();
        }
        recording.enqueue(&d.queue, &[]).unwrap();
        assert_eq!(digits.read(&d.queue), 8);
    });
}
