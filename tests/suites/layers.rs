//! Holds each crate's top-level modules to the layers that docs/architecture.md draws.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

use crate::contracts::repository_file;

/// The height of each module of one crate. A module may import only those that are lower.
type Layers = BTreeMap<String, usize>;

/// In the picture, a crate's folder starts a line. Each line below it lists one layer's modules, and then says their job.
fn layers_by_crate(page: &str) -> BTreeMap<String, Layers> {
    let picture = page.split("## Layers").nth(1).and_then(|section| section.split("```").nth(1)).unwrap();
    let mut crates = BTreeMap::new();
    let mut layers = Layers::new();
    for (height, line) in picture.lines().filter(|line| !line.is_empty()).rev().enumerate() {
        let names = line.trim_start().split("  ").next().unwrap();
        if line.starts_with(' ') {
            layers.extend(names.split(", ").map(|name| (name.to_owned(), height)));
        } else {
            crates.insert(names.trim_end_matches('/').to_owned(), std::mem::take(&mut layers));
        }
    }
    crates
}

/// The names that a file takes from its crate's root. `depth` is how many modules down the code is.
fn imports(code: TokenStream, depth: usize, found: &mut BTreeSet<String>) {
    let trees = Vec::from_iter(code);
    let words = Vec::from_iter(trees.iter().map(|tree| match tree {
        TokenTree::Group(_) => String::new(),
        other => other.to_string(),
    }));
    let word = |at: usize| words.get(at).map_or("", String::as_str);
    let mut at = 0;
    while at < trees.len() {
        let supers = (0..).take_while(|step| word(at + 3 * step) == "super" && word(at + 3 * step + 1) == ":").count();
        let steps = if word(at) == "crate" && word(at + 1) == ":" { 1 } else { supers };
        if steps > 0 && (supers == 0 || supers == depth) {
            match &trees[at + 3 * steps] {
                TokenTree::Group(list) => {
                    let list = Vec::from_iter(list.stream());
                    let items = list.split(|tree| tree.to_string() == ",");
                    found.extend(items.filter_map(|item| Some(item.first()?.to_string())));
                }
                name => drop(found.insert(name.to_string())),
            }
        }
        match &trees[at] {
            // A test may use any layer to set up its case.
            TokenTree::Group(_) if at >= 2 && (word(at - 2), word(at - 1)) == ("mod", "tests") => {}
            TokenTree::Group(inner) => {
                imports(inner.stream(), depth + usize::from(at >= 2 && word(at - 2) == "mod"), found)
            }
            _ => {}
        }
        at += (3 * steps).max(1);
    }
}

/// `path` is relative to the crate's `src`.
fn violations(layers: &Layers, path: &str, code: &str) -> Vec<String> {
    let modules = Vec::from_iter(path.trim_end_matches(".rs").trim_end_matches("/mod").split('/'));
    let Some(own_height) = layers.get(modules[0]) else { return vec![format!("{path} is in no layer")] };
    let mut names = BTreeSet::new();
    imports(code.parse().unwrap(), modules.len(), &mut names);
    names.retain(|name| name != modules[0] && layers.get(name).is_none_or(|height| height >= own_height));
    names.iter().map(|name| format!("{path} imports {name}, which is not in a layer below it")).collect()
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

#[test]
fn every_module_imports_only_from_the_layers_below_it() {
    let crates = layers_by_crate(&std::fs::read_to_string(repository_file("docs/architecture.md")).unwrap());
    assert_eq!(Vec::from_iter(crates.keys()), ["aggregator", "cli", "collector", "model", "transport"]);
    let mut wrong = Vec::new();
    for (name, layers) in &crates {
        let source = repository_file(name).join("src");
        let is_there = |module: &String| source.join(module).is_dir() || source.join(format!("{module}.rs")).is_file();
        wrong.extend(layers.keys().filter(|it| !is_there(it)).map(|it| format!("{name}: there is no module {it}")));
        for file in rust_files(&source) {
            let path = file.strip_prefix(&source).unwrap().to_str().unwrap();
            let is_test = path.split(['/', '.']).any(|part| part == "tests");
            if !is_test && !["lib.rs", "main.rs"].contains(&path) {
                let found = violations(layers, path, &std::fs::read_to_string(&file).unwrap());
                wrong.extend(found.iter().map(|it| format!("{name}: {it}")));
            }
        }
    }
    assert!(wrong.is_empty(), "the code and the layers of docs/architecture.md differ:\n{}", wrong.join("\n"));
}

#[test]
fn an_import_against_the_layers_is_found_however_it_is_written() {
    let page = "## Layers\n```\nshop/  A crate\n  api  Serves\n  cart, stock  Decide\n  state\n```";
    let layers = &layers_by_crate(page)["shop"];
    for (path, code, expected) in [
        ("cart/mod.rs", "use crate::state::View; use crate::cart::Item; pub(crate) fn f() {}", 0),
        ("cart/item.rs", "use super::Cart; // crate::api\nconst A: &str = \"crate::api\";", 0),
        ("cart.rs", "#[cfg(test)] mod tests { use crate::api; }", 0),
        ("cart.rs", "mod inner { use super::Cart; }", 0),
        ("cart/mod.rs", "use crate::api::Route;", 1),
        ("cart/mod.rs", "use crate::{state, api::{self, Route}, stock};", 2),
        ("cart/mod.rs", "use super::stock::Level;", 1),
        ("cart/item.rs", "fn f() { log!(super::super::api::NAME) }", 1),
        ("state.rs", "use crate::Everything;", 1),
        ("state.rs", "use super::*;", 1),
        ("new.rs", "", 1),
    ] {
        assert_eq!(violations(layers, path, code).len(), expected, "{path}: {code}");
    }
}

#[test]
fn no_handler_takes_all_the_parts_of_the_aggregator() {
    let api = repository_file("aggregator/src/api");
    let names_it = |file: &PathBuf| std::fs::read_to_string(file).unwrap().contains("ApiParts");
    let found = BTreeSet::from_iter(rust_files(&api).into_iter().filter(names_it));
    assert_eq!(found, BTreeSet::from(["cpln/mod.rs", "mod.rs", "parts.rs", "server.rs"].map(|file| api.join(file))));
}
