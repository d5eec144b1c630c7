//! The files in which tools keep their settings.

use crate::runner::sandbox::credentials::SettingsFormat;

/// The files that are copied into a home, each with the variables that name another in its place.
pub const COPIED: &[(&str, SettingsFormat, &[&str])] = &[
    (".npmrc", SettingsFormat::Lines, &["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"]),
    (".yarnrc", SettingsFormat::Lines, &[]),
    (".yarnrc.yml", SettingsFormat::Lines, &[]),
    (".config/pnpm/rc", SettingsFormat::Lines, &[]),
    (".bunfig.toml", SettingsFormat::Lines, &[]),
    (".pip/pip.conf", SettingsFormat::Lines, &[]),
    (".config/pip/pip.conf", SettingsFormat::Lines, &["PIP_CONFIG_FILE"]),
    (".config/uv/uv.toml", SettingsFormat::Lines, &["UV_CONFIG_FILE"]),
    (".cargo/config.toml", SettingsFormat::Lines, &[]),
    (".cargo/config", SettingsFormat::Lines, &[]),
    (".config/go/env", SettingsFormat::Lines, &["GOENV"]),
    (".m2/settings.xml", SettingsFormat::Maven, &[]),
    (".m2/toolchains.xml", SettingsFormat::Maven, &[]),
    (".gradle/gradle.properties", SettingsFormat::GradleProperties, &[]),
    (".gradle/init.gradle", SettingsFormat::Lines, &[]),
    (".gradle/init.gradle.kts", SettingsFormat::Lines, &[]),
    (".bundle/config", SettingsFormat::Bundler, &["BUNDLE_USER_CONFIG"]),
    (".gemrc", SettingsFormat::Lines, &[]),
    (".condarc", SettingsFormat::Lines, &["CONDARC"]),
    (".mambarc", SettingsFormat::Lines, &["MAMBARC"]),
    (".config/conda/.condarc", SettingsFormat::Lines, &[]),
    (".conda/.condarc", SettingsFormat::Lines, &[]),
    (".tool-versions", SettingsFormat::Plain, &[]),
    (".asdfrc", SettingsFormat::Lines, &["ASDF_CONFIG_FILE"]),
    (".config/mise/config.toml", SettingsFormat::Lines, &["MISE_GLOBAL_CONFIG_FILE"]),
    (".config/mise/mise.toml", SettingsFormat::Lines, &[]),
    (".config/nix/nix.conf", SettingsFormat::Lines, &[]),
];

/// The folders each of whose files is copied too.
pub const COPIED_FOLDERS: [&str; 2] = [".gradle/init.d", ".config/mise/conf.d"];

/// The files that tools look for in each folder above a project.
///
/// Trees lie below the real home, so a tool sees these there, and may fail if it cannot read one.
pub const FOUND_ABOVE_A_TREE: &[(&str, SettingsFormat)] = &[
    (".cargo/config.toml", SettingsFormat::Lines),
    (".cargo/config", SettingsFormat::Lines),
    (".npmrc", SettingsFormat::Lines),
    (".yarnrc", SettingsFormat::Lines),
    (".yarnrc.yml", SettingsFormat::Lines),
    (".asdfrc", SettingsFormat::Lines),
    ("mise.toml", SettingsFormat::Lines),
    (".mise.toml", SettingsFormat::Lines),
    ("uv.toml", SettingsFormat::Lines),
    ("pyproject.toml", SettingsFormat::Lines),
    ("setup.cfg", SettingsFormat::Lines),
    ("tox.ini", SettingsFormat::Lines),
    ("pytest.ini", SettingsFormat::Lines),
    (".editorconfig", SettingsFormat::Plain),
    (".gitignore", SettingsFormat::Plain),
    (".ignore", SettingsFormat::Plain),
    (".tool-versions", SettingsFormat::Plain),
    (".python-version", SettingsFormat::Plain),
    (".node-version", SettingsFormat::Plain),
    (".nvmrc", SettingsFormat::Plain),
    (".ruby-version", SettingsFormat::Plain),
    (".java-version", SettingsFormat::Plain),
    (".go-version", SettingsFormat::Plain),
    ("rust-toolchain", SettingsFormat::Plain),
    ("rust-toolchain.toml", SettingsFormat::Plain),
    ("rustfmt.toml", SettingsFormat::Plain),
    (".rustfmt.toml", SettingsFormat::Plain),
    ("clippy.toml", SettingsFormat::Plain),
    (".clippy.toml", SettingsFormat::Plain),
    ("Cargo.toml", SettingsFormat::Plain),
    ("go.work", SettingsFormat::Plain),
    ("package.json", SettingsFormat::Plain),
    ("tsconfig.json", SettingsFormat::Plain),
    (".browserslistrc", SettingsFormat::Plain),
    (".prettierrc", SettingsFormat::Plain),
    (".prettierrc.json", SettingsFormat::Plain),
    (".eslintrc", SettingsFormat::Plain),
    (".eslintrc.json", SettingsFormat::Plain),
    ("ruff.toml", SettingsFormat::Plain),
    (".ruff.toml", SettingsFormat::Plain),
    (".rubocop.yml", SettingsFormat::Plain),
    (".clang-format", SettingsFormat::Plain),
];

/// The files in a toolchain's own folder that may hold a credential. A `*` stands for each child.
pub const IN_A_TOOLCHAIN: &[(&str, SettingsFormat)] = &[
    (".condarc", SettingsFormat::Lines),
    ("condarc", SettingsFormat::Lines),
    ("condarc.d/*", SettingsFormat::Lines),
    (".mambarc", SettingsFormat::Lines),
    ("envs/*/.condarc", SettingsFormat::Lines),
    ("conda-meta/history", SettingsFormat::Plain),
    ("envs/*/conda-meta/history", SettingsFormat::Plain),
    ("pip.conf", SettingsFormat::Lines),
    ("envs/*/pip.conf", SettingsFormat::Lines),
    ("versions/*/pip.conf", SettingsFormat::Lines),
    ("etc/npmrc", SettingsFormat::Lines),
    ("installation/etc/npmrc", SettingsFormat::Lines),
    ("versions/*/etc/npmrc", SettingsFormat::Lines),
    ("versions/node/*/etc/npmrc", SettingsFormat::Lines),
    ("tools/image/node/*/etc/npmrc", SettingsFormat::Lines),
    ("etc/homebrew/brew.env", SettingsFormat::Lines),
    // Volta's mirrors.
    ("hooks.json", SettingsFormat::Lines),
    // rbenv's variables.
    ("vars", SettingsFormat::Lines),
];

/// The files that hold nothing but credentials for registries.
pub const NEVER_COPIED: [&str; 3] = [".cargo/credentials.toml", ".cargo/credentials", ".netrc"];
