//! Bindings against inkwell.

use super::{Binding, byte_list};

const EMIT: &str = include_str!("emit.rs.in");

pub fn write(bindings: &[Binding]) -> String {
    let definitions = bindings.iter().map(|Binding { name, parameters, symbol, bitcode }| {
        let declared: String = parameters.iter().map(|name| format!(", {name}: impl BasicValue<'c>")).collect();
        let arguments: Vec<_> = parameters.iter().map(|name| format!("{name}.as_basic_value_enum()")).collect();
        format!(
            "\n#[allow(non_snake_case, clippy::too_many_arguments)]\n#[rustfmt::skip]\n\
            pub fn {name}<'c>(builder: &Builder<'c>, module: &Module<'c>{declared}) -> Result<CallSiteValue<'c>, String> {{\n    \
            let bitcode = &[\n{}    ];\n    emit(builder, module, {symbol:?}, bitcode, &[{}])\n}}\n",
            byte_list(bitcode, "        "),
            arguments.join(", "),
        )
    });
    EMIT.to_owned() + &definitions.collect::<String>()
}
