//! Location names for kubeconfig contexts.
//!
//! A cloud's cluster always gets its region, so that adding a second `prod` does not rename the first.

use adsum_model::{Digest, LocationName};

/// Leaves room for a suffix within a name's 63 characters.
const LONGEST_STEM: usize = 54;

/// A distinct location name for each context, in order.
pub fn location_names(contexts: &[String]) -> Vec<LocationName> {
    let candidates: Vec<[String; 3]> = contexts.iter().map(|context| candidates(context)).collect();
    let name = |(context, own): (&String, &[String; 3])| {
        let unique = |name: &&String| candidates.iter().filter(|other| other.contains(name)).count() == 1;
        // A context that is already called by a good name keeps it.
        let chosen = if own[0] == *context { context } else { own.iter().find(unique).unwrap_or(&own[2]) };
        chosen.parse().expect("a slug is a DNS label")
    };
    contexts.iter().zip(&candidates).map(name).collect()
}

/// Names from the plainest to the most certain to be unique.
fn candidates(context: &str) -> [String; 3] {
    let (short, long) = match cloud_parts(context) {
        Some([name, region, owner]) => (slug(&format!("{name}-{region}")), slug(&format!("{name}-{region}-{owner}"))),
        None => (slug(context), slug(context)),
    };
    let hashed = format!("{short}-{:08x}", Digest::of(context.as_bytes()).0 >> 32);
    [short, long, hashed]
}

/// The cluster, its region and its owner, from the names that the EKS, eksctl and GKE tools write.
fn cloud_parts(context: &str) -> Option<[&str; 3]> {
    if let ["arn", _, "eks", region, account, resource] = context.split(':').collect::<Vec<_>>()[..] {
        return Some([resource.strip_prefix("cluster/")?, region, account]);
    }
    if let ["gke", project, zone, name] = context.splitn(4, '_').collect::<Vec<_>>()[..] {
        return Some([name, zone, project]);
    }
    let (user, cluster) = context.strip_suffix(".eksctl.io")?.rsplit_once('@')?;
    let (name, region) = cluster.rsplit_once('.')?;
    Some([name, region, user])
}

fn slug(text: &str) -> String {
    let words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(LONGEST_STEM);
    match slug.trim_end_matches('-') {
        "" => "cluster".to_owned(),
        slug => slug.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(contexts: &[&str]) -> Vec<String> {
        let contexts: Vec<String> = contexts.iter().map(ToString::to_string).collect();
        location_names(&contexts).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn cloud_contexts_become_the_cluster_and_its_region() {
        assert_eq!(
            names(&[
                "arn:aws:eks:eu-west-1:111122223333:cluster/Prod_Main",
                "gke_shop-123_us-central1-a_prod",
                "ci@example.com@batch.us-east-2.eksctl.io",
                "kubernetes-admin@kubernetes",
                "日本",
            ]),
            ["prod-main-eu-west-1", "prod-us-central1-a", "batch-us-east-2", "kubernetes-admin-kubernetes", "cluster"]
        );
    }

    #[test]
    fn the_same_cluster_name_in_two_accounts_gets_the_account() {
        assert_eq!(
            names(&["arn:aws:eks:eu-west-1:111:cluster/prod", "arn:aws:eks:eu-west-1:222:cluster/prod"]),
            ["prod-eu-west-1-111", "prod-eu-west-1-222"]
        );
    }

    #[test]
    fn names_that_would_collide_stay_distinct() {
        let long = "x".repeat(100);
        let names = names(&["a-b", "a_b", "A.B", &format!("{long}1"), &format!("{long}2")]);
        assert_eq!(names[0], "a-b");
        assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), 5);
    }
}
