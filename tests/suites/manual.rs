//! Every relative link in the README, the changelog and the manual leads to a file, and to a heading in it.

use std::path::Path;

use crate::contracts::repository_file;

/// The lines of a Markdown page that are outside its code blocks.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

fn relative_links(page: &str) -> impl Iterator<Item = &str> {
    prose(page)
        .flat_map(|line| line.split("](").skip(1))
        .filter_map(|rest| rest.split(')').next())
        .filter(|link| !link.contains("://"))
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || matches!(c, '-' | '_')).collect()
}

fn resolves(from: &Path, link: &str) -> bool {
    let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.to_owned() } else { from.parent().unwrap().join(file) };
    if wanted.is_empty() {
        return target.exists();
    }
    std::fs::read_to_string(target)
        .is_ok_and(|page| prose(&page).any(|line| line.starts_with('#') && anchor(line) == wanted))
}

#[test]
fn every_link_resolves_and_the_readme_lists_every_page() {
    let readme = std::fs::read_to_string(repository_file("README.md")).unwrap();
    let manual: Vec<_> = std::fs::read_dir(repository_file("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()))
        .filter(|name| name.ends_with(".md"))
        .collect();
    assert!(!manual.is_empty());

    let mut faults = Vec::new();
    for name in &manual {
        if !relative_links(&readme).any(|link| link == name) {
            faults.push(format!("README.md does not list {name}"));
        }
    }
    for name in manual.iter().map(String::as_str).chain(["README.md", "CHANGELOG.md"]) {
        let path = repository_file(name);
        let page = std::fs::read_to_string(&path).unwrap();
        let broken = relative_links(&page).filter(|link| !resolves(&path, link));
        faults.extend(broken.map(|link| format!("{name} has a broken link to {link}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
