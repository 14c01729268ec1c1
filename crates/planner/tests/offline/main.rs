//! The edge cases of selectors and variables. The plugin's tests cover the commands that are built on them.

mod selector;
mod variables;
