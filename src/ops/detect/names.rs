//! What a folder's name says of the projects in it.

/// Folders whose projects only serve tests or documents, and are not worth a mention.
const FIXTURE_FOLDERS: &str = "test tests __tests__ spec testdata fixtures vendor third_party third-party \
                        node_modules template templates doc docs";
/// Folders whose projects go with the product and are not part of it, or need a device or a server.
const SIDE_FOLDERS: &str = "documentation website example examples sample samples demo demos \
                           playground bench benches benchmark benchmarks fuzz e2e integration script \
                           scripts ci contrib android ios";

pub fn is_for_fixtures(folder: &str) -> bool {
    folder.split('/').any(|name| name.starts_with(['.', '_']) || is_one_of(name, FIXTURE_FOLDERS))
}

/// The outermost of [`SIDE_FOLDERS`] that a folder is in.
pub fn side_folder_around(folder: &str) -> Option<String> {
    let names: Vec<_> = folder.split('/').collect();
    let last = names.iter().position(|name| is_one_of(name, SIDE_FOLDERS))?;
    Some(names[..=last].join("/"))
}

/// Whether a folder can hold a part of the product.
pub fn is_of_the_product(folder: &str) -> bool {
    !is_for_fixtures(folder) && side_folder_around(folder).is_none()
}

/// Whether a name is among those of a list with spaces between them, in any case.
pub fn is_one_of(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|other| other.eq_ignore_ascii_case(name))
}
