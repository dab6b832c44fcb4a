//! What users write: build options, `printf`'s formats, settings and the names of architectures.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use ferrule_format::Architecture;
use ferrule_format::printf::{self, Call, Formats, Operand};
use ferrule_format::protocol::{Action, Cause};
use ferrule_settings::{Settings, VARIABLES};

use crate::options::Options;

/// The input is a text, and after a NUL the arguments for when it is a format.
pub fn check(bytes: &[u8]) {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let (text, arguments) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    options(bytes);
    format(text, arguments);
    Settings::read(|_| Some(OsStr::from_bytes(text).into()), |complaint| assert!(complaint.starts_with("FERRULE_")));
    if let Ok(architecture) = String::from_utf8_lossy(text).parse::<Architecture>() {
        assert_eq!(architecture.to_string().as_bytes(), text);
    }
}

fn options(text: &[u8]) {
    for action in [Action::Build, Action::Compile, Action::Link] {
        match Options::parse(text, action) {
            // These words reach clang, where any other option could load a plug-in or write a file.
            Ok(options) => {
                assert!(options.preprocessor.iter().all(|word| matches!(word[..], [b'-', b'D' | b'U' | b'I', _, ..])));
                assert!(options.warnings.iter().all(|word| word.starts_with("-w") || word.starts_with("-W")));
                assert!(options.preprocessor.iter().all(|word| !word.contains(&0)));
            }
            Err(failure) => assert!(failure.cause == Cause::Options && failure.log.starts_with("error: ")),
        }
    }
}

/// `arguments` has a byte for the type of each of up to four operands, another NUL, and then what a kernel wrote.
fn format(text: &[u8], arguments: &[u8]) {
    let mut parts = arguments.splitn(2, |&byte| byte == 0);
    let operand = |&byte: &u8| match byte >> 6 {
        0 => Operand::Text,
        1 => Operand::Literal(text.to_vec().into()),
        kind => Operand::Numbers { float: kind == 3, size: byte >> 2 & 15, lanes: byte & 3 },
    };
    let operands = parts.next().unwrap_or_default().iter().take(4).map(operand);
    let operands: Vec<_> = [Operand::Literal(text.to_vec().into())].into_iter().chain(operands).collect();
    let calls = vec![Call { operands: operands.clone() }, Call { operands: operands[1..].to_vec() }];
    let records = parts.next().unwrap_or_default();
    Formats { calls }.render(&records[..records.len().min(128)]);

    let printed = Formats { calls: vec![Call { operands: operands[..1].to_vec() }] }.render(&[0; printf::WORD]);
    assert!(printed == text || text.windows(2).any(|pair| pair == b"%%"), "with no arguments, a format prints itself");
    assert!(printf::string_limits(text).len() <= text.len() / 2);
}

pub fn seeds() -> Vec<Vec<u8>> {
    let texts = [
        r#"-I"a dir" -I other\ dir -D SUM="1 + 2" -DNAME=\"x\" -UA -w -Werror -Wno-unused -g"#,
        "-cl-std=CL3.0 -cl-fast-relaxed-math -cl-opt-disable -cl-mad-enable -cl-uniform-work-group-size",
        "-cl-nv-maxrregcount=40 -cl-nv-opt-level 3 -cl-nv-arch sm_90 -cl-ferrule-reproducible",
        "-cl-single-precision-constant -cl-fp32-correctly-rounded-divide-sqrt -cl-no-signed-zeros",
        "-create-library -enable-link-options -cl-finite-math-only -cl-unsafe-math-optimizations",
        "sm_90a",
    ];
    let formats =
        [("%+08.3d %#v2hhx %c %p", [0x91, 0x86, 0x85, 0xa1]), ("%f %.0e %#G %9.4a", [0xd1, 0xc9, 0xe1, 0xe1])];
    let formats = formats.into_iter().chain([("%-5.3s|%s|%lo|%u%%", [0x01, 0x41, 0xa1, 0x91])]);
    let record = [0, 2, 0x3ff8_0000_3fc0_3c00, u64::MAX, 1].map(u64::to_le_bytes).concat();
    let texts = texts.into_iter().chain(VARIABLES.iter().map(|variable| variable.default)).map(Vec::from);
    texts.chain(formats.map(|(text, types)| [text.as_bytes(), &[0], &types, &[0], &record].concat())).collect()
}
