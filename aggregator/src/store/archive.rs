//! The backup that an aggregator sends: a line that names the format, and a line of JSON for each [`Row`], in an LZ4
//! frame with checksums. It is written as the store is read, so it needs neither memory nor a disk.

use std::io::{self, BufRead, BufReader, Read, Write};

use adsum_model::json_error;
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};

use super::rows::{Row, RowReceiver};

/// How every LZ4 frame begins.
pub(super) const MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
const NAME: &str = "adsum backup ";
const FORMAT: u32 = 1;
/// Far more than a collector may send of one workload.
const MAX_LINE_BYTES: u64 = 256 << 20;

pub(super) fn write(mut rows: RowReceiver, to: impl Write) -> io::Result<()> {
    let info = FrameInfo::new().block_size(BlockSize::Max256KB).block_checksums(true).content_checksum(true);
    let mut frame = FrameEncoder::with_frame_info(info, to);
    writeln!(frame, "{NAME}{FORMAT}")?;
    while let Some(row) = rows.blocking_recv() {
        frame.write_all(&serde_json::to_vec(&row)?)?;
        frame.write_all(b"\n")?;
    }
    frame.finish()?.flush()
}

/// Hands over all rows but the last, and succeeds only if that says that there are no more.
pub(super) fn read(file: impl Read, each: &mut dyn FnMut(Row) -> bool) -> Result<(), String> {
    let mut text = BufReader::new(FrameDecoder::new(BufReader::new(file)));
    let mut next_line = || {
        let mut line = String::new();
        match (&mut text).take(MAX_LINE_BYTES).read_line(&mut line) {
            Ok(_) => Ok(Some(line).filter(|it| it.ends_with('\n'))),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err("it is cut short".to_owned()),
            Err(error) => Err(format!("it is damaged ({error})")),
        }
    };
    match next_line()?.ok_or("it is cut short")?.strip_prefix(NAME).and_then(|it| it.trim().parse::<u32>().ok()) {
        Some(FORMAT) => {}
        Some(found) => return Err(format!("it is from a newer release of adsum (format {found}); upgrade")),
        None => return Err("it is not a backup of adsum".to_owned()),
    }
    let parse = |line: String| serde_json::from_str(&line).map_err(|it| format!("it is damaged ({})", json_error(&it)));
    while let Some(row) = Row::checked(next_line()?.map(parse).transpose()?)? {
        if !each(row) {
            return Ok(());
        }
    }
    // The frame's own checksum comes last.
    next_line()?.map_or(Ok(()), |_| Err("it goes on after its end".to_owned()))
}
