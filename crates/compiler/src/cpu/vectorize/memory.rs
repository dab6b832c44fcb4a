//! Widens loads and stores: to one scalar access, to whole vectors where the lanes' addresses are close together, and
//! else to gathers and scatters. Nothing is written that a work-item would not have written.

use ferrule_format::CpuLevel;

use super::lanes::{displace, put_together, take_apart};
use super::{Parts, Widener};
use crate::cpu::atomics::is_unshared;
use crate::cpu::division::constant;
use crate::ir::{Opcode, Place, Type, Value};

/// A load or store of a scalar or a vector.
#[derive(Clone, Copy)]
struct Access<'c> {
    instruction: Value<'c>,
    address: Value<'c>,
    /// What is stored.
    value: Option<Value<'c>>,
    element: Type<'c>,
    /// Of an element, in bytes.
    size: i64,
    align: u32,
    components: u32,
}

/// How the elements of all lanes lie in a run of memory that is a whole number of vectors long.
#[derive(Clone, Copy)]
struct Run {
    /// The elements from one lane's first to the next's. It is also the number of vectors, but for its sign.
    pitch: i64,
    components: u32,
    lanes: u32,
}

impl Run {
    fn vectors(self) -> u32 {
        self.pitch.unsigned_abs() as u32
    }

    fn has_gaps(self) -> bool {
        self.vectors() > self.components
    }

    /// The lanes in the order of their addresses, and back.
    fn rank(self, lane: u32) -> u32 {
        if self.pitch < 0 { self.lanes - 1 - lane } else { lane }
    }

    /// The vector that holds a lane's component, and the place in it.
    fn place(self, component: u32, lane: u32) -> (usize, u32) {
        let index = self.rank(lane) * self.vectors() + component;
        ((index / self.lanes) as usize, index % self.lanes)
    }

    /// The component and lane that a place in a vector holds, unless it is in a gap.
    fn owner(self, vector: u32, place: u32) -> Option<(usize, u32)> {
        let index = vector * self.lanes + place;
        let component = index % self.vectors();
        (component < self.components).then(|| (component as usize, self.rank(index / self.vectors())))
    }

    /// Whether rounds of two-vector shuffles, one for each halving, sort it out in fewer steps than picking does.
    fn suits_rounds(self) -> bool {
        self.pitch == self.components.into() && self.pitch > 2 && self.components.is_power_of_two()
    }
}

/// The greatest pitch at which moving whole vectors beats a gather.
pub fn longest_run(level: CpuLevel, components: u32) -> u32 {
    components.next_power_of_two().max(if level == CpuLevel::V4 { 8 } else { 4 })
}

/// Whether there are masked loads and stores of elements of so many bytes.
pub fn can_mask(level: CpuLevel, size: u64) -> bool {
    level == CpuLevel::V4 || level == CpuLevel::V3 && size >= 4
}

/// The bytes that one gather or scatter moves for each lane, given the size and number of the components.
pub fn moved_size(size: u64, components: u32) -> u64 {
    [8, 4].into_iter().find(|&unit| unit > size && (size * u64::from(components)).is_multiple_of(unit)).unwrap_or(size)
}

impl<'c> Widener<'_, 'c> {
    /// `None` if the lanes must take turns.
    pub(super) fn access(&mut self, instruction: Value<'c>) -> Option<Parts<'c>> {
        let address = instruction.address()?;
        let value = instruction.is(Opcode::LLVMStore).then(|| instruction.operand(0));
        let ty = value.unwrap_or(instruction).ty();
        let element = ty.scalar();
        let plain = element.is_float()
            || element.space().is_some()
            || element.is_int() && [8, 16, 32, 64].contains(&element.bits());
        if !plain || (instruction.is_atomic() || instruction.is_volatile()) && !is_unshared(instruction) {
            return None;
        }
        let size = self.builder.module().size_of(element) as i64;
        let (align, components) = (instruction.alignment().min(size as u32), ty.lanes().unwrap_or(1));
        let access = Access { instruction, address, value, element, size, align, components };

        let proof = self.proof(address);
        let scattered = |this: &mut Self| this.sorted(|this| this.scattered(access));
        let longest = i64::from(longest_run(self.level, components));
        let run = match self.strides.stride(address) {
            Some(0) => return Some(self.either(proof, |this| this.at_one_address(access), scattered)),
            Some(stride) if stride % size == 0 && (stride / size).abs() <= longest => {
                Run { pitch: stride / size, components, lanes: self.lanes.count }
            }
            _ => return Some(scattered(self)),
        };
        let can_mask = can_mask(self.level, size as u64);
        let masked = |this: &mut Self| match can_mask {
            true => this.either(proof, |this| this.in_run(access, run, Some(this.mask)), scattered),
            false => scattered(this),
        };
        let whole = |this: &Self| this.builder.and(proof, this.lanes.all(this.mask));
        Some(match run.has_gaps() {
            // With all lanes the masks are constants. Spreading another over the vectors costs about what it saves.
            true if can_mask => {
                self.either(whole(self), |this| this.in_run(access, run, Some(this.mask.ty().ones())), scattered)
            }
            // Before AVX-512, masked stores are slow on some processors, and there are none of small elements.
            false if !can_mask || self.level == CpuLevel::V3 && value.is_some() => {
                self.either(whole(self), |this| this.in_run(access, run, None), masked)
            }
            _ => masked(self),
        })
    }

    /// Of the lanes that store, the last wins, as if they had taken turns.
    fn at_one_address(&mut self, access: Access<'c>) -> Parts<'c> {
        let (builder, lanes) = (self.builder, self.lanes);
        let stored = access.value.map(|value| {
            if !self.uniformity.varies(value) {
                return self.scalar(value);
            }
            let last = lanes.last(self.mask);
            put_together(
                builder,
                value.ty(),
                &mut self.parts(value).into_iter().map(|part| builder.extract_lane(part, last)),
            )
        });
        let mut operands = stored.into_iter().chain([self.scalar(access.address)]);
        let copy = self.copy(access.instruction, |_, _| operands.next().expect("it has a value and an address"));
        take_apart(builder, copy).into_iter().map(|scalar| lanes.splat(scalar)).collect()
    }

    fn in_run(&mut self, access: Access<'c>, run: Run, mask: Option<Value<'c>>) -> Parts<'c> {
        let parts = access.value.map(|value| self.parts(value));
        let first = self.scalar(access.address);
        if run.vectors() >= run.components {
            return self.move_run(access, run, first, parts, mask);
        }
        // The lanes' vectors overlap, so each component is a run of its own.
        let component = |index: usize| {
            let first = displace(self.builder, first, first.context().i64(index as u64 * access.size as u64));
            self.move_run(
                access,
                Run { components: 1, ..run },
                first,
                parts.as_ref().map(|parts| vec![parts[index]]),
                mask,
            )
        };
        (0..run.components as usize).flat_map(component).collect()
    }

    /// Stores `parts`, or else loads. `first` is the first lane's address.
    fn move_run(
        &self,
        access: Access<'c>,
        run: Run,
        first: Value<'c>,
        parts: Option<Parts<'c>>,
        mask: Option<Value<'c>>,
    ) -> Parts<'c> {
        let (builder, lanes) = (self.builder, self.lanes);
        let lowest = run.pitch.min(0) * i64::from(run.lanes - 1);
        let place = |vector: u32| {
            let offset = (lowest + i64::from(vector * run.lanes)) * access.size;
            let source = |place| Some(run.owner(vector, place).map_or(run.lanes, |(_, lane)| lane));
            let mask = mask.map(|mask| lanes.permute(mask, mask.ty().zero(), source));
            (displace(builder, first, first.context().i64(offset as u64)), mask)
        };
        let Some(parts) = parts else {
            let vectors: Parts =
                (0..run.vectors()).map(place).map(|(address, mask)| self.load(access, address, mask)).collect();
            return match run.suits_rounds() {
                _ if self.interleaves => vectors,
                true => self.sort(vectors),
                false => {
                    (0..run.components).map(|part| lanes.pick(&vectors, |lane| Some(run.place(part, lane)))).collect()
                }
            };
        };
        let vectors: Parts = match run.suits_rounds() {
            _ if self.interleaves => parts,
            true => self.interleave(parts),
            false => (0..run.vectors()).map(|vector| lanes.pick(&parts, |place| run.owner(vector, place))).collect(),
        };
        for (vector, (address, mask)) in vectors.into_iter().zip((0..).map(place)) {
            self.store(access, vector, address, mask);
        }
        Vec::new()
    }

    /// From one address, or from a vector of them.
    fn load(&self, access: Access<'c>, address: Value<'c>, mask: Option<Value<'c>>) -> Value<'c> {
        let ty = self.lanes.of(access.element);
        let Some(mask) = mask else {
            let load = self.builder.load(ty, address);
            load.set_alignment(access.align);
            return load;
        };
        let name = if address.ty().lanes().is_some() { "llvm.masked.gather" } else { "llvm.masked.load" };
        let load = self.builder.intrinsic(name, &[ty, address.ty()], &[address, mask, ty.poison()]);
        load.add_attribute(Place::Parameter(0), "align", access.align.into());
        load
    }

    fn store(&self, access: Access<'c>, vector: Value<'c>, address: Value<'c>, mask: Option<Value<'c>>) {
        let Some(mask) = mask else { return self.builder.store(vector, address).set_alignment(access.align) };
        let name = if address.ty().lanes().is_some() { "llvm.masked.scatter" } else { "llvm.masked.store" };
        let store = self.builder.intrinsic(name, &[vector.ty(), address.ty()], &[vector, address, mask]);
        store.add_attribute(Place::Parameter(1), "align", access.align.into());
    }

    fn scattered(&mut self, whole: Access<'c>) -> Parts<'c> {
        let builder = self.builder;
        let size = moved_size(whole.size as u64, whole.components) as i64;
        let (element, components) =
            (builder.context().int(8 * size as u32), whole.components / (size / whole.size) as u32);
        let access = if size == whole.size { whole } else { Access { element, size, components, ..whole } };
        let has_instruction = match access.value {
            Some(_) => self.level == CpuLevel::V4 && size >= 4,
            None => self.level >= CpuLevel::V3 && (size >= 4 || i64::from(access.align) == size),
        };
        if !has_instruction {
            return self.take_turns(access.instruction);
        }
        let addresses = self.vector(access.address);
        let component = |index: u32| match index {
            0 => addresses,
            _ => displace(builder, addresses, builder.context().i64(u64::from(index) * size as u64)),
        };
        let regroup = |this: &Self, parts: Parts<'c>, to| match size == whole.size {
            true => parts,
            // A component that is poison must not spoil its neighbour.
            false => {
                this.regroup(parts.into_iter().map(|part| builder.freeze(part)).collect(), to).expect("sizes divide")
            }
        };
        let Some(value) = access.value else {
            let words = (0..access.components).map(|index| self.gather(access, component(index))).collect();
            return regroup(self, words, whole.element);
        };
        let parts = self.parts(value);
        for (index, word) in (0..).zip(regroup(self, parts, access.element)) {
            self.store(access, word, component(index), Some(self.mask));
        }
        Vec::new()
    }

    /// A small element is cut from the aligned word that holds it, which is on the same page.
    fn gather(&self, access: Access<'c>, addresses: Value<'c>) -> Value<'c> {
        if access.size >= 4 {
            return self.load(access, addresses, Some(self.mask));
        }
        let (builder, context) = (self.builder, addresses.context());
        let [words, wide] = [32, 64].map(|bits| self.lanes.of(context.int(bits)));
        let aligned = builder.intrinsic("llvm.ptrmask", &[addresses.ty(), wide], &[addresses, constant(wide, !3)]);
        let word = self.load(Access { element: context.int(32), align: 4, ..access }, aligned, Some(self.mask));
        let byte = builder.and(builder.cast(Opcode::LLVMPtrToInt, addresses, words), constant(words, 3));
        let shifted = builder.binary(Opcode::LLVMLShr, word, builder.mul(byte, constant(words, 8)));
        let element = builder.resize(shifted, self.lanes.of(context.int(8 * access.size as u32)), false);
        builder.bitcast(element, self.lanes.of(access.element))
    }
}
