//! GPU code objects, and the host binaries that carry them.

use object::elf::{EM_AMDGPU, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, ReadRef};

use super::{CodeObject, bundle};
use crate::sqtt::funcmap::FuncMap;

pub(super) const MAGIC: &[u8] = b"\x7fELF";
const FUNCMAP: &[u8] = b".sqtt_funcmap";
const TRIPLE: &str = "amdgcn-amd-amdhsa-";
const UNLINKED: &str =
    "its device code is not linked yet (-fgpu-rdc or the new offload driver); give the linked program";

/// A code object gives itself; a host binary gives those in its bundles.
pub(super) fn code_objects<'a>(data: impl ReadRef<'a>) -> Result<Vec<CodeObject>, String> {
    let elf = Elf::parse(data)?;
    if elf.is_gpu {
        return Ok(vec![elf.code_object()?]);
    }
    let mut objects = Vec::new();
    for fat_binary in elf.sections(b".hip_fatbin")? {
        objects.extend(bundled(fat_binary).map_err(|why| format!(".hip_fatbin: {why}"))?);
    }
    let is_unlinked = |name: &[u8]| name == b".llvm.offloading" || bundle::is_bundle(name);
    if objects.is_empty() && elf.sections.iter().any(|(name, _)| is_unlinked(name)) {
        return Err(UNLINKED.to_owned());
    }
    Ok(objects)
}

pub(super) fn bundled(bytes: &[u8]) -> Result<Vec<CodeObject>, String> {
    let mut objects = Vec::new();
    bundle::for_each_entry(bytes, &mut |number, id, entry| {
        // SPIR-V and host entries are not code objects.
        let Some((_, target)) = id.split_once(TRIPLE) else { return Ok(()) };
        if entry.starts_with(b"BC\xC0\xDE") {
            return Err(UNLINKED.to_owned());
        }
        let map = Elf::parse(entry)?.funcmap()?;
        let target = Some(target.trim_start_matches('-').to_owned());
        objects.push(CodeObject { bundle: Some(number), target, map });
        Ok(())
    })?;
    Ok(objects)
}

type Section = <FileHeader64<Endianness> as FileHeader>::SectionHeader;

struct Elf<'a, R> {
    data: R,
    endian: Endianness,
    is_gpu: bool,
    sections: Vec<(&'a [u8], &'a Section)>,
}

impl<'a, R: ReadRef<'a>> Elf<'a, R> {
    fn parse(data: R) -> Result<Self, String> {
        let header = FileHeader64::<Endianness>::parse(data)
            .map_err(|why| format!("not a 64-bit ELF file, or a damaged one ({why})"))?;
        let endian = header.endian().map_err(damaged)?;
        let table = header.sections(endian, data).map_err(damaged)?;
        if table.is_empty() {
            return Err("the ELF file has no section table, so no section can be found".to_owned());
        }
        // An unreadable name is an error: it could be the very section that is looked for.
        let named = table.iter().map(|section| Ok((table.section_name(endian, section)?, section)));
        let sections = named.collect::<Result<_, _>>().map_err(damaged)?;
        Ok(Self { data, endian, is_gpu: header.e_machine(endian) == EM_AMDGPU, sections })
    }

    fn sections(&self, wanted: &[u8]) -> Result<Vec<&'a [u8]>, String> {
        let mut left = self.data.len().unwrap_or(0);
        let mut found = Vec::new();
        for (_, section) in self.sections.iter().filter(|(name, _)| *name == wanted) {
            let bytes = section.data(self.endian, self.data).map_err(damaged)?;
            left = left.checked_sub(bytes.len() as u64).ok_or("damaged ELF file (its sections overlap)")?;
            found.push(bytes);
        }
        Ok(found)
    }

    fn funcmap(&self) -> Result<Option<FuncMap>, String> {
        let parts = self.sections(FUNCMAP)?;
        Ok((!parts.is_empty()).then(|| FuncMap::parse(&String::from_utf8_lossy(&parts.join(&0)))))
    }

    fn code_object(&self) -> Result<CodeObject, String> {
        let target = self.sections(b".note")?.into_iter().find_map(target_in_metadata);
        Ok(CodeObject { bundle: None, target, map: self.funcmap()? })
    }
}

/// The metadata note is MessagePack. Its `amdhsa.target` names GPUs newer than any table here could.
fn target_in_metadata(note: &[u8]) -> Option<String> {
    const KEY: &[u8] = b"\xadamdhsa.target";
    let (length, rest) = match note.get(memchr::memmem::rfind(note, KEY)? + KEY.len()..)? {
        [short @ 0xA0..=0xBF, rest @ ..] => (short - 0xA0, rest),
        [0xD9, length, rest @ ..] => (*length, rest),
        _ => return None,
    };
    let triple = std::str::from_utf8(rest.get(..usize::from(length))?).ok()?;
    Some(triple.strip_prefix(TRIPLE)?.trim_start_matches('-').to_owned())
}

fn damaged(why: object::Error) -> String {
    format!("damaged ELF file ({why})")
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE_OBJECT: &[u8] = include_bytes!("../../../testdata/sqtt/att/app_gfx942_code_object_id_1.out");
    const LIBRARY: &[u8] = include_bytes!("../../../testdata/sqtt/app.so");

    #[test]
    fn every_truncation_is_an_error() {
        for file in [CODE_OBJECT, LIBRARY] {
            for length in (0..file.len()).step_by(31) {
                assert!(code_objects(&file[..length]).is_err(), "{length}");
            }
        }
    }

    #[test]
    fn damage_to_the_headers_gives_an_error_or_a_result_and_never_a_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut errors = 0;
        for file in [CODE_OBJECT, LIBRARY] {
            for _ in 0..1000 {
                let mut copy = file.to_vec();
                // The file header, the first bundle's header and the section table.
                for range in [0..64, 4096..4160, file.len() - 900..file.len()] {
                    copy[random.usize(range)] = random.u8(..);
                }
                errors += usize::from(code_objects(copy.as_slice()).is_err());
            }
        }
        assert!(errors > 200, "{errors}");
    }
}
