//! Which of the charts on a release's members is its own, and which are subcharts. No label says so.

use std::collections::BTreeSet;
use std::time::Duration;

use super::criterion::Criterion;
use super::evidence::{MemberEvidence, ReleaseEvidence};
use crate::release::Chart;

/// Helm gets through all objects of a release within this time.
pub(super) const ONE_UPGRADE: Duration = Duration::from_secs(10);

impl<'a> ReleaseEvidence<'a> {
    /// The chart that the release is named after, as `shop` is in `shop` and `shop-prod`. The others are its subcharts.
    pub(super) fn own_chart(&self) -> Option<&'a str> {
        let only = |fits: fn(&str, &str) -> bool| {
            let charts = self.members.iter().filter_map(|member| {
                let of = &member.membership()?.of;
                let chart = member.chart()?.name;
                of.bare_names().any(|name| fits(name, chart)).then_some(chart)
            });
            let mut charts = BTreeSet::from_iter(charts);
            charts.pop_first().filter(|_| charts.is_empty())
        };
        only(|name, chart| name == chart)
            .or_else(|| only(|name, chart| format!("-{name}-").contains(&format!("-{chart}-"))))
    }

    /// The chart that must have a criterion's version; any may if there is none.
    pub(super) fn chart_for(&self, criterion: &Criterion) -> Option<&'a str> {
        self.own_chart()
            .or_else(|| if let Criterion::ChartVersion(asked) = criterion { self.rival_to(asked) } else { None })
    }

    /// A chart that is as likely to be its own as any that has this version, since a subchart may have that by chance.
    fn rival_to(&self, asked: &str) -> Option<&'a str> {
        let extent = |fits: &dyn Fn(Chart<'_>) -> bool| {
            let members = || self.workloads().filter(|it| it.chart().is_some_and(fits));
            (members().count(), members().filter_map(MemberEvidence::applied).max())
        };
        let (holders, held_since) = extent(&|it| Chart::is_version(it.version, asked));
        let is_as_likely = |chart: &Chart<'_>| {
            let (members, applied) = extent(&|it| it.name == chart.name);
            // An upgrade of its own chart leaves a subchart's members as they were.
            members >= holders && applied.map(|it| it + ONE_UPGRADE) >= held_since
        };
        let charts = BTreeSet::from_iter(self.workloads().filter_map(MemberEvidence::chart).filter(|_| holders > 0));
        charts.into_iter().filter(|it| it.may_precede(asked)).find(is_as_likely).map(|it| it.name)
    }

    /// Whether its members have several charts, and nothing shows which is its own.
    pub(super) fn has_rival_charts(&self) -> bool {
        let charts = BTreeSet::from_iter(self.workloads().filter_map(|it| Some(it.chart()?.name)));
        charts.len() > 1 && self.own_chart().is_none()
    }

    /// The version of a chart that was applied last.
    pub(super) fn newest_of_chart(&self, name: &str) -> Option<Chart<'a>> {
        let charts = self.workloads().filter_map(|it| Some((it.applied(), it.chart().filter(|it| it.name == name)?)));
        charts.max().map(|(_, chart)| chart)
    }

    /// The chart that it is taken to be at: its own, or else the one that most members have.
    pub(crate) fn chart(&self) -> Option<Chart<'a>> {
        let mut names = Vec::from_iter(self.workloads().filter_map(|member| Some(member.chart()?.name)));
        names.sort_unstable();
        let commonest = names.chunk_by(PartialEq::eq).max_by_key(|alike| alike.len()).map(|alike| alike[0]);
        self.newest_of_chart(self.own_chart().or(commonest)?)
    }
}
