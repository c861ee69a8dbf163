//! libFuzzer's entry. `ADSUM_FUZZ` names the target, so that the servers are linked once for all of them.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| adsum_fuzz::target(&std::env::var("ADSUM_FUZZ").unwrap()));

fuzz_target!(|input: &[u8]| TARGET(input));

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    match adsum_fuzz::mutate_json(&data[..size], seed).filter(|json| json.len() <= most) {
        Some(json) => {
            data[..json.len()].copy_from_slice(&json);
            json.len()
        }
        None => fuzzer_mutate(data, size, most),
    }
});
