//! Kernels of a transformer, named in the style of the libraries that would supply them.

/// A kernel and how it is launched.
#[derive(Clone)]
pub(super) struct Spec {
    pub(super) name: String,
    /// The usual duration.
    pub(super) ns: i64,
    pub(super) workgroups: u32,
    /// Vector, accumulation and scalar registers.
    pub(super) registers: (u64, u64, u64),
    pub(super) lds: u64,
    pub(super) launcher: &'static str,
}

fn light(name: String, ns: i64, workgroups: u32) -> Spec {
    Spec { name, ns, workgroups, registers: (24, 0, 32), lds: 0, launcher: "hipLaunchKernel" }
}

pub(super) fn gemm(layout: &str, tile: &str, ns: i64) -> Spec {
    let name = format!(
        "Cijk_{layout}_BBS_BH_Bias_HAS_SAV_UserArgs_MT{tile}_MI16x16x1_SN_LDSB1_AFC1_AFEM1_ASEM1_\
         CLR1_CADS0_EPS0_GRVWA8_GRVWB8_GSUAMB_ISA942_IU1_K1_LBSPPA512_LBSPPB512_LPA16_LPB16_\
         LRVW8_MIAV0_MIWT8_4_NLCA1_NLCB1_ONLL1_PGR2_PLR1_PKA1_SIA3_SS1_SPO0_SRVW0_SVW4_TLDS1_\
         USFGROn1_VSn1_VWA4_VWB4_WSGRA0_WSGRB0_WS64_WG32_8_1"
    );
    Spec {
        registers: (128, 128, 96),
        lds: 32 << 10,
        launcher: "hipExtModuleLaunchKernel",
        ..light(name, ns, 608)
    }
}

pub(super) fn attention(name: &str, ns: i64) -> Spec {
    Spec {
        registers: (120, 8, 80),
        lds: 16 << 10,
        launcher: "hipModuleLaunchKernel",
        ..light(name.into(), ns, 1024)
    }
}

pub(super) fn elementwise(functor: &str, ns: i64) -> Spec {
    let arguments = format!("at::native::{functor}<c10::BFloat16>, std::array<char*, 3ul> ");
    let name = format!(
        "void at::native::vectorized_elementwise_kernel<8, {arguments}>(int, {})",
        arguments.trim_end()
    );
    light(name, ns, 4096)
}

pub(super) fn rowwise(function: &str, ns: i64) -> Spec {
    let name = format!(
        "void at::native::{function}<c10::BFloat16, float>(int, float, c10::BFloat16 const*, \
         c10::BFloat16 const*, float*, float*, c10::BFloat16*)"
    );
    Spec { lds: 512, ..light(name, ns, 2048) }
}

pub(super) fn all_reduce(ns: i64) -> Spec {
    let name = "ncclDevKernel_Generic_4(ncclDevKernelArgsStorage<4096ul>)";
    Spec {
        registers: (128, 0, 112),
        lds: 20 << 10,
        launcher: "hipExtLaunchKernel",
        ..light(name.into(), ns, 56)
    }
}

pub(super) fn forward_layer() -> Vec<Spec> {
    let norm = rowwise("vectorized_layer_norm_kernel", 21_000);
    let add = elementwise("CUDAFunctor_add", 12_000);
    vec![
        norm.clone(),
        gemm("Alik_Bljk", "256x128x64", 148_000),
        attention("attn_fwd", 205_000),
        add.clone(),
        norm,
        gemm("Alik_Bljk", "256x256x32", 262_000),
        elementwise("GeluFunctor", 34_000),
        gemm("Alik_Bljk", "256x256x32", 262_000),
        add,
    ]
}

pub(super) fn backward_layer() -> Vec<Spec> {
    let norm = rowwise("layer_norm_grad_input_kernel", 38_000);
    let input_gradient = gemm("Ailk_Bljk", "256x224x64", 281_000);
    let weight_gradient = gemm("Ailk_Bjlk", "128x256x64", 304_000);
    vec![
        input_gradient.clone(),
        weight_gradient.clone(),
        elementwise("GeluBackwardFunctor", 47_000),
        input_gradient,
        weight_gradient,
        norm.clone(),
        attention("bwd_kernel_dk_dv", 342_000),
        attention("bwd_kernel_dq", 228_000),
        norm,
    ]
}

/// Kernels too short to hide the cost of launching them.
pub(super) fn optimizer() -> Vec<Spec> {
    let functors = ["MulFunctor", "AddcmulFunctor", "SqrtFunctor", "AddcdivFunctor"];
    functors.map(|name| elementwise(name, 7_000)).into()
}

/// About 120 short kernels with names of real length.
pub(super) fn variety() -> Vec<Spec> {
    let mut specs = [forward_layer(), backward_layer(), optimizer()].concat();
    for variant in 1..=50 {
        let tile = format!("{}x{}x64", 32 * (1 + variant % 8), 32 * (1 + variant / 8));
        specs.push(gemm("Ailk_Bljk", &tile, 4_000 * variant));
        specs.push(elementwise(&format!("FusedFunctor{variant}"), 20_000 + 900 * variant));
    }
    for spec in &mut specs {
        spec.ns = 1_500 + spec.ns / 8;
    }
    specs
}
