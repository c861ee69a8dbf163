//! Kubernetes quantities, to the precision that a status page needs.

use serde::{Deserialize, Deserializer};

const SUFFIXES: [(&str, f64); 14] = [
    ("Ki", (1_u64 << 10) as f64),
    ("Mi", (1_u64 << 20) as f64),
    ("Gi", (1_u64 << 30) as f64),
    ("Ti", (1_u64 << 40) as f64),
    ("Pi", (1_u64 << 50) as f64),
    ("Ei", (1_u64 << 60) as f64),
    ("n", 1e-9),
    ("u", 1e-6),
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("P", 1e15),
];

pub(crate) fn parse_quantity(quantity: &str) -> f64 {
    let scaled = SUFFIXES.iter().find_map(|(suffix, scale)| Some((quantity.strip_suffix(suffix)?, *scale)));
    let (number, scale) = scaled.unwrap_or((quantity, 1.0));
    number.parse::<f64>().unwrap_or(0.0) * scale
}

/// The API server writes one as a string. A custom resource or a saved file may hold a number.
#[derive(Clone, Copy, Default)]
pub(super) struct Quantity(f64);

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = serde_json::Value::deserialize(deserializer)?;
        Ok(Self(written.as_str().map(parse_quantity).or(written.as_f64()).unwrap_or(0.0)))
    }
}

impl Quantity {
    pub(super) fn millicores(self) -> u32 {
        (self.0 * 1e3).round() as u32
    }

    pub(super) fn mebibytes(self) -> u32 {
        (self.0 / f64::from(1 << 20)).round() as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation_is_read() {
        let millicores = |it| Quantity(parse_quantity(it)).millicores();
        let mebibytes = |it| Quantity(parse_quantity(it)).mebibytes();
        assert_eq!(serde_json::from_str::<Quantity>("0.5").unwrap().millicores(), 500);
        assert_eq!(["50m", "2", "0.5", "250000u", "junk"].map(millicores), [50, 2_000, 500, 250, 0]);
        assert_eq!(
            ["128Mi", "1Gi", "500M", "129e6", "1048576", "7Ei"].map(mebibytes),
            [128, 1_024, 477, 123, 1, u32::MAX]
        );
    }
}
