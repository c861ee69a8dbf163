//! Counts and lists, as people read and type them.

const MAX_NAMED: usize = 5;

/// A count with its noun: `1 restart`, `3 restarts`.
pub fn count(number: u32, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A detail to follow a clause, with its colon; empty if there is no detail.
pub fn after_colon(detail: &str) -> String {
    if detail.is_empty() { String::new() } else { format!(": {detail}") }
}

/// The first few of a list, and how many more it has.
pub fn first_few(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let named: Vec<String> = items.by_ref().take(MAX_NAMED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// The items of a list that a person typed, with commas or spaces between them. A list of nothing has one empty item,
/// so that it is refused, and is not taken to mean everything.
pub fn list_items(list: &str) -> Vec<&str> {
    let items = Vec::from_iter(list.split(',').flat_map(str::split_whitespace));
    if items.is_empty() { vec![""] } else { items }
}

/// Why some data cannot be proved, in one message. It names every resource that is denied, since each needs a grant, and
/// those that are denied alike share a clause. Other obstacles tend to have one cause, so only the first is told.
pub fn all_obstacles<'a>(obstacles: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const DENIED: &str = "cannot see ";
    const MAX_RESOURCES: usize = 12;
    let mut other = None;
    let mut denials: Vec<(&str, Vec<&str>)> = Vec::new();
    for obstacle in obstacles {
        let Some((resources, why)) = obstacle.strip_prefix(DENIED).and_then(|rest| rest.split_once(": ")) else {
            other = other.or(Some(obstacle));
            continue;
        };
        match denials.iter_mut().find(|(same, _)| *same == why) {
            Some((_, all)) => all.extend(resources.split(", ")),
            None => denials.push((why, resources.split(", ").collect())),
        }
    }
    let clauses = denials.into_iter().map(|(why, mut resources)| {
        resources.sort_unstable();
        resources.dedup();
        let more = resources.len().saturating_sub(MAX_RESOURCES);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        resources.truncate(MAX_RESOURCES);
        format!("{DENIED}{}{more}: {why}", resources.join(", "))
    });
    other.map(str::to_owned).into_iter().chain(clauses).reduce(|all, clause| format!("{all}; {clause}"))
}
