//! The command line.

use std::path::PathBuf;

use clap::Parser;

use crate::rows::{Row, Set, Tier};

/// Times two OpenCL platforms in turns, and checks every result. A ratio above 1 means that the subject is faster.
#[derive(Parser)]
#[command(version)]
pub struct Options {
    /// Run only rows whose names contain one of these, in which `*` stands for anything: a family (build, launch,
    /// memory, kernels), `saxpy`, `kernels/*/large`
    pub filters: Vec<String>,

    /// Leave out rows whose names contain this
    #[arg(long, value_name = "FILTER")]
    pub skip: Vec<String>,

    /// Part of a platform's name, or the path of a driver's library [default: the libferrule.so beside this program,
    /// or else Ferrule]
    #[arg(long, value_name = "PLATFORM")]
    pub subject: Option<String>,

    /// The platform to compare with, given in the same way
    #[arg(long, value_name = "PLATFORM", default_value = "NVIDIA")]
    pub baseline: String,

    /// Set a variable for the subject only
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub subject_env: Vec<(String, String)>,

    /// Set a variable for the baseline only
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub baseline_env: Vec<(String, String)>,

    /// The set that the rows are taken from
    #[arg(long, value_enum, default_value_t = Set::Main)]
    pub set: Set,

    /// Run a few rows of each family
    #[arg(long, conflicts_with = "full")]
    pub quick: bool,

    /// Add the rows that are usually left out, such as more sizes of transfers
    #[arg(long)]
    pub full: bool,

    /// Start the programs of all packaged rows before timing any, which saves time on a machine with many cores
    #[arg(long)]
    pub prepare_ahead: bool,

    /// Check the subject's results, with no baseline and no timing
    #[arg(long)]
    pub check: bool,

    /// The time to spread over the rows. Every row takes six rounds, however long that is [default: a fifth of a
    /// second a row]
    #[arg(long, value_name = "SECONDS")]
    pub budget: Option<u32>,

    /// How long the subject runs each plain kernel before it is timed, to let it specialise [default: 750 at the large
    /// size from source, and otherwise 0]
    #[arg(long, value_name = "MILLISECONDS")]
    pub warm_up: Option<u32>,

    /// How long one step of a row may take before it counts as a hang
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,

    /// Write the results here too, after each row
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,

    /// Run nothing, and print an SVG chart of the means in these JSON files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub chart: Option<Vec<PathBuf>>,

    /// List the rows instead of running them
    #[arg(long)]
    pub list: bool,

    /// Store every SPIR-V module beside this program, for a machine without the producers
    #[arg(long)]
    pub store_spirv: bool,

    #[arg(long, hide = true)]
    pub worker: bool,

    #[arg(long, hide = true)]
    pub errand: Option<String>,
}

impl Options {
    pub fn selects(&self, row: &Row) -> bool {
        let tier = match (self.quick, self.full) {
            (true, _) => Tier::Quick,
            (_, true) => Tier::Full,
            _ => Tier::Default,
        };
        let matches_any = |filters: &[String]| filters.iter().any(|filter| matches(&row.name, filter));
        row.set == self.set
            && row.tier <= tier
            && (self.filters.is_empty() || matches_any(&self.filters))
            && !matches_any(&self.skip)
    }
}

fn matches(name: &str, filter: &str) -> bool {
    filter.split('*').try_fold(name, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|parts| !parts.0.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn the_parts_of_a_filter_match_in_order() {
        assert!(matches("kernels/saxpy/large", "kernels/*/large") && matches("kernels/saxpy/large", "saxpy"));
        assert!(!matches("kernels/saxpy/large", "large*saxpy") && !matches("build/large/cold", "kernels/*/large"));
    }
}
