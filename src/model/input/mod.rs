//! Reading and bounding what comes from outside.

pub mod document;
pub mod json_path;
pub mod limits;
