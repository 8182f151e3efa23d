	.text
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 5
	.protected	_Z5scalePfi             ; -- Begin function _Z5scalePfi
	.globl	_Z5scalePfi
	.p2align	8
	.type	_Z5scalePfi,@function
_Z5scalePfi:                            ; @_Z5scalePfi
; %bb.0:
	s_load_dwordx2 s[2:3], s[0:1], 0x0
	v_mov_b32_e32 v0, 0
	s_mov_b32 s4, 10
	;;#ASMSTART
	s_mov_b32 m0, s4
	s_nop 0
	s_ttracedata
	;;#ASMEND
	s_load_dword s0, s[0:1], 0x8
	s_waitcnt lgkmcnt(0)
	global_load_dword v1, v0, s[2:3]
	s_mov_b32 s1, 1
	s_mov_b32 s4, 20
	s_mov_b32 s5, 14
	s_mov_b32 s6, 16
	s_mov_b32 s7, 6
	;;#ASMSTART
	s_mov_b32 m0, s1
	s_nop 0
	s_ttracedata
	;;#ASMEND
	;;#ASMSTART
	s_mov_b32 m0, s4
	s_nop 0
	s_ttracedata
	;;#ASMEND
	;;#ASMSTART
	s_mov_b32 m0, s5
	s_nop 0
	s_ttracedata
	;;#ASMEND
	;;#ASMSTART
	s_mov_b32 m0, s6
	s_nop 0
	s_ttracedata
	;;#ASMEND
	;;#ASMSTART
	s_mov_b32 m0, s0
	s_nop 0
	s_ttracedata
	;;#ASMEND
	;;#ASMSTART
	s_mov_b32 m0, s7
	s_nop 0
	s_ttracedata
	;;#ASMEND
	;;#ASMSTART
	s_mov_b32 m0, s1
	s_nop 0
	s_ttracedata
	;;#ASMEND
	s_waitcnt vmcnt(0)
	v_add_f32_e32 v1, v1, v1
	global_store_dword v0, v1, s[2:3]
	;;#ASMSTART
	s_mov_b32 m0, s1
	s_nop 0
	s_ttracedata
	;;#ASMEND
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel _Z5scalePfi
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 12
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 2
		.amdhsa_next_free_sgpr 8
		.amdhsa_accum_offset 4
		.amdhsa_reserve_vcc 0
		.amdhsa_reserve_xnack_mask 1
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	_Z5scalePfi, .Lfunc_end0-_Z5scalePfi
                                        ; -- End function
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 292
; NumSgprs: 14
; NumVgprs: 2
; NumAgprs: 0
; TotalNumVgprs: 2
; ScratchSize: 0
; MemoryBound: 0
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 0 bytes/workgroup (compile time only)
; SGPRBlocks: 1
; VGPRBlocks: 0
; NumSGPRsForWavesPerEU: 14
; NumVGPRsForWavesPerEU: 2
; AccumOffset: 4
; Occupancy: 8
; WaveLimiterHint : 0
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 2
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 0
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 0
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 0
; COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET: 0
; COMPUTE_PGM_RSRC3_GFX90A:TG_SPLIT: 0
	.text
	.p2alignl 6, 3212836864
	.fill 256, 4, 3212836864
	.type	_ZL7funcmap,@object             ; @_ZL7funcmap
	.section	.sqtt_funcmap,"a",@progbits
_ZL7funcmap:
	.asciz	"F:1:_Z5twicef@scale.hip:9\nK:_Z5scalePfi@scale.hip:16\nU:2:load\nU:3:compute\nP:4:iteration\nR:4:extra_payload_count=1\nP:5:barrier\nW:64\nP:6:addr_trace_load@scale.hip:18\nR:6:extra_payload_count=130\n"
	.size	_ZL7funcmap, 193

	.type	__hip_cuid_d0ff5e362895f552,@object ; @__hip_cuid_d0ff5e362895f552
	.section	.bss,"aw",@nobits
	.globl	__hip_cuid_d0ff5e362895f552
__hip_cuid_d0ff5e362895f552:
	.byte	0                               ; 0x0
	.size	__hip_cuid_d0ff5e362895f552, 1

	.section	".note.GNU-stack","",@progbits
	.addrsig
	.addrsig_sym _ZL7funcmap
	.addrsig_sym __hip_cuid_d0ff5e362895f552
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .offset:         8
        .size:           4
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 12
    .max_flat_workgroup_size: 1024
    .name:           _Z5scalePfi
    .private_segment_fixed_size: 0
    .sgpr_count:     14
    .sgpr_spill_count: 0
    .symbol:         _Z5scalePfi.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     2
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx942
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
