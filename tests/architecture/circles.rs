//! No files import each other in a circle.
//!
//! A file imports the file that defines an item which it names. Declaring a module, or passing its
//! items on with `pub use`, is not an import.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use super::{files, folder};

/// For each file, the files that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The path of a module or an item, such as `["board", "cards"]`.
type RustPath = Vec<String>;

/// What one Rust file names.
#[derive(Default)]
struct Module {
    /// What each name that a `use` brings in stands for.
    bindings: BTreeMap<String, RustPath>,
    /// The paths in its code, and in those of its `use` lines that are not `pub`.
    mentions: BTreeSet<RustPath>,
}

#[test]
fn no_rust_files_import_each_other_in_a_circle() {
    let root = folder("src");
    let mut sources = Vec::new();
    for (path, code) in files(&root, "rs") {
        sources.push((module_path(path.strip_prefix(&root).unwrap()), code));
    }
    assert_no_circles(&rust_imports(&sources));
}

#[test]
fn no_scripts_import_each_other_in_a_circle() {
    let import = Regex::new(r"(?:from|import) '\./([^']+)'").unwrap();
    let mut imports = Imports::new();
    for (path, code) in files(&folder("src/web/scripts"), "js") {
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        imports.insert(name, import.captures_iter(&code).map(|found| found[1].into()).collect());
    }
    assert!(imports["stale.js"].contains("fields.js"), "imports are no longer recognised");
    assert_no_circles(&imports);
}

#[test]
fn a_circle_is_found_through_each_way_of_naming_an_item() {
    let circles_with = |second_file: &str| {
        let sources = [
            ("lib.rs", "mod a;"),
            ("a/mod.rs", "mod one; mod two;\npub use self::one::{One as First};"),
            ("a/one.rs", "use super::two::Two;\npub struct One(Two);"),
            ("a/two.rs", second_file),
        ];
        let sources = sources.map(|(file, code)| (module_path(Path::new(file)), code.to_owned()));
        circles(&rust_imports(&sources)).len()
    };
    assert_eq!(circles_with("// See super::one::One.\npub struct Two;"), 0);
    assert_eq!(circles_with("use super::one::One;"), 1);
    assert_eq!(circles_with("use crate::a::{self, First};"), 1);
    assert_eq!(circles_with("fn f() { super::one::One::new() }"), 1);
    assert_eq!(circles_with("use crate::a;\nfn f(_: a::First) {}"), 1);
}

#[track_caller]
fn assert_no_circles(imports: &Imports) {
    let mut report = String::new();
    for circle in circles(imports) {
        report.push_str("\nThese import each other:\n");
        for file in &circle {
            let others: Vec<_> = imports[file].intersection(&circle).collect();
            report.push_str(&format!("  {file} imports {others:?}\n"));
        }
    }
    assert!(report.is_empty(), "{report}");
}

/// The groups of files in which each leads to every other.
fn circles(imports: &Imports) -> BTreeSet<BTreeSet<String>> {
    let reach: BTreeMap<_, _> = imports.keys().map(|file| (file, reached(imports, file))).collect();
    let mut circles = BTreeSet::new();
    for (file, reached) in &reach {
        if reached.contains(*file) {
            let leads_back = |other: &&String| reach[other].contains(*file);
            circles.insert(reached.iter().filter(leads_back).cloned().collect());
        }
    }
    circles
}

/// The files that one imports, directly or not.
fn reached(imports: &Imports, start: &str) -> BTreeSet<String> {
    let mut reached = BTreeSet::new();
    let mut pending: Vec<_> = imports[start].iter().collect();
    while let Some(file) = pending.pop() {
        if reached.insert(file.clone()) {
            pending.extend(&imports[file]);
        }
    }
    reached
}

fn module_path(file: &Path) -> RustPath {
    let without_extension = file.with_extension("");
    let parts = without_extension.iter().map(|part| part.to_str().unwrap().to_owned());
    parts.filter(|part| part != "mod" && part != "lib").collect()
}

fn rust_imports(sources: &[(RustPath, String)]) -> Imports {
    let reader = Reader::new();
    let mut modules = BTreeMap::new();
    for (path, code) in sources {
        modules.insert(path.clone(), reader.read(code));
    }
    let mut imports = Imports::new();
    for (path, module) in &modules {
        let defining = module.mentions.iter().filter_map(|item| definer(&modules, path, item));
        let others = defining.filter(|other| other != path);
        imports.insert(path.join("::"), others.map(|other| other.join("::")).collect());
    }
    imports
}

/// The module that defines an item, unless the path names a module or leads out of the crate.
fn definer(
    modules: &BTreeMap<RustPath, Module>,
    from: &[String],
    item: &[String],
) -> Option<RustPath> {
    let (first, rest) = item.split_first()?;
    let child = [from, std::slice::from_ref(first)].concat();
    match first.as_str() {
        "crate" => definer(modules, &[], rest),
        "self" => definer(modules, from, rest),
        "super" => definer(modules, from.split_last()?.1, rest),
        // A function may have the name of a module.
        _ if modules.contains_key(&child) && !rest.is_empty() => definer(modules, &child, rest),
        _ => match modules[from].bindings.get(first) {
            Some(bound) if bound[0] != *first || modules.contains_key(&child) => {
                definer(modules, from, &[bound, rest].concat())
            }
            None if modules.contains_key(&child) => None,
            _ => Some(from.to_vec()),
        },
    }
}

/// Finds the imports and paths in a file's text, also inside macros, which a parser would skip.
struct Reader {
    not_code: Regex,
    use_line: Regex,
    innermost_group: Regex,
    path: Regex,
}

impl Reader {
    fn new() -> Reader {
        Reader {
            not_code: Regex::new(r#"//.*|'\\?"'|"(?s:\\.|[^"\\])*"|pub\(in [\w:]+\)"#).unwrap(),
            use_line: Regex::new(r"(?m)^\s*(pub\S* )?use ([^;]+);").unwrap(),
            innermost_group: Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap(),
            path: Regex::new(r"\.?\w+(::\w+)*").unwrap(),
        }
    }

    fn read(&self, text: &str) -> Module {
        let split = |path: &str| -> RustPath { path.split("::").map(str::to_owned).collect() };
        let code = self.not_code.replace_all(text, "pub");
        let mut module = Module::default();
        for line in self.use_line.captures_iter(&code) {
            for import in self.without_groups(&line[2]).split(',').map(str::trim) {
                let (path, alias) = import.split_once(" as ").unwrap_or((import, ""));
                let path = split(path.trim_end_matches("::self"));
                let name = if alias.is_empty() { path.last().unwrap() } else { alias };
                module.bindings.insert(name.to_owned(), path.clone());
                if line.get(1).is_none() {
                    module.mentions.insert(path);
                }
            }
        }
        let body = self.use_line.replace_all(&code, "");
        module.mentions.extend(self.path.find_iter(&body).map(|found| split(found.as_str())));
        module
    }

    /// Turns `a::{b, c::{d}}` into `a::b,a::c::d`.
    fn without_groups(&self, tree: &str) -> String {
        let mut tree = tree.to_owned();
        while let Some(group) = self.innermost_group.captures(&tree) {
            let members = group[2].split(',').map(str::trim).filter(|member| !member.is_empty());
            let paths: Vec<_> = members.map(|member| format!("{}{member}", &group[1])).collect();
            tree.replace_range(group.get(0).unwrap().range(), &paths.join(","));
        }
        tree
    }
}
