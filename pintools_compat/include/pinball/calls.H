/* Written by `python -m pintools_compat._generate`. Edit pintools_compat/_api/ instead. */
/* clang-format off */
#pragma once

namespace LEVEL_BASE {
typedef VOID (*INS_INSTRUMENT_CALLBACK)(INS, VOID *);
typedef VOID (*TRACE_INSTRUMENT_CALLBACK)(TRACE, VOID *);
typedef VOID (*RTN_INSTRUMENT_CALLBACK)(RTN, VOID *);
typedef VOID (*IMAGECALLBACK)(IMG, VOID *);
typedef VOID (*APPLICATION_START_CALLBACK)(VOID *);
typedef VOID (*THREAD_START_CALLBACK)(THREADID, CONTEXT *, INT32, VOID *);
typedef VOID (*THREAD_FINI_CALLBACK)(THREADID, const CONTEXT *, INT32, VOID *);
typedef VOID (*SYSCALL_ENTRY_CALLBACK)(THREADID, CONTEXT *, SYSCALL_STANDARD, VOID *);
typedef VOID (*SYSCALL_EXIT_CALLBACK)(THREADID, CONTEXT *, SYSCALL_STANDARD, VOID *);
typedef VOID (*CONTEXT_CHANGE_CALLBACK)(THREADID, CONTEXT_CHANGE_REASON, const CONTEXT *, CONTEXT *, INT32, VOID *);
typedef VOID (*FORK_CALLBACK)(THREADID, const CONTEXT *, VOID *);
typedef VOID (*DETACH_CALLBACK)(VOID *);
typedef VOID (*PREPARE_FOR_FINI_CALLBACK)(VOID *);
typedef VOID (*FINI_CALLBACK)(INT32, VOID *);

/* Start, end and callbacks */
inline VOID PIN_Detach() { pinball_PIN_Detach(); }
inline BOOL PIN_IsProcessExiting() { return BOOL(pinball_PIN_IsProcessExiting()); }
inline VOID PIN_RemoveInstrumentation() { pinball_PIN_RemoveInstrumentation(); }
inline VOID CODECACHE_FlushCache() { PIN_RemoveInstrumentation(); }
inline BOOL PIN_IsProbeMode() { return BOOL(0); }
inline BOOL PIN_IsAttaching() { return BOOL(0); }
inline BOOL PIN_IsActionPending(THREADID) { return BOOL(0); }
inline VOID PIN_SetSmcSupport(UINT32) {}
inline std::string PIN_Version() { return std::string("pinball"); }
inline PIN_CALLBACK INS_AddInstrumentFunction(INS_INSTRUMENT_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_INS, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK TRACE_AddInstrumentFunction(TRACE_INSTRUMENT_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_TRACE, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK RTN_AddInstrumentFunction(RTN_INSTRUMENT_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_RTN, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK IMG_AddInstrumentFunction(IMAGECALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_IMG, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK IMG_AddUnloadFunction(IMAGECALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_IMG_UNLOAD, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddApplicationStartFunction(APPLICATION_START_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_APPLICATION_START, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddThreadStartFunction(THREAD_START_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_THREAD_START, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddThreadFiniFunction(THREAD_FINI_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_THREAD_FINI, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddSyscallEntryFunction(SYSCALL_ENTRY_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_SYSCALL_ENTRY, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddSyscallExitFunction(SYSCALL_EXIT_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_SYSCALL_EXIT, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddContextChangeFunction(CONTEXT_CHANGE_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_CONTEXT_CHANGE, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddDetachFunction(DETACH_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_DETACH, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddPrepareForFiniFunction(PREPARE_FOR_FINI_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_PREPARE_FOR_FINI, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddFiniFunction(FINI_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(pinball_detail::add_callback(PINBALL_ON_FINI, pinball_word(function), pinball_word(value))); }
inline PIN_CALLBACK PIN_AddFiniUnlockedFunction(FINI_CALLBACK function, VOID *value = NULL) { return PIN_CALLBACK(PIN_AddFiniFunction(function, value)); }

/* Instrumentation */
inline VOID INS_InsertCall(INS ins, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_INS, 0, ins, point, function); }
inline VOID INS_InsertPredicatedCall(INS ins, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_INS, PINBALL_PREDICATED, ins, point, function); }
inline VOID INS_InsertIfCall(INS ins, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_INS, PINBALL_IF, ins, point, function); }
inline VOID INS_InsertThenCall(INS ins, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_INS, PINBALL_THEN, ins, point, function); }
inline VOID INS_InsertIfPredicatedCall(INS ins, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_INS, PINBALL_PREDICATED | PINBALL_IF, ins, point, function); }
inline VOID INS_InsertThenPredicatedCall(INS ins, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_INS, PINBALL_PREDICATED | PINBALL_THEN, ins, point, function); }
inline VOID BBL_InsertCall(BBL bbl, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_BBL, 0, bbl, point, function); }
inline VOID BBL_InsertIfCall(BBL bbl, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_BBL, PINBALL_IF, bbl, point, function); }
inline VOID BBL_InsertThenCall(BBL bbl, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_BBL, PINBALL_THEN, bbl, point, function); }
inline VOID TRACE_InsertCall(TRACE trace, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_TRACE, 0, trace, point, function); }
inline VOID TRACE_InsertIfCall(TRACE trace, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_TRACE, PINBALL_IF, trace, point, function); }
inline VOID TRACE_InsertThenCall(TRACE trace, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_TRACE, PINBALL_THEN, trace, point, function); }
inline VOID RTN_InsertCall(RTN rtn, IPOINT point, AFUNPTR function, ...) { PINBALL_INSERT(PINBALL_AT_RTN, 0, rtn, point, function); }
inline VOID INS_InsertFillBuffer(INS ins, IPOINT point, BUFFER_ID buffer, ...) { PINBALL_INSERT(PINBALL_AT_INS, PINBALL_FILL, ins, point, buffer); }
inline VOID INS_InsertFillBufferPredicated(INS ins, IPOINT point, BUFFER_ID buffer, ...) { PINBALL_INSERT(PINBALL_AT_INS, PINBALL_PREDICATED | PINBALL_FILL, ins, point, buffer); }
inline VOID INS_InsertFillBufferThen(INS ins, IPOINT point, BUFFER_ID buffer, ...) { PINBALL_INSERT(PINBALL_AT_INS, PINBALL_THEN | PINBALL_FILL, ins, point, buffer); }

/* The program's state */
inline ADDRINT PIN_GetSyscallNumber(const CONTEXT *context, SYSCALL_STANDARD standard) { return ADDRINT(pinball_PIN_GetSyscallNumber(pinball_word(context), pinball_word(standard))); }
inline ADDRINT PIN_GetSyscallArgument(const CONTEXT *context, SYSCALL_STANDARD standard, UINT32 n) { return ADDRINT(pinball_PIN_GetSyscallArgument(pinball_word(context), pinball_word(standard), pinball_word(n))); }
inline ADDRINT PIN_GetSyscallReturn(const CONTEXT *context, SYSCALL_STANDARD standard) { return ADDRINT(pinball_PIN_GetSyscallReturn(pinball_word(context), pinball_word(standard))); }
inline ADDRINT PIN_GetSyscallErrno(const CONTEXT *context, SYSCALL_STANDARD standard) { return ADDRINT(pinball_PIN_GetSyscallErrno(pinball_word(context), pinball_word(standard))); }
inline INT32 PIN_GetPid() { return INT32(pinball_PIN_GetPid()); }

/* Registers and contexts */
inline REG REG_INVALID() { return REG(REG_INVALID_); }
inline BOOL REG_valid(REG reg) { return BOOL(reg != REG_INVALID_); }
inline BOOL REG_is_reg(REG reg) { return BOOL(REG_RDI <= reg and reg < REG_LAST); }
inline BOOL REG_is_machine(REG reg) { return BOOL(REG_MACHINE_BASE <= reg and reg <= REG_MACHINE_LAST); }
inline BOOL REG_is_application(REG reg) { return BOOL(REG_is_machine(reg)); }
inline BOOL REG_is_gr(REG reg) { return BOOL(REG_GR_BASE <= reg and reg <= REG_GR_LAST); }
inline BOOL REG_is_gr64(REG reg) { return BOOL(REG_is_gr(reg)); }
inline BOOL REG_is_gr_type(REG reg) { return BOOL(REG_is_gr(reg)); }
inline BOOL REG_is_gr32(REG reg) { return BOOL(REG_is_gr(REG_FullRegName(reg)) and REG_Size(reg) == 4); }
inline BOOL REG_is_gr16(REG reg) { return BOOL(REG_is_gr(REG_FullRegName(reg)) and REG_Size(reg) == 2); }
inline BOOL REG_is_gr8(REG reg) { return BOOL(REG_is_gr(REG_FullRegName(reg)) and REG_Size(reg) == 1); }
inline BOOL REG_is_Half32(REG reg) { return BOOL(REG_is_gr32(reg)); }
inline BOOL REG_is_Half16(REG reg) { return BOOL(REG_is_gr16(reg)); }
inline BOOL REG_is_Any8(REG reg) { return BOOL(REG_is_gr8(reg)); }
inline BOOL REG_is_Upper8(REG reg) { return BOOL(reg == REG_AH or reg == REG_BH or reg == REG_CH or reg == REG_DH); }
inline BOOL REG_is_Lower8(REG reg) { return BOOL(REG_is_gr8(reg) and not REG_is_Upper8(reg)); }
inline BOOL REG_is_partialreg(REG reg) { return BOOL(REG_AL <= reg and reg <= REG_R15D); }
inline BOOL REG_is_seg(REG reg) { return BOOL(REG_SEG_BASE <= reg and reg <= REG_SEG_LAST); }
inline BOOL REG_is_seg_base(REG reg) { return BOOL(reg == REG_SEG_FS_BASE or reg == REG_SEG_GS_BASE); }
inline BOOL REG_is_flags(REG reg) { return BOOL(reg == REG_RFLAGS); }
inline BOOL REG_is_flags_any_size_type(REG reg) { return BOOL(REG_FullRegName(reg) == REG_RFLAGS); }
inline BOOL REG_is_flags_type(REG reg) { return BOOL(REG_is_flags(reg)); }
inline BOOL REG_is_stackptr_type(REG reg) { return BOOL(reg == REG_RSP); }
inline BOOL REG_is_mm(REG reg) { return BOOL(REG_MM_BASE <= reg and reg <= REG_MM_LAST); }
inline BOOL REG_is_xmm(REG reg) { return BOOL(REG_XMM_BASE <= reg and reg <= REG_XMM_LAST); }
inline BOOL REG_is_ymm(REG reg) { return BOOL(REG_YMM_BASE <= reg and reg <= REG_YMM_LAST); }
inline BOOL REG_is_zmm(REG reg) { return BOOL(REG_ZMM_BASE <= reg and reg <= REG_ZMM_LAST); }
inline BOOL REG_is_xmm_ymm_zmm(REG reg) { return BOOL(REG_XMM_BASE <= reg and reg <= REG_ZMM_LAST); }
inline BOOL REG_is_xmm_ymm(REG reg) { return BOOL(REG_is_xmm(reg) or REG_is_ymm(reg)); }
inline BOOL REG_is_k_mask(REG reg) { return BOOL(REG_K_BASE <= reg and reg <= REG_K_LAST); }
inline BOOL REG_is_st(REG reg) { return BOOL(REG_ST_BASE <= reg and reg <= REG_ST_LAST); }
inline BOOL REG_is_x87_reg(REG reg) { return BOOL(REG_is_st(reg)); }
inline BOOL REG_is_fpst(REG reg) { return BOOL(REG_FPST_BASE <= reg and reg <= REG_FPST_LAST); }
inline BOOL REG_is_mxcsr(REG reg) { return BOOL(reg == REG_MXCSR); }
inline BOOL REG_is_fr(REG reg) { return BOOL(REG_MM0 <= reg and reg <= REG_ST7 and reg != REG_ORIG_RAX and not REG_is_k_mask(reg)); }
inline BOOL REG_is_inst(REG reg) { return BOOL(REG_INST_BASE <= reg and reg <= REG_INST_LAST); }
inline BOOL REG_is_pin_inst(REG reg) { return BOOL(REG_is_inst(reg)); }
inline REG REG_corresponding_ymm_reg(REG reg) { return REG(reg + (REG_YMM0 - REG_XMM0)); }
inline REG REG_corresponding_zmm_reg(REG reg) { return REG(REG_FullRegName(reg)); }
inline REG PIN_ClaimToolRegister() { return REG(pinball_PIN_ClaimToolRegister()); }
inline ADDRINT PIN_GetContextReg(const CONTEXT *context, REG reg) { return ADDRINT(pinball_PIN_GetContextReg(pinball_word(context), pinball_word(reg))); }
inline VOID PIN_SetContextReg(CONTEXT *context, REG reg, ADDRINT value) { pinball_PIN_SetContextReg(pinball_word(context), pinball_word(reg), pinball_word(value)); }
inline VOID PIN_SaveContext(const CONTEXT *context, CONTEXT *to) { pinball_PIN_SaveContext(pinball_word(context), pinball_word(to)); }

/* Instructions */
inline INS INS_Invalid() { return INS(0); }
inline BOOL INS_Valid(INS ins) { return BOOL(ins != INS_Invalid()); }
inline ADDRINT INS_Address(INS ins) { return ADDRINT(pinball_INS_Address(pinball_word(ins))); }
inline USIZE INS_Size(INS ins) { return USIZE(pinball_INS_Size(pinball_word(ins))); }
inline ADDRINT INS_NextAddress(INS ins) { return ADDRINT(pinball_INS_NextAddress(pinball_word(ins))); }
inline INS INS_Next(INS ins) { return INS(pinball_INS_Next(pinball_word(ins))); }
inline INS INS_Prev(INS ins) { return INS(pinball_INS_Prev(pinball_word(ins))); }
inline RTN INS_Rtn(INS ins) { return RTN(pinball_INS_Rtn(pinball_word(ins))); }
inline OPCODE INS_Opcode(INS ins) { return OPCODE(pinball_fact(PINBALL_QUESTION(INS_Opcode), pinball_word(ins), 0)); }
inline INT32 INS_Category(INS ins) { return INT32(pinball_fact(PINBALL_QUESTION(INS_Category), pinball_word(ins), 0)); }
inline INT32 INS_Extension(INS ins) { return INT32(pinball_fact(PINBALL_QUESTION(INS_Extension), pinball_word(ins), 0)); }
inline BOOL INS_IsOriginal(INS ins) { return BOOL(INS_Valid(ins)); }
inline BOOL INS_IsAddedForFunctionReplacement(INS) { return BOOL(0); }
inline BOOL INS_IsNop(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsNop), pinball_word(ins), 0)); }
inline BOOL INS_IsMov(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsMov), pinball_word(ins), 0)); }
inline BOOL INS_IsLea(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_LEA); }
inline BOOL INS_IsSub(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_SUB); }
inline BOOL INS_IsXchg(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_XCHG); }
inline BOOL INS_IsXbegin(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_XBEGIN); }
inline BOOL INS_IsXend(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_XEND); }
inline BOOL INS_IsSysenter(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_SYSENTER); }
inline BOOL INS_IsHalt(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsHalt), pinball_word(ins), 0)); }
inline BOOL INS_IsRDTSC(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsRDTSC), pinball_word(ins), 0)); }
inline BOOL INS_IsStringop(INS ins) { return BOOL(INS_Category(ins) == XED_CATEGORY_STRINGOP); }
inline BOOL INS_IsPrefetch(INS ins) { return BOOL(INS_Category(ins) == XED_CATEGORY_PREFETCH); }
inline BOOL INS_IsCacheLineFlush(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsCacheLineFlush), pinball_word(ins), 0)); }
inline BOOL INS_IsMaskMov(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsMaskMov), pinball_word(ins), 0)); }
inline BOOL INS_BranchTakenPrefix(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_BranchTakenPrefix), pinball_word(ins), 0)); }
inline BOOL INS_BranchNotTakenPrefix(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_BranchNotTakenPrefix), pinball_word(ins), 0)); }
inline BOOL INS_LockPrefix(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_LockPrefix), pinball_word(ins), 0)); }
inline BOOL INS_RepPrefix(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_RepPrefix), pinball_word(ins), 0)); }
inline BOOL INS_RepnePrefix(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_RepnePrefix), pinball_word(ins), 0)); }
inline BOOL INS_AddressSizePrefix(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_AddressSizePrefix), pinball_word(ins), 0)); }
inline BOOL INS_OperandSizePrefix(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandSizePrefix), pinball_word(ins), 0)); }
inline REG INS_SegmentRegPrefix(INS ins) { return REG(pinball_fact(PINBALL_QUESTION(INS_SegmentRegPrefix), pinball_word(ins), 0)); }
inline BOOL INS_SegmentPrefix(INS ins) { return BOOL(REG_valid(INS_SegmentRegPrefix(ins))); }
inline BOOL INS_HasRealRep(INS ins) { return BOOL(pinball_INS_HasRealRep(pinball_word(ins))); }
inline BOOL INS_Stutters(INS ins) { return BOOL(INS_HasRealRep(ins)); }
inline REG INS_RepCountRegister(INS ins) { return REG(pinball_fact(PINBALL_QUESTION(INS_RepCountRegister), pinball_word(ins), 0)); }
inline BOOL INS_IsPredicated(INS ins) { return BOOL(pinball_INS_IsPredicated(pinball_word(ins))); }
inline PREDICATE INS_GetPredicate(INS ins) { return PREDICATE(pinball_fact(PINBALL_QUESTION(INS_GetPredicate), pinball_word(ins), 0)); }

/* Control flow */
inline BOOL INS_IsBranch(INS ins) { return BOOL(pinball_INS_IsBranch(pinball_word(ins))); }
inline BOOL INS_IsCall(INS ins) { return BOOL(pinball_INS_IsCall(pinball_word(ins))); }
inline BOOL INS_IsRet(INS ins) { return BOOL(pinball_INS_IsRet(pinball_word(ins))); }
inline BOOL INS_IsSyscall(INS ins) { return BOOL(pinball_INS_IsSyscall(pinball_word(ins))); }
inline BOOL INS_IsControlFlow(INS ins) { return BOOL(pinball_INS_IsControlFlow(pinball_word(ins))); }
inline BOOL INS_IsDirectControlFlow(INS ins) { return BOOL(pinball_INS_IsDirectControlFlow(pinball_word(ins))); }
inline BOOL INS_IsIndirectControlFlow(INS ins) { return BOOL(pinball_INS_IsIndirectControlFlow(pinball_word(ins))); }
inline ADDRINT INS_DirectControlFlowTargetAddress(INS ins) { return ADDRINT(pinball_INS_DirectControlFlowTargetAddress(pinball_word(ins))); }
inline BOOL INS_IsBranchOrCall(INS ins) { return BOOL(INS_IsControlFlow(ins)); }
inline BOOL INS_IsDirectBranchOrCall(INS ins) { return BOOL(INS_IsDirectControlFlow(ins)); }
inline BOOL INS_IsIndirectBranchOrCall(INS ins) { return BOOL(INS_IsIndirectControlFlow(ins)); }
inline ADDRINT INS_DirectBranchOrCallTargetAddress(INS ins) { return ADDRINT(INS_DirectControlFlowTargetAddress(ins)); }
inline BOOL INS_IsDirectBranch(INS ins) { return BOOL(INS_IsBranch(ins) and INS_IsDirectControlFlow(ins)); }
inline BOOL INS_IsDirectCall(INS ins) { return BOOL(INS_IsCall(ins) and INS_IsDirectControlFlow(ins)); }
inline BOOL INS_IsProcedureCall(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsProcedureCall), pinball_word(ins), 0)); }
inline BOOL INS_IsPcMaterialization(INS ins) { return BOOL(INS_IsCall(ins) and not INS_IsProcedureCall(ins)); }
inline BOOL INS_IsDirectFarJump(INS) { return BOOL(0); }
inline BOOL INS_IsFarCall(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_CALL_FAR); }
inline BOOL INS_IsFarJump(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_JMP_FAR); }
inline BOOL INS_IsFarRet(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_RET_FAR); }
inline BOOL INS_IsInterrupt(INS ins) { return BOOL(INS_Category(ins) == XED_CATEGORY_INTERRUPT); }
inline BOOL INS_IsSysret(INS ins) { return BOOL(INS_Category(ins) == XED_CATEGORY_SYSRET); }
inline BOOL INS_IsIRet(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsIRet), pinball_word(ins), 0)); }
inline BOOL INS_HasFallThrough(INS ins) { return BOOL(pinball_INS_HasFallThrough(pinball_word(ins))); }
inline BOOL INS_IsValidForIpointAfter(INS ins) { return BOOL(INS_HasFallThrough(ins)); }
inline BOOL INS_IsValidForIpointTakenBranch(INS ins) { return BOOL(INS_IsControlFlow(ins)); }
inline SYSCALL_STANDARD INS_SyscallStd(INS ins) { return SYSCALL_STANDARD(pinball_fact(PINBALL_QUESTION(INS_SyscallStd), pinball_word(ins), 0)); }

/* Memory operands */
inline BOOL INS_IsMemoryRead(INS ins) { return BOOL(pinball_INS_IsMemoryRead(pinball_word(ins))); }
inline BOOL INS_IsMemoryWrite(INS ins) { return BOOL(pinball_INS_IsMemoryWrite(pinball_word(ins))); }
inline BOOL INS_HasMemoryRead2(INS ins) { return BOOL(pinball_INS_HasMemoryRead2(pinball_word(ins))); }
inline USIZE INS_MemoryReadSize(INS ins) { return USIZE(pinball_INS_MemoryReadSize(pinball_word(ins))); }
inline USIZE INS_MemoryWriteSize(INS ins) { return USIZE(pinball_INS_MemoryWriteSize(pinball_word(ins))); }
inline UINT32 INS_MemoryOperandCount(INS ins) { return UINT32(pinball_INS_MemoryOperandCount(pinball_word(ins))); }
inline BOOL INS_MemoryOperandIsRead(INS ins, UINT32 n) { return BOOL(pinball_INS_MemoryOperandIsRead(pinball_word(ins), pinball_word(n))); }
inline BOOL INS_MemoryOperandIsWritten(INS ins, UINT32 n) { return BOOL(pinball_INS_MemoryOperandIsWritten(pinball_word(ins), pinball_word(n))); }
inline USIZE INS_MemoryOperandSize(INS ins, UINT32 n) { return USIZE(pinball_INS_MemoryOperandSize(pinball_word(ins), pinball_word(n))); }
inline UINT32 INS_MemoryOperandIndexToOperandIndex(INS ins, UINT32 n) { return UINT32(pinball_fact(PINBALL_QUESTION(INS_MemoryOperandIndexToOperandIndex), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_IsAtomicUpdate(INS ins) { return BOOL(pinball_INS_IsAtomicUpdate(pinball_word(ins))); }
inline BOOL INS_IsStandardMemop(INS ins) { return BOOL(pinball_INS_IsStandardMemop(pinball_word(ins))); }
inline BOOL INS_HasScatteredMemoryAccess(INS ins) { return BOOL(pinball_INS_HasScatteredMemoryAccess(pinball_word(ins))); }
inline BOOL INS_HasMemoryVector(INS ins) { return BOOL(INS_HasScatteredMemoryAccess(ins)); }
inline BOOL INS_IsVgather(INS ins) { return BOOL(INS_HasMemoryVector(ins) and INS_IsMemoryRead(ins)); }
inline BOOL INS_IsVscatter(INS ins) { return BOOL(INS_HasMemoryVector(ins) and INS_IsMemoryWrite(ins)); }
inline BOOL INS_hasKnownMemorySize(INS ins) { return BOOL(not INS_HasMemoryVector(ins)); }
inline BOOL INS_IsStackRead(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsStackRead), pinball_word(ins), 0)); }
inline BOOL INS_IsStackWrite(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsStackWrite), pinball_word(ins), 0)); }
inline BOOL INS_IsIpRelRead(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsIpRelRead), pinball_word(ins), 0)); }
inline BOOL INS_IsIpRelWrite(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_IsIpRelWrite), pinball_word(ins), 0)); }
inline BOOL INS_HasExplicitMemoryReference(INS ins) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_HasExplicitMemoryReference), pinball_word(ins), 0)); }
inline REG INS_MemoryBaseReg(INS ins) { return REG(pinball_fact(PINBALL_QUESTION(INS_MemoryBaseReg), pinball_word(ins), 0)); }
inline REG INS_MemoryIndexReg(INS ins) { return REG(pinball_fact(PINBALL_QUESTION(INS_MemoryIndexReg), pinball_word(ins), 0)); }
inline UINT32 INS_MemoryScale(INS ins) { return UINT32(pinball_fact(PINBALL_QUESTION(INS_MemoryScale), pinball_word(ins), 0)); }
inline ADDRDELTA INS_MemoryDisplacement(INS ins) { return ADDRDELTA(pinball_fact(PINBALL_QUESTION(INS_MemoryDisplacement), pinball_word(ins), 0)); }
inline UINT32 INS_EffectiveAddressWidth(INS ins) { return UINT32(pinball_fact(PINBALL_QUESTION(INS_EffectiveAddressWidth), pinball_word(ins), 0)); }

/* Operands */
inline UINT32 INS_OperandCount(INS ins) { return UINT32(pinball_fact_length(PINBALL_QUESTION(INS_OperandIsReg), pinball_word(ins))); }
inline BOOL INS_OperandIsReg(INS ins, UINT32 n) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandIsReg), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandIsMemory(INS ins, UINT32 n) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandIsMemory), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandIsImmediate(INS ins, UINT32 n) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandIsImmediate), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandIsAddressGenerator(INS ins, UINT32 n) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandIsAddressGenerator), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandIsBranchDisplacement(INS ins, UINT32 n) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandIsBranchDisplacement), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandIsImplicit(INS ins, UINT32 n) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandIsImplicit), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandRead(INS ins, UINT32 n) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandRead), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandWritten(INS ins, UINT32 n) { return BOOL(pinball_fact(PINBALL_QUESTION(INS_OperandWritten), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandReadOnly(INS ins, UINT32 n) { return BOOL(INS_OperandRead(ins, n) and not INS_OperandWritten(ins, n)); }
inline BOOL INS_OperandWrittenOnly(INS ins, UINT32 n) { return BOOL(INS_OperandWritten(ins, n) and not INS_OperandRead(ins, n)); }
inline BOOL INS_OperandReadAndWritten(INS ins, UINT32 n) { return BOOL(INS_OperandRead(ins, n) and INS_OperandWritten(ins, n)); }
inline UINT32 INS_OperandWidth(INS ins, UINT32 n) { return UINT32(pinball_fact(PINBALL_QUESTION(INS_OperandWidth), pinball_word(ins), pinball_word(n))); }
inline USIZE INS_OperandSize(INS ins, UINT32 n) { return USIZE(INS_OperandWidth(ins, n) >> 3); }
inline UINT32 INS_OperandElementCount(INS ins, UINT32 n) { return UINT32(pinball_fact(PINBALL_QUESTION(INS_OperandElementCount), pinball_word(ins), pinball_word(n))); }
inline UINT32 INS_OperandElementSize(INS ins, UINT32 n) { return UINT32(pinball_fact(PINBALL_QUESTION(INS_OperandElementSize), pinball_word(ins), pinball_word(n))); }
inline UINT32 INS_MemoryOperandElementCount(INS ins, UINT32 n) { return UINT32(INS_OperandElementCount(ins, INS_MemoryOperandIndexToOperandIndex(ins, n))); }
inline USIZE INS_MemoryOperandElementSize(INS ins, UINT32 n) { return USIZE(INS_OperandElementSize(ins, INS_MemoryOperandIndexToOperandIndex(ins, n))); }
inline BOOL INS_OperandIsFixedMemop(INS ins, UINT32 n) { return BOOL(INS_OperandIsMemory(ins, n) and INS_OperandIsImplicit(ins, n)); }
inline REG INS_OperandReg(INS ins, UINT32 n) { return REG(pinball_fact(PINBALL_QUESTION(INS_OperandReg), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_OperandIsSegmentReg(INS ins, UINT32 n) { return BOOL(REG_is_seg(INS_OperandReg(ins, n))); }
inline UINT64 INS_OperandImmediate(INS ins, UINT32 n) { return UINT64(pinball_fact(PINBALL_QUESTION(INS_OperandImmediate), pinball_word(ins), pinball_word(n))); }
inline BOOL INS_IsMovFullRegRegSame(INS ins) { return BOOL(INS_Opcode(ins) == XED_ICLASS_MOV and REG_is_gr(INS_OperandReg(ins, 0)) and INS_OperandReg(ins, 0) == INS_OperandReg(ins, 1)); }
inline REG INS_OperandMemoryBaseReg(INS ins, UINT32 n) { return REG(pinball_fact(PINBALL_QUESTION(INS_OperandMemoryBaseReg), pinball_word(ins), pinball_word(n))); }
inline REG INS_OperandMemoryIndexReg(INS ins, UINT32 n) { return REG(pinball_fact(PINBALL_QUESTION(INS_OperandMemoryIndexReg), pinball_word(ins), pinball_word(n))); }
inline REG INS_OperandMemorySegmentReg(INS ins, UINT32 n) { return REG(pinball_fact(PINBALL_QUESTION(INS_OperandMemorySegmentReg), pinball_word(ins), pinball_word(n))); }
inline UINT32 INS_OperandMemoryScale(INS ins, UINT32 n) { return UINT32(pinball_fact(PINBALL_QUESTION(INS_OperandMemoryScale), pinball_word(ins), pinball_word(n))); }
inline ADDRDELTA INS_OperandMemoryDisplacement(INS ins, UINT32 n) { return ADDRDELTA(pinball_fact(PINBALL_QUESTION(INS_OperandMemoryDisplacement), pinball_word(ins), pinball_word(n))); }
inline REG INS_RegR(INS ins, UINT32 n) { return REG(pinball_fact(PINBALL_QUESTION(INS_RegR), pinball_word(ins), pinball_word(n))); }
inline REG INS_RegW(INS ins, UINT32 n) { return REG(pinball_fact(PINBALL_QUESTION(INS_RegW), pinball_word(ins), pinball_word(n))); }
inline UINT32 INS_MaxNumRRegs(INS ins) { return UINT32(pinball_fact_length(PINBALL_QUESTION(INS_RegR), pinball_word(ins))); }
inline UINT32 INS_MaxNumWRegs(INS ins) { return UINT32(pinball_fact_length(PINBALL_QUESTION(INS_RegW), pinball_word(ins))); }

/* Blocks and traces */
inline BBL BBL_Invalid() { return BBL(0); }
inline BOOL BBL_Valid(BBL bbl) { return BOOL(bbl != BBL_Invalid()); }
inline INS BBL_InsHead(BBL bbl) { return INS(pinball_BBL_InsHead(pinball_word(bbl))); }
inline INS BBL_InsTail(BBL bbl) { return INS(pinball_BBL_InsTail(pinball_word(bbl))); }
inline BBL BBL_Next(BBL bbl) { return BBL(pinball_BBL_Next(pinball_word(bbl))); }
inline BBL BBL_Prev(BBL bbl) { return BBL(pinball_BBL_Prev(pinball_word(bbl))); }
inline UINT32 BBL_NumIns(BBL bbl) { return UINT32(pinball_BBL_NumIns(pinball_word(bbl))); }
inline ADDRINT BBL_Address(BBL bbl) { return ADDRINT(pinball_BBL_Address(pinball_word(bbl))); }
inline USIZE BBL_Size(BBL bbl) { return USIZE(pinball_BBL_Size(pinball_word(bbl))); }
inline BOOL BBL_HasFallThrough(BBL bbl) { return BOOL(pinball_BBL_HasFallThrough(pinball_word(bbl))); }
inline BOOL BBL_Original(BBL bbl) { return BOOL(BBL_Valid(bbl)); }
inline TRACE TRACE_Invalid() { return TRACE(0); }
inline BOOL TRACE_Valid(TRACE trace) { return BOOL(trace != TRACE_Invalid()); }
inline BBL TRACE_BblHead(TRACE trace) { return BBL(pinball_TRACE_BblHead(pinball_word(trace))); }
inline BBL TRACE_BblTail(TRACE trace) { return BBL(pinball_TRACE_BblTail(pinball_word(trace))); }
inline UINT32 TRACE_NumBbl(TRACE trace) { return UINT32(pinball_TRACE_NumBbl(pinball_word(trace))); }
inline UINT32 TRACE_NumIns(TRACE trace) { return UINT32(pinball_TRACE_NumIns(pinball_word(trace))); }
inline ADDRINT TRACE_Address(TRACE trace) { return ADDRINT(pinball_TRACE_Address(pinball_word(trace))); }
inline USIZE TRACE_Size(TRACE trace) { return USIZE(pinball_TRACE_Size(pinball_word(trace))); }
inline RTN TRACE_Rtn(TRACE trace) { return RTN(pinball_TRACE_Rtn(pinball_word(trace))); }
inline BOOL TRACE_HasFallThrough(TRACE trace) { return BOOL(pinball_TRACE_HasFallThrough(pinball_word(trace))); }
inline BOOL TRACE_Original(TRACE trace) { return BOOL(TRACE_Valid(trace)); }
inline ADDRINT TRACE_Version(TRACE) { return ADDRINT(0); }

/* Images and sections */
inline IMG IMG_Invalid() { return IMG(0); }
inline BOOL IMG_Valid(IMG img) { return BOOL(img != IMG_Invalid()); }
inline IMG APP_ImgHead() { return IMG(pinball_detail::ask(PINBALL_QUESTION(APP_ImgHead), 0, 0)); }
inline IMG APP_ImgTail() { return IMG(pinball_detail::ask(PINBALL_QUESTION(APP_ImgTail), 0, 0)); }
inline IMG IMG_Next(IMG img) { return IMG(pinball_detail::ask(PINBALL_QUESTION(IMG_Next), pinball_word(img), 0)); }
inline IMG IMG_Prev(IMG img) { return IMG(pinball_detail::ask(PINBALL_QUESTION(IMG_Prev), pinball_word(img), 0)); }
inline IMG IMG_FindByAddress(ADDRINT address) { return IMG(pinball_detail::ask(PINBALL_QUESTION(IMG_FindByAddress), pinball_word(address), 0)); }
inline IMG IMG_FindImgById(UINT32 id) { return IMG(pinball_detail::ask(PINBALL_QUESTION(IMG_FindImgById), pinball_word(id), 0)); }
inline UINT32 IMG_Id(IMG img) { return UINT32(pinball_detail::ask(PINBALL_QUESTION(IMG_Id), pinball_word(img), 0)); }
inline const std::string &IMG_Name(IMG img) { return pinball_detail::lasting(pinball_detail::ask_text(PINBALL_QUESTION(IMG_Name), pinball_word(img), 0)); }
inline IMG_TYPE IMG_Type(IMG img) { return IMG_TYPE(pinball_detail::ask(PINBALL_QUESTION(IMG_Type), pinball_word(img), 0)); }
inline BOOL IMG_IsMainExecutable(IMG img) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(IMG_IsMainExecutable), pinball_word(img), 0)); }
inline BOOL IMG_IsStaticExecutable(IMG img) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(IMG_IsStaticExecutable), pinball_word(img), 0)); }
inline BOOL IMG_IsInterpreter(IMG img) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(IMG_IsInterpreter), pinball_word(img), 0)); }
inline BOOL IMG_IsVDSO(IMG img) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(IMG_IsVDSO), pinball_word(img), 0)); }
inline ADDRINT IMG_LowAddress(IMG img) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(IMG_LowAddress), pinball_word(img), 0)); }
inline ADDRINT IMG_HighAddress(IMG img) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(IMG_HighAddress), pinball_word(img), 0)); }
inline ADDRINT IMG_StartAddress(IMG img) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(IMG_StartAddress), pinball_word(img), 0)); }
inline USIZE IMG_SizeMapped(IMG img) { return USIZE(pinball_detail::ask(PINBALL_QUESTION(IMG_SizeMapped), pinball_word(img), 0)); }
inline ADDRINT IMG_LoadOffset(IMG img) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(IMG_LoadOffset), pinball_word(img), 0)); }
inline ADDRINT IMG_EntryAddress(IMG img) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(IMG_EntryAddress), pinball_word(img), 0)); }
inline ADDRINT IMG_Entry(IMG img) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(IMG_Entry), pinball_word(img), 0)); }
inline UINT32 IMG_NumRegions(IMG img) { return UINT32(pinball_detail::ask(PINBALL_QUESTION(IMG_NumRegions), pinball_word(img), 0)); }
inline ADDRINT IMG_RegionLowAddress(IMG img, UINT32 n) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(IMG_RegionLowAddress), pinball_word(img), pinball_word(n))); }
inline ADDRINT IMG_RegionHighAddress(IMG img, UINT32 n) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(IMG_RegionHighAddress), pinball_word(img), pinball_word(n))); }
inline BOOL IMG_hasLinesData(IMG img) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(IMG_hasLinesData), pinball_word(img), 0)); }
inline SEC IMG_SecHead(IMG img) { return SEC(pinball_detail::ask(PINBALL_QUESTION(IMG_SecHead), pinball_word(img), 0)); }
inline SEC IMG_SecTail(IMG img) { return SEC(pinball_detail::ask(PINBALL_QUESTION(IMG_SecTail), pinball_word(img), 0)); }
inline SEC SEC_Invalid() { return SEC(0); }
inline BOOL SEC_Valid(SEC sec) { return BOOL(sec != SEC_Invalid()); }
inline SEC SEC_Next(SEC sec) { return SEC(pinball_detail::ask(PINBALL_QUESTION(SEC_Next), pinball_word(sec), 0)); }
inline SEC SEC_Prev(SEC sec) { return SEC(pinball_detail::ask(PINBALL_QUESTION(SEC_Prev), pinball_word(sec), 0)); }
inline IMG SEC_Img(SEC sec) { return IMG(pinball_detail::ask(PINBALL_QUESTION(SEC_Img), pinball_word(sec), 0)); }
inline const std::string &SEC_Name(SEC sec) { return pinball_detail::lasting(pinball_detail::ask_text(PINBALL_QUESTION(SEC_Name), pinball_word(sec), 0)); }
inline SEC_TYPE SEC_Type(SEC sec) { return SEC_TYPE(pinball_detail::ask(PINBALL_QUESTION(SEC_Type), pinball_word(sec), 0)); }
inline ADDRINT SEC_Address(SEC sec) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(SEC_Address), pinball_word(sec), 0)); }
inline USIZE SEC_Size(SEC sec) { return USIZE(pinball_detail::ask(PINBALL_QUESTION(SEC_Size), pinball_word(sec), 0)); }
inline BOOL SEC_Mapped(SEC sec) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(SEC_Mapped), pinball_word(sec), 0)); }
inline BOOL SEC_IsReadable(SEC sec) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(SEC_IsReadable), pinball_word(sec), 0)); }
inline BOOL SEC_IsWriteable(SEC sec) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(SEC_IsWriteable), pinball_word(sec), 0)); }
inline BOOL SEC_IsExecutable(SEC sec) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(SEC_IsExecutable), pinball_word(sec), 0)); }
inline RTN SEC_RtnHead(SEC sec) { return RTN(pinball_detail::ask(PINBALL_QUESTION(SEC_RtnHead), pinball_word(sec), 0)); }
inline RTN SEC_RtnTail(SEC sec) { return RTN(pinball_detail::ask(PINBALL_QUESTION(SEC_RtnTail), pinball_word(sec), 0)); }

/* Routines and symbols */
inline VOID PIN_InitSymbols() {}
inline BOOL PIN_InitSymbolsAlt(UINT32) { return BOOL(1); }
inline RTN RTN_Invalid() { return RTN(0); }
inline BOOL RTN_Valid(RTN rtn) { return BOOL(rtn != RTN_Invalid()); }
inline RTN RTN_Next(RTN rtn) { return RTN(pinball_detail::ask(PINBALL_QUESTION(RTN_Next), pinball_word(rtn), 0)); }
inline RTN RTN_Prev(RTN rtn) { return RTN(pinball_detail::ask(PINBALL_QUESTION(RTN_Prev), pinball_word(rtn), 0)); }
inline SEC RTN_Sec(RTN rtn) { return SEC(pinball_detail::ask(PINBALL_QUESTION(RTN_Sec), pinball_word(rtn), 0)); }
inline SYM RTN_Sym(RTN rtn) { return SYM(pinball_detail::ask(PINBALL_QUESTION(RTN_Sym), pinball_word(rtn), 0)); }
inline UINT32 RTN_Id(RTN rtn) { return UINT32(pinball_detail::ask(PINBALL_QUESTION(RTN_Id), pinball_word(rtn), 0)); }
inline const std::string &RTN_Name(RTN rtn) { return pinball_detail::lasting(pinball_detail::ask_text(PINBALL_QUESTION(RTN_Name), pinball_word(rtn), 0)); }
inline ADDRINT RTN_Address(RTN rtn) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(RTN_Address), pinball_word(rtn), 0)); }
inline USIZE RTN_Size(RTN rtn) { return USIZE(pinball_detail::ask(PINBALL_QUESTION(RTN_Size), pinball_word(rtn), 0)); }
inline USIZE RTN_Range(RTN rtn) { return USIZE(pinball_detail::ask(PINBALL_QUESTION(RTN_Range), pinball_word(rtn), 0)); }
inline BOOL RTN_IsArtificial(RTN rtn) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(RTN_IsArtificial), pinball_word(rtn), 0)); }
inline BOOL RTN_IsDynamic(RTN) { return BOOL(0); }
inline RTN RTN_FindByName(IMG img, const std::string &name) { return RTN(pinball_detail::ask(PINBALL_QUESTION(RTN_FindByName), pinball_word(img), 0, name)); }
inline RTN RTN_IFuncResolver(RTN rtn) { return RTN(pinball_detail::ask(PINBALL_QUESTION(RTN_IFuncResolver), pinball_word(rtn), 0)); }
inline RTN RTN_IFuncImplementation(RTN rtn) { return RTN(pinball_detail::ask(PINBALL_QUESTION(RTN_IFuncImplementation), pinball_word(rtn), 0)); }
inline RTN RTN_FindByAddress(ADDRINT address) { return RTN(pinball_RTN_FindByAddress(pinball_word(address))); }
inline VOID RTN_Open(RTN rtn) { pinball_RTN_Open(pinball_word(rtn)); }
inline VOID RTN_Close(RTN rtn) { pinball_RTN_Close(pinball_word(rtn)); }
inline INS RTN_InsHead(RTN rtn) { return INS(pinball_RTN_InsHead(pinball_word(rtn))); }
inline INS RTN_InsHeadOnly(RTN rtn) { return INS(RTN_InsHead(rtn)); }
inline INS RTN_InsTail(RTN rtn) { return INS(pinball_RTN_InsTail(pinball_word(rtn))); }
inline UINT32 RTN_NumIns(RTN rtn) { return UINT32(pinball_RTN_NumIns(pinball_word(rtn))); }
inline SYM SYM_Invalid() { return SYM(0); }
inline BOOL SYM_Valid(SYM sym) { return BOOL(sym != SYM_Invalid()); }
inline SYM IMG_RegsymHead(IMG img) { return SYM(pinball_detail::ask(PINBALL_QUESTION(IMG_RegsymHead), pinball_word(img), 0)); }
inline SYM SYM_Next(SYM sym) { return SYM(pinball_detail::ask(PINBALL_QUESTION(SYM_Next), pinball_word(sym), 0)); }
inline SYM SYM_Prev(SYM sym) { return SYM(pinball_detail::ask(PINBALL_QUESTION(SYM_Prev), pinball_word(sym), 0)); }
inline const std::string &SYM_Name(SYM sym) { return pinball_detail::lasting(pinball_detail::ask_text(PINBALL_QUESTION(SYM_Name), pinball_word(sym), 0)); }
inline ADDRINT SYM_Value(SYM sym) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(SYM_Value), pinball_word(sym), 0)); }
inline ADDRINT SYM_Address(SYM sym) { return ADDRINT(pinball_detail::ask(PINBALL_QUESTION(SYM_Address), pinball_word(sym), 0)); }
inline UINT32 SYM_Index(SYM sym) { return UINT32(pinball_detail::ask(PINBALL_QUESTION(SYM_Index), pinball_word(sym), 0)); }
inline BOOL SYM_Dynamic(SYM sym) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(SYM_Dynamic), pinball_word(sym), 0)); }
inline BOOL SYM_GeneratedByPin(SYM sym) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(SYM_GeneratedByPin), pinball_word(sym), 0)); }
inline BOOL SYM_IFuncResolver(SYM sym) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(SYM_IFuncResolver), pinball_word(sym), 0)); }
inline BOOL SYM_IFuncImplementation(SYM sym) { return BOOL(pinball_detail::ask(PINBALL_QUESTION(SYM_IFuncImplementation), pinball_word(sym), 0)); }
inline BOOL SYM_IFunc(SYM sym) { return BOOL(SYM_IFuncResolver(sym)); }
inline std::string PIN_UndecorateSymbolName(const std::string &name, UNDECORATION style) { return std::string(pinball_detail::ask_text(PINBALL_QUESTION(PIN_UndecorateSymbolName), pinball_word(style), 0, name)); }

/* Threads and locks */
inline PIN_THREAD_UID PIN_ThreadUid() { return PIN_THREAD_UID(PIN_ThreadId()); }
inline OS_THREAD_ID PIN_GetParentTid() { return OS_THREAD_ID(pinball_PIN_GetParentTid()); }
inline BOOL PIN_IsApplicationThread() { return BOOL(pinball_PIN_IsApplicationThread()); }
inline BOOL PIN_DeleteThreadDataKey(TLS_KEY key) { return BOOL(pinball_PIN_DeleteThreadDataKey(pinball_word(key))); }
inline VOID PIN_LockClient() {}
inline VOID PIN_UnlockClient() {}
inline VOID PIN_InitLock(PIN_LOCK *lock) { pinball_PIN_InitLock(pinball_word(lock)); }
inline VOID PIN_GetLock(PIN_LOCK *lock, INT32 owner) { pinball_PIN_GetLock(pinball_word(lock), pinball_word(owner)); }
inline INT32 PIN_ReleaseLock(PIN_LOCK *lock) { return INT32(pinball_PIN_ReleaseLock(pinball_word(lock))); }
inline VOID InitLock(PIN_LOCK *lock) { PIN_InitLock(lock); }
inline VOID GetLock(PIN_LOCK *lock, INT32 owner) { PIN_GetLock(lock, owner); }
inline INT32 ReleaseLock(PIN_LOCK *lock) { return INT32(PIN_ReleaseLock(lock)); }
inline BOOL PIN_MutexInit(PIN_MUTEX *mutex) { return BOOL(pinball_PIN_MutexInit(pinball_word(mutex))); }
inline VOID PIN_MutexFini(PIN_MUTEX *) {}
inline VOID PIN_MutexLock(PIN_MUTEX *mutex) { pinball_PIN_MutexLock(pinball_word(mutex)); }
inline BOOL PIN_MutexTryLock(PIN_MUTEX *mutex) { return BOOL(pinball_PIN_MutexTryLock(pinball_word(mutex))); }
inline VOID PIN_MutexUnlock(PIN_MUTEX *mutex) { pinball_PIN_MutexUnlock(pinball_word(mutex)); }
inline BOOL PIN_RWMutexInit(PIN_RWMUTEX *mutex) { return BOOL(pinball_PIN_RWMutexInit(pinball_word(mutex))); }
inline VOID PIN_RWMutexFini(PIN_RWMUTEX *) {}
inline VOID PIN_RWMutexReadLock(PIN_RWMUTEX *mutex) { pinball_PIN_RWMutexReadLock(pinball_word(mutex)); }
inline VOID PIN_RWMutexWriteLock(PIN_RWMUTEX *mutex) { pinball_PIN_RWMutexWriteLock(pinball_word(mutex)); }
inline BOOL PIN_RWMutexTryReadLock(PIN_RWMUTEX *mutex) { return BOOL(pinball_PIN_RWMutexTryReadLock(pinball_word(mutex))); }
inline BOOL PIN_RWMutexTryWriteLock(PIN_RWMUTEX *mutex) { return BOOL(pinball_PIN_RWMutexTryWriteLock(pinball_word(mutex))); }
inline VOID PIN_RWMutexUnlock(PIN_RWMUTEX *mutex) { pinball_PIN_RWMutexUnlock(pinball_word(mutex)); }
inline BOOL PIN_SemaphoreInit(PIN_SEMAPHORE *semaphore) { return BOOL(pinball_PIN_SemaphoreInit(pinball_word(semaphore))); }
inline VOID PIN_SemaphoreFini(PIN_SEMAPHORE *) {}
inline VOID PIN_SemaphoreSet(PIN_SEMAPHORE *semaphore) { pinball_PIN_SemaphoreSet(pinball_word(semaphore)); }
inline VOID PIN_SemaphoreClear(PIN_SEMAPHORE *semaphore) { pinball_PIN_SemaphoreClear(pinball_word(semaphore)); }
inline BOOL PIN_SemaphoreIsSet(PIN_SEMAPHORE *semaphore) { return BOOL(pinball_PIN_SemaphoreIsSet(pinball_word(semaphore))); }
inline VOID PIN_SemaphoreWait(PIN_SEMAPHORE *semaphore) { pinball_PIN_SemaphoreWait(pinball_word(semaphore)); }
inline BOOL PIN_SemaphoreTimedWait(PIN_SEMAPHORE *semaphore, UINT32 milliseconds) { return BOOL(pinball_PIN_SemaphoreTimedWait(pinball_word(semaphore), pinball_word(milliseconds))); }
inline VOID PIN_Sleep(UINT32 milliseconds) { pinball_PIN_Sleep(pinball_word(milliseconds)); }
inline VOID PIN_Yield() { pinball_PIN_Yield(); }
}
