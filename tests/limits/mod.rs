//! Input at each limit and past it, and random input to the parsers that are Relay's own.

mod edges;
mod fuzz;
mod load;
