//! Changing bytes seldom leaves JSON that parses, so most changes to a JSON input are made to one of its values.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    let fields =
        value.as_object().into_iter().flatten().map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, it)| (index.to_string(), it));
    fields.chain(items).for_each(|(step, inner)| pointers(inner, format!("{at}/{step}"), found));
    found.push(at);
}

fn extreme(of: &Value, random: &mut StdRng) -> Value {
    let choices = match of {
        Value::Bool(it) => json!([!it]),
        Value::Number(_) => json!([0, 1, 2, -1, 100, i32::MAX, i32::MIN, u32::MAX, i64::MAX, i64::MIN, u64::MAX]),
        Value::String(text) => {
            let (start, end) = text.split_at(text.floor_char_boundary(random.random_range(0..=text.len())));
            let piece = ["é", "\u{1f980}", "\0", "\n", ":", "/", "@", "%", "-", ".", "e99", "99999999999999999999"]
                .choose(random);
            let spliced = format!("{start}{}{end}", piece.unwrap());
            let times = ["0000-01-01T00:00:00Z", "9999-12-31T23:59:59Z"];
            json!([
                "",
                start,
                end,
                spliced,
                spliced,
                times.choose(random),
                "é".repeat(300),
                "4294967295",
                "True",
                "False"
            ])
        }
        Value::Array(items) => json!([[], ([&items[..], &items[..]].concat()), items.split_last().map(|it| it.1)]),
        _ => json!([null, {}]),
    };
    choices.as_array().unwrap().choose(random).unwrap().clone()
}

/// Nothing, if the bytes are to be changed instead.
pub fn mutate_json(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = StdRng::seed_from_u64(seed.into());
    let mut root: Value = serde_json::from_slice(input).ok().filter(|_| random.random_bool(0.8))?;
    let mut all = Vec::new();
    pointers(&root, String::new(), &mut all);
    let target = all.choose(&mut random)?;
    let other = all.choose(&mut random)?;
    *root.pointer_mut(target)? = match random.random_range(0..10) {
        0 => Value::Null,
        1 => root.pointer(other)?.clone(),
        _ => extreme(root.pointer(target)?, &mut random),
    };
    serde_json::to_vec(&root).ok()
}
