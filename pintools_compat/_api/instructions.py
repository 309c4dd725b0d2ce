"""The calls that inspect instructions, blocks and traces."""

from pintools_compat._api.call import (
    Call,
    Topic,
    alias,
    fact,
    formula,
    helper,
    length,
    native,
)


def validity(type: str) -> list[Call]:
    name = type.lower()
    return [
        formula(f"{type} {type}_Invalid()", "The one that stands for none.", "0"),
        formula(
            f"BOOL {type}_Valid({type} {name})", "Whether it is one.", f"{name} != {type}_Invalid()"
        ),
    ]


def _is(name: str, doc: str, expression: str) -> Call:
    return formula(f"BOOL INS_{name}(INS ins)", doc, expression)


INSTRUCTIONS = Topic(
    "Instructions",
    [
        *validity("INS"),
        native("ADDRINT INS_Address(INS ins)", "Where it lies."),
        native("USIZE INS_Size(INS ins)", "In bytes."),
        native("ADDRINT INS_NextAddress(INS ins)", "The address after it."),
        native("INS INS_Next(INS ins)", "The next of its block or routine."),
        native("INS INS_Prev(INS ins)", "The one before."),
        native("RTN INS_Rtn(INS ins)", "The routine that holds it."),
        helper("string INS_Disassemble(INS ins)", "In Intel's syntax, unless another was chosen."),
        helper("VOID PIN_SetSyntaxIntel()", "Chooses Intel's syntax."),
        helper("VOID PIN_SetSyntaxATT()", "Chooses AT&T's syntax."),
        fact("OPCODE INS_Opcode(INS ins)", "An `XED_ICLASS_*`, without any `REP_`."),
        fact("INT32 INS_Category(INS ins)", "An `XED_CATEGORY_*`."),
        fact("INT32 INS_Extension(INS ins)", "An `XED_EXTENSION_*`."),
        helper("string OPCODE_StringShort(UINT32 opcode)", "Such as `CALL_NEAR`."),
        helper("string CATEGORY_StringShort(UINT32 category)", "Such as `COND_BR`."),
        helper("string EXTENSION_StringShort(UINT32 extension)", "Such as `SSE2`."),
        helper("const char *xed_iclass_enum_t2str(UINT32 opcode)", "As a C string.", None),
        helper("const char *xed_category_enum_t2str(UINT32 category)", "As a C string.", None),
        helper("const char *xed_extension_enum_t2str(UINT32 extension)", "As a C string.", None),
        helper("string INS_Mnemonic(INS ins)", "The name of its opcode, with any `REP_`."),
        _is("IsOriginal", "Always, as a tool adds no instructions.", "INS_Valid(ins)"),
        _is("IsAddedForFunctionReplacement", "Never.", "0"),
        fact("BOOL INS_IsNop(INS ins)", "Any form of `nop`."),
        fact("BOOL INS_IsMov(INS ins)", "A copy between registers or memory, strings excepted."),
        _is("IsLea", "`lea`.", "INS_Opcode(ins) == XED_ICLASS_LEA"),
        _is("IsSub", "`sub`.", "INS_Opcode(ins) == XED_ICLASS_SUB"),
        _is("IsXchg", "`xchg`.", "INS_Opcode(ins) == XED_ICLASS_XCHG"),
        _is("IsXbegin", "`xbegin`.", "INS_Opcode(ins) == XED_ICLASS_XBEGIN"),
        _is("IsXend", "`xend`.", "INS_Opcode(ins) == XED_ICLASS_XEND"),
        _is("IsSysenter", "`sysenter`.", "INS_Opcode(ins) == XED_ICLASS_SYSENTER"),
        fact("BOOL INS_IsHalt(INS ins)", "`hlt` or `ud2`."),
        fact("BOOL INS_IsRDTSC(INS ins)", "`rdtsc` or `rdtscp`."),
        _is("IsStringop", "Such as `movsb`.", "INS_Category(ins) == XED_CATEGORY_STRINGOP"),
        _is("IsPrefetch", "Any prefetch.", "INS_Category(ins) == XED_CATEGORY_PREFETCH"),
        fact("BOOL INS_IsCacheLineFlush(INS ins)", "`clflush`, `clflushopt` or `clwb`."),
        fact("BOOL INS_IsMaskMov(INS ins)", "`maskmovq` or `maskmovdqu`."),
        fact("BOOL INS_BranchTakenPrefix(INS ins)", "Whether it has the hint 0x3e."),
        fact("BOOL INS_BranchNotTakenPrefix(INS ins)", "Whether it has the hint 0x2e."),
        fact("BOOL INS_LockPrefix(INS ins)", "Whether it has `lock`."),
        fact("BOOL INS_RepPrefix(INS ins)", "Whether it has `rep` or `repe`."),
        fact("BOOL INS_RepnePrefix(INS ins)", "Whether it has `repne`."),
        fact("BOOL INS_AddressSizePrefix(INS ins)", "Whether it has the prefix 0x67."),
        fact("BOOL INS_OperandSizePrefix(INS ins)", "Whether it has the prefix 0x66."),
        fact("REG INS_SegmentRegPrefix(INS ins)", "fs or gs, if it has such a prefix."),
        _is("SegmentPrefix", "Whether it has one.", "REG_valid(INS_SegmentRegPrefix(ins))"),
        native("BOOL INS_HasRealRep(INS ins)", "A string operation that repeats."),
        alias("INS_Stutters", "INS_HasRealRep"),
        fact("REG INS_RepCountRegister(INS ins)", "The register that counts the repeats."),
        native("BOOL INS_IsPredicated(INS ins)", "`cmov`, `fcmov`, or one that repeats."),
        fact("PREDICATE INS_GetPredicate(INS ins)", "The condition of such a one."),
    ],
)

CONTROL_FLOW = Topic(
    "Control flow",
    [
        native("BOOL INS_IsBranch(INS ins)", "A jump, conditional or not."),
        native("BOOL INS_IsCall(INS ins)", "A call."),
        native("BOOL INS_IsRet(INS ins)", "A return."),
        native("BOOL INS_IsSyscall(INS ins)", "A system call."),
        native("BOOL INS_IsControlFlow(INS ins)", "A jump, call or return."),
        native("BOOL INS_IsDirectControlFlow(INS ins)", "One that holds its target."),
        native("BOOL INS_IsIndirectControlFlow(INS ins)", "One that does not."),
        native("ADDRINT INS_DirectControlFlowTargetAddress(INS ins)", "That target."),
        alias("INS_IsBranchOrCall", "INS_IsControlFlow"),
        alias("INS_IsDirectBranchOrCall", "INS_IsDirectControlFlow"),
        alias("INS_IsIndirectBranchOrCall", "INS_IsIndirectControlFlow"),
        alias("INS_DirectBranchOrCallTargetAddress", "INS_DirectControlFlowTargetAddress"),
        _is(
            "IsDirectBranch", "A direct jump.", "INS_IsBranch(ins) and INS_IsDirectControlFlow(ins)"
        ),
        _is("IsDirectCall", "A direct call.", "INS_IsCall(ins) and INS_IsDirectControlFlow(ins)"),
        fact("BOOL INS_IsProcedureCall(INS ins)", "A call, but not to the next instruction."),
        _is(
            "IsPcMaterialization",
            "Such a call.",
            "INS_IsCall(ins) and not INS_IsProcedureCall(ins)",
        ),
        _is("IsDirectFarJump", "Never, in 64-bit code.", "0"),
        _is("IsFarCall", "A far call.", "INS_Opcode(ins) == XED_ICLASS_CALL_FAR"),
        _is("IsFarJump", "A far jump.", "INS_Opcode(ins) == XED_ICLASS_JMP_FAR"),
        _is("IsFarRet", "A far return.", "INS_Opcode(ins) == XED_ICLASS_RET_FAR"),
        _is("IsInterrupt", "Such as `int3`.", "INS_Category(ins) == XED_CATEGORY_INTERRUPT"),
        _is("IsSysret", "A return from the kernel.", "INS_Category(ins) == XED_CATEGORY_SYSRET"),
        fact("BOOL INS_IsIRet(INS ins)", "`iret`."),
        native("BOOL INS_HasFallThrough(INS ins)", "Whether the next instruction can follow."),
        _is("IsValidForIpointAfter", "Whether it has that point.", "INS_HasFallThrough(ins)"),
        _is("IsValidForIpointTakenBranch", "Whether it has that point.", "INS_IsControlFlow(ins)"),
        fact("SYSCALL_STANDARD INS_SyscallStd(INS ins)", "The convention of a system call."),
    ],
)

MEMORY = Topic(
    "Memory operands",
    [
        native("BOOL INS_IsMemoryRead(INS ins)", "Whether it loads."),
        native("BOOL INS_IsMemoryWrite(INS ins)", "Whether it stores."),
        native("BOOL INS_HasMemoryRead2(INS ins)", "Whether it loads from two places."),
        native("USIZE INS_MemoryReadSize(INS ins)", "In bytes."),
        native("USIZE INS_MemoryWriteSize(INS ins)", "In bytes."),
        native("UINT32 INS_MemoryOperandCount(INS ins)", "One that is read and written is one."),
        native("BOOL INS_MemoryOperandIsRead(INS ins, UINT32 n)", "Whether it is loaded."),
        native("BOOL INS_MemoryOperandIsWritten(INS ins, UINT32 n)", "Whether it is stored."),
        native("USIZE INS_MemoryOperandSize(INS ins, UINT32 n)", "In bytes."),
        fact(
            "UINT32 INS_MemoryOperandIndexToOperandIndex(INS ins, UINT32 n)",
            "Its number among all operands.",
        ),
        native("BOOL INS_IsAtomicUpdate(INS ins)", "A locked update, or `xchg` with memory."),
        native("BOOL INS_IsStandardMemop(INS ins)", "Whether an address and a size describe it."),
        native("BOOL INS_HasScatteredMemoryAccess(INS ins)", "A gather or a scatter."),
        alias("INS_HasMemoryVector", "INS_HasScatteredMemoryAccess"),
        _is("IsVgather", "A gather.", "INS_HasMemoryVector(ins) and INS_IsMemoryRead(ins)"),
        _is("IsVscatter", "A scatter.", "INS_HasMemoryVector(ins) and INS_IsMemoryWrite(ins)"),
        _is("hasKnownMemorySize", "Neither of the two.", "not INS_HasMemoryVector(ins)"),
        fact("BOOL INS_IsStackRead(INS ins)", "A load by way of rsp or rbp."),
        fact("BOOL INS_IsStackWrite(INS ins)", "A store by way of rsp or rbp."),
        fact("BOOL INS_IsIpRelRead(INS ins)", "A load by way of rip."),
        fact("BOOL INS_IsIpRelWrite(INS ins)", "A store by way of rip."),
        fact("BOOL INS_HasExplicitMemoryReference(INS ins)", "Whether it spells out an address."),
        fact("REG INS_MemoryBaseReg(INS ins)", "Of the first address."),
        fact("REG INS_MemoryIndexReg(INS ins)", "Of the first address."),
        fact("UINT32 INS_MemoryScale(INS ins)", "Of the first address."),
        fact("ADDRDELTA INS_MemoryDisplacement(INS ins)", "Of the first address."),
        fact("UINT32 INS_EffectiveAddressWidth(INS ins)", "In bits."),
    ],
)

OPERANDS = Topic(
    "Operands",
    [
        length("UINT32 INS_OperandCount(INS ins)", "The implicit follow.", "INS_OperandIsReg"),
        fact("BOOL INS_OperandIsReg(INS ins, UINT32 n)", "A register."),
        fact("BOOL INS_OperandIsMemory(INS ins, UINT32 n)", "Memory."),
        fact("BOOL INS_OperandIsImmediate(INS ins, UINT32 n)", "A constant."),
        fact("BOOL INS_OperandIsAddressGenerator(INS ins, UINT32 n)", "The address of a `lea`."),
        fact("BOOL INS_OperandIsBranchDisplacement(INS ins, UINT32 n)", "A direct target."),
        fact("BOOL INS_OperandIsImplicit(INS ins, UINT32 n)", "One that is not spelled out."),
        fact("BOOL INS_OperandRead(INS ins, UINT32 n)", "Whether it is read."),
        fact("BOOL INS_OperandWritten(INS ins, UINT32 n)", "Whether it is written."),
        formula(
            "BOOL INS_OperandReadOnly(INS ins, UINT32 n)",
            "Read, and not written.",
            "INS_OperandRead(ins, n) and not INS_OperandWritten(ins, n)",
        ),
        formula(
            "BOOL INS_OperandWrittenOnly(INS ins, UINT32 n)",
            "Written, and not read.",
            "INS_OperandWritten(ins, n) and not INS_OperandRead(ins, n)",
        ),
        formula(
            "BOOL INS_OperandReadAndWritten(INS ins, UINT32 n)",
            "Both.",
            "INS_OperandRead(ins, n) and INS_OperandWritten(ins, n)",
        ),
        fact("UINT32 INS_OperandWidth(INS ins, UINT32 n)", "In bits."),
        formula(
            "USIZE INS_OperandSize(INS ins, UINT32 n)", "In bytes.", "INS_OperandWidth(ins, n) >> 3"
        ),
        fact("UINT32 INS_OperandElementCount(INS ins, UINT32 n)", "The lanes of a vector, or 1."),
        fact("UINT32 INS_OperandElementSize(INS ins, UINT32 n)", "Of each, in bytes."),
        formula(
            "UINT32 INS_MemoryOperandElementCount(INS ins, UINT32 n)",
            "That of a memory operand.",
            "INS_OperandElementCount(ins, INS_MemoryOperandIndexToOperandIndex(ins, n))",
        ),
        formula(
            "USIZE INS_MemoryOperandElementSize(INS ins, UINT32 n)",
            "Likewise.",
            "INS_OperandElementSize(ins, INS_MemoryOperandIndexToOperandIndex(ins, n))",
        ),
        formula(
            "BOOL INS_OperandIsFixedMemop(INS ins, UINT32 n)",
            "Implicit memory, as of a `push`.",
            "INS_OperandIsMemory(ins, n) and INS_OperandIsImplicit(ins, n)",
        ),
        fact("REG INS_OperandReg(INS ins, UINT32 n)", "The register that it is."),
        formula(
            "BOOL INS_OperandIsSegmentReg(INS ins, UINT32 n)",
            "A segment selector.",
            "REG_is_seg(INS_OperandReg(ins, n))",
        ),
        fact("UINT64 INS_OperandImmediate(INS ins, UINT32 n)", "With its sign, if it has one."),
        _is(
            "IsMovFullRegRegSame",
            "A `mov` of a whole register to itself.",
            "INS_Opcode(ins) == XED_ICLASS_MOV and REG_is_gr(INS_OperandReg(ins, 0))"
            " and INS_OperandReg(ins, 0) == INS_OperandReg(ins, 1)",
        ),
        fact("REG INS_OperandMemoryBaseReg(INS ins, UINT32 n)", "Of its address."),
        fact("REG INS_OperandMemoryIndexReg(INS ins, UINT32 n)", "Of its address."),
        fact("REG INS_OperandMemorySegmentReg(INS ins, UINT32 n)", "Of its address."),
        fact("UINT32 INS_OperandMemoryScale(INS ins, UINT32 n)", "Of its address."),
        fact("ADDRDELTA INS_OperandMemoryDisplacement(INS ins, UINT32 n)", "Of its address."),
        fact("REG INS_RegR(INS ins, UINT32 n)", "A register that it reads, for an address too."),
        fact("REG INS_RegW(INS ins, UINT32 n)", "A register that it writes."),
        length("UINT32 INS_MaxNumRRegs(INS ins)", "How many it reads.", "INS_RegR"),
        length("UINT32 INS_MaxNumWRegs(INS ins)", "How many it writes.", "INS_RegW"),
        helper("BOOL INS_RegRContain(INS ins, REG reg)", "Whether it reads just that one."),
        helper("BOOL INS_RegWContain(INS ins, REG reg)", "Whether it writes just that one."),
        helper("BOOL INS_FullRegRContain(INS ins, REG reg)", "Whether it reads a part of it."),
        helper("BOOL INS_FullRegWContain(INS ins, REG reg)", "Whether it writes a part of it."),
    ],
)

BLOCKS = Topic(
    "Blocks and traces",
    [
        *validity("BBL"),
        native("INS BBL_InsHead(BBL bbl)", "Its first instruction."),
        native("INS BBL_InsTail(BBL bbl)", "Its last instruction."),
        native("BBL BBL_Next(BBL bbl)", "The next of its trace."),
        native("BBL BBL_Prev(BBL bbl)", "The one before."),
        native("UINT32 BBL_NumIns(BBL bbl)", "How many instructions it has."),
        native("ADDRINT BBL_Address(BBL bbl)", "Where it starts."),
        native("USIZE BBL_Size(BBL bbl)", "In bytes."),
        native("BOOL BBL_HasFallThrough(BBL bbl)", "That of its last instruction."),
        formula("BOOL BBL_Original(BBL bbl)", "Always.", "BBL_Valid(bbl)"),
        *validity("TRACE"),
        native("BBL TRACE_BblHead(TRACE trace)", "Its first block."),
        native("BBL TRACE_BblTail(TRACE trace)", "Its last block."),
        native("UINT32 TRACE_NumBbl(TRACE trace)", "How many blocks it has."),
        native("UINT32 TRACE_NumIns(TRACE trace)", "How many instructions it has."),
        native("ADDRINT TRACE_Address(TRACE trace)", "Where it starts."),
        native("USIZE TRACE_Size(TRACE trace)", "In bytes."),
        native("RTN TRACE_Rtn(TRACE trace)", "The routine that it starts in."),
        native("BOOL TRACE_HasFallThrough(TRACE trace)", "That of its last instruction."),
        formula("BOOL TRACE_Original(TRACE trace)", "Always.", "TRACE_Valid(trace)"),
        formula("ADDRINT TRACE_Version(TRACE trace)", "Always 0.", "0"),
    ],
)
