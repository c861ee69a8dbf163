//! The tools, and the arguments that each takes.

use adsum_model::api::{Axis, Filter};
use adsum_model::{Text, Timestamp, excerpt, scrub};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::json;

#[derive(Clone, Copy)]
pub(super) enum ToolName {
    Status,
    Why,
    Diff,
    Where,
    History,
    Matrix,
    Logs,
}

struct Definition {
    tool: ToolName,
    name: &'static str,
    description: &'static str,
    required: &'static [&'static str],
    /// Beside [`SELECTING`].
    optional: &'static [&'static str],
}

const SELECTING: [&str; 4] = ["namespace", "location", "env", "selector"];

const TOOLS: [Definition; 7] = [
    Definition {
        tool: ToolName::Status,
        name: "status",
        description: "What is wrong in the fleet, what cannot be seen, what is rolling out, and what changed in the last hour.",
        required: &[],
        optional: &["workload", "release", "system", "at"],
    },
    Definition {
        tool: ToolName::Why,
        name: "why",
        description: "Why a workload is not ready: its causes across the fleet, what they share, and the last version that worked.",
        required: &["workload"],
        optional: &[],
    },
    Definition {
        tool: ToolName::Diff,
        name: "diff",
        description: "What last changed in a workload's pod template, or what differs between two places.",
        required: &["workload"],
        optional: &["between"],
    },
    Definition {
        tool: ToolName::Where,
        name: "where",
        description: "Where a commit is serving, and where it is stuck on its way.",
        required: &["commit"],
        optional: &["workload", "release", "system"],
    },
    Definition {
        tool: ToolName::History,
        name: "history",
        description: "Rollouts, outages, scaling and alerts, newest first.",
        required: &[],
        optional: &["workload", "release", "system", "since", "until"],
    },
    Definition {
        tool: ToolName::Matrix,
        name: "matrix",
        description: "Which version of each workload runs where, in which state, and what has drifted. The worst come first.",
        required: &[],
        optional: &["workload", "release", "system", "state", "image", "drift", "by", "at"],
    },
    Definition {
        tool: ToolName::Logs,
        name: "logs",
        description: "The end of one replica's log: by default a failing one where the workload is worst off. It needs the role logs.",
        required: &["workload"],
        optional: &["replica", "container", "previous", "tail", "since"],
    },
];

/// Each argument's name, type and meaning.
const ARGUMENTS: [(&str, &str, &str); 20] = [
    ("workload", "string", "NAMESPACE/NAME, or NAMESPACE/KIND:NAME"),
    ("namespace", "string", "Only this namespace"),
    ("location", "string", "Only these locations, separated by commas"),
    ("env", "string", "Only the locations of this environment"),
    ("selector", "string", "Only the locations with these labels, such as region=eu"),
    ("release", "string", "Only the members of this Helm, Argo CD or Flux release, as NAMESPACE/NAME"),
    ("system", "string", "Only workloads with this app.kubernetes.io/part-of"),
    ("at", "string", "The fleet as it was known at this time, in RFC 3339"),
    ("between", "string", "Two locations or environments, as A,B"),
    ("commit", "string", "At least 6 digits of a commit's hash"),
    ("since", "string", "Only this last stretch of time, such as 2h"),
    ("until", "string", "Only up to this time, in RFC 3339"),
    ("state", "string", "Only these states, such as down,failed,degraded,missing,unknown"),
    ("image", "string", "Only where this image runs, as NAME or NAME:TAG"),
    ("drift", "boolean", "Only workloads that have drifted"),
    ("by", "string", "location, which is the default, or env"),
    ("replica", "string", "A pod's name"),
    ("container", "string", "A container's name"),
    ("previous", "boolean", "Whether to read the last run that ended. By default that is so after a crash"),
    ("tail", "integer", "How many last lines; 50 by default"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    #[serde(flatten)]
    filter: Filter,
    pub(super) at: Option<Timestamp>,
    pub(super) between: Option<String>,
    pub(super) commit: String,
    pub(super) since: Option<String>,
    pub(super) until: Option<Timestamp>,
    pub(super) state: Option<String>,
    pub(super) image: Option<String>,
    pub(super) drift: Option<bool>,
    pub(super) by: Axis,
    pub(super) replica: Option<Text>,
    pub(super) container: Option<Text>,
    pub(super) previous: Option<bool>,
    pub(super) tail: Option<u32>,
}

impl Arguments {
    pub(super) fn filter(&self) -> Filter {
        self.filter.clone()
    }
}

impl Definition {
    fn arguments(&self) -> Vec<&'static str> {
        [self.required, self.optional, &SELECTING].concat()
    }
}

pub(super) fn described() -> Vec<Tool> {
    let describe = |tool: &Definition| {
        let taken = ARGUMENTS.into_iter().filter(|(name, ..)| tool.arguments().contains(name));
        let properties =
            taken.map(|(name, of, meaning)| (name.to_owned(), json!({"type": of, "description": meaning})));
        let schema = JsonObject::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), JsonObject::from_iter(properties).into()),
            ("required".to_owned(), tool.required.into()),
            ("additionalProperties".to_owned(), false.into()),
        ]);
        let annotations = ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
        Tool::new(tool.name, tool.description, schema).with_annotations(annotations)
    };
    TOOLS.iter().map(describe).collect()
}

/// An unknown argument is refused, since a misspelt filter would keep everything.
pub(super) fn read_call(name: &str, mut given: JsonObject) -> Result<(ToolName, Arguments), String> {
    let unknown = || format!("there is no tool {:?}; there are {}", excerpt(name), TOOLS.map(|it| it.name).join(", "));
    let tool = TOOLS.iter().find(|it| it.name == name).ok_or_else(unknown)?;
    // Models often write out the arguments that they do not use.
    given.retain(|_, value| !value.is_null() && *value != "");
    let taken = tool.arguments();
    if let Some(stray) = given.keys().find(|key| !taken.contains(&key.as_str())) {
        return Err(format!("{name} takes no argument {:?}; it takes {}", excerpt(stray), taken.join(", ")));
    }
    if let Some(lacking) = tool.required.iter().find(|key| !given.contains_key(**key)) {
        return Err(format!("{name} needs the argument {lacking}"));
    }
    for (key, value) in &given {
        let alone = Arguments::deserialize(json!({key: value}));
        alone.map_err(|error| format!("the argument {key} is wrong: {}", scrub(&error.to_string())))?;
    }
    Ok((tool.tool, Arguments::deserialize(given).map_err(|error| error.to_string())?))
}
