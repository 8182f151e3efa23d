//! The launch shape of a dispatch.

use serde::{Deserialize, Serialize};

use super::{Dispatches, Want};

/// Grid and workgroup in work-items. Where a format keeps only the totals, they stand in x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub grid: [i64; 3],
    pub workgroup: [u32; 3],
}

impl Shape {
    pub fn work_items(&self) -> i64 {
        self.grid.iter().fold(1, |product, axis| product.saturating_mul(*axis))
    }

    pub fn workgroup_size(&self) -> i64 {
        self.workgroup.iter().fold(1, |product, axis| product.saturating_mul(i64::from(*axis)))
    }

    /// `None` unless every axis is positive.
    pub fn workgroups(&self) -> Option<i64> {
        self.grid.iter().zip(self.workgroup).try_fold(1_i64, |product, (&items, size)| {
            (items > 0 && size > 0).then(|| product.saturating_mul((items - 1) / i64::from(size) + 1))
        })
    }
}

impl std::fmt::Display for Shape {
    /// `1024x512/16x16`: grid, then workgroup, without axes that are 1 in both.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let axes = (1..3).rfind(|&axis| self.grid[axis] != 1 || self.workgroup[axis] != 1).unwrap_or(0) + 1;
        let join = |sizes: [i64; 3]| sizes[..axes].iter().map(i64::to_string).collect::<Vec<_>>().join("x");
        write!(f, "{}/{}", join(self.grid), join(self.workgroup.map(i64::from)))
    }
}

impl Dispatches {
    /// The columns that [`Self::shape`] reads.
    pub fn shapes() -> Want {
        Self::grid_x | Self::grid_y | Self::grid_z | Self::workgroup_x | Self::workgroup_y | Self::workgroup_z
    }

    #[inline]
    pub fn shape(&self, row: usize) -> Option<Shape> {
        Some(Shape {
            grid: [
                self.grid_x.get(row)?,
                self.grid_y.get(row).unwrap_or(1),
                self.grid_z.get(row).unwrap_or(1),
            ],
            workgroup: [
                self.workgroup_x.get(row)?,
                self.workgroup_y.get(row).unwrap_or(1),
                self.workgroup_z.get(row).unwrap_or(1),
            ],
        })
    }

    /// Whether the format kept each axis of this row's shape, and not only the totals.
    pub fn has_axes(&self, row: usize) -> bool {
        self.grid_y.get(row).is_some()
    }
}
