//! The build tools that Relay knows, and how to get each.

const PACKAGES: &str = "Install it with your system's package manager";

/// Each tool, with the next step for someone who lacks it.
const TOOLS: [(&str, &str); 20] = [
    ("bun", "Install it with `npm install -g bun`"),
    ("bundle", "Install Ruby, and run `gem install bundler`"),
    ("cargo", "Install Rust from https://rustup.rs"),
    ("cmake", PACKAGES),
    ("go", "Install it from https://go.dev/dl"),
    ("gradle", PACKAGES),
    ("java", "Install a JDK"),
    ("just", PACKAGES),
    ("make", PACKAGES),
    ("mix", "Install Elixir"),
    ("mvn", "Install Maven"),
    ("node", "Install Node.js"),
    ("npm", "Install Node.js"),
    ("npx", "Install Node.js"),
    ("pdm", "Install it with `pipx install pdm`"),
    ("pnpm", "Run `corepack enable` or `npm install -g pnpm`"),
    ("poetry", "Install it with `pipx install poetry`"),
    ("python3", PACKAGES),
    ("uv", "Install it with `pipx install uv`"),
    ("yarn", "Run `corepack enable` or `npm install -g yarn`"),
];

/// The next step for someone who lacks this program, if it is a known tool.
pub fn how_to_install(program: &str) -> Option<&'static str> {
    TOOLS.iter().find(|(name, _)| *name == program).map(|(_, step)| *step)
}
