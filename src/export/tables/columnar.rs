//! Parquet and Arrow IPC, through data frames.

use polars::io::{ipc, parquet};
use polars::polars_utils::compression::ZstdLevel;
use polars::prelude::{
    DataFrame, IpcCompression, IpcWriter, ParquetCompression, ParquetWriter, PolarsResult, SerWriter,
    StatisticsOptions,
};

use super::{Output, TableWriter, Written};
use crate::frame::{self, Text};
use crate::read::parquet::BATCH_ROWS;
use crate::sql::tables::{Rows, Table};

/// Of a kernel's name in a row group's statistics.
const STATISTIC_BYTES: u64 = 64;

fn parts(table: &Table, rows: &Rows, text: Text) -> impl Iterator<Item = PolarsResult<DataFrame>> {
    let part = move |first: usize| frame::part(table, rows, first..rows.count.min(first + BATCH_ROWS), text);
    (0..rows.count).step_by(BATCH_ROWS).map(part)
}

pub(super) fn parquet(table: &Table, file: Output) -> PolarsResult<impl TableWriter + use<>> {
    let statistics =
        StatisticsOptions { binary_statistics_truncate_length: Some(STATISTIC_BYTES), ..Default::default() };
    let compression = ParquetCompression::Zstd(Some(ZstdLevel::try_new(1)?));
    let writer = ParquetWriter::new(file).with_compression(compression);
    // Its thread pool would not heed --jobs.
    writer.with_statistics(statistics).set_parallel(false).batched(&frame::schema(table, Text::Dictionary))
}

impl TableWriter for parquet::write::BatchedWriter<Output> {
    fn add(&mut self, table: &Table, rows: &Rows) -> Written {
        Ok(parts(table, rows, Text::Dictionary).try_for_each(|part| self.write_batch(&part?))?)
    }

    fn finish(&mut self) -> Written {
        Ok(Self::finish(self).map(drop)?)
    }
}

/// An IPC file has one dictionary a column, which a stream of processes cannot know beforehand.
pub(super) fn arrow(table: &Table, file: Output) -> PolarsResult<impl TableWriter + use<>> {
    let writer = IpcWriter::new(file).with_compression(Some(IpcCompression::LZ4));
    writer.batched(&frame::schema(table, Text::Shared), vec![Default::default(); table.columns.len()])
}

impl TableWriter for ipc::BatchedWriter<Output> {
    fn add(&mut self, table: &Table, rows: &Rows) -> Written {
        Ok(parts(table, rows, Text::Shared).try_for_each(|part| self.write_batch(&part?))?)
    }

    fn finish(&mut self) -> Written {
        Ok(Self::finish(self)?)
    }
}
