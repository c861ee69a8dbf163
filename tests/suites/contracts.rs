//! Files that must follow the code. `UPDATE=1` writes the generated ones again.

use std::path::PathBuf;

use adsum_model::Reason;

use crate::assert_each;

pub fn repository_file(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[track_caller]
pub fn assert_matches_file(path: &str, actual: &str) {
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(repository_file(path), actual).unwrap();
    }
    let expected = std::fs::read_to_string(repository_file(path)).unwrap();
    assert!(
        expected == actual,
        "{path} is out of date; if the change breaks no client, run with UPDATE=1. It would be:\n{actual}"
    );
}

#[test]
fn the_openapi_document_is_current_and_whole() {
    let document = adsum_aggregator::openapi().to_pretty_json().unwrap() + "\n";
    assert_matches_file("docs/openapi.json", &document);
    let schemas = adsum_aggregator::openapi().components.unwrap().schemas;
    let references = document.split("#/components/schemas/").skip(1).map(|rest| rest.split('"').next().unwrap());
    assert_each(&Vec::from_iter(references), |name| schemas.contains_key(*name));
}

/// The generator goes by a type's bare name, and of two that share one it keeps either.
#[test]
fn no_two_schemas_share_a_name() {
    let mut folders = vec![repository_file("model/src")];
    let mut names = Vec::new();
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
            let Ok(source) = std::fs::read_to_string(&path) else {
                folders.push(path);
                continue;
            };
            for item in source.split("ToSchema)]").skip(1) {
                let (attributes, declared) = item.split_once("pub ").unwrap();
                let name = attributes.split_once("schema(as = ").or(declared.split_once(' ')).unwrap().1;
                names.push(name.split(|it: char| !it.is_alphanumeric()).next().unwrap().to_owned());
            }
        }
    }
    names.sort();
    assert!(names.contains(&"Record".to_owned()));
    assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
}

#[test]
fn every_reason_is_in_the_manual() {
    let page = std::fs::read_to_string(repository_file("docs/states.md")).unwrap();
    let missing: Vec<_> = Reason::ALL.iter().filter(|code| !page.contains(&format!("`{code}`"))).collect();
    assert_eq!(missing, [] as [&&str; 0]);
}
