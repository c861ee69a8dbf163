//! Which known name was meant by one that is not known.

use std::collections::BTreeSet;

const MAX_SUGGESTIONS: usize = 3;

/// How many letters were added, dropped, changed or swapped, if they are few enough for a name of this length.
pub fn typos(typed: &str, known: &str) -> Option<usize> {
    let allowed = (typed.len() / 3).clamp(1, 3);
    let typos = (typed.len().abs_diff(known.len()) <= allowed).then(|| strsim::osa_distance(typed, known));
    typos.filter(|typos| *typos <= allowed)
}

/// The known names with the fewest typos or, failing those, the ones that contain the typed name or begin it.
pub fn nearest(typed: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let typed = typed.to_ascii_lowercase();
    let rank = |name: &str| {
        let name = name.to_ascii_lowercase();
        let overlaps = typed.len().min(name.len()) > 2 && (name.contains(&typed) || typed.starts_with(&name));
        typos(&typed, &name).or(overlaps.then_some(usize::MAX))
    };
    let near = BTreeSet::from_iter(known.into_iter().filter_map(|it| Some((rank(it.as_ref())?, it.as_ref().into()))));
    let best = near.first().map(|(rank, _)| *rank);
    near.into_iter().filter(|(rank, _)| Some(*rank) == best).take(MAX_SUGGESTIONS).map(|(_, name)| name).collect()
}

/// Whether one slip of the hand turns one name into the other. Names that differ in a digit, or in a letter that
/// stands alone, are a series and not a slip.
pub fn is_one_slip(typed: &str, known: &str) -> bool {
    let digits = |name: &str| String::from_iter(name.chars().filter(char::is_ascii_digit));
    let letters = |name: &str| String::from_iter(name.split(['-', '/', '.']).filter(|word| word.len() == 1));
    typos(typed, known) == Some(1) && digits(typed) == digits(known) && letters(typed) == letters(known)
}

/// The clause that ends an error, with its semicolon; nothing if there is no name to suggest.
pub fn suggesting(near: &[String]) -> Option<String> {
    (!near.is_empty()).then(|| format!("; did you mean {}?", near.join(" or ")))
}

/// A sentence to follow another, with its space; empty if there is no name to suggest.
pub fn did_you_mean(near: &[String]) -> String {
    if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_nearest_names_are_suggested() {
        let known = ["eu-1", "eu-2", "prod", "shop", "shop-staging", "team-payments", "us-1"];
        for (typed, expected) in [
            ("shpo", "shop"),
            ("SHOP", "shop"),
            ("eu1", "eu-1"),
            ("eu-3", "eu-1 eu-2"),
            ("production", "prod"),
            ("payments", "team-payments"),
            ("zebra", ""),
        ] {
            assert_eq!(nearest(typed, known).join(" "), expected, "{typed}");
        }
    }

    #[test]
    fn the_next_of_a_series_is_no_slip() {
        assert!(is_one_slip("shop/chekout", "shop/checkout") && is_one_slip("shpo/db-1", "shop/db-1"));
        assert!(!is_one_slip("shop/db-2", "shop/db-1") && !is_one_slip("shop/web2", "shop/web"));
        assert!(!is_one_slip("prod/web", "test/web") && !is_one_slip("shop/worker-a", "shop/worker-b"));
    }
}
