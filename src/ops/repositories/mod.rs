//! A board's repositories, as commands on this machine find them and add them.

mod add;
mod board_to_add_to;
mod description;
mod lookup;

pub use self::add::{AddOptions, AddedRepo, add, show_a_new_board};
pub(super) use self::description::describe_commands;
pub use self::lookup::{
    all, base_named, meant_by, names, of_a_card_in, of_the_clone, of_this_folder, usual_base,
};
