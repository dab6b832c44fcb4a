//! `cl_intel_unified_shared_memory`, from its specification: the CTS has no tests of it.

mod calls;

use std::thread;
use std::time::Duration;

use ferrule_client::sys::*;
use ferrule_client::{Context, Event, Program, Queue};

use crate::support::{Producer, Rig, child, each_device, platform};
use calls::*;

const KINDS: [Kind; 3] = [Kind::Host, Kind::Device, Kind::Shared];
const FLAGS: u64 = CL_MEM_ALLOC_FLAGS_INTEL;

const SOURCE: &str = "
    kernel void add(global int *out, constant int *in, int term) {
        out[get_global_id(0)] = in[get_global_id(0)] + term;
    }
    kernel void count(global int *counter) { atomic_inc(counter); }
    kernel void address(global ulong *out, global int *pointer, local int *scratch) { *out = (ulong)pointer; }
    typedef struct node { global struct node *next; long value; } node;
    kernel void walk(global node *list) {
        for (long sum = 0; list; list = list->next) list->value = sum += list->value;
    }";

fn each_kind(mut test: impl FnMut(&Rig, Kind)) {
    each_device(|d| KINDS.into_iter().for_each(|kind| test(d, kind)));
}

fn each_program(test: impl Fn(&Rig, &Program)) {
    each_device(|d| d.forms(&[Producer::Translator15O2], SOURCE, "", |program| test(d, program)));
}

fn command_type(event: &Event) -> cl_command_type {
    event.info(CL_EVENT_COMMAND_TYPE).unwrap()
}

fn type_of(context: &Context, address: usize) -> cl_uint {
    info(context, address, CL_MEM_ALLOC_TYPE_INTEL).unwrap()
}

#[test]
fn every_device_has_all_three_kinds() {
    each_device(|d| {
        assert!(d.device.has_extension("cl_intel_unified_shared_memory").unwrap());
        for query in [
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
        ] {
            assert_ne!(d.device.info::<u64>(query).unwrap() & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL, 0, "{query:#x}");
        }
        for query in
            [CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL]
        {
            assert!(d.device.info::<u64>(query).unwrap() < 16);
        }
    });
}

#[test]
fn allocations_are_aligned_as_asked_and_by_default_for_the_largest_type() {
    each_kind(|d, kind| {
        for alignment in [0, 1, 2, 4, 8, 16, 32, 64, 128] {
            let address = allocate_with(&d.context, kind, Some(d.device), &[], 3, alignment).unwrap();
            assert_eq!(address % if alignment == 0 { 128 } else { alignment as usize }, 0, "{kind:?}");
        }
    });
}

#[test]
fn bad_allocations_get_their_error_codes() {
    each_kind(|d, kind| {
        let error = |properties: &[u64], size, alignment| {
            allocate_with(&d.context, kind, Some(d.device), properties, size, alignment).err()
        };
        let too_large = d.device.info::<usize>(CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap() + 1;
        assert_eq!([3, 256].map(|alignment| error(&[], 8, alignment)), [Some(CL_INVALID_VALUE); 2], "{kind:?}");
        assert_eq!([0, too_large, usize::MAX].map(|size| error(&[], size, 0)), [Some(CL_INVALID_BUFFER_SIZE); 3]);

        let placements = [CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL];
        for bad in [&[1, 0][..], &[FLAGS, 1 << 40], &[FLAGS, 0, FLAGS, 0], &[FLAGS, placements[0] | placements[1]]] {
            assert_eq!(error(bad, 8, 0), Some(CL_INVALID_PROPERTY), "{kind:?} {bad:x?}");
        }
        for placement in placements {
            assert_eq!(error(&[FLAGS, placement], 8, 0), (kind != Kind::Shared).then_some(CL_INVALID_PROPERTY));
        }
    });
    each_device(|d| assert_eq!(allocate_with(&d.context, Kind::Device, None, &[], 8, 0), Err(CL_INVALID_DEVICE)));
}

#[test]
fn any_address_within_an_allocation_describes_it() {
    each_device(|d| {
        let (named, combined) = (Some(d.device), CL_MEM_ALLOC_WRITE_COMBINED_INTEL);
        for (kind, device, flags, expected) in [
            (Kind::Host, None, combined, CL_MEM_TYPE_HOST_INTEL),
            (Kind::Device, named, 0, CL_MEM_TYPE_DEVICE_INTEL),
            (Kind::Shared, named, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, CL_MEM_TYPE_SHARED_INTEL),
            (Kind::Shared, None, 0, CL_MEM_TYPE_SHARED_INTEL),
        ] {
            let base = allocate_with(&d.context, kind, device, &[FLAGS, flags], 1001, 0).unwrap();
            let device = device.map_or(0, |device| device.raw() as usize);
            for address in [base, base + 1000] {
                assert_eq!(description(&d.context, address), (expected, [base, 1001, device, flags as usize]));
            }
            assert_eq!(type_of(&d.context, base + 1001), CL_MEM_TYPE_UNKNOWN_INTEL);
            assert_eq!(info::<u32>(&d.context, base, CL_MEM_ALLOC_SIZE_INTEL), Err(CL_INVALID_VALUE));
            assert_eq!(info::<u64>(&d.context, base, CL_DEVICE_NAME), Err(CL_INVALID_VALUE));
        }
    });
}

fn description(context: &Context, address: usize) -> (cl_uint, [usize; 4]) {
    let names = [CL_MEM_ALLOC_BASE_PTR_INTEL, CL_MEM_ALLOC_SIZE_INTEL, CL_MEM_ALLOC_DEVICE_INTEL, FLAGS as cl_uint];
    (type_of(context, address), names.map(|name| info(context, address, name).unwrap()))
}

#[test]
fn other_addresses_are_of_unknown_type() {
    each_device(|d| {
        let (ordinary, other) = (0_u8, Rig::new(d.device));
        for address in [0, &raw const ordinary as usize, allocate(&other, Kind::Host, 8)] {
            assert_eq!(description(&d.context, address), (CL_MEM_TYPE_UNKNOWN_INTEL, [0; 4]));
        }
    });
}

#[test]
fn only_the_start_of_a_live_allocation_or_null_can_be_freed() {
    each_kind(|d, kind| {
        for blocking in [false, true] {
            let address = allocate(d, kind, 64);
            assert_eq!(free(&d.context, 0, blocking), Ok(()));
            assert_eq!(free(&d.context, address + 1, blocking), Err(CL_INVALID_VALUE));
            assert_eq!(free(&d.context, address, blocking), Ok(()));
            assert_eq!(type_of(&d.context, address), CL_MEM_TYPE_UNKNOWN_INTEL);
            assert_eq!(free(&d.context, address, blocking), Err(CL_INVALID_VALUE));
        }
    });
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_use_the_memory() {
    each_kind(|d, kind| {
        let (doomed, kept) = (allocate(d, kind, 4096), allocate(d, Kind::Device, 4096));
        let gate = Event::user(&d.context).unwrap();
        fill(&d.queue, doomed, &[7], 4096, &[&gate]).unwrap();
        let copied = copy(&d.queue, false, [kept, doomed], 4096, &[]).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(20));
                gate.set_status(CL_COMPLETE).unwrap();
            });
            free(&d.context, doomed, true).unwrap();
            assert_eq!(copied.status().unwrap(), CL_COMPLETE);
        });
        assert_eq!(read::<u8>(&d.queue, kept, 4096), [7; 4096]);
    });
}

#[test]
fn copies_go_between_all_kinds_at_any_offset() {
    let bytes: Vec<u8> = (0..100_003_u32).map(|index| (index % 251) as u8).collect();
    each_kind(|d, source| {
        let from = allocate(d, source, bytes.len() + 3) + 3;
        write(&d.queue, from, &bytes);
        for target in KINDS {
            let to = allocate(d, target, bytes.len() + 2);
            fill(&d.queue, to, &[255], bytes.len() + 2, &[]).unwrap();
            let event = copy(&d.queue, false, [to + 1, from], bytes.len(), &[]).unwrap();
            assert_eq!(command_type(&event), CL_COMMAND_MEMCPY_INTEL);
            let expected = [&[255], &bytes[..], &[255]].concat();
            assert!(read::<u8>(&d.queue, to, expected.len()) == expected, "{source:?} to {target:?}");
        }
        assert!(read::<u8>(&d.queue, bytes.as_ptr() as usize, bytes.len()) == bytes, "between ordinary memory");
    });
}

#[test]
fn bad_copies_get_their_error_codes() {
    each_kind(|d, kind| {
        let base = allocate(d, kind, 64);
        let error = |addresses, size| copy(&d.queue, true, addresses, size, &[]).err();
        assert_eq!([error([0, base], 8), error([base, 0], 8)], [Some(CL_INVALID_VALUE); 2]);
        assert_eq!([error([base, base + 7], 8), error([base + 7, base], 8)], [Some(CL_MEM_COPY_OVERLAP); 2]);
        assert_eq!([error([base, base + 8], 8), error([base, base + 8], 0)], [None; 2]);

        let foreign = Event::user(&Rig::new(d.device).context).unwrap();
        assert_eq!(copy(&d.queue, false, [base, base + 8], 8, &[&foreign]), Err(CL_INVALID_CONTEXT));
        let failed = Event::user(&d.context).unwrap();
        failed.set_status(-1).unwrap();
        let after_failure = copy(&Queue::new(&d.context, d.device, 0).unwrap(), true, [base, base + 8], 8, &[&failed]);
        assert_eq!(after_failure, Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    });
}

#[test]
fn a_fill_keeps_its_pattern_and_stays_within_its_range() {
    each_kind(|d, kind| {
        for length in [1, 2, 4, 8, 16, 32, 64, 128] {
            let (base, gate) = (allocate(d, kind, 39 * length), Event::user(&d.context).unwrap());
            let mut pattern: Vec<u8> = (1..=length as u8).collect();
            let expected = [vec![0; length], pattern.repeat(37), vec![0; length]].concat();
            write(&d.queue, base, &vec![0_u8; expected.len()]);
            let event = fill(&d.queue, base + length, &pattern, 37 * length, &[&gate]).unwrap();
            assert_eq!(command_type(&event), CL_COMMAND_MEMFILL_INTEL);
            pattern.fill(0);
            gate.set_status(CL_COMPLETE).unwrap();
            assert_eq!(read::<u8>(&d.queue, base, expected.len()), expected, "{kind:?}");
        }
    });
}

#[test]
fn bad_fills_get_their_error_code() {
    each_kind(|d, kind| {
        let base = allocate(d, kind, 1024).next_multiple_of(256);
        for (address, length, size) in
            [(0, 4, 4), (base + 2, 4, 4), (base, 0, 4), (base, 3, 3), (base, 256, 256), (base, 4, 6)]
        {
            let result = fill(&d.queue, address, &vec![0; length], size, &[]);
            assert_eq!(result, Err(CL_INVALID_VALUE), "{size} bytes of a pattern of {length} at {address:#x}");
        }
    });
}

#[test]
fn kernels_take_addresses_within_any_kind() {
    each_program(|d, program| {
        let kernel = program.kernel("add").unwrap();
        for (source, target) in KINDS.into_iter().flat_map(|source| KINDS.map(|target| (source, target))) {
            let (from, to) = (allocate(d, source, 400), allocate(d, target, 400));
            write(&d.queue, from, &Vec::from_iter(0..100));
            set_pointer(&kernel, 0, to + 4).unwrap();
            set_pointer(&kernel, 1, from + 40).unwrap();
            kernel.set_arg(2, &1000).unwrap();
            d.queue.launch(&kernel, 90).unwrap();
            assert_eq!(read::<i32>(&d.queue, to + 4, 90), Vec::from_iter(1010..1100), "{source:?} to {target:?}");
        }
    });
}

#[test]
fn the_host_uses_host_and_shared_memory_in_place() {
    each_program(|d, program| {
        let kernel = program.kernel("count").unwrap();
        for (kind, capabilities) in [
            (Kind::Host, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL),
            (Kind::Shared, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
        ] {
            let atomic =
                d.device.info::<u64>(capabilities).unwrap() & CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL != 0;
            let (counter, work_items) = (allocate(d, kind, 4) as *mut u32, if atomic { 5000 } else { 1 });
            set_pointer(&kernel, 0, counter as usize).unwrap();
            for start in [10, 20] {
                // SAFETY: the allocation holds one integer, and no command that uses it is unfinished.
                unsafe { counter.write_volatile(start) };
                d.queue.launch_event(&kernel, work_items, &[]).unwrap().wait().unwrap();
                // SAFETY: as above.
                assert_eq!(unsafe { counter.read_volatile() }, start + work_items as u32, "{kind:?}");
            }
        }
    });
}

#[test]
fn any_value_is_a_valid_pointer_but_only_for_a_pointer_argument() {
    each_program(|d, program| {
        let (kernel, out) = (program.kernel("address").unwrap(), d.zeroed::<usize>(1));
        kernel.set_args(&[&out, &out, &ferrule_client::Local(4)]).unwrap();
        for address in [0, 0xdead_bee0, allocate(d, Kind::Device, 8) + 8] {
            set_pointer(&kernel, 1, address).unwrap();
            d.queue.launch(&kernel, 1).unwrap();
            assert_eq!(d.read::<usize>(&out), [address]);
        }
        assert_eq!(set_pointer(&kernel, 3, 0), Err(CL_INVALID_ARG_INDEX));
        assert_eq!(set_pointer(&kernel, 2, 0), Err(CL_INVALID_ARG_VALUE));
        assert_eq!(set_pointer(&program.kernel("add").unwrap(), 2, 0), Err(CL_INVALID_ARG_VALUE));
    });
}

#[test]
fn kernels_follow_pointers_that_were_listed_or_allowed_by_kind() {
    each_program(|d, program| {
        for listed in [true, false] {
            let kernel = program.kernel("walk").unwrap();
            let nodes = [Kind::Device, Kind::Host, Kind::Shared, Kind::Device].map(|kind| allocate(d, kind, 16));
            for (index, &node) in nodes.iter().enumerate() {
                write(&d.queue, node, &[nodes.get(index + 1).copied().unwrap_or(0), index + 1]);
            }
            if listed {
                set_exec_info(&kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, &nodes[1..]).unwrap();
            } else {
                set_exec_info(&kernel, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, &[CL_TRUE]).unwrap();
                set_exec_info(&kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, &[CL_TRUE]).unwrap();
                set_exec_info(&kernel, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, &[CL_TRUE]).unwrap();
            }
            set_pointer(&kernel, 0, nodes[0]).unwrap();
            d.queue.launch(&kernel, 1).unwrap();
            assert_eq!(nodes.map(|node| read::<i64>(&d.queue, node + 8, 1)[0]), [1, 3, 6, 10]);
        }
    });
}

#[test]
fn hints_are_commands_that_keep_the_contents() {
    each_kind(|d, kind| {
        let (values, base) = (Vec::from_iter(0..5000_i32), allocate(d, kind, 20_000));
        write(&d.queue, base, &values);
        for flags in [0, CL_MIGRATE_MEM_OBJECT_HOST, 0] {
            assert_eq!(command_type(&migrate(&d.queue, base + 4, 9000, flags).unwrap()), CL_COMMAND_MIGRATEMEM_INTEL);
        }
        assert_eq!(command_type(&advise(&d.queue, base, 20_000, 0).unwrap()), CL_COMMAND_MEMADVISE_INTEL);
        assert_eq!(read::<i32>(&d.queue, base, values.len()), values);
        assert_eq!(migrate(&d.queue, base, 8, 1 << 20), Err(CL_INVALID_VALUE));
        assert_eq!(advise(&d.queue, base, 8, 0xffff), Err(CL_INVALID_VALUE));
    });
}

#[test]
fn two_devices_share_host_and_shared_memory_and_copy_their_own() {
    child(|| {
        let all = platform().devices(CL_DEVICE_TYPE_ALL).unwrap();
        let devices = [all[0], all[all.len() - 1]];
        let context = Context::new(&devices).unwrap();
        let queues = devices.map(|device| Queue::new(&context, device, 0).unwrap());
        for kind in [Kind::Host, Kind::Shared] {
            let common = allocate_with(&context, kind, None, &[], 400, 0).unwrap();
            let own = devices.map(|device| allocate_with(&context, Kind::Device, Some(device), &[], 400, 0).unwrap());
            fill(&queues[0], own[0], &[9], 400, &[]).unwrap();
            let given = copy(&queues[0], false, [common, own[0]], 400, &[]).unwrap();
            queues[0].flush().unwrap();
            copy(&queues[1], false, [own[1], common], 400, &[&given]).unwrap();
            assert_eq!(read::<u8>(&queues[1], own[1], 400), [9; 400]);
        }
        let alone = Context::new(&devices[..1]).unwrap();
        for kind in [Kind::Device, Kind::Shared] {
            assert_eq!(allocate_with(&alone, kind, Some(devices[1]), &[], 8, 0), Err(CL_INVALID_DEVICE));
        }
    })
    .env("FERRULE_DEVICES", "cuda,cpu,cpu")
    .run();
}
