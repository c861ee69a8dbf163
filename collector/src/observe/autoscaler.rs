//! What scales a workload, and whether that works.

use adsum_model::{Autoscaler, Text};

use crate::context::{Author, WorkloadContext};
use crate::kinds::VersionSet;
use crate::objects::{Body, SCALED_OBJECTS};

pub(super) fn find(ctx: &WorkloadContext<'_>, versions: &mut VersionSet<'_>) -> Option<Autoscaler> {
    let mut horizontal = Vec::new();
    let mut scalers = Vec::new();
    for object in ctx.index.referring_to(&ctx.object.object_ref()) {
        match &object.body {
            Body::Autoscaler(autoscaler) => horizontal.push(autoscaler.as_ref()),
            Body::Scaler(scaler) => scalers.push(scaler.as_ref()),
            _ => {}
        }
    }
    let horizontal = horizontal.into_iter().min_by_key(|autoscaler| &autoscaler.name);
    let Some(scaler) = scalers.into_iter().min_by_key(|it| (it.fault.is_none(), &it.autoscaler.name)) else {
        let is_by_keda = horizontal.is_some_and(|it| it.wakes_from_zero && it.min > 0);
        if is_by_keda && versions.desired == Some(0) && !ctx.snapshot.is_saved() && !ctx.sees(&SCALED_OBJECTS) {
            versions.notes.push(Text::new_static("whether its scaler works cannot be seen"));
        }
        return horizontal.cloned();
    };
    let own = &scaler.autoscaler;
    let fault = scaler.fault.as_ref().map(|fault| {
        let fault = scaler.values.redact(fault, &[&own.name, &ctx.object.meta.name]);
        format!("scaler {} fails: {}", own.name, ctx.quote(&fault, Author::Controller)).into()
    });
    Some(Autoscaler { fault, wakes_from_zero: own.wakes_from_zero, ..horizontal.unwrap_or(own).clone() })
}
