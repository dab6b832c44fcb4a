//! Living in other people's processes, and across releases.

mod allocation;
mod calls;
mod cuda;
mod fixtures;
mod host;
mod life;
mod limits;
mod names;
mod neighbours;
mod process;
mod soak;
mod variants;
