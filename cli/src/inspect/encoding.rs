//! From a file's bytes to its text, however a shell or an editor saved it.

use super::documents::Fault;

/// UTF-16 and UTF-32 are known by their byte-order mark, or by the zeros in their first character.
pub(super) fn decode(bytes: &[u8]) -> Result<String, Fault> {
    let text = match bytes {
        [0x1f, 0x8b, ..] => return Err((1, "it is compressed; pipe it through zcat".into())),
        [0xff, 0xfe, 0, 0, ..] | [1..=255, 0, 0, 0, ..] => utf32(bytes, u32::from_le_bytes),
        [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, 1..=255, ..] => utf32(bytes, u32::from_be_bytes),
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        // A legacy code page spoils only letters that no name in Kubernetes has.
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    // Files that were joined have a mark at each seam, and DOS ends one with Ctrl-Z.
    let text = text
        .trim_end_matches(['\u{1a}', '\0'])
        .replace('\u{feff}', "")
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    match text.split_once('\0') {
        Some((before, _)) => Err((before.matches('\n').count() + 1, "it is not text".into())),
        None => Ok(text),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit)))
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> String {
    bytes.as_chunks().0.iter().map(|it| char::from_u32(unit(*it)).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        for saved in ["a: é\r\nb: 1\r\n", "\u{feff}a: é\nb: 1\n", "a: é\rb: 1\r"] {
            let (units, points) = (|| saved.encode_utf16(), || saved.chars().map(u32::from));
            let encodings: [Vec<u8>; 5] = [
                saved.into(),
                units().flat_map(u16::to_le_bytes).collect(),
                units().flat_map(u16::to_be_bytes).collect(),
                points().flat_map(u32::to_le_bytes).collect(),
                points().flat_map(u32::to_be_bytes).collect(),
            ];
            assert_eq!(encodings.map(|bytes| decode(&bytes).unwrap()), ["a: é\nb: 1\n"; 5]);
        }
    }

    #[test]
    fn what_is_not_text_is_refused_with_its_line() {
        assert_eq!(decode(b"a: 1\nb\0: 2"), Err((2, "it is not text".into())));
    }
}
