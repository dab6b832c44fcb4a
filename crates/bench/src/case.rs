//! A launch of one kernel: its range, its arguments and the results that it must give.

use anyhow::{Context as _, Result};
use bytemuck::Pod;
use ferrule_client::{Arg, Buffer, ImageShape, Kernel, Local, Range, sys};

use crate::data::{Element, Rigour, generate, verify};
use crate::session::Session;

/// The arguments are added in the kernel's order.
pub struct Case {
    range: Range,
    arguments: Vec<Argument>,
    rigour: Rigour,
    operations: usize,
}

enum Argument {
    Value(Box<dyn Arg>),
    Array(Array),
}

type Generator = Box<dyn Fn(&mut [u8])>;
type Verifier = Box<dyn Fn(&[u8], Rigour) -> Result<()>>;

struct Array {
    size: usize,
    /// Present if it is the pixels of an image.
    image: Option<ImageShape>,
    initial: Option<Generator>,
    expected: Option<Verifier>,
}

/// A value for each index.
pub trait Values<T>: Fn(usize) -> T + Sync + 'static {}
impl<T, F: Fn(usize) -> T + Sync + 'static> Values<T> for F {}

fn generator<T: Element>(value: impl Values<T>) -> Option<Generator> {
    Some(Box::new(move |bytes| generate(bytemuck::cast_slice_mut(bytes), &value)))
}

fn verifier<T: Element>(value: impl Values<T>) -> Option<Verifier> {
    Some(Box::new(move |bytes, rigour| verify(bytemuck::cast_slice(bytes), rigour, &value)))
}

impl Case {
    /// A launch that leaves the size of its groups to the driver.
    pub fn new(range: impl Into<Range>) -> Self {
        Self { range: range.into(), arguments: Vec::new(), rigour: Rigour::default(), operations: 0 }
    }

    /// A launch in groups of `local` that is rounded up to cover `extent`.
    pub fn covering<const N: usize>(extent: [usize; N], local: [usize; N]) -> Self {
        let global: [usize; N] = std::array::from_fn(|dimension| extent[dimension].next_multiple_of(local[dimension]));
        Self::new(Range::new(global).local(local))
    }

    pub fn input<T: Element>(self, length: usize, initial: impl Values<T>) -> Self {
        self.array(Array { size: length * size_of::<T>(), image: None, initial: generator(initial), expected: None })
    }

    pub fn output<T: Element>(self, length: usize, expected: impl Values<T>) -> Self {
        self.array(Array { size: length * size_of::<T>(), image: None, initial: None, expected: verifier(expected) })
    }

    pub fn update<T: Element>(self, length: usize, initial: impl Values<T>, expected: impl Values<T>) -> Self {
        self.array(Array {
            size: length * size_of::<T>(),
            image: None,
            initial: generator(initial),
            expected: verifier(expected),
        })
    }

    /// `T` is a pixel.
    pub fn input_image<T: Element>(self, shape: ImageShape, initial: impl Values<T>) -> Self {
        self.input(shape.pixels(), initial).into_image(shape)
    }

    pub fn output_image<T: Element>(self, shape: ImageShape, expected: impl Values<T>) -> Self {
        self.output(shape.pixels(), expected).into_image(shape)
    }

    fn into_image(mut self, shape: ImageShape) -> Self {
        if let Some(Argument::Array(last)) = self.arguments.last_mut() {
            last.image = Some(shape);
        }
        self
    }

    pub fn value(mut self, value: impl Pod) -> Self {
        self.arguments.push(Argument::Value(Box::new(value)));
        self
    }

    /// An `int` argument for each of `values`.
    pub fn ints<const N: usize>(self, values: [usize; N]) -> Self {
        values.into_iter().fold(self, |case, value| case.value(value as i32))
    }

    pub fn local(mut self, size: usize) -> Self {
        self.arguments.push(Argument::Value(Box::new(Local(size))));
        self
    }

    /// See [`Rigour::tolerance`].
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { rigour: Rigour { tolerance, ..self.rigour }, ..self }
    }

    /// See [`Rigour::cost`].
    pub fn cost(self, cost: usize) -> Self {
        Self { rigour: Rigour { cost, ..self.rigour }, ..self }
    }

    /// See [`Demand::operations`](crate::bound::Demand::operations). A case with only a few for each byte need not say.
    pub fn operations(self, operations: usize) -> Self {
        Self { operations, ..self }
    }

    fn array(mut self, array: Array) -> Self {
        self.arguments.push(Argument::Array(array));
        self
    }

    fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Array(array) => Some(array),
            Argument::Value(_) => None,
        })
    }

    /// Creates the buffers and writes the inputs.
    pub fn stage(self, session: &Session) -> Result<Staged> {
        let create = |array: &Array| match array.image {
            Some(shape) => shape.create(&session.context, sys::CL_MEM_READ_WRITE),
            None => Buffer::new(&session.context, sys::CL_MEM_READ_WRITE, array.size),
        };
        let buffers = self.arrays().map(create).collect::<Result<_, _>>()?;
        let staged = Staged { case: self, buffers };
        staged.initialize(session, |_| true)?;
        Ok(staged)
    }
}

/// A case with its buffers on the device.
pub struct Staged {
    case: Case,
    buffers: Vec<Buffer>,
}

impl Staged {
    pub fn range(&self) -> Range {
        self.case.range
    }

    /// The bytes that a launch must move at the least: each array once for reading and once for writing.
    pub fn traffic(&self) -> usize {
        let passes = |array: &Array| usize::from(array.initial.is_some()) + usize::from(array.expected.is_some());
        self.case.arrays().map(|array| array.size * passes(array)).sum()
    }

    pub fn operations(&self) -> usize {
        self.case.operations
    }

    pub fn bind(&self, kernel: &Kernel) -> Result<()> {
        let mut buffers = self.buffers.iter();
        for (index, argument) in (0..).zip(&self.case.arguments) {
            match argument {
                Argument::Value(value) => kernel.set_arg(index, &**value)?,
                Argument::Array(_) => kernel.set_arg(index, buffers.next().expect("each array has a buffer"))?,
            }
        }
        Ok(())
    }

    /// Undoes all launches so far.
    pub fn reset(&self, session: &Session) -> Result<()> {
        self.initialize(session, |array| array.expected.is_some())
    }

    fn initialize(&self, session: &Session, wanted: impl Fn(&Array) -> bool) -> Result<()> {
        for (array, buffer) in self.case.arrays().zip(&self.buffers).filter(|(array, _)| wanted(array)) {
            match (&array.initial, array.image) {
                (initial, Some(shape)) => session.with_scratch(array.size, |bytes| {
                    match initial {
                        Some(initial) => initial(bytes),
                        None => bytes.fill(0xff),
                    }
                    session.queue.write_image(buffer, [0; 3], shape.size, bytes)
                })?,
                (Some(initial), None) => session.with_scratch(array.size, |bytes| {
                    initial(bytes);
                    session.queue.write(buffer, 0, bytes)
                })?,
                // As a float this is not a number, so an element that is never written is never right.
                (None, None) => session.queue.fill(buffer, 0xffu8, 0, array.size)?,
            }
        }
        Ok(session.queue.finish()?)
    }

    /// Checks the results of the one launch since the last reset.
    pub fn verify(&self, session: &Session) -> Result<()> {
        for (index, (array, buffer)) in self.case.arrays().zip(&self.buffers).enumerate() {
            if let Some(expected) = &array.expected {
                session.with_scratch(array.size, |bytes| {
                    match array.image {
                        Some(shape) => session.queue.read_image(buffer, [0; 3], shape.size, bytes)?,
                        None => session.queue.read(buffer, 0, bytes)?,
                    }
                    expected(bytes, self.case.rigour).with_context(|| format!("array {index}"))
                })?;
            }
        }
        Ok(())
    }
}
