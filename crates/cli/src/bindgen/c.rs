//! Bindings against LLVM's C API.

use super::{Binding, byte_list};

const EMIT: &str = include_str!("emit.c");

/// The code and the header. Each function's name starts with `prefix`.
pub fn write(prefix: &str, bindings: &[Binding]) -> (String, String) {
    let signature = |binding: &Binding| {
        let parameters: String = binding.parameters.iter().map(|name| format!(", LLVMValueRef {name}")).collect();
        format!("LLVMValueRef {prefix}_{}(LLVMBuilderRef builder{parameters})", binding.name)
    };
    let declarations: String = bindings.iter().map(|binding| signature(binding) + ";\n").collect();
    let header = include_str!("header.h").replace("DECLARATIONS\n", &declarations);

    let definitions = bindings.iter().map(|binding| {
        let plain = |byte: u8| if byte.is_ascii_alphanumeric() || byte == b'_' { char::from(byte).into() } else { format!("\\{byte:03o}") };
        let symbol: String = binding.symbol.bytes().map(plain).collect();
        let arguments: String = binding.parameters.iter().map(|name| format!("{name}, ")).collect();
        format!(
            "\n{} {{\n  static const unsigned char bitcode[] = {{\n{}  }};\n  LLVMValueRef arguments[] = {{{arguments}NULL}};\n  \
            return emit(builder, \"{symbol}\", bitcode, sizeof bitcode, arguments, {});\n}}\n",
            signature(binding),
            byte_list(&binding.bitcode, "    "),
            binding.parameters.len(),
        )
    });
    (EMIT.to_owned() + &definitions.collect::<String>(), header)
}
