//! When a CronJob's schedule was last written. Only the few keys that say so are kept, since this runs on each update.

use adsum_model::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::objects::{List, parse};

#[derive(Deserialize)]
struct CronJob {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "managedFields")]
    writes: List<Write>,
}

#[derive(Deserialize)]
struct Write {
    time: Option<Timestamp>,
    subresource: Option<IgnoredAny>,
    #[serde(rename = "fieldsV1")]
    fields: Option<Fields>,
}

#[derive(Deserialize)]
struct Fields {
    #[serde(rename = "f:spec")]
    spec: Option<SpecFields>,
}

#[derive(Deserialize)]
struct SpecFields {
    #[serde(rename = "f:schedule")]
    schedule: Option<IgnoredAny>,
    #[serde(rename = "f:timeZone")]
    time_zone: Option<IgnoredAny>,
    #[serde(rename = "f:suspend")]
    suspend: Option<IgnoredAny>,
}

/// The last edit by a writer that owns the schedule, its zone or `suspend`.
pub(super) fn last_schedule_write(json: &str) -> Option<Timestamp> {
    let has_schedule = |it: &SpecFields| it.schedule.is_some() || it.time_zone.is_some() || it.suspend.is_some();
    let owns = |write: &Write| write.fields.as_ref().is_none_or(|it| it.spec.as_ref().is_some_and(has_schedule));
    let writes = parse::<CronJob>(json).ok()?.metadata.writes;
    writes.iter().filter(|write| write.subresource.is_none() && owns(write)).filter_map(|write| write.time).max()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_writer_that_may_own_the_schedule_dates_it() {
        let time = "2026-01-01T00:00:00Z";
        for (mut write, counts) in [
            (json!({"fieldsV1": {"f:spec": {"f:schedule": {}}}}), true),
            (json!({"fieldsV1": {"f:spec": {"f:timeZone": {}}}}), true),
            (json!({"fieldsV1": {"f:spec": {"f:suspend": {}}}}), true),
            (json!({}), true),
            (json!({"fieldsV1": {"f:spec": {"f:jobTemplate": {}}}}), false),
            (json!({"fieldsV1": {"f:metadata": {}}}), false),
            (json!({"subresource": "status"}), false),
        ] {
            write["time"] = time.into();
            let object = json!({"metadata": {"managedFields": [write]}}).to_string();
            assert_eq!(last_schedule_write(&object), counts.then(|| time.parse().unwrap()), "{object}");
        }
        assert_eq!(last_schedule_write(r#"{"metadata": {}}"#), None);
    }
}
