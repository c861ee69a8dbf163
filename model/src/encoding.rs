//! From bytes to text: a file's, however a shell or an editor saved it, or a stream's.

use std::borrow::Cow;

/// UTF-8, or what its byte-order mark says. A legacy code page spoils only letters that no name in Kubernetes has.
/// A fault comes with its line.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, (usize, String)> {
    if bytes.starts_with(&[0x1f, 0x8b]) {
        return Err((1, "it is compressed; pipe it through zcat".into()));
    }
    let (mut text, ..) = encoding_rs::UTF_8.decode(bytes);
    // Files that were joined have a mark at each seam, and DOS ends one with Ctrl-Z. A clean file is not copied.
    if text.ends_with('\u{1a}') {
        text = text.trim_end_matches('\u{1a}').to_owned().into();
    }
    for (written, meant) in [("\u{feff}", ""), ("\r\r\n", "\n"), ("\r\n", "\n"), ("\r", "\n")] {
        if text.contains(written) {
            text = text.replace(written, meant).into();
        }
    }
    match text.split_once('\0') {
        Some((before, _)) => Err((before.matches('\n').count() + 1, "it is not text; save it as UTF-8".into())),
        None => Ok(text),
    }
}

/// UTF-8 that arrives in pieces, which may end within a character.
pub struct Utf8Stream(encoding_rs::Decoder);

impl Default for Utf8Stream {
    fn default() -> Self {
        Self(encoding_rs::UTF_8.new_decoder_without_bom_handling())
    }
}

impl Utf8Stream {
    /// The characters that this piece completes. What is not UTF-8 becomes U+FFFD.
    pub fn decode(&mut self, piece: &[u8]) -> String {
        let mut text = String::with_capacity(self.0.max_utf8_buffer_length(piece.len()).unwrap_or_default());
        let _ = self.0.decode_to_string(piece, &mut text, false);
        text
    }

    /// U+FFFD if the last piece ended within a character.
    pub fn finish(mut self) -> String {
        let mut text = String::with_capacity(self.0.max_utf8_buffer_length(0).unwrap_or_default());
        let _ = self.0.decode_to_string(&[], &mut text, true);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        for saved in ["\u{feff}a: é\r\nb: 1\r\n", "\u{feff}a: é\n\u{feff}b: 1\n", "\u{feff}a: é\rb: 1\r"] {
            let wide = |order: fn(u16) -> [u8; 2]| Vec::from_iter(saved.encode_utf16().flat_map(order));
            let encodings = [saved.into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)];
            assert_eq!(encodings.map(|bytes| decode(&bytes).unwrap().into_owned()), ["a: é\nb: 1\n"; 3]);
        }
    }

    #[test]
    fn a_character_cut_in_two_comes_out_whole() {
        let mut stream = Utf8Stream::default();
        assert_eq!([&b"a\xe2\x82"[..], b"\xac\xff\xff"].map(|it| stream.decode(it)), ["a", "€\u{fffd}\u{fffd}"]);
        assert_eq!([stream.decode(b"b\xc3"), stream.finish()], ["b", "\u{fffd}"]);
    }

    #[test]
    fn what_is_not_text_is_refused_with_its_line() {
        assert_eq!(decode(b"a: 1\nb\0: 2"), Err((2, "it is not text; save it as UTF-8".into())));
    }
}
