//! The SPIR-V reader: on modules that are assembled here, and on what the packaged producers make of OpenCL C.

mod builtins;
mod constants;
mod damage;
mod instructions;
mod kernels;
mod linkage;
mod producers;
mod refusals;

use bytemuck::Pod;
use ferrule_client::Program;

use crate::support::{Rig, assemble};

/// A module with the common types, and a kernel `k` whose one argument, `%out`, is a buffer.
#[derive(Clone, Copy, Default)]
struct Module<'a> {
    /// Capabilities and extensions.
    needs: &'a str,
    /// Execution modes, names and decorations.
    annotations: &'a str,
    /// Types, constants, variables and other functions.
    declarations: &'a str,
    body: &'a str,
}

impl Module<'_> {
    fn assemble(self) -> Vec<u8> {
        let Self { needs, annotations, declarations, body } = self;
        let numbers = [("i8", "Int 8 0"), ("i16", "Int 16 0"), ("i32", "Int 32 0"), ("i64", "Int 64 0")];
        let numbers = numbers.iter().chain(&[("f16", "Float 16"), ("f32", "Float 32"), ("f64", "Float 64")]);
        let mut types = String::new();
        for (name, kind) in numbers {
            types += &format!("%{name} = OpType{kind} %{name}_ptr = OpTypePointer CrossWorkgroup %{name}\n");
            for lanes in [2, 3, 4, 8] {
                types += &format!("%{name}x{lanes} = OpTypeVector %{name} {lanes}\n");
                types += &format!("%{name}x{lanes}_ptr = OpTypePointer CrossWorkgroup %{name}x{lanes}\n");
            }
        }
        let small: String = (0..10).map(|number| format!("%n{number} = OpConstant %i32 {number}\n")).collect();
        let text = format!(
            "OpCapability Addresses OpCapability Kernel OpCapability Linkage OpCapability Vector16
            OpCapability Int8 OpCapability Int16 OpCapability Int64 OpCapability Float16 OpCapability Float64
            {needs}
            %std = OpExtInstImport \"OpenCL.std\"
            OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %k \"k\"
            {annotations}
            %void = OpTypeVoid %bool = OpTypeBool
            {types} {small}
            %kernel = OpTypeFunction %void %i32_ptr
            {declarations}
            %k = OpFunction %void None %kernel
            %out = OpFunctionParameter %i32_ptr
            %entry = OpLabel
            {body}
            OpReturn
            OpFunctionEnd"
        );
        assemble(&text, "spv1.6")
    }

    /// What one work-item leaves in a buffer that starts as `data`.
    fn run<T: Pod>(self, d: &Rig, data: &[T]) -> Vec<T> {
        run(d, &d.build_il(&self.assemble(), ""), data)
    }
}

fn run<T: Pod>(d: &Rig, program: &Program, data: &[T]) -> Vec<T> {
    let out = d.buffer(data);
    d.run(program, "k", 1, &[&out]);
    d.read(&out)
}

/// Instructions that store each `(type, id)` in the buffer, as its element of that type with the same index.
fn store(values: &[(&str, &str)]) -> String {
    let store = |(index, (ty, id))| format!("{} OpStore %to{index} %{id}\n", element(ty, index, &format!("to{index}")));
    values.iter().copied().enumerate().map(store).collect()
}

/// Instructions that make `%name` the address of an element of the buffer.
fn element(ty: &str, index: usize, name: &str) -> String {
    format!("%{name}_0 = OpBitcast %{ty}_ptr %out %{name} = OpPtrAccessChain %{ty}_ptr %{name}_0 %n{index}")
}
