//! A fleet file as a starting point, which the API may then change.

use super::file::FleetFile;
use crate::state::{Change, View};
use crate::writer::{Isolation, Writer};

pub(crate) async fn import(writer: &Writer, file: &[u8]) -> Result<(), String> {
    let FleetFile { locations, mut config, .. } = FleetFile::parse(file).map_err(|(_, fault)| fault)?;
    config.from_file = false;
    config.environments.values_mut().for_each(|it| it.declared = false);
    let decide = move |view: &View, now| {
        let labelled = locations.iter().map(|(name, labels)| {
            let mut location = view.location_or_new(name, now);
            location.labels = labels.clone();
            Change::Location(location.into())
        });
        labelled.chain([Change::FleetConfig(config.into())]).collect()
    };
    writer.commit(Isolation::Exclusive, decide).await.map_err(|error| error.to_string())
}
