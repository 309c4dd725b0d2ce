"""XED's names for opcodes, categories and extensions, in terms of those of iced-x86.

The numbers are ours, as they differ between versions of XED. The order is alphabetical, like XED's.
"""

from pintools_compat._api.constants import Enumeration, counted

_CONDITIONS = {"A": "NBE", "AE": "NB", "E": "Z", "NE": "NZ", "G": "NLE", "GE": "NL"}
RENAMED = {
    **{
        stem + ours: stem + theirs
        for stem in ("J", "SET", "CMOV")
        for ours, theirs in _CONDITIONS.items()
    },
    **{"CALL": "CALL_NEAR", "RET": "RET_NEAR", "RETF": "RET_FAR", "XLATB": "XLAT", "SAL": "SHL"},
    **{"WAIT": "FWAIT", "RESERVEDNOP": "NOP", "PREFETCH": "PREFETCH_EXCLUSIVE"},
}
LOCKABLE = (
    "ADC ADD AND BTC BTR BTS CMPXCHG CMPXCHG8B CMPXCHG16B DEC INC NEG NOT OR SBB SUB XADD XOR"
)
_REPEATABLE = {"REP": "MOVS STOS LODS INS OUTS", "REPE": "CMPS SCAS", "REPNE": "CMPS SCAS"}
_FURTHER = (
    "CALL_FAR JMP_FAR MOVSD_XMM CMPSD_XMM MOV_CR MOV_DR PEXTRW_SSE4 PREFETCH_RESERVED SYSCALL_AMD"
    " SYSRET_AMD NOP2 NOP3 NOP4 NOP5 NOP6 NOP7 NOP8 NOP9"
)


def _sorted(type: str, names: str) -> Enumeration:
    ordered = " ".join(["INVALID", *sorted(set(names.split()) - {"INVALID"}), "LAST"])
    return counted(f"xed_{type}_enum_t", ordered, f"XED_{type.upper()}_")


def classes() -> Enumeration:
    import iced_x86

    mnemonics = [name for name in vars(iced_x86.Mnemonic) if name.isupper()]
    repeated = [
        f"{prefix}_{stem}{size}"
        for prefix, stems in _REPEATABLE.items()
        for stem in stems.split()
        for size in "BWDQ"
        if stem + size in mnemonics
    ]
    locked = [f"{name}_LOCK" for name in LOCKABLE.split()]
    plain = [RENAMED.get(name, name) for name in mnemonics]
    return _sorted("iclass", " ".join([*plain, *repeated, *locked, _FURTHER]))


CATEGORIES = _sorted(
    "category",
    """3DNOW ADOX_ADCX AES AMX_TILE AVX AVX2 AVX2GATHER AVX512 AVX512_4FMAPS AVX512_4VNNIW
    AVX512_BITALG AVX512_VBMI AVX512_VP2INTERSECT BDW BINARY BITBYTE BLEND BMI1 BMI2 BROADCAST
    CALL CET CLDEMOTE CLFLUSHOPT CLWB CLZERO CMOV COMPRESS COND_BR CONFLICT CONVERT DATAXFER
    DECIMAL EXPAND FCMOV FLAGOP FMA4 FP16 GATHER GFNI IFMA INTERRUPT IO IOSTRINGOP KMASK LOGICAL
    LOGICAL_FP LZCNT MISC MMX MOVDIR MPX NOP PCLMULQDQ PKU POP PREFETCH PREFETCHWT1 PT PUSH
    RDPID RDRAND RDSEED RDWRFSGS RET ROTATE SCATTER SEGOP SEMAPHORE SERIALIZE SETCC SGX SHA
    SHIFT SMAP SSE STRINGOP STTNI SYSCALL SYSRET SYSTEM TBM UNCOND_BR VAES VBMI2 VFMA VPCLMULQDQ
    VTX WAITPKG WIDENOP X87_ALU XOP XSAVE XSAVEOPT""",
)
EXTENSIONS = _sorted(
    "extension",
    """3DNOW ADOX_ADCX AES AMX_TILE AVX AVX2 AVX2GATHER AVX512EVEX AVX512VEX AVXAES AVX_VNNI
    BASE BMI1 BMI2 CET CLDEMOTE CLFLUSHOPT CLFSH CLWB CLZERO F16C FMA FMA4 GFNI LONGMODE LZCNT
    MMX MONITOR MOVBE MOVDIR MPX PAUSE PCLMULQDQ PKU PREFETCHWT1 RDPID RDRAND RDSEED RDTSCP
    RDWRFSGS RTM SERIALIZE SHA SMAP SMX SSE SSE2 SSE3 SSE4 SSE4A SSSE3 SVM TBM VAES VPCLMULQDQ
    VTX WAITPKG X87 XOP XSAVE XSAVEC XSAVEOPT XSAVES""",
)
