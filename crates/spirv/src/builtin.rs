//! Calls of OpenCL C's builtins, by the names that clang gives their overloads.

use ferrule_ir::{Place, Type, Value, space};

use crate::error::Result;
use crate::reader::Reader;
use crate::types::scalar_bits;

/// SPIR-V's integers have no sign, and OpenCL C's overloads do. For floats it makes no difference.
#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// A type of OpenCL C.
#[derive(Clone, PartialEq)]
pub enum CType<'c> {
    /// A scalar or a vector.
    Number(Type<'c>, Sign),
    Named(&'static str),
    Atomic(Box<CType<'c>>),
    /// With an address space, and the mangling of `const` or `volatile`.
    Qualified(u32, &'static str, Box<CType<'c>>),
    Pointer(Box<CType<'c>>),
    Void,
}

impl<'c> CType<'c> {
    pub fn number(ty: Type<'c>, sign: Sign) -> Self {
        Self::Number(ty, if ty.scalar().is_float() { Sign::Signed } else { sign })
    }

    /// Appends the Itanium mangling. `seen` holds the types that can be referred back to.
    fn mangle(&self, name: &mut String, seen: &mut Vec<Self>) {
        if let Some(index) = seen.iter().position(|earlier| earlier == self) {
            name.push('S');
            name.extend(
                index
                    .checked_sub(1)
                    .and_then(|digit| char::from_digit(digit as u32, 36))
                    .map(|c| c.to_ascii_uppercase()),
            );
            return name.push('_');
        }
        match self {
            Self::Void => return name.push('v'),
            &Self::Number(ty, sign) => {
                let code = scalar_row(ty.scalar(), sign).map_or("?", |(code, _)| code);
                let Some(lanes) = ty.lanes() else { return name.push_str(code) };
                *name += &format!("Dv{lanes}_{code}");
            }
            Self::Named(tag) => *name += &format!("{}{tag}", tag.len()),
            Self::Atomic(inner) => {
                name.push_str("U7_Atomic");
                inner.mangle(name, seen);
            }
            Self::Qualified(space, qualifiers, inner) => {
                if *space != space::GENERIC {
                    *name += &format!("U3AS{space}");
                }
                name.push_str(qualifiers);
                inner.mangle(name, seen);
            }
            Self::Pointer(inner) => {
                name.push('P');
                inner.mangle(name, seen);
            }
        }
        seen.push(self.clone());
    }
}

/// The mangling and the name of a scalar type.
fn scalar_row(ty: Type, sign: Sign) -> Option<(&'static str, &'static str)> {
    let either = |signed, unsigned| if sign == Sign::Signed { signed } else { unsigned };
    Some(match scalar_bits(ty) {
        16 if ty.is_float() => ("Dh", "half"),
        32 if ty.is_float() => ("f", "float"),
        64 if ty.is_float() => ("d", "double"),
        _ if !ty.is_int() => return None,
        1 => ("b", "bool"),
        8 => either(("c", "char"), ("h", "uchar")),
        16 => either(("s", "short"), ("t", "ushort")),
        32 => either(("i", "int"), ("j", "uint")),
        64 => either(("l", "long"), ("m", "ulong")),
        _ => return None,
    })
}

/// How OpenCL C spells a scalar or vector type: `uint4`.
pub fn type_name(ty: Type, sign: Sign) -> Option<String> {
    Some(format!("{}{}", scalar_row(ty.scalar(), sign)?.1, lanes_suffix(ty)))
}

/// The number that ends the names of a vector type and of the builtins that make one.
pub fn lanes_suffix(ty: Type) -> String {
    ty.lanes().map(|lanes| lanes.to_string()).unwrap_or_default()
}

/// An argument of a builtin.
#[derive(Clone)]
pub struct Arg<'c>(Value<'c>, CType<'c>);

impl<'c> Arg<'c> {
    pub fn number(value: Value<'c>, sign: Sign) -> Self {
        Self(value, CType::number(value.ty(), sign))
    }

    pub fn signed(value: Value<'c>) -> Self {
        Self::number(value, Sign::Signed)
    }

    pub fn unsigned(value: Value<'c>) -> Self {
        Self::number(value, Sign::Unsigned)
    }

    /// An enumeration or an event.
    pub fn named(value: Value<'c>, name: &'static str) -> Self {
        Self(value, CType::Named(name))
    }

    pub fn pointer(value: Value<'c>, pointee: CType<'c>) -> Self {
        Self::qualified(value, "", pointee)
    }

    pub fn const_pointer(value: Value<'c>, pointee: CType<'c>) -> Self {
        Self::qualified(value, "K", pointee)
    }

    pub fn atomic(value: Value<'c>, pointee: CType<'c>) -> Self {
        Self::qualified(value, "V", CType::Atomic(Box::new(pointee)))
    }

    fn qualified(value: Value<'c>, qualifiers: &'static str, pointee: CType<'c>) -> Self {
        let space = value.ty().space().unwrap_or(space::GENERIC);
        Self(value, CType::Pointer(Box::new(CType::Qualified(space, qualifiers, Box::new(pointee)))))
    }
}

impl<'c> Reader<'_, 'c> {
    pub fn builtin(&self, name: &str, result: Type<'c>, arguments: &[Arg<'c>]) -> Result<Value<'c>> {
        let (mut symbol, mut seen) = (format!("_Z{}{name}", name.len()), Vec::new());
        if arguments.is_empty() {
            symbol.push('v');
        }
        arguments.iter().for_each(|Arg(_, ty)| ty.mangle(&mut symbol, &mut seen));
        ensure!((self.is_builtin)(&symbol), "the device has no {name} for these operands ({symbol})");
        self.call_symbol(&symbol, result, &arguments.iter().map(|&Arg(value, _)| value).collect::<Vec<_>>())
    }

    /// Calls a builtin whose result depends only on its arguments and on which work-item asks.
    pub fn pure_builtin(&self, name: &str, result: Type<'c>, arguments: &[Arg<'c>]) -> Result<Value<'c>> {
        let call = self.builtin(name, result, arguments)?;
        call.called().mark_pure();
        Ok(call)
    }

    pub fn call_symbol(&self, symbol: &str, result: Type<'c>, arguments: &[Value<'c>]) -> Result<Value<'c>> {
        let ty = result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        Ok(self.builder.call(self.external(symbol, ty)?, arguments))
    }

    /// The function that the library or another module defines under this name.
    pub fn external(&self, symbol: &str, ty: Type<'c>) -> Result<Value<'c>> {
        let function = self.module.function(symbol).unwrap_or_else(|| self.new_function(symbol, ty));
        ensure!(function.value_type() == ty && function.name() == symbol, "{symbol:?} is used with two types");
        Ok(function)
    }

    /// Like every function of OpenCL C, it may hold a barrier and throws nothing.
    pub fn new_function(&self, name: &str, ty: Type<'c>) -> Value<'c> {
        let function = self.module.add_function(name, ty);
        function.add_attribute(Place::Function, "convergent", 0);
        function.add_attribute(Place::Function, "nounwind", 0);
        function
    }

    /// The library's name for a builtin that a producer left as an import, mangled for SPIR's address spaces.
    pub fn imported_name(&self, name: String) -> String {
        let renamed = name.replace("PU3AS4", "P").replace("PU3AS2", "PU3AS4");
        if (self.is_builtin)(&renamed) { renamed } else { name }
    }
}
