//! What is wrong with a rule's backends, for the kinds of route whose controllers report nothing.

use adsum_model::{Problem, Reason, scrub};

use super::candidate::EndpointCandidate;
use super::rule::MatchedRule;
use crate::context::WorkloadContext;
use crate::objects::{Body, DESTINATION_RULES, DestinationRule, MissingBackend, Object, SERVICES, Subset};

fn destination_rule(object: &Object) -> Option<&DestinationRule> {
    if let Body::DestinationRule(rule) = &object.body { Some(rule) } else { None }
}

impl MatchedRule<'_> {
    fn subset<'a>(&self, ctx: &WorkloadContext<'a>) -> Option<&'a Subset> {
        let name = self.rule.subset.as_ref()?;
        let for_many = ctx.index.all(&DESTINATION_RULES, None).filter_map(destination_rule);
        let own = ctx.index.referring_to(&self.service()).filter_map(destination_rule);
        own.chain(for_many.filter(|it| it.is_for_a_wildcard())).find_map(|it| it.subset(name))
    }

    /// Whether it leads to a subset of the Service that the workload is not in.
    pub(super) fn passes_by(&self, ctx: &WorkloadContext<'_>) -> bool {
        self.subset(ctx).is_some_and(|subset| subset.excludes(ctx.template))
    }

    /// What it routes to that does not exist, such as `service web`.
    fn missing_target(&self, ctx: &WorkloadContext<'_>) -> Option<String> {
        let rule = self.rule;
        let sees = |resource| ctx.snapshot.sees(resource, &rule.namespace);
        if sees(&SERVICES) && ctx.index.at(&self.service()).is_none() {
            return Some(format!("service {}", scrub(&rule.service)));
        }
        let subset = rule.subset.as_ref().filter(|_| sees(&DESTINATION_RULES) && self.subset(ctx).is_none())?;
        Some(format!("subset {} of service {}", scrub(subset), scrub(&rule.service)))
    }

    pub(super) fn add_missing_backend(&self, ctx: &WorkloadContext<'_>, candidate: &mut EndpointCandidate) {
        let is_fatal = match self.route.missing_backend {
            MissingBackend::NeedsNoCheck => return,
            MissingBackend::LosesItsShare => false,
            MissingBackend::BreaksItsRule => true,
        };
        // A backend without matches may have no share.
        let counts = |it: &Self| it.rule.number == self.rule.number && (is_fatal || !it.rule.matches.is_empty());
        let missing = |it: Self| {
            let message = format!("{} routes to {}, which does not exist", it.display_name(), it.missing_target(ctx)?);
            Some(Problem::new(Reason::NO_ENDPOINTS, message, true))
        };
        let (own, any) =
            (Some(*self).filter(counts).and_then(missing), Self::all_of(self.object).filter(counts).find_map(missing));
        match own {
            Some(_) => candidate.fault = own,
            None if is_fatal && any.is_some() => candidate.fault = any,
            None => candidate.partial_fault = candidate.partial_fault.take().or(any),
        }
    }
}
