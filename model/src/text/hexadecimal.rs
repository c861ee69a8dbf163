//! Bytes as hexadecimal digits, and back.

/// Bytes as lower-case hexadecimal digits.
pub fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() * 2);
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    text.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
    text
}

/// The bytes that exactly this many hexadecimal digits stand for.
pub fn from_hex<const BYTES: usize>(digits: &str) -> Option<[u8; BYTES]> {
    // A table, since a branch for each digit is mispredicted half of the time.
    const VALUES: [u8; 256] = {
        let mut values = [u8::MAX; 256];
        let mut byte = 0;
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    let values = Some(digits.as_bytes()).filter(|it| it.len() == BYTES * 2)?;
    let value = |at: usize| VALUES[usize::from(values[at])];
    (0..BYTES * 2).all(|at| value(at) < 16).then(|| std::array::from_fn(|at| value(2 * at) << 4 | value(2 * at + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_so_many_hex_digits_are_read() {
        assert_eq!((from_hex("0aF9"), hex(&[0x0a, 0xf9])), (Some([0x0a, 0xf9]), "0af9".to_owned()));
        assert_eq!(["0af", "0af90", "0ag9", "0aé", "+af9"].map(from_hex::<2>), [None; 5]);
    }
}
