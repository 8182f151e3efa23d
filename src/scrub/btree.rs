//! Fills an empty table of a new database by writing its pages, many times faster than inserting
//! through SQLite. Written from <https://www.sqlite.org/fileformat.html>.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::record::put_varint;
use crate::read::sqlite::{INTERIOR, LEAF, local_bytes};

pub(super) const PAGE_BYTES: usize = 4096;
/// A cell of an interior page takes at most 15 bytes, with its pointer.
const MOST_CHILDREN: usize = 256;
const OVERFLOW_BYTES: usize = PAGE_BYTES - 4;
/// The page at 1 GiB, which SQLite keeps empty for its locks.
const LOCK_PAGE: u32 = (1 << 30) / PAGE_BYTES as u32 + 1;
const PAGE_COUNT_OFFSET: u64 = 28;

/// A database that SQLite has closed, and that grows page by page.
pub(super) struct PageFile {
    out: BufWriter<File>,
    pages: u32,
}

fn page_after(page: u32) -> u32 {
    page + if page + 1 == LOCK_PAGE { 2 } else { 1 }
}

impl PageFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options().write(true).open(path)?;
        let pages = (file.seek(SeekFrom::End(0))? / PAGE_BYTES as u64) as u32;
        Ok(Self { out: BufWriter::with_capacity(256 << 10, file), pages })
    }

    /// Returns the page's number.
    fn append(&mut self, page: &[u8; PAGE_BYTES]) -> io::Result<u32> {
        if self.pages + 1 == LOCK_PAGE {
            self.out.write_all(&[0; PAGE_BYTES])?;
        }
        self.pages = page_after(self.pages);
        self.out.write_all(page).map(|()| self.pages)
    }

    /// Returns the number of the chain's first page.
    fn append_overflow(&mut self, rest: &[u8]) -> io::Result<u32> {
        let (first, mut parts) = (page_after(self.pages), rest.chunks(OVERFLOW_BYTES));
        while let Some(part) = parts.next() {
            let next = if parts.len() == 0 { 0 } else { page_after(page_after(self.pages)) };
            let mut page = [0; PAGE_BYTES];
            page[..4].copy_from_slice(&next.to_be_bytes());
            page[4..][..part.len()].copy_from_slice(part);
            self.append(&page)?;
        }
        Ok(first)
    }

    pub fn close(mut self) -> io::Result<()> {
        self.out.flush()?;
        self.out.get_ref().write_all_at(&self.pages.to_be_bytes(), PAGE_COUNT_OFFSET)
    }
}

/// Pointers to the cells grow from the header, and the cells from the end.
struct Page {
    bytes: [u8; PAGE_BYTES],
    cells: u16,
    free: std::ops::Range<usize>,
}

impl Page {
    fn new(kind: u8) -> Self {
        let mut bytes = [0; PAGE_BYTES];
        bytes[0] = kind;
        Self { bytes, cells: 0, free: if kind == LEAF { 8 } else { 12 }..PAGE_BYTES }
    }

    fn interior(children: &[Child]) -> Self {
        let (mut page, mut cell) = (Self::new(INTERIOR), Vec::new());
        let Some((last, others)) = children.split_last() else { return page };
        for child in others {
            cell.clear();
            cell.extend(child.page.to_be_bytes());
            put_varint(&mut cell, child.last_rowid as u64);
            page.add(&cell);
        }
        page.bytes[8..12].copy_from_slice(&last.page.to_be_bytes());
        page
    }

    fn has_room_for(&self, cell: &[u8]) -> bool {
        cell.len() + 2 <= self.free.len()
    }

    fn add(&mut self, cell: &[u8]) {
        let at = self.free.end - cell.len();
        self.bytes[at..self.free.end].copy_from_slice(cell);
        self.bytes[self.free.start..][..2].copy_from_slice(&(at as u16).to_be_bytes());
        (self.cells, self.free) = (self.cells + 1, self.free.start + 2..at);
    }

    fn sealed(&mut self) -> &[u8; PAGE_BYTES] {
        self.bytes[3..5].copy_from_slice(&self.cells.to_be_bytes());
        self.bytes[5..7].copy_from_slice(&(self.free.end as u16).to_be_bytes());
        &self.bytes
    }
}

#[derive(Clone, Copy)]
struct Child {
    page: u32,
    last_rowid: i64,
}

/// A table's b-tree, built from the leaves up.
pub(super) struct Tree<'a> {
    file: &'a mut PageFile,
    leaf: Page,
    full_leaves: Vec<Child>,
    last_rowid: Option<i64>,
    cell: Vec<u8>,
}

impl<'a> Tree<'a> {
    pub fn new(file: &'a mut PageFile) -> Self {
        Self { file, leaf: Page::new(LEAF), full_leaves: Vec::new(), last_rowid: None, cell: Vec::new() }
    }

    /// Rows must come in order of id.
    pub fn add(&mut self, rowid: i64, record: &[u8]) -> io::Result<()> {
        if self.last_rowid >= Some(rowid) {
            return Err(io::Error::other("a table's rows are out of order"));
        }
        let local = local_bytes(record.len(), PAGE_BYTES);
        self.cell.clear();
        put_varint(&mut self.cell, record.len() as u64);
        put_varint(&mut self.cell, rowid as u64);
        self.cell.extend_from_slice(&record[..local]);
        if local < record.len() {
            self.cell.extend(self.file.append_overflow(&record[local..])?.to_be_bytes());
        }
        if !self.leaf.has_room_for(&self.cell) {
            self.end_leaf()?;
        }
        self.leaf.add(&self.cell);
        self.last_rowid = Some(rowid);
        Ok(())
    }

    fn end_leaf(&mut self) -> io::Result<()> {
        let page = self.file.append(self.leaf.sealed())?;
        self.full_leaves.extend(self.last_rowid.map(|last_rowid| Child { page, last_rowid }));
        self.leaf = Page::new(LEAF);
        Ok(())
    }

    /// Writes the top of the tree over the table's empty root page.
    pub fn finish(mut self, root: u32) -> io::Result<()> {
        let mut top = if self.full_leaves.is_empty() {
            self.leaf
        } else {
            self.end_leaf()?;
            let mut level = self.full_leaves;
            while level.len() > MOST_CHILDREN {
                // Shared evenly, since a page with one child is not valid.
                let parents = level.len().div_ceil(MOST_CHILDREN);
                let parent = |position: usize| {
                    let [first, end] = [position, position + 1].map(|edge| edge * level.len() / parents);
                    let page = self.file.append(Page::interior(&level[first..end]).sealed())?;
                    Ok(Child { page, last_rowid: level[end - 1].last_rowid })
                };
                level = (0..parents).map(parent).collect::<io::Result<_>>()?;
            }
            Page::interior(&level)
        };
        self.file.out.get_ref().write_all_at(top.sealed(), u64::from(root - 1) * PAGE_BYTES as u64)
    }
}
