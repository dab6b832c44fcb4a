//! Images and samplers.
//!
//! Both are pointers in the dialect. A sampled image is the pair of them.

use ferrule_ir::{Opcode, Type, Value, space};
use spirv::{AccessQualifier, Dim, ImageOperands, Op};

use super::Outcome;
use super::group::block_function;
use crate::builtin::{Arg, Sign};
use crate::error::Result;
use crate::reader::{Id, Inst, Reader};
use crate::types::{Class, scalar_bits};

/// What the values of `cl_channel_order` and `cl_channel_type` exceed SPIR-V's by.
const FIRST_ORDER: u32 = 0x10B0;
const FIRST_DATA_TYPE: u32 = 0x10D0;

/// An image type of OpenCL C.
#[derive(Clone, Copy)]
pub struct ImageType {
    /// Its name without `_t`, and clang's tags for it when read-only, write-only and read-write.
    names: [&'static str; 4],
    access: AccessQualifier,
    /// The axes that are sampled.
    axes: u32,
    arrayed: bool,
}

macro_rules! names {
    ($name:literal) => {
        [$name, concat!("ocl_", $name, "_ro"), concat!("ocl_", $name, "_wo"), concat!("ocl_", $name, "_rw")]
    };
}

impl ImageType {
    /// From an `OpTypeImage`.
    pub fn of(inst: &Inst) -> Result<Self> {
        ensure!(inst.word(5)? == 0, "multisampled images are not supported");
        let (dimensions, depth, arrayed) = (enumerant!(Dim, inst.word(2)?)?, inst.word(3)? == 1, inst.word(4)? == 1);
        let (names, axes) = match (dimensions, depth, arrayed) {
            (Dim::Dim1D, false, false) => (names!("image1d"), 1),
            (Dim::Dim1D, false, true) => (names!("image1d_array"), 1),
            (Dim::DimBuffer, false, false) => (names!("image1d_buffer"), 1),
            (Dim::Dim2D, false, false) => (names!("image2d"), 2),
            (Dim::Dim2D, false, true) => (names!("image2d_array"), 2),
            (Dim::Dim2D, true, false) => (names!("image2d_depth"), 2),
            (Dim::Dim2D, true, true) => (names!("image2d_array_depth"), 2),
            (Dim::Dim3D, false, false) => (names!("image3d"), 3),
            _ => fail!("OpenCL has no such type of image"),
        };
        let access = enumerant!(AccessQualifier, inst.word(8).unwrap_or(AccessQualifier::ReadOnly as u32))?;
        Ok(Self { names, access, axes, arrayed })
    }

    pub fn name(&self) -> String {
        format!("{}_t", self.names[0])
    }

    pub fn qualifier(&self) -> &'static str {
        ["read_only", "write_only", "read_write"][self.access as usize]
    }

    fn is_depth(&self) -> bool {
        self.names[0].ends_with("depth")
    }

    fn argument<'c>(&self, image: Value<'c>) -> Arg<'c> {
        Arg::named(image, self.names[1 + self.access as usize])
    }
}

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    let (builder, context) = (&reader.builder, reader.context);
    Ok(Outcome::Result(match inst.op {
        Op::SampledImage => {
            let (image, sampler) = (reader.image(inst, 2)?.0, reader.operand_as(inst, 3, reader.sampler_type())?);
            builder.insert_field(builder.insert_field(reader.sampled_image_type().poison(), image, 0), sampler, 1)
        }
        Op::Image => reader.sampled_image(inst)?.0,
        Op::ImageSampleExplicitLod => {
            let (image, ty, sampler) = reader.sampled_image(inst)?;
            reader.read_image(inst, image, ty, Some(sampler))?
        }
        Op::ImageRead | Op::ImageFetch => {
            let (image, ty) = reader.image(inst, 2)?;
            reader.read_image(inst, image, ty, None)?
        }
        Op::ImageWrite => {
            reader.check_image_operands(inst, 3)?;
            let ((image, ty), texel) = (reader.image(inst, 0)?, reader.operand(inst, 2, Class::Numbers)?);
            let texel = reader.with_lanes(texel, if ty.is_depth() { 1 } else { 4 });
            let arguments = [ty.argument(image), reader.coordinate(inst, 1, ty)?, Arg::signed(texel)];
            reader.builtin(&format!("write_image{}", suffix(texel.ty())), context.void(), &arguments)?;
            return Ok(Outcome::Done);
        }
        Op::SubgroupImageBlockReadINTEL => {
            let ((image, ty), words) = (reader.image(inst, 2)?, reader.result(inst, Class::Ints)?);
            let arguments = [ty.argument(image), reader.coordinate(inst, 3, ty)?];
            reader.builtin(&block_function("read", words), words, &arguments)?
        }
        Op::SubgroupImageBlockWriteINTEL => {
            let ((image, ty), words) = (reader.image(inst, 0)?, reader.operand(inst, 2, Class::Ints)?);
            let arguments = [ty.argument(image), reader.coordinate(inst, 1, ty)?, Arg::unsigned(words)];
            reader.builtin(&block_function("write", words.ty()), context.void(), &arguments)?;
            return Ok(Outcome::Done);
        }
        Op::ImageQueryFormat => reader.query_code(inst, "channel_data_type", FIRST_DATA_TYPE)?,
        Op::ImageQueryOrder => reader.query_code(inst, "channel_order", FIRST_ORDER)?,
        Op::ImageQuerySize | Op::ImageQuerySizeLod => reader.query_size(inst)?,
        _ => return Ok(Outcome::Foreign),
    }))
}

/// An image's format decides whether its integers are signed, so the builtins for `int` serve for both.
fn suffix(texel: Type) -> &'static str {
    match texel.scalar() {
        scalar if scalar.is_int() => "i",
        scalar if scalar_bits(scalar) == 16 => "h",
        _ => "f",
    }
}

impl<'c> Reader<'_, 'c> {
    pub fn sampler_type(&self) -> Type<'c> {
        self.context.pointer(space::CONSTANT)
    }

    pub fn sampled_image_type(&self) -> Type<'c> {
        self.context.structure(&[self.context.pointer(space::GLOBAL), self.sampler_type()])
    }

    /// The value of an `OpConstantSampler`, which is its `CLK_` bits.
    pub fn constant_sampler(&self, inst: &Inst) -> Result<Value<'c>> {
        let addressing = enumerant!(SamplerAddressingMode, inst.word(2)?)? as u64;
        let filter = enumerant!(SamplerFilterMode, inst.word(4)?)? as u64;
        let bits = u64::from(inst.word(3)? != 0) | addressing << 1 | 0x10 << filter;
        Ok(self.builder.cast(Opcode::LLVMIntToPtr, self.context.i64(bits), self.sampler_type()))
    }

    fn image_type(&self, id: Id) -> Result<ImageType> {
        let declaration = self.type_info(id)?.declaration;
        ensure!(declaration.op == Op::TypeImage, "the type %{id} is not an image");
        ImageType::of(&declaration)
    }

    fn image(&self, inst: &Inst, index: usize) -> Result<(Value<'c>, ImageType)> {
        let typed = self.typed(inst.word(index)?)?;
        Ok((typed.value, self.image_type(typed.ty)?))
    }

    /// The image of the first operand, its type, and its sampler.
    fn sampled_image(&self, inst: &Inst) -> Result<(Value<'c>, ImageType, Value<'c>)> {
        let typed = self.typed(inst.word(2)?)?;
        let declaration = self.type_info(typed.ty)?.declaration;
        ensure!(declaration.op == Op::TypeSampledImage, "the type %{} is not a sampled image", typed.ty);
        let [image, sampler] = [0, 1].map(|field| self.builder.extract_field(typed.value, field));
        Ok((image, self.image_type(declaration.word(1)?)?, sampler))
    }

    /// There are no mipmaps, so any level of detail is the first.
    fn check_image_operands(&self, inst: &Inst, index: usize) -> Result<()> {
        let harmless =
            ImageOperands::LOD | ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND | ImageOperands::NONTEMPORAL;
        let others = inst.word(index).unwrap_or(0) & !harmless.bits();
        ensure!(others == 0, "the image operands {others:#x} are not supported");
        Ok(())
    }

    fn coordinate(&self, inst: &Inst, index: usize, ty: ImageType) -> Result<Arg<'c>> {
        let (given, needed) = (self.operand(inst, index, Class::Numbers)?, ty.axes + u32::from(ty.arrayed));
        ensure!(given.ty().lanes().unwrap_or(1) >= needed, "the coordinate has fewer than {needed} components");
        Ok(Arg::number(self.with_lanes(given, needed.next_power_of_two()), Sign::Signed))
    }

    fn read_image(
        &self,
        inst: &Inst,
        image: Value<'c>,
        ty: ImageType,
        sampler: Option<Value<'c>>,
    ) -> Result<Value<'c>> {
        self.check_image_operands(inst, 4)?;
        let result = self.result(inst, Class::Numbers)?;
        ensure!(
            matches!(scalar_bits(result.scalar()), 16 | 32) && result.scalar() != self.context.int(16),
            "a texel cannot be {result:?}"
        );
        let texel = if ty.is_depth() { result.scalar() } else { result.scalar().vector(4) };
        let sampler = sampler.map(|sampler| Arg::named(sampler, "ocl_sampler"));
        let arguments = [Some(ty.argument(image)), sampler, Some(self.coordinate(inst, 3, ty)?)];
        let arguments = Vec::from_iter(arguments.into_iter().flatten());
        let read = self.builtin(&format!("read_image{}", suffix(texel)), texel, &arguments)?;
        Ok(self.with_lanes(read, result.lanes().unwrap_or(1)))
    }

    fn query(&self, inst: &Inst, name: &str, bits: u32) -> Result<Value<'c>> {
        let (image, ty) = self.image(inst, 2)?;
        let answer = self.pure_builtin(&format!("get_image_{name}"), self.context.int(bits), &[ty.argument(image)])?;
        Ok(self.builder.resize(answer, self.result(inst, Class::Ints)?.scalar(), false))
    }

    fn query_code(&self, inst: &Inst, name: &str, first: u32) -> Result<Value<'c>> {
        let code = self.query(inst, name, 32)?;
        Ok(self.builder.sub(code, code.ty().constant(first.into())))
    }

    fn query_size(&self, inst: &Inst) -> Result<Value<'c>> {
        let (ty, result) = (self.image(inst, 2)?.1, self.result(inst, Class::Ints)?);
        let axes = [("width", 32), ("height", 32), ("depth", 32)].into_iter().take(ty.axes as usize);
        let sizes =
            axes.chain(ty.arrayed.then_some(("array_size", 64))).map(|(name, bits)| self.query(inst, name, bits));
        Ok(self.assemble(&sizes.collect::<Result<Vec<_>>>()?, result.lanes().unwrap_or(1)))
    }

    /// The first components of a scalar or vector, with zeros after them if it has too few.
    fn with_lanes(&self, value: Value<'c>, lanes: u32) -> Value<'c> {
        match value.ty().lanes() {
            None => self.assemble(&[value], lanes),
            Some(own) if own == lanes && lanes > 1 => value,
            Some(own) => {
                let parts = (0..own.min(lanes)).map(|lane| self.builder.extract_lane(value, self.context.i32(lane)));
                self.assemble(&Vec::from_iter(parts), lanes)
            }
        }
    }

    /// `parts` must not be empty. One lane is a scalar.
    fn assemble(&self, parts: &[Value<'c>], lanes: u32) -> Value<'c> {
        if lanes == 1 {
            return parts[0];
        }
        (0..lanes).zip(parts).fold(parts[0].ty().vector(lanes).zero(), |vector, (lane, &part)| {
            self.builder.insert_lane(vector, part, self.context.i32(lane))
        })
    }
}
