//! From a file's bytes to the objects in it, each with the line at which it starts.

use std::borrow::Cow;

use adsum_collector::saved::SavedJson;
use adsum_model::{encoding, scrub};
use serde_json::Value;

use super::lists::Parsed;

/// A line, and what is wrong there. The text itself is never quoted, since it may be a Secret's.
pub(super) type Fault = (usize, String);
type Document<T = Parsed> = Result<(usize, T), Fault>;

/// What aliases may add to a whole file, beyond what grows with its size.
const ALIASED_BYTES: usize = 16 << 20;
const ALIASED_NODES: usize = 250_000;

pub(super) fn objects(bytes: &[u8]) -> impl Iterator<Item = Document<SavedJson>> + use<> {
    let documents = encoding::decode(bytes).map_or_else(|fault| vec![Err(fault)], |text| parse(&text));
    let values = documents.into_iter().flat_map(|document| {
        let (parsed, fault) = document.map_or_else(|fault| (None, Some(Err(fault))), |parsed| (Some(parsed), None));
        let values = parsed.into_iter().flat_map(|(line, parsed)| parsed.split().map(move |value| Ok((line, value))));
        values.chain(fault)
    });
    values.flat_map(only_objects)
}

fn parse(text: &str) -> Vec<Document> {
    let lines = || text.split_inclusive('\n');
    let copy = lines().any(|line| cleaned(line) != line).then(|| String::from_iter(lines().map(cleaned)));
    let text = copy.as_deref().unwrap_or(text);
    if text.trim_start().starts_with(['{', '[']) {
        // YAML can start so too.
        let as_json = json(text);
        let as_yaml = || Some(yaml(text)).filter(|documents| documents.iter().all(Result::is_ok));
        as_json.iter().any(Result::is_err).then(as_yaml).flatten().unwrap_or(as_json)
    } else {
        yaml(text)
    }
}

/// A line without what kubectl, or copying, added to it by accident.
fn cleaned(line: &str) -> Cow<'_, str> {
    // Its warnings come along when both of its outputs are saved. Their lines stay, empty, to be counted.
    // So do the fences of a block that was copied from a chat.
    if line.starts_with("Warning: ") || line.starts_with("```") {
        return "\n".into();
    }
    // It leaves a commit such as 5e74591 unquoted, since as a number that would overflow.
    let overflows =
        |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.parse().is_ok_and(f64::is_infinite);
    match line.trim_end().rsplit_once(' ') {
        Some((start, word)) if start.ends_with([':', '-']) && overflows(word) => format!("{start} \"{word}\"\n").into(),
        _ => line.into(),
    }
}

fn only_objects(document: Document<SavedJson>) -> Vec<Document<SavedJson>> {
    match document {
        Ok((_, SavedJson { value: Value::Null, list: None, .. })) => Vec::new(),
        Ok((line, SavedJson { value: Value::Array(items), list: None, .. })) => {
            items.into_iter().flat_map(|item| only_objects(Ok((line, SavedJson::from(item))))).collect()
        }
        Ok((line, SavedJson { value, list: None, .. })) if !value.is_object() => {
            vec![Err((line, "this is no Kubernetes object; save it with `kubectl get -o json` or `-o yaml`".into()))]
        }
        other => vec![other],
    }
}

fn without_position(error: &str) -> &str {
    error.split(" at line ").next().unwrap_or_default()
}

/// One value, or several in a row.
fn json(text: &str) -> Vec<Document> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let mut documents = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        match values.next() {
            None => return documents,
            Some(Ok(value)) => documents.push(Ok((line, value))),
            Some(Err(error)) => {
                let said = error.to_string();
                let why = if error.is_eof() { "it ends too early" } else { without_position(&said) };
                documents.push(Err((error.line(), format!("not valid JSON: {why}"))));
                return documents;
            }
        }
    }
}

/// Each document is parsed alone, so that a broken one costs no other.
fn yaml(text: &str) -> Vec<Document> {
    let mut starts = vec![(0, 1)];
    let mut offset = 0;
    let mut first_key = None;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let marker = line.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        let key = line.split_once(':').map(|(key, _)| key).filter(|key| key.starts_with(char::is_alphabetic));
        // `kubectl get -o yaml >> file` writes no marker between two documents.
        if marker || (key.is_some() && key == first_key) {
            starts.push((offset, number));
        }
        first_key = first_key.or(key).filter(|_| !marker);
        offset += line.len();
    }
    let ends = starts.iter().skip(1).map(|(offset, _)| *offset).chain([text.len()]);
    let parts = starts.iter().zip(ends).map(|(&(start, line), end)| (line, &text[start..end]));
    let has_content = |part: &str| part.lines().any(|line| !line.trim().is_empty() && !line.starts_with(['#', '%']));
    parts.filter(|(_, part)| has_content(part)).map(|(line, part)| yaml_document(line, part, text.len())).collect()
}

fn yaml_document(line: usize, text: &str, file_bytes: usize) -> Document {
    let mut options = serde_saphyr::Options::default();
    // A name such as `no` is a name, and of a repeated key the last counts, as for kubectl.
    options.strict_booleans = true;
    options.with_snippet = false;
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    options.non_finite_float_policy = serde_saphyr::NonFiniteFloatPolicy::AsString;
    if let Some(budget) = &mut options.budget {
        budget.enforce_alias_anchor_ratio = false;
        // A fixed budget would be too small for a list of pods, and too large for each of many short documents.
        let share = |of: usize| of.saturating_mul(text.len()) / file_bytes;
        budget.max_total_scalar_bytes = 8 * text.len() + share(ALIASED_BYTES);
        budget.max_nodes = text.len() + share(ALIASED_NODES);
        budget.max_events = usize::MAX;
        budget.max_merge_keys = usize::MAX;
    }
    serde_saphyr::from_str_with_options(text, options).map(|value| (line, value)).map_err(|error| {
        let within = error.location().map_or(0, |it| usize::try_from(it.line()).unwrap_or(0).saturating_sub(1));
        let said = error.to_string();
        if adsum_model::yaml::is_over_yaml_budget(&error) {
            return (line + within, "its YAML aliases expand to too much; write their values out".into());
        }
        (line + within, format!("not valid YAML: {}", scrub(without_position(&said))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each document as its line and kind, or as the line of its fault.
    fn read(text: &str) -> String {
        let each = |document: Document<SavedJson>| match document {
            Ok((line, object)) => format!("{line}:{}", object.value["kind"].as_str().unwrap()),
            Err((line, _)) => format!("{line}:fault"),
        };
        objects(text.as_bytes()).map(each).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn documents_are_found_with_or_without_markers() {
        assert_eq!(read("# saved\n---\nkind: no\n---\n---\nkind: B\ntext: |\n  ---\n...\n"), "2:no 5:B");
        assert_eq!(read("apiVersion: v1\nkind: A\napiVersion: v1\nkind: B\n"), "1:A 3:B");
        assert_eq!(read("\n{\"kind\": \"A\"}\n{\n\"kind\": \"B\"}[{\"kind\": \"C\"}]"), "2:A 3:B 4:C");
        assert_eq!(read("{kind: A}\n---\n{\"kind\": \"B\"}"), "1:A 2:B");
        assert_eq!(read("Warning: v1 Endpoints is deprecated\n{\"kind\": \"A\"}"), "2:A");
        assert_eq!(read("```json\n{\"kind\": \"A\"}\n```\n"), "2:A");
        assert_eq!(read("kind: 5e74591"), "1:5e74591");
        assert_eq!(read(" \n"), "");
    }

    #[test]
    fn a_list_comes_out_an_item_at_a_time_and_another_object_keeps_its_items() {
        let all = |text: &str| Vec::from_iter(objects(text.as_bytes()).map(|it| it.unwrap().1.value.to_string()));
        assert_eq!(all("items:\n- a: 1\n- a: 2\nkind: PodList\n"), [r#"{"a":1}"#, r#"{"a":2}"#]);
        for whole in [r#"{"items":[1,2],"kind":"Basket"}"#, r#"{"items":{"items":[1]},"kind":"Box"}"#, r#"{"items":7}"#]
        {
            assert_eq!(all(whole), [whole]);
        }
    }

    #[test]
    fn a_broken_document_is_given_its_line_and_costs_no_other() {
        assert_eq!(read("kind: A\n---\nkind: B\nspec:\n  a: b: c\n---\nkind: C\n"), "1:A 5:fault 6:C");
        assert_eq!(read("{\"kind\": \"A\"}\n{\"kind\":\n"), "1:A 3:fault");
        assert_eq!(read("NAME  READY\nweb   1/1\n"), "1:fault");
    }
}
