//! Which modules of a crate import each other, according to the paths in their source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

use crate::get_workspace_root;

/// The names from the crate root to a module. The root is empty.
type ModulePath = Vec<String>;

/// Collects every path that one file names, in a `use` or elsewhere.
#[derive(Default)]
struct PathCollector(Vec<Vec<String>>);

impl PathCollector {
    fn collect_use_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let append = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.collect_use_tree(&append(&path.ident), &path.tree),
            UseTree::Name(name) => self.0.push(append(&name.ident)),
            UseTree::Rename(rename) => self.0.push(append(&rename.ident)),
            UseTree::Glob(_) => self.0.push(prefix.to_vec()),
            UseTree::Group(group) => group.items.iter().for_each(|item| self.collect_use_tree(prefix, item)),
        }
    }
}

impl Visit<'_> for PathCollector {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.collect_use_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A path of one segment is a local name, or the `crate` or `super` of a visibility.
        if path.segments.len() > 1 {
            self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }
}

fn read_modules(directory: &Path, parent: &[String], sources: &mut BTreeMap<ModulePath, String>) {
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module =
            if matches!(name, "lib" | "mod") { parent.to_vec() } else { [parent, &[name.to_owned()]].concat() };
        if path.is_dir() {
            read_modules(&path, &module, sources);
        } else {
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}

/// Each pair of an importing and an imported module.
fn list_imports(sources: &BTreeMap<ModulePath, String>) -> BTreeSet<(ModulePath, ModulePath)> {
    let mut imports = BTreeSet::new();
    for (module, source) in sources {
        let mut collector = PathCollector::default();
        collector.visit_file(&syn::parse_file(source).unwrap());
        for path in collector.0 {
            let mut target = module.clone();
            for segment in path {
                match segment.as_str() {
                    "crate" => target.clear(),
                    "super" => drop(target.pop()),
                    "self" => {}
                    _ if sources.contains_key(&[&target[..], std::slice::from_ref(&segment)].concat()) => {
                        target.push(segment)
                    }
                    _ => break,
                }
            }
            imports.extend((target != *module).then(|| (module.clone(), target)));
        }
    }
    imports
}

fn list_crate_imports(crate_directory: &str) -> BTreeSet<(ModulePath, ModulePath)> {
    let mut sources = BTreeMap::new();
    read_modules(&get_workspace_root().join(crate_directory).join("src"), &[], &mut sources);
    list_imports(&sources)
}

/// The cycles among files, and among sibling modules with everything below them.
fn find_cycles(imports: &BTreeSet<(ModulePath, ModulePath)>) -> BTreeSet<BTreeSet<String>> {
    let files = imports.iter().map(|(importer, imported)| (&importer[..], &imported[..]));
    let siblings = imports.iter().filter_map(|(importer, imported)| {
        let depth = importer.iter().zip(imported).position(|(left, right)| left != right)?;
        Some((&importer[..=depth], &imported[..=depth]))
    });
    list_cyclic_components(files).into_iter().chain(list_cyclic_components(siblings)).collect()
}

fn list_cyclic_components<'a>(edges: impl Iterator<Item = (&'a [String], &'a [String])>) -> Vec<BTreeSet<String>> {
    let (mut graph, mut indexes) = (DiGraph::<String, ()>::new(), BTreeMap::new());
    for (from, to) in edges {
        let [from, to] = [from, to].map(|it| *indexes.entry(it).or_insert_with(|| graph.add_node(it.join("::"))));
        graph.add_edge(from, to, ());
    }
    let cycles = tarjan_scc(&graph).into_iter().filter(|component| component.len() > 1);
    cycles.map(|cycle| cycle.into_iter().map(|index| graph[index].clone()).collect()).collect()
}

#[test]
fn the_executor_and_the_journal_have_no_import_cycles() {
    for crate_directory in ["backends/executor", "backends/journal"] {
        let imports = list_crate_imports(crate_directory);
        assert!(imports.len() > 50, "only {} imports were found in {crate_directory}", imports.len());
        assert_eq!(find_cycles(&imports), BTreeSet::new(), "{crate_directory}");
    }
}

#[test]
fn the_executors_layers_import_only_lower_layers() {
    let layers = ["interpreter", "writer", "workspace", "calls", "results"];
    let find_layer = |module: &ModulePath| layers.iter().position(|layer| module.first().is_some_and(|it| it == layer));
    let imports = list_crate_imports("backends/executor");
    let edges: BTreeSet<_> = imports.iter().filter_map(|(from, to)| find_layer(from).zip(find_layer(to))).collect();
    assert!(edges.iter().all(|(from, to)| from <= to), "{layers:?} has the edges {edges:?}");
    assert!((1..layers.len()).all(|layer| edges.contains(&(layer - 1, layer))), "{edges:?}");
}

#[test]
fn cycles_are_found_between_files_directories_and_through_the_crate_root() {
    let find_cycles_in = |files: &[(&str, &str)]| {
        let to_module = |name: &str| name.split_terminator("::").map(str::to_owned).collect();
        let sources = files.iter().map(|(name, source)| (to_module(name), (*source).to_owned())).collect();
        find_cycles(&list_imports(&sources)).into_iter().map(Vec::from_iter).collect::<Vec<_>>()
    };
    assert_eq!(find_cycles_in(&[("a", "use crate::{b::B};"), ("b", "fn f() { super::a::g() }")]), [["a", "b"]]);
    assert_eq!(find_cycles_in(&[("", "pub use a::A; pub use b::B;"), ("a", "use crate::B;"), ("b", "")]), [["", "a"]]);
    let directories = [("a", ""), ("a::x", "use crate::b::B;"), ("a::y", ""), ("b", "use crate::a::y::Y;")];
    assert_eq!(find_cycles_in(&directories), [["a", "b"]]);
}
