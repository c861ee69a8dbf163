//! A GitOps tool's message, without Helm values or anything else that it may quote from a manifest.
//!
//! The values in the tool's own object are known, and are struck out. Others come from a Secret or from the repository,
//! and cannot be known. So a message also loses every part in which a program would quote one.

use adsum_model::{Text, scrub};
use serde_json::Value;

use crate::objects::literals::{LONG_NUMBER, LiteralSets, Literals};
use crate::objects::quoted::Quoted;
use crate::objects::redactor::{PLACEHOLDER, Redactor, Strictness};

/// Where a dump of an object, a patch or a line of a file begins.
const DUMPS: [&str; 5] = ["{", "map[", "Original object", "error found in #", "applying patch"];
/// A quoted name is followed by one of these.
const AFTER_A_NAME: [&str; 7] =
    [" not found", " is invalid", " is forbidden", " with kind", " denied", " already exists", " is not ready"];
/// Why the API server rejects a value. These follow the value, and so would be cut off with it.
const REJECTIONS: [&str; 2] = ["field is immutable", "`selector` does not match template `labels`"];

pub(super) struct Messages<'a> {
    values: Vec<&'a Value>,
    /// Names that are reported in any case.
    public: Vec<&'a str>,
}

fn collect(value: &Value, found: &mut Vec<String>) {
    match value {
        // Argo CD takes a whole values file as one string.
        Value::String(text) if text.contains('\n') => {
            let values = text.lines().map(|line| line.split_once(": ").map_or(line, |(_, value)| value));
            found.extend(values.filter(|it| !it.ends_with(':')).map(|it| it.trim().to_owned()));
        }
        Value::String(text) => found.push(text.clone()),
        Value::Number(number) => found.extend(Some(number.to_string()).filter(|it| it.len() >= LONG_NUMBER)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| collect(field, found)),
        Value::Null | Value::Bool(_) => {}
    }
}

impl<'a> Messages<'a> {
    /// `values` are the parts of the object that hold values.
    pub(super) fn new(values: impl IntoIterator<Item = &'a Value>, public: impl IntoIterator<Item = &'a str>) -> Self {
        Self { values: values.into_iter().collect(), public: public.into_iter().collect() }
    }

    pub(super) fn clean(&self, message: &str) -> Text {
        // What comes before this is the route that the error took.
        let message = message.rsplit("desc = ").next().unwrap_or(message);
        let unquoted = self.without_quotations(&Vec::from_iter(message.split_whitespace()).join(" "));
        let end = DUMPS.iter().filter_map(|start| unquoted.find(start)).min();
        let kept = end.map_or(unquoted.clone(), |end| format!("{}…", &unquoted[..end]));
        let kept = Quoted::new(&kept).without_rejected_value();
        if kept.unredacted().is_empty() {
            return Text::default();
        }
        let mut found = Vec::new();
        self.values.iter().for_each(|value| collect(value, &mut found));
        let mut sets = LiteralSets::default();
        sets.values.extend(found.iter().map(String::as_str));
        let redactor = Redactor::new([&Literals::packed(sets)].into_iter());
        let redacted = redactor.redact(kept.unredacted(), Strictness::AnyValue, &self.public);
        match REJECTIONS.iter().find(|it| message.contains(*it) && !redacted.contains(*it)) {
            Some(rejection) => scrub(&format!("{redacted}: {rejection}")),
            None => scrub(&redacted),
        }
    }

    fn without_quotations(&self, mut rest: &str) -> String {
        let mut kept = String::new();
        loop {
            let opens = |(at, _): &(usize, &str)| !rest[..*at].ends_with(char::is_alphanumeric);
            let Some((at, quote)) = rest.match_indices(['"', '\'', '`']).find(opens) else { return kept + rest };
            let inside = &rest[at + 1..];
            let closes = |(end, _): &(usize, &str)| {
                !inside[..*end].ends_with('\\') && !inside[end + 1..].starts_with(char::is_alphanumeric)
            };
            let end = inside.match_indices(quote).find(closes).map_or(inside.len(), |(end, _)| end);
            let quoted = &inside[..end];
            let after = inside.get(end + 1..).unwrap_or_default();
            let is_name = self.public.contains(&quoted)
                || rest[..at].ends_with("[name=")
                || AFTER_A_NAME.iter().any(|it| after.starts_with(it));
            let is_repository = self.public.iter().any(|it| it.contains("://") && scrub(quoted).starts_with(it));
            let shown = if (is_name || is_repository) && !quoted.contains(' ') { quoted } else { PLACEHOLDER };
            kept += &format!("{}{quote}{shown}{quote}", &rest[..at]);
            rest = after;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_keeps_its_cause_and_loses_every_value() {
        let values = json!({"db": {"username": "shopadmin", "port": 5432}, "file": "db:\n  pin: 'tr0ub4dor'\n"});
        let messages = Messages::new([&values], ["web", "https://git.example/shop"]);
        for (said, expected) in [
            ("user shopadmin can't use port 5432 with tr0ub4dor", "user [value] can't use port 5432 with [value]"),
            (
                "unable to clone 'https://bot:s3cret@git.example/shop': authentication required",
                "unable to clone 'https://git.example/shop': authentication required",
            ),
            (
                "rpc error: code = Unknown desc = `helm template . --set pw=from-a-secret` failed exit status 1",
                "`[value]` failed exit status 1",
            ),
            (
                r#"cannot patch "web" with kind Deployment: Deployment.apps "api" is invalid: spec.x: Invalid value: 7731"#,
                r#"cannot patch "web" with kind Deployment: Deployment.apps "api" is invalid: spec.x: Invalid value"#,
            ),
            (r#"cannot parse "from \"a\" secret" as a number"#, r#"cannot parse "[value]" as a number"#),
            (
                r#"spec.selector: Invalid value: {"app":"from-a-secret"}: field is immutable"#,
                "spec.selector: Invalid value: field is immutable",
            ),
            (
                r#".containers[name="app"].env[name="PIN"].value: expected string, got "7731""#,
                r#".containers[name="app"].env[name="PIN"].value: expected string, got "[value]""#,
            ),
            ("error patching {spec: from-a-secret}", "error patching …"),
            ("it ends in \"from-a-secret", "it ends in \"[value]\""),
        ] {
            assert_eq!(messages.clean(said), expected);
        }
    }
}
