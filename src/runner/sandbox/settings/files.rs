//! The files in which tools keep their settings.

use crate::runner::sandbox::credentials::Format;

/// The files that are copied into a home, each with the variables that name another in its place.
pub const COPIED: &[(&str, Format, &[&str])] = &[
    (".npmrc", Format::Lines, &["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"]),
    (".yarnrc", Format::Lines, &[]),
    (".yarnrc.yml", Format::Lines, &[]),
    (".config/pnpm/rc", Format::Lines, &[]),
    (".bunfig.toml", Format::Lines, &[]),
    (".pip/pip.conf", Format::Lines, &[]),
    (".config/pip/pip.conf", Format::Lines, &["PIP_CONFIG_FILE"]),
    (".config/uv/uv.toml", Format::Lines, &["UV_CONFIG_FILE"]),
    (".cargo/config.toml", Format::Lines, &[]),
    (".cargo/config", Format::Lines, &[]),
    (".config/go/env", Format::Lines, &["GOENV"]),
    (".m2/settings.xml", Format::Maven, &[]),
    (".m2/toolchains.xml", Format::Maven, &[]),
    (".gradle/gradle.properties", Format::GradleProperties, &[]),
    (".gradle/init.gradle", Format::Lines, &[]),
    (".gradle/init.gradle.kts", Format::Lines, &[]),
    (".bundle/config", Format::Bundler, &["BUNDLE_USER_CONFIG"]),
    (".gemrc", Format::Lines, &[]),
    (".condarc", Format::Lines, &["CONDARC"]),
    (".mambarc", Format::Lines, &["MAMBARC"]),
    (".config/conda/.condarc", Format::Lines, &[]),
    (".conda/.condarc", Format::Lines, &[]),
    (".tool-versions", Format::Plain, &[]),
    (".asdfrc", Format::Lines, &["ASDF_CONFIG_FILE"]),
    (".config/mise/config.toml", Format::Lines, &["MISE_GLOBAL_CONFIG_FILE"]),
    (".config/mise/mise.toml", Format::Lines, &[]),
    (".config/nix/nix.conf", Format::Lines, &[]),
];

/// The folders each of whose files is copied too.
pub const COPIED_FOLDERS: [&str; 2] = [".gradle/init.d", ".config/mise/conf.d"];

/// The files that tools look for in each folder above a project.
///
/// Trees lie below the real home, so a tool sees these there, and may fail if it cannot read one.
pub const FOUND_FROM_BELOW: &[(&str, Format)] = &[
    (".cargo/config.toml", Format::Lines),
    (".cargo/config", Format::Lines),
    (".npmrc", Format::Lines),
    (".yarnrc", Format::Lines),
    (".yarnrc.yml", Format::Lines),
    (".asdfrc", Format::Lines),
    ("mise.toml", Format::Lines),
    (".mise.toml", Format::Lines),
    ("uv.toml", Format::Lines),
    ("pyproject.toml", Format::Lines),
    ("setup.cfg", Format::Lines),
    ("tox.ini", Format::Lines),
    ("pytest.ini", Format::Lines),
    (".editorconfig", Format::Plain),
    (".gitignore", Format::Plain),
    (".ignore", Format::Plain),
    (".tool-versions", Format::Plain),
    (".python-version", Format::Plain),
    (".node-version", Format::Plain),
    (".nvmrc", Format::Plain),
    (".ruby-version", Format::Plain),
    (".java-version", Format::Plain),
    (".go-version", Format::Plain),
    ("rust-toolchain", Format::Plain),
    ("rust-toolchain.toml", Format::Plain),
    ("rustfmt.toml", Format::Plain),
    (".rustfmt.toml", Format::Plain),
    ("clippy.toml", Format::Plain),
    (".clippy.toml", Format::Plain),
    ("Cargo.toml", Format::Plain),
    ("go.work", Format::Plain),
    ("package.json", Format::Plain),
    ("tsconfig.json", Format::Plain),
    (".browserslistrc", Format::Plain),
    (".prettierrc", Format::Plain),
    (".prettierrc.json", Format::Plain),
    (".eslintrc", Format::Plain),
    (".eslintrc.json", Format::Plain),
    ("ruff.toml", Format::Plain),
    (".ruff.toml", Format::Plain),
    (".rubocop.yml", Format::Plain),
    (".clang-format", Format::Plain),
];

/// The files in a toolchain's own folder that may hold a credential. A `*` stands for each child.
pub const IN_A_TOOLCHAIN: &[(&str, Format)] = &[
    (".condarc", Format::Lines),
    ("condarc", Format::Lines),
    ("condarc.d/*", Format::Lines),
    (".mambarc", Format::Lines),
    ("envs/*/.condarc", Format::Lines),
    ("conda-meta/history", Format::Plain),
    ("envs/*/conda-meta/history", Format::Plain),
    ("pip.conf", Format::Lines),
    ("envs/*/pip.conf", Format::Lines),
    ("versions/*/pip.conf", Format::Lines),
    ("etc/npmrc", Format::Lines),
    ("installation/etc/npmrc", Format::Lines),
    ("versions/*/etc/npmrc", Format::Lines),
    ("versions/node/*/etc/npmrc", Format::Lines),
    ("tools/image/node/*/etc/npmrc", Format::Lines),
    ("etc/homebrew/brew.env", Format::Lines),
    // Volta's mirrors.
    ("hooks.json", Format::Lines),
    // rbenv's variables.
    ("vars", Format::Lines),
];

/// The files that hold nothing but credentials for registries.
pub const NEVER_COPIED: [&str; 3] = [".cargo/credentials.toml", ".cargo/credentials", ".netrc"];
