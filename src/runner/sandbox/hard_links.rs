//! Has package managers copy from the verdicts' caches, where they would make hard links.
//!
//! An agent may later write the tree, and an edit to a linked file would change the cache too.

use super::furnishings::Furnishings;
use super::{Variables, variables};

const VARIABLES: [(&str, &str); 4] = [
    ("UV_LINK_MODE", "copy"),
    ("pnpm_config_package_import_method", "clone-or-copy"),
    ("CONDA_ALWAYS_COPY", "true"),
    ("MAMBA_ALWAYS_COPY", "true"),
];

/// The settings file of pnpm before version 11. Its variables were npm's too, which warns of them.
const PNPM_SETTINGS: &str = ".config/pnpm/rc";

pub fn turn_off(variables: &mut Variables, home: &mut Furnishings) {
    for (name, value) in VARIABLES {
        variables::set(variables, name, value);
    }
    home.add_line(PNPM_SETTINGS.as_ref(), "package-import-method=clone-or-copy");
}
