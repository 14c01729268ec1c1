//! `suspend` and `resume`: the brake in an incident, and the go-ahead.

mod mark;
mod resume;
mod suspend;
mod target;

pub use resume::Resume;
pub use suspend::Suspend;
pub use target::Target;
