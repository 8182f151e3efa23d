//! Clang offload bundles, plain and compressed.

use std::io::Read;

const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// One bundle is one translation unit for every architecture. Only one is held at a time.
const LARGEST_DECOMPRESSED: u64 = 4 << 30;
/// Any bundle may grow to this much, and to more in proportion to its size.
const ALLOWANCE: u64 = 256 << 20;
const LARGEST_RATIO: u64 = 1000;
/// LLVM compresses with long-distance matching, whose window can exceed zstd's default limit.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS == 64 { 31 } else { 30 };

/// Receives the number of a bundle, from 1, then the id and the bytes of one of its entries.
pub(super) type Visit<'a> = dyn FnMut(usize, &str, &[u8]) -> Result<(), String> + 'a;

pub(super) fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(PLAIN_MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// Walks bundles that lie one after another with zeros between. It steps by each one's size,
/// because their contents can hold the magic bytes too.
pub(super) fn for_each_entry(bytes: &[u8], visit: &mut Visit) -> Result<(), String> {
    let mut rest = bytes;
    for number in 1.. {
        let Some(start) = rest.iter().position(|&byte| byte != 0) else { break };
        let (_, bundle) = rest.split_at(start);
        let size = if bundle.starts_with(COMPRESSED_MAGIC) {
            decompress(bundle).and_then(|(plain, size)| read_plain(&plain, number, visit).map(|_| size))
        } else {
            read_plain(bundle, number, visit)
        };
        let offset = bytes.len() - bundle.len();
        let size = size.map_err(|why| format!("offload bundle {number} at byte {offset}: {why}"))?;
        rest = bundle.get(size..).unwrap_or_default();
    }
    Ok(())
}

/// Returns the size of the bundle.
fn read_plain(bundle: &[u8], number: usize, visit: &mut Visit) -> Result<usize, String> {
    let mut header = Header(bundle.strip_prefix(PLAIN_MAGIC).ok_or("the magic bytes are wrong")?);
    let (mut end, mut claimed) = (0, 0_usize);
    for _ in 0..header.integer::<8>()? {
        let (offset, size) = (header.integer::<8>()?, header.integer::<8>()?);
        let id_length = header.integer::<8>()?;
        let id = String::from_utf8_lossy(header.take(id_length)?);
        if size == 0 && id.starts_with("host-") {
            continue;
        }
        let (entry, entry_end) = slice(bundle, offset, size).ok_or_else(|| {
            format!("an entry of {size} bytes at offset {offset} reaches past the end; the file is cut short or damaged")
        })?;
        claimed = claimed.saturating_add(entry.len());
        if claimed > bundle.len() {
            return Err("its entries overlap".to_owned());
        }
        end = end.max(entry_end);
        visit(number, &id, entry).map_err(|why| format!("{id}: {why}"))?;
    }
    Ok(end.max(bundle.len() - header.0.len()))
}

/// Returns the plain bundle, and the size of the compressed one.
fn decompress(bundle: &[u8]) -> Result<(Vec<u8>, usize), String> {
    let mut header = Header(bundle);
    header.take(COMPRESSED_MAGIC.len() as u64)?;
    let (version, method) = (header.integer::<2>()?, header.integer::<2>()?);
    let (total, size) = match version {
        1 => (None, header.integer::<4>()?),
        2 => (Some(header.integer::<4>()?), header.integer::<4>()?),
        3 => (Some(header.integer::<8>()?), header.integer::<8>()?),
        _ => return Err(format!("compressed version {version} is unknown; 1 to 3 can be read")),
    };
    let hash = header.take(8)?;
    let header_size = bundle.len() - header.0.len();
    let total = total.unwrap_or(bundle.len() as u64);
    let mut data =
        slice(bundle, 0, total).and_then(|(whole, _)| whole.get(header_size..)).ok_or_else(|| {
            format!("it claims {total} bytes and {} are left; the file is cut short or damaged", bundle.len())
        })?;
    let available = data.len();
    let limit = total.saturating_mul(LARGEST_RATIO).clamp(ALLOWANCE, LARGEST_DECOMPRESSED);
    if size > limit {
        return Err(format!(
            "it claims {size} bytes when decompressed, and the limit for its size is {limit}"
        ));
    }
    let plain = inflate(method, &mut data, size).map_err(|why| format!("cannot decompress it: {why}"))?;
    if plain.len() as u64 != size {
        return Err(format!("it does not decompress to the {size} bytes that its header gives"));
    }
    if !md5::compute(&plain).starts_with(hash) {
        return Err("its contents do not match its checksum".to_owned());
    }
    // Version 1 records no total: it ends where the decompressor stopped reading.
    let unread = if version == 1 { data.len() } else { 0 };
    Ok((plain, header_size + available - unread))
}

/// Reads at most one byte more than `size`, so a false header cannot exhaust memory.
fn inflate(method: u64, data: &mut &[u8], size: u64) -> std::io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    match method {
        0 => flate2::bufread::ZlibDecoder::new(data).take(size + 1).read_to_end(&mut plain)?,
        1 => {
            let mut decoder = zstd::Decoder::with_buffer(data)?.single_frame();
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            decoder.take(size + 1).read_to_end(&mut plain)?
        }
        _ => return Err(std::io::Error::other(format!("method {method} is neither zlib nor zstd"))),
    };
    Ok(plain)
}

/// The bytes, and the offset of their end.
fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<(&[u8], usize)> {
    let end = usize::try_from(offset.checked_add(size)?).ok()?;
    Some((bytes.get(usize::try_from(offset).ok()?..end)?, end))
}

struct Header<'a>(&'a [u8]);

impl<'a> Header<'a> {
    fn take(&mut self, length: u64) -> Result<&'a [u8], String> {
        let taken = usize::try_from(length).ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or_else(|| "the header is cut short or damaged".to_owned())
    }

    /// A little-endian integer of `BYTES` bytes.
    fn integer<const BYTES: u64>(&mut self) -> Result<u64, String> {
        Ok(self.take(BYTES)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &[u8] = include_bytes!("../../../testdata/sqtt/scale.hipfb");
    const COMPRESSED: &[u8] = include_bytes!("../../../testdata/sqtt/scale-compressed.hipfb");

    fn entries(bytes: &[u8]) -> Result<Vec<(usize, String, Vec<u8>)>, String> {
        let mut found = Vec::new();
        for_each_entry(bytes, &mut |number, id, entry| {
            found.push((number, id.to_owned(), entry.to_vec()));
            Ok(())
        })?;
        Ok(found)
    }

    fn compress(version: u8, method: u8, plain: &[u8]) -> Vec<u8> {
        let mut data = Vec::new();
        if method == 0 {
            // Level 0 stores the bytes as they are, magic bytes included.
            flate2::read::ZlibEncoder::new(plain, flate2::Compression::none())
                .read_to_end(&mut data)
                .unwrap();
        } else {
            data = zstd::encode_all(plain, 1).unwrap();
        }
        let (length, size) = (data.len() as u32, plain.len() as u32);
        let sizes = match version {
            1 => vec![size],
            2 => vec![length + 24, size],
            _ => vec![length + 32, 0, size, 0],
        };
        let sizes: Vec<u8> = sizes.into_iter().flat_map(u32::to_le_bytes).collect();
        [b"CCOB", &[version, 0, method, 0][..], &sizes, &md5::compute(plain)[..8], &data].concat()
    }

    #[test]
    fn every_version_and_method_is_read_and_stepped_over() {
        let plain = [PLAIN, b"CCOB"].concat();
        let expected = entries(PLAIN).unwrap();
        for (version, method) in [(1, 0), (1, 1), (2, 0), (2, 1), (3, 0), (3, 1)] {
            let bundle = compress(version, method, &plain);
            let found = entries(&[&bundle[..], &[0; 5], &bundle, PLAIN].concat()).unwrap();
            let numbers: Vec<_> = found.iter().map(|entry| entry.0).collect();
            assert_eq!(numbers, [1, 1, 2, 2, 3, 3], "version {version}, method {method}");
            assert_eq!(found[..2], expected);
        }
    }

    #[test]
    fn damaged_headers_are_refused() {
        let damaged = |bundle: &[u8], at: usize, bytes: &[u8]| {
            let mut copy = bundle.to_vec();
            copy[at..at + bytes.len()].copy_from_slice(bytes);
            entries(&copy).unwrap_err()
        };
        assert!(damaged(COMPRESSED, 4, &[9]).contains("version 9"));
        assert!(damaged(COMPRESSED, 6, &[7]).contains("method 7"));
        assert!(damaged(COMPRESSED, 8, &[3, 0]).contains("claims 3 bytes"));
        assert!(damaged(COMPRESSED, 12, &[16, 0]).contains("the 16 bytes"));
        assert!(damaged(COMPRESSED, 15, &[0x20]).contains("limit"));
        assert!(damaged(COMPRESSED, 16, &[0; 8]).contains("checksum"));
        assert!(damaged(&compress(3, 1, PLAIN), 16, &[0xFF; 8]).contains("limit"));
        assert!(damaged(PLAIN, 48, &[0xFF; 8]).contains("header is cut short"));
        assert!(damaged(PLAIN, 40, &[0xFF; 8]).contains("past the end"));
    }

    #[test]
    fn every_truncation_is_an_error() {
        for bundle in [PLAIN, COMPRESSED] {
            for length in (1..bundle.len()).step_by(29) {
                assert!(entries(&bundle[..length]).is_err(), "{length}");
            }
        }
    }
}
