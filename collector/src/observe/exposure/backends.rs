//! What is wrong with a rule's backends, for the kinds of route whose controllers report nothing.

use adsum_model::{Problem, Reason, scrub};

use super::candidate::EndpointCandidate;
use super::rule::MatchedRule;
use crate::context::WorkloadContext;
use crate::objects::{
    Body, DESTINATION_RULES, DestinationRule, MissingBackend, Object, ObjectRef, RuleRef, SERVICES, Subset,
};

fn destination_rule(object: &Object) -> Option<&DestinationRule> {
    if let Body::DestinationRule(rule) = &object.body { Some(rule) } else { None }
}

fn subset<'a>(ctx: &WorkloadContext<'a>, service: &ObjectRef, name: &str) -> Option<&'a Subset> {
    let for_many = ctx.index.all(&DESTINATION_RULES, None).filter_map(destination_rule);
    let own = ctx.index.referring_to(service).filter_map(destination_rule);
    own.chain(for_many.filter(|it| it.is_for_a_wildcard())).find_map(|it| it.subset(name))
}

/// What it names that does not exist, such as `service web`.
fn missing_target(ctx: &WorkloadContext<'_>, backend: &RuleRef) -> Option<String> {
    let sees = |resource| ctx.snapshot.sees(resource, &backend.namespace);
    let service = ObjectRef::new(&SERVICES, &backend.namespace, &backend.name);
    if sees(&SERVICES) && ctx.index.at(&service).is_none() {
        return Some(format!("service {}", scrub(&backend.name)));
    }
    let name = backend.subset.as_ref().filter(|it| sees(&DESTINATION_RULES) && subset(ctx, &service, it).is_none())?;
    Some(format!("subset {} of service {}", scrub(name), scrub(&backend.name)))
}

impl MatchedRule<'_> {
    /// Whether it leads to a subset of the Service that the workload is not in.
    pub(super) fn passes_by(&self, ctx: &WorkloadContext<'_>) -> bool {
        let subset = self.rule.subset.as_ref().and_then(|name| subset(ctx, &self.service(), name));
        subset.is_some_and(|subset| subset.excludes(ctx.template))
    }

    pub(super) fn add_missing_backend(&self, ctx: &WorkloadContext<'_>, candidate: &mut EndpointCandidate) {
        let Self { route, rule, .. } = self;
        if route.missing_backend == MissingBackend::NeedsNoCheck {
            return;
        }
        let is_own =
            |it: &RuleRef| (&it.namespace, &it.name, &it.subset) == (&rule.namespace, &rule.service, &rule.subset);
        let missing = route.references_of(rule.number).filter_map(|it| Some((is_own(it), missing_target(ctx, it)?)));
        let Some((is_own, target)) = missing.min_by_key(|(is_own, _)| !is_own) else { return };
        let message = format!("{} routes to {target}, which does not exist", self.display_name());
        let problem = Problem::new(Reason::NO_ENDPOINTS, message, true);
        if is_own || route.missing_backend == MissingBackend::BreaksItsRule {
            candidate.fault = Some(problem);
        } else {
            candidate.partial_fault = Some(problem);
        }
    }
}
