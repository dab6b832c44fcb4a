//! Lets a launch begin while the one before it ends, which saves a microsecond or more between the two.
//!
//! From Hopper on, a kernel can be started early if its first instruction waits for its predecessor's stores. That
//! orders only coherent loads, since the assembler may move the others above the wait. So a kernel that has any of those
//! is launched in the ordinary way.

const INCOHERENT_LOADS: [&str; 4] = [".nc", "ldu.", "tex.", "tld4."];
const WAIT: &str = "\tgriddepcontrol.wait;\n";

/// Follows the machine code of a kernel that waits, where the driver does not look.
pub const SIGN: &[u8] = b"waits for the launch before it";

/// The PTX of one kernel with the wait added, if it can have it.
pub fn with_wait(ptx: &[u8]) -> Option<Vec<u8>> {
    let ptx = str::from_utf8(ptx).ok()?;
    let architecture: u32 =
        ptx.split_once("\n.target sm_")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let (_, entry) = ptx.split_once(".entry ")?;
    let (_, body) = entry.split_once("\n{\n")?;
    let able =
        architecture >= 90 && !body.contains(".entry ") && !INCOHERENT_LOADS.iter().any(|load| ptx.contains(load));
    able.then(|| [&ptx[..ptx.len() - body.len()], WAIT, body].concat().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting(architecture: u32, body: &str) -> Option<String> {
        let ptx = format!("//\n.target sm_{architecture}\n.func f()\n{{\n}}\n.visible .entry k()\n{{\n{body}\n}}\n");
        with_wait(ptx.as_bytes()).map(|ptx| String::from_utf8(ptx).unwrap())
    }

    #[test]
    fn the_wait_comes_first_in_the_kernel() {
        let ptx = waiting(120, "ld.global.b32 %r1, [%rd1];").unwrap();
        assert!(
            ptx.ends_with("f()\n{\n}\n.visible .entry k()\n{\n\tgriddepcontrol.wait;\nld.global.b32 %r1, [%rd1];\n}\n")
        );
    }

    #[test]
    fn older_gpus_incoherent_loads_and_second_kernels_get_no_wait() {
        assert_eq!(waiting(89, "ret;"), None);
        for body in [
            "ld.global.nc.b32 %r1, [%rd1];",
            "ld.global.s32.nc %r1, [%rd1];",
            "tex.2d.v4.f32.s32",
            "}\n.entry other()\n{",
        ] {
            assert_eq!(waiting(90, body), None);
        }
    }
}
