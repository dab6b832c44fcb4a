//! Random graphs of commands, over several queues and threads, against a sequential model.

use std::ptr::null_mut;

use ferrule_client::{Buffer, Event, Kernel, Queue, check, sys};

use crate::support::{Rig, child, each_device};

/// Enough for a transfer to be staged by several threads.
const WORDS: usize = 400_000;
const ARRAYS: usize = 3;

const SOURCE: &str = "
    kernel void mix(global uint *to, global const uint *from, uint salt) {
        size_t i = get_global_id(0);
        to[i] = to[i] * 3 + from[i] + salt;
    }
    kernel void turn(global uint *to, global const uint *from, uint salt) {
        size_t i = get_global_id(0);
        to[i] = rotate(to[i], 5u) ^ from[i] ^ salt;
    }";

/// A buffer or host array as the model has it, and the last command that used the real one.
struct Modelled {
    words: Vec<u32>,
    last: Option<Event>,
}

struct Graph<'a> {
    random: fastrand::Rng,
    queues: &'a [Queue],
    kernels: [Kernel; 2],
    buffers: Vec<Buffer>,
    hosts: Vec<Vec<u32>>,
    /// The buffers, and then the host arrays.
    model: Vec<Modelled>,
}

impl Graph<'_> {
    fn length(&mut self) -> usize {
        let most = [8, 3000, 40_000, WORDS][self.random.usize(..4)];
        self.random.usize(1..=most)
    }

    /// Enqueues a random command, or a burst of them, after `after` and the last users of its arrays.
    fn step(&mut self, mut after: Vec<Event>) {
        let queue = &self.queues[self.random.usize(..self.queues.len())];
        let first = self.random.usize(..ARRAYS);
        let kind = self.random.usize(..6);
        let second = if kind < 2 {
            ARRAYS + self.random.usize(..ARRAYS)
        } else {
            (first + self.random.usize(1..ARRAYS)) % ARRAYS
        };
        after.extend([first, second].iter().filter_map(|&array| self.model[array].last.clone()));
        let event = match kind {
            0..4 => self.move_words(queue, kind, [first, second], &after),
            _ => self.launch(queue, [first, second], after),
        };
        self.model[first].last = Some(event.clone());
        self.model[second].last = Some(event);
    }

    fn move_words(&mut self, queue: &Queue, kind: usize, [first, second]: [usize; 2], after: &[Event]) -> Event {
        let length = self.length();
        let [here, there] = [(); 2].map(|()| self.random.usize(..=WORDS - length));
        let list: Vec<_> = after.iter().map(Event::raw).collect();
        let (count, list) = (list.len() as u32, if list.is_empty() { std::ptr::null() } else { list.as_ptr() });
        let (queue, buffer, mut event) = (queue.raw(), self.buffers[first].raw(), null_mut());
        let (offset, size, pattern) = (here * 4, length * 4, self.random.u32(..));
        let [ours, theirs] = self.model.get_disjoint_mut([first, second]).unwrap();
        let (ours, theirs) = (&mut ours.words[here..][..length], &mut theirs.words[there..][..length]);
        // SAFETY: the ranges are within their arrays, and the host arrays are untouched until every command has ended.
        unsafe {
            let mut host = || self.hosts[second - ARRAYS].as_mut_ptr().add(there).cast();
            let code = match kind {
                0 => {
                    theirs.copy_from_slice(ours);
                    sys::clEnqueueReadBuffer(queue, buffer, 0, offset, size, host(), count, list, &mut event)
                }
                1 => {
                    ours.copy_from_slice(theirs);
                    sys::clEnqueueWriteBuffer(queue, buffer, 0, offset, size, host(), count, list, &mut event)
                }
                2 => {
                    ours.copy_from_slice(theirs);
                    let from = self.buffers[second].raw();
                    sys::clEnqueueCopyBuffer(queue, from, buffer, there * 4, offset, size, count, list, &mut event)
                }
                _ => {
                    ours.fill(pattern);
                    let pattern = (&raw const pattern).cast();
                    sys::clEnqueueFillBuffer(queue, buffer, pattern, 4, offset, size, count, list, &mut event)
                }
            };
            check("a transfer", code).unwrap();
            Event::from_raw(event)
        }
    }

    fn launch(&mut self, queue: &Queue, mut arrays: [usize; 2], mut after: Vec<Event>) -> Event {
        let burst = if self.random.bool() { 1 } else { self.random.usize(20..200) };
        let (varied, salt) = (self.random.bool(), self.random.u32(..));
        for index in 0..burst {
            let length = if burst == 1 {
                self.length()
            } else if varied {
                self.random.usize(1..500)
            } else {
                64
            };
            let (which, salt) = if varied { (self.random.usize(..2), self.random.u32(..)) } else { (index % 2, salt) };
            let kernel = &self.kernels[which];
            kernel.set_args(&[&self.buffers[arrays[0]], &self.buffers[arrays[1]], &salt]).unwrap();
            after = vec![queue.launch_event(kernel, length, &after).unwrap()];
            let [to, from] = self.model.get_disjoint_mut(arrays).unwrap();
            for (to, &from) in to.words.iter_mut().zip(&from.words).take(length) {
                *to =
                    [to.wrapping_mul(3).wrapping_add(from).wrapping_add(salt), to.rotate_left(5) ^ from ^ salt][which];
            }
            arrays.reverse();
        }
        after.remove(0)
    }
}

fn run_graph(d: &Rig, queues: &[Queue], seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let words: Vec<Vec<u32>> = (0..2 * ARRAYS).map(|_| (0..WORDS).map(|_| random.u32(..)).collect()).collect();
    let program = d.build(SOURCE, "");
    let mut graph = Graph {
        random,
        queues,
        kernels: ["mix", "turn"].map(|name| program.kernel(name).unwrap()),
        buffers: words[..ARRAYS].iter().map(|words| d.buffer(words)).collect(),
        hosts: words[ARRAYS..].to_vec(),
        model: words.into_iter().map(|words| Modelled { words, last: None }).collect(),
    };
    for _ in 0..30 {
        let gate = graph.random.bool().then(|| Event::user(&d.context).unwrap());
        for step in 0..10 {
            graph.step(gate.iter().filter(|_| step % 4 == 1).cloned().collect());
        }
        gate.inspect(|gate| gate.set_status(sys::CL_COMPLETE).unwrap());
        graph.model[graph.random.usize(..2 * ARRAYS)].last.iter().for_each(|event| event.wait().unwrap());
    }
    graph.model.iter().flat_map(|array| &array.last).for_each(|event| event.wait().unwrap());
    let results = graph.buffers.iter().map(|buffer| d.read::<u32>(buffer)).chain(graph.hosts);
    for (index, (result, expected)) in results.zip(&graph.model).enumerate() {
        assert!(result == expected.words, "array {index} differs with the seed {seed}");
    }
}

fn graphs_match_the_model() {
    each_device(|d| {
        let properties = [0, 0, sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, sys::CL_QUEUE_PROFILING_ENABLE];
        let queues = properties.map(|properties| Queue::new(&d.context, d.device, properties).unwrap());
        run_graph(d, &queues[..1], 1);
        std::thread::scope(|scope| {
            for seed in 2..5 {
                let queues = &queues;
                scope.spawn(move || run_graph(d, queues, seed));
            }
        });
    });
}

#[test]
fn random_graphs_of_commands_give_the_sequential_result() {
    graphs_match_the_model();
}

#[test]
fn random_graphs_give_it_with_every_launch_batched() {
    child(graphs_match_the_model).env("FERRULE_BATCHING", "always").run();
}

#[test]
fn random_graphs_give_it_with_no_launch_batched() {
    child(graphs_match_the_model).env("FERRULE_BATCHING", "never").run();
}
