"""What a replay cannot allow, and what to do instead."""

from pintools_compat._api.call import Refusal

REFUSALS = [
    Refusal(
        "PIN_SetContextRegval PIN_SetContextFPState PIN_SetSyscallNumber PIN_SetSyscallArgument"
        " PIN_SetSyscallReturn IARG_SYSARG_REFERENCE IARG_FUNCARG_CALLSITE_REFERENCE"
        " IARG_FUNCARG_ENTRYPOINT_REFERENCE IARG_FUNCRET_EXITPOINT_REFERENCE",
        "changes the program's registers, which a replay cannot allow",
        "read them with IARG_REG_VALUE, the other IARG_*_VALUE kinds or PIN_GetContextReg, and keep"
        " the tool's own values in a register from PIN_ClaimToolRegister",
    ),
    Refusal(
        "INS_RewriteMemoryOperand INS_RewriteScatteredMemoryOperand INS_ChangeReg"
        " PIN_AddMemoryAddressTransFunction PIN_AddFetchFunction",
        "changes what the program accesses, which a replay cannot allow",
        "observe the address with IARG_MEMORYOP_EA, and model the change in the tool",
    ),
    Refusal(
        "PIN_ExecuteAt INS_Delete INS_InsertDirectJump INS_InsertIndirectJump PIN_RaiseException"
        " PIN_CallApplicationFunction PIN_SpawnApplicationThread",
        "changes the program's control flow, which a replay cannot allow",
        "observe it with INS_InsertCall, or change the program and record it again",
    ),
    Refusal(
        "RTN_Replace RTN_ReplaceSignature RTN_Funptr PROTO_Allocate PROTO_Free IARG_PROTOTYPE"
        " IARG_ORIG_FUNCPTR",
        "serves to replace or call a routine of the program, which a replay cannot allow",
        "use RTN_InsertCall, with IARG_FUNCARG_ENTRYPOINT_VALUE at IPOINT_BEFORE and"
        " IARG_FUNCRET_EXITPOINT_VALUE at IPOINT_AFTER",
    ),
    Refusal(
        "PIN_StartProgramProbed RTN_ReplaceProbed RTN_ReplaceProbedEx RTN_ReplaceSignatureProbed"
        " RTN_ReplaceSignatureProbedEx RTN_InsertCallProbed RTN_InsertCallProbedEx"
        " RTN_IsSafeForProbedInsertion RTN_IsSafeForProbedReplacement PIN_InsertCallProbed"
        " PIN_IsSafeForProbedInsertion PIN_DetachProbed PIN_AttachProbed"
        " PIN_AddDetachFunctionProbed PIN_AddForkFunctionProbed PIN_AddProbesInsertedFunction"
        " PIN_AddThreadAttachProbedFunction PIN_AddThreadDetachProbedFunction",
        "belongs to probe mode, which patches the program, and a replay cannot allow that",
        "use RTN_InsertCall and PIN_StartProgram",
    ),
    Refusal(
        "IARG_MEMORYREAD_PTR IARG_MEMORYREAD2_PTR IARG_MEMORYWRITE_PTR IARG_MEMORYOP_PTR SEC_Data",
        "gives a pointer to the program's memory, which is in another process than the tool",
        "take the address, as from IARG_MEMORYOP_EA or SEC_Address, and read with PIN_SafeCopy",
    ),
    Refusal(
        "PIN_InterceptSignal PIN_UnblockSignal PIN_AddSignalInterceptFunction",
        "decides which signals the program gets, which a replay cannot allow",
        "observe them with PIN_AddContextChangeFunction",
    ),
    Refusal(
        "PIN_StopApplicationThreads PIN_ResumeApplicationThreads PIN_GetStoppedThreadContext"
        " PIN_GetStoppedThreadWriteableContext PIN_GetStoppedThreadCount PIN_GetStoppedThreadId",
        "schedules the program's threads, whose order is fixed by the recording",
        "leave it out, since all other threads stand still during any callback",
    ),
    Refusal(
        "PIN_ApplicationBreakpoint PIN_AddDebugInterpreter PIN_SetDebugMode PIN_GetDebugStatus"
        " PIN_WaitForDebuggerToConnect PIN_GetDebugConnectionInfo",
        "needs Pin's debugger interface",
        "open the pinball with pinball debug",
    ),
    Refusal(
        "INS_InsertVersionCase BBL_SetTargetVersion",
        "needs several versions of a trace, which are not kept",
        "choose with INS_InsertIfCall and INS_InsertThenCall, or call PIN_RemoveInstrumentation",
    ),
    Refusal(
        "INS_XedDec INS_XedExactMapToPinReg INS_XedExactMapFromPinReg PIN_SetSyntaxXED"
        " xed_decoded_inst_t xed_decode xed_tables_init",
        "needs the XED library, which is not included",
        "use INS_Opcode, INS_Category, INS_Disassemble and the INS_Operand calls",
    ),
    Refusal(
        "PIN_GetContextFPState",
        "needs Pin's layout of the floating-point state",
        "read each register with PIN_GetContextRegval",
    ),
    Refusal(
        "IARG_MULTI_ELEMENT_OPERAND",
        "is not available",
        "use IARG_MULTI_MEMORYACCESS_EA for memory, and IARG_REG_CONST_REFERENCE for a register",
    ),
    Refusal(
        "PIN_AddThreadAttachFunction PIN_AddThreadDetachFunction",
        "is about threads that run on without the tool, and a replay has none",
        "use PIN_AddThreadStartFunction and PIN_AddDetachFunction",
    ),
    Refusal(
        "PIN_Backtrace",
        "is not available",
        "keep a stack from INS_IsCall and INS_IsRet, or write a plugin and use its backtraces",
    ),
    Refusal(
        "PIN_CheckWriteAccess",
        "prepares for a write to the program's memory, which a replay cannot allow",
        "use PIN_CheckReadAccess",
    ),
    Refusal(
        "IARG_TSC",
        "reads a clock that says nothing about the recorded run",
        "count instructions with BBL_InsertCall",
    ),
    Refusal(
        "IMG_Open IMG_Close RTN_CreateAt",
        "makes an image or a routine that the recorded program does not have",
        "inspect those of the run from IMG_AddInstrumentFunction, and test INS_Address for code"
        " that has no symbol",
    ),
    Refusal(
        "PIN_AddInternalExceptionHandler PIN_TryStart PIN_TryEnd PIN_ExceptionToString",
        "catches the tool's own faults, which always end the run here",
        "read the program's memory with PIN_SafeCopy, which does not fault",
    ),
    Refusal(
        "CALLBACK_SetExecutionOrder CALLBACK_SetExecutionPriority PIN_RemoveFiniFunctions",
        "changes callbacks that were added, and those always run, in the order of adding",
        "add only those that are to run, in the order that they need",
    ),
    Refusal(
        "PIN_RemoveInstrumentationInRange CODECACHE_InvalidateRange"
        " CODECACHE_InvalidateTraceAtProgramAddress CODECACHE_AddCacheFlushedFunction"
        " CODECACHE_AddTraceInsertedFunction TRACE_AddSmcDetectedFunction",
        "works on Pin's code cache, which is not there",
        "call PIN_RemoveInstrumentation; code that changes is instrumented anew without it",
    ),
]
