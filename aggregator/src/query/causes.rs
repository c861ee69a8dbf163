//! What a record's cause is, and whether two locations have the same one.

use adsum_model::api::CauseDetail;
use adsum_model::{Judgement, LocationName, State};

use crate::grouping::grouped;

/// The cause alone, without what still serves, which differs between locations.
pub(super) fn message(Judgement { observation, verdict, memo, .. }: &Judgement) -> String {
    let problem =
        memo.problem(observation).filter(|problem| problem.reason == verdict.reason || verdict.state == State::Ready);
    let Some(problem) = problem else { return verdict.message.to_string() };
    match observation.operator.as_ref().filter(|operator| !operator.message.is_empty()) {
        Some(operator) => format!("{}; {}", problem.message, operator.message),
        None => problem.message.to_string(),
    }
}

/// Locations with equal keys have the same cause, so the message of one stands for them all.
pub(super) fn grouping_key(judged: &Judgement) -> String {
    let replicas = Vec::from_iter(judged.observation.versions().flat_map(|version| version.replicas.to_vec()));
    let names = replicas.iter().flat_map(|replica| std::iter::once(&replica.name).chain(&replica.node));
    without_counts(&message(judged), &Vec::from_iter(names.map(|name| name.as_str())))
}

/// The locations that say the same, together, and the largest group first.
pub(super) fn details<'a>(records: impl Iterator<Item = (&'a LocationName, &'a Judgement)>) -> Vec<CauseDetail> {
    let by_cause = grouped(records.map(|record| (grouping_key(record.1), record)));
    let detail = |(_, same): (String, Vec<(&LocationName, &Judgement)>)| CauseDetail {
        message: message(same[0].1),
        locations: same.iter().map(|(location, _)| (*location).clone()).collect(),
    };
    by_cause.into_iter().map(detail).collect()
}

/// A message without its counts, times and addresses, and the names of replicas and nodes. An exit code, a port, a
/// limit, an image or any other name is part of the cause.
fn without_counts(message: &str, names: &[&str]) -> String {
    let message =
        message.rsplit_once(", ").filter(|(_, last)| last.contains(" restart")).map_or(message, |(cause, _)| cause);
    // A size is one word, so that its number is kept with its unit.
    let message =
        ["KiB", "MiB", "GiB"].iter().fold(message.to_owned(), |it, unit| it.replace(&format!(" {unit}"), unit));
    let words = || message.split(' ').map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let is_significant = |(before, word): &(&str, &str)| {
        let is_generated = ["replica", "pod", "pods", "node", "run"].contains(before) && word.contains('-');
        let is_count = word.starts_with(|c: char| c.is_ascii_digit())
            && !["Ki", "Mi", "Gi", "iB"].iter().any(|unit| word.ends_with(unit))
            && !["code", "statuscode", "status", "port", "version", "image", "of"].contains(before);
        let is_total = *before == "of" && word.bytes().all(|byte| byte.is_ascii_digit());
        !(is_generated || is_count || is_total || names.contains(word))
    };
    let significant = std::iter::once("").chain(words()).zip(words()).filter(is_significant);
    Vec::from_iter(significant.map(|(_, word)| word)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::without_counts;

    #[test]
    fn counts_and_made_up_names_do_not_split_a_cause_and_exit_codes_images_and_limits_do() {
        let key = |message: &str| without_counts(message, &["db-0", "db-1"]);
        let exit = "container app exited with code 1";
        assert_eq!(key(exit), key(&format!("{exit}, 14 restarts")));
        assert_eq!(key("replica web-5d9-x2: 0/3 nodes"), key("replica web-77c-k1: 0/12 nodes"));
        assert_eq!(key("db-0 is stuck; 1 of 3 ready"), key("db-1 is stuck; 2 of 5 ready"));
        assert_ne!(key(exit), key(&format!("{exit}37")));
        assert_ne!(key(r#"secret "key-1" not found"#), key(r#"secret "key-2" not found"#));
        assert_ne!(key("image eu/web:v2 cannot be pulled"), key("image eu/web:v3 cannot be pulled"));
        assert_ne!(key("its memory limit of 64 MiB"), key("its memory limit of 128 MiB"));
    }
}
