; ModuleID = 'src/scale.hip'
source_filename = "src/scale.hip"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@_ZL7funcmap = internal addrspace(4) constant [193 x i8] c"F:1:_Z5twicef@scale.hip:9\0AK:_Z5scalePfi@scale.hip:16\0AU:2:load\0AU:3:compute\0AP:4:iteration\0AR:4:extra_payload_count=1\0AP:5:barrier\0AW:64\0AP:6:addr_trace_load@scale.hip:18\0AR:6:extra_payload_count=130\0A\00", section ".sqtt_funcmap", align 1
@__hip_cuid_d37a159f199204a6 = addrspace(1) global i8 0
@llvm.compiler.used = appending addrspace(1) global [2 x ptr] [ptr addrspacecast (ptr addrspace(4) @_ZL7funcmap to ptr), ptr addrspacecast (ptr addrspace(1) @__hip_cuid_d37a159f199204a6 to ptr)], section "llvm.metadata"

; Function Attrs: convergent mustprogress norecurse nounwind
define protected amdgpu_kernel void @_Z5scalePfi(ptr addrspace(1) nocapture noundef %0, i32 noundef %1) local_unnamed_addr #0 {
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 10) #1, !srcloc !4
  %3 = load float, ptr addrspace(1) %0, align 4, !tbaa !5
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 1) #1, !srcloc !9
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 20) #1, !srcloc !10
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 14) #1, !srcloc !11
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 16) #1, !srcloc !12
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 %1) #1, !srcloc !13
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 6) #1, !srcloc !14
  %4 = fadd contract float %3, %3
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 1) #1, !srcloc !15
  store float %4, ptr addrspace(1) %0, align 4, !tbaa !5
  tail call void asm sideeffect "s_mov_b32 m0, $0\0A\09s_nop 0\0A\09s_ttracedata", "s"(i32 1) #1, !srcloc !16
  ret void
}

attributes #0 = { convergent mustprogress norecurse nounwind "amdgpu-flat-work-group-size"="1,1024" "amdgpu-no-agpr" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx942" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-ds-pk-add-16-insts,+atomic-fadd-rtn-insts,+atomic-flat-pk-add-16-insts,+atomic-global-pk-add-bf16-inst,+ci-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+fp8-conversion-insts,+fp8-insts,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+gfx940-insts,+mai-insts,+s-memrealtime,+s-memtime-inst,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { convergent nounwind }

!llvm.module.flags = !{!0, !1, !2, !3}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 1, !"amdgpu_printf_kind", !"hostcall"}
!2 = !{i32 1, !"wchar_size", i32 4}
!3 = !{i32 8, !"PIC Level", i32 2}
!4 = !{i64 2147520893, i64 2147520912, i64 2147520923}
!5 = !{!6, !6, i64 0}
!6 = !{!"float", !7, i64 0}
!7 = !{!"omnipotent char", !8, i64 0}
!8 = !{!"Simple C++ TBAA"}
!9 = !{i64 2147520988, i64 2147521007, i64 2147521018}
!10 = !{i64 2147521080, i64 2147521099, i64 2147521110}
!11 = !{i64 2147521184, i64 2147521203, i64 2147521214}
!12 = !{i64 2147521288, i64 2147521307, i64 2147521318}
!13 = !{i64 2147521371, i64 2147521390, i64 2147521401}
!14 = !{i64 2147520678, i64 2147520697, i64 2147520708}
!15 = !{i64 2147520773, i64 2147520792, i64 2147520803}
!16 = !{i64 2147521458, i64 2147521477, i64 2147521488}
