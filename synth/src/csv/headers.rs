//! The files and columns of each CSV dialect.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    Rocm62,
    Rocm63,
    Rocm64,
    #[default]
    Rocm7,
    /// `rocpd convert` of ROCm 7.0: a `Guid` column, and a file for each API.
    Convert70,
    /// `rocpd convert` of 2026: title-case headers, and a `regions_trace` without marks.
    Convert2026,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Table {
    Kernels,
    Counters,
    Api(&'static str),
    Copies,
    Allocations,
    Scratch,
    Agents,
}

impl Table {
    pub(super) const ALL: [Self; 11] = [
        Self::Kernels,
        Self::Counters,
        Self::Api("hip_api"),
        Self::Api("hsa_api"),
        Self::Api("rccl_api"),
        Self::Api("marker_api"),
        Self::Api("regions"),
        Self::Copies,
        Self::Allocations,
        Self::Scratch,
        Self::Agents,
    ];
}

const TIMES: &str = "Start_Timestamp End_Timestamp";
const SEGMENTS: &str = "Private_Segment_Size Group_Segment_Size";
const RESOURCES: &str = "LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count";
const SHAPE: &str = "Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z";
const AGENT: &str = "Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count
    Cpu_Core_Id_Base Simd_Id_Base Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws
    Wave_Front_Size Num_Xcc Cu_Count Array_Count Num_Shader_Banks Simd_Arrays_Per_Engine
    Cu_Per_Simd_Array Simd_Per_Cu Max_Slots_Scratch_Cu Gfx_Target_Version Vendor_Id Device_Id
    Location_Id Domain Drm_Render_Minor Num_Sdma_Engines Num_Sdma_Xgmi_Engines
    Num_Sdma_Queues_Per_Engine Num_Cp_Queues Max_Engine_Clk_Ccompute Max_Engine_Clk_Fcompute
    Sdma_Fw_Version Fw_Version Capability Cu_Per_Engine Max_Waves_Per_Cu Family_Id
    Workgroup_Max_Size Grid_Max_Size Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X
    Workgroup_Max_Dim_Y Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z Name
    Vendor_Name Product_Name Model_Name";

fn when(condition: bool, columns: &'static str) -> &'static str {
    if condition { columns } else { "" }
}

impl Dialect {
    pub const ALL: [Self; 6] =
        [Self::Rocm62, Self::Rocm63, Self::Rocm64, Self::Rocm7, Self::Convert70, Self::Convert2026];

    pub(super) fn is_converted(self) -> bool {
        matches!(self, Self::Convert70 | Self::Convert2026)
    }

    pub(super) fn is_rocm7(self) -> bool {
        self == Self::Rocm7 || self.is_converted()
    }

    pub(super) fn api_table(self, family: &'static str) -> Table {
        Table::Api(if self == Self::Convert2026 { "regions" } else { family })
    }

    pub(super) fn file_name(self, table: Table) -> String {
        match table {
            Table::Kernels => "kernel_trace".into(),
            Table::Counters if self == Self::Convert2026 => "counter_collection_trace".into(),
            Table::Counters => "counter_collection".into(),
            Table::Api(family) => format!("{family}_trace"),
            Table::Copies => "memory_copy_trace".into(),
            Table::Allocations => "memory_allocation_trace".into(),
            Table::Scratch => "scratch_memory_trace".into(),
            Table::Agents => "agent_info".into(),
        }
    }

    /// The columns, in ROCm 7's spelling.
    pub(super) fn columns(self, table: Table) -> Vec<&'static str> {
        let groups = match table {
            Table::Kernels => self.kernel_columns(),
            Table::Counters => self.counter_columns(),
            Table::Api(_) => vec!["Domain Function Process_Id Thread_Id Correlation_Id", TIMES],
            Table::Copies => vec![
                "Kind Direction",
                when(self.is_rocm7(), "Stream_Id"),
                "Source_Agent_Id Destination_Agent_Id Correlation_Id",
                TIMES,
            ],
            Table::Allocations => {
                vec!["Kind Operation Agent_Id Allocation_Size Address Correlation_Id", TIMES]
            }
            Table::Scratch => vec![
                "Kind Operation Agent_Id Queue_Id Thread_Id Alloc_Flags",
                TIMES,
                when(matches!(self, Self::Rocm7 | Self::Convert2026), "Allocation_Size"),
            ],
            Table::Agents => vec![AGENT],
        };
        let groups = [when(self.is_converted(), "Guid")].into_iter().chain(groups);
        groups.flat_map(str::split_whitespace).collect()
    }

    fn kernel_columns(self) -> Vec<&'static str> {
        let has_registers = matches!(self, Self::Rocm7 | Self::Convert2026);
        vec![
            "Kind Agent_Id Queue_Id",
            when(self.is_rocm7(), "Stream_Id"),
            when(self != Self::Rocm62, "Thread_Id Dispatch_Id"),
            "Kernel_Id Kernel_Name Correlation_Id",
            TIMES,
            when(self == Self::Convert2026, "Duration"),
            if has_registers { RESOURCES } else { SEGMENTS },
            SHAPE,
            when(self == Self::Convert2026, "Graph_Exec_Id Graph_Node_Id"),
        ]
    }

    fn counter_columns(self) -> Vec<&'static str> {
        vec![
            "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size",
            when(self != Self::Rocm62, "Kernel_Id"),
            "Kernel_Name Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count",
            when(!matches!(self, Self::Rocm62 | Self::Rocm63), "Accum_VGPR_Count"),
            "SGPR_Count Counter_Name Counter_Value",
            when(self != Self::Rocm62, TIMES),
        ]
    }

    /// How this dialect spells a column.
    pub(super) fn heading(self, column: &str) -> String {
        match self {
            Self::Rocm62 => column.replace("_Flags", "_flags"),
            Self::Convert2026 => column.replace("LDS", "Lds").replace("GPR", "gpr"),
            _ => column.into(),
        }
    }
}
