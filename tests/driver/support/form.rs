//! The forms in which a kernel reaches the driver: its source, or what a producer made of that.

use std::{env, fmt};

use ferrule_client::Program;

use super::{Child, Producer, Rig, child, spirv};

/// Tells a child to use SPIR-V.
const FROM_SPIRV: &str = "FERRULE_TEST_CHILD_FROM_SPIRV";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Source,
    Spirv(Producer),
}

impl Form {
    pub fn both(producer: Producer) -> [Self; 2] {
        [Self::Source, Self::Spirv(producer)]
    }

    /// The options that start with `--spirv-` or `-f` are for a producer alone, and Ferrule's own are for the build.
    #[track_caller]
    pub fn build(self, d: &Rig, source: &str, options: &str) -> Program {
        let without = |starts: &[&str]| {
            let kept = options.split(' ').filter(|option| !starts.iter().any(|start| option.starts_with(start)));
            Vec::from_iter(kept).join(" ")
        };
        let for_build = without(&["--spirv-", "-f"]);
        match self {
            Self::Source => d.build(source, &for_build),
            Self::Spirv(producer) => d.build_il(&spirv(producer, source, &without(&["-cl-ferrule-"])), &for_build),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source => write!(formatter, "from source"),
            Self::Spirv(producer) => write!(formatter, "from the SPIR-V of {producer}"),
        }
    }
}

/// A [`child`] for the source and another for the producer's SPIR-V, so that each form has a log of its own.
#[track_caller]
pub fn child_per_form(producer: Producer, body: impl FnOnce(Form)) -> impl Iterator<Item = Child> {
    let forms = Form::both(producer);
    let own = forms[usize::from(env::var_os(FROM_SPIRV).is_some())];
    // Both are declared at the caller's place, so either process runs the first one's body.
    let (from_source, mut from_spirv) = (child(|| body(own)), child(|| unreachable!()));
    from_spirv.env(FROM_SPIRV, "1");
    // The test runner shows this only for a test that fails.
    forms.into_iter().zip([from_source, from_spirv]).inspect(|(form, _)| println!("{form}:")).map(|(_, child)| child)
}
