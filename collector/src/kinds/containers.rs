//! Counts each container over the pods of a version or a run.

use adsum_model::Container;

use crate::context::WorkloadContext;
use crate::objects::{ContainerRole, ContainerSpec, Pod, Template};

/// Two are enough to show that a tag has moved.
pub(crate) const MAX_IMAGE_IDS: usize = 4;
const MAX_PLATFORMS: usize = 4;

/// The containers of a template, or else of a sample pod, counted over `pods`. Any that only those have is injected.
pub(crate) fn count_containers<'a>(
    ctx: &WorkloadContext<'_>,
    template: Option<&Template>,
    sample: Option<&Pod>,
    pods: impl Iterator<Item = &'a Pod>,
) -> Box<[Container]> {
    let uncounted = |spec: &ContainerSpec, injected| Container {
        name: spec.name.clone(),
        image: spec.image.clone(),
        cpu: spec.millicores,
        memory: spec.mebibytes,
        injected,
        ..Container::default()
    };
    let declared = template.iter().flat_map(|template| &template.containers);
    let declared = declared.chain(sample.iter().flat_map(|pod| &pod.containers).map(|it| &*it.spec));
    let mut containers: Vec<Container> =
        declared.filter(|spec| spec.role != ContainerRole::Init).map(|spec| uncounted(spec, false)).collect();

    for pod in pods {
        for seen in pod.containers.iter().filter(|seen| !seen.is_init()) {
            let position = containers.iter().position(|known| known.name == seen.spec.name).unwrap_or_else(|| {
                containers.push(uncounted(&seen.spec, template.is_some()));
                containers.len() - 1
            });
            let container = &mut containers[position];
            if seen.spec.image != container.image {
                container.running_image.get_or_insert_with(|| seen.spec.image.clone());
            }
            if let Some(id) = seen.image_id.filter(|id| !container.image_ids.contains(id)) {
                let mut ids = [&container.image_ids[..], &[id]].concat();
                ids.sort();
                ids.truncate(MAX_IMAGE_IDS);
                container.image_ids = ids.into();
            }
            let placed = seen.image_id.zip(ctx.node_of(pod).and_then(|node| node.platform.clone()));
            if let Some(placed) = placed.filter(|placed| !container.platforms.contains(placed)) {
                let mut all = [&container.platforms[..], &[placed]].concat();
                all.sort();
                all.truncate(MAX_IMAGE_IDS * MAX_PLATFORMS);
                container.platforms = all.into();
            }
            container.replicas += 1;
            container.ready += u32::from(seen.ready && !ctx.is_on_dead_node(pod));
            if seen.restarts > 0 {
                let restarts = container.restarts.get_or_insert_default();
                restarts.count = restarts.count.saturating_add(seen.restarts);
                if let Some(exit) = seen.latest_exit().filter(|exit| exit.finished >= restarts.last_restart_time) {
                    restarts.last_restart_time = exit.finished;
                    restarts.exit_code = Some(exit.code);
                    restarts.reason = Some(exit.reason.clone()).filter(|reason| !reason.is_empty());
                }
            }
        }
    }
    containers.into()
}
